"""Builds YAML 1.2 data from libyaml's events: without recursion, with merges, and counting what aliases add."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from apim_tools.base.limits import MAX_ALIAS_NODES, MAX_NESTING
from apim_tools.openapi.syntax.failure import PastLimit, Unreadable, too_deep

_WORDS: dict[str, Any] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]{1,999})|(?P<based>0o[0-7]{1,999}|0x[0-9a-fA-F]{1,999})"
    r"|(?P<float>[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<named>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
)
_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}
_MERGE = object()
_CHARACTERS_IN_A_NODE = 64


def build(text: str, warnings: list[str]) -> list[Any]:
    """Each document in the text."""
    builder = _Builder(warnings)
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, [error.context, error.problem]))
        line = error.problem_mark.line + 1 if error.problem_mark else None
        if "nesting depth" in cause:
            raise too_deep(line) from None
        raise Unreadable(f"it is not valid YAML ({cause})", line) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise Unreadable("it holds a control character, which YAML forbids", line) from None
    documents: list[Any] = builder.stack[0].value
    return documents


@dataclass(slots=True)
class _Open:
    """A mapping or sequence whose end has not come yet."""

    value: Any
    anchor: str | None = None
    key: Any = None
    nodes: int = 1
    merged: list[Any] = field(default_factory=list)

    @property
    def wants_key(self) -> bool:
        return self.key is None and type(self.value) is dict


class _Builder:
    def __init__(self, warnings: list[str]) -> None:
        self.stack = [_Open([])]
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._aliased = 0
        self._warnings = warnings

    def take(self, event: Any) -> None:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            value = _key(event) if self.stack[-1].wants_key else _scalar(event)
            self._add(value, 1 + len(event.value) // _CHARACTERS_IN_A_NODE, event.anchor, line)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self.stack) > MAX_NESTING:
                raise too_deep(line)
            self.stack.append(_Open({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor))
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self.stack.pop()
            self._add(_merged(done, line) if done.merged else done.value, done.nodes, done.anchor, line)
        elif isinstance(event, yaml.AliasEvent):
            self._add(*self._alias(str(event.anchor), line), None, line)

    def _alias(self, name: str, line: int) -> tuple[Any, int]:
        if name not in self._anchors:
            raise Unreadable(f"the alias *{name} has no finished anchor before it", line)
        self._aliased += self._anchors[name][1]
        if self._aliased > MAX_ALIAS_NODES:
            raise PastLimit(f"its aliases expand past the limit of {MAX_ALIAS_NODES:,} nodes", line)
        return self._anchors[name]

    def _add(self, value: Any, nodes: int, anchor: str | None, line: int) -> None:
        if anchor:
            self._anchors[anchor] = value, nodes
        parent = self.stack[-1]
        parent.nodes += nodes
        if type(parent.value) is list:
            parent.value.append(value)
        elif parent.key is None:
            # An unfilled template such as {{host}} reads as a key that is itself a mapping.
            parent.key = value if value is _MERGE else "?" if isinstance(value, dict | list) else str(value)
        else:
            self._set(parent, value, line)

    def _set(self, mapping: _Open, value: Any, line: int) -> None:
        key = mapping.key
        mapping.key = None
        if key is _MERGE:
            mapping.merged += value if isinstance(value, list) else [value]
            return
        if key in mapping.value:
            self._warnings.append(f'line {line}: the key "{key}" is repeated, and its earlier value is skipped')
        mapping.value[key] = value


def _merged(mapping: _Open, line: int) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for source in mapping.merged:
        if not isinstance(source, dict):
            raise Unreadable("<< can merge only mappings", line)
        result.update({key: value for key, value in source.items() if key not in result})
    return {**result, **mapping.value}


def _key(event: Any) -> Any:
    return _MERGE if event.value == "<<" and not event.style else event.value


def _scalar(event: Any) -> Any:
    text = event.value
    if event.tag not in _TYPED and (event.style or event.tag):
        return text
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    match number and number.lastgroup:
        case "decimal":
            return int(text)
        case "based":
            return int(text, 0)
        case "float":
            return float(text)
        case "named":
            return float(text.replace(".", ""))
    return text
