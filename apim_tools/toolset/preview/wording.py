"""The preview as a reviewer reads it, and a conflict as the model reads it. All of it is masked and bounded."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from apim_tools.http.secrets import MASK, Secrets
from apim_tools.model import numbers
from apim_tools.toolset.passwords import is_password, secret_contents
from apim_tools.toolset.preview.compare import Comparison
from apim_tools.toolset.preview.fields import ABSENT, Field, Item, Missing, Path, label
from apim_tools.toolset.preview.write import Write

_MOST_LINES = 40
_MOST_CHANGES = 300
_MOST_CONFLICTS = 10
_LONGEST_SHOWN = 200
_LONGEST_KEPT = 1000
_LEAD_IN = 30


class Wording:
    """Give it only comparisons with the shaped record."""

    def __init__(self, write: Write, secrets: Secrets) -> None:
        self._write = write
        self._secrets = secrets
        self._secret_contents = tuple(secret_contents(write.path))

    def lines(self, comparison: Comparison) -> list[str]:
        if comparison.obstacle:
            return [f"The changes can't be listed, because {comparison.obstacle}."]
        changed = self._changed(comparison)
        if self._write.method == "DELETE":
            return [self._identity(changed)]
        lines = [f"{self._label(field.path)}: {self._transition(field)}" for field in changed[:_MOST_LINES]]
        rest = changed[_MOST_LINES:]
        if rest:
            names = _cut(", ".join(self._label(field.path) for field in rest[:_MOST_CHANGES]), _LONGEST_KEPT)
            lines.append(f"{len(rest):,} more of {len(changed):,} changes are not shown: {names}")
        if len(changed) > _MOST_CHANGES:
            lines.append(f"The list of changes that goes with this question has only the first {_MOST_CHANGES}.")
        lines += [f"{self._label(path)}: the items change their order" for path in comparison.reordered[:_MOST_LINES]]
        return lines or ["No field that can be shown changes." if self._write.secret_fields else "No field changes."]

    def changes(self, comparison: Comparison) -> list[dict[str, Any]]:
        """Plain JSON, for the audit trail too. There a handle stands for its content."""
        return [
            {
                "field": self._label(field.path),
                "before": _bounded(self._masked(field.before, field.path)),
                "after": _bounded(self._masked(self._with_handles(field.after), field.path)),
            }
            for field in self._changed(comparison)[:_MOST_CHANGES]
        ]

    def conflicts(self, found: Sequence[Field], shown: Comparison, *, is_shaped: bool) -> str:
        """Of a field that the shape hides, only a name that the write or its schema has is given."""
        visible = {field.path: field.before for field in shown.fields if field.before is not ABSENT}
        parts = []
        for field in found[:_MOST_CONFLICTS]:
            path = field.path
            if path in visible and not shown.obstacle:
                news = f"is now {_cut(_json(self._masked(visible[path], path)), _LONGEST_SHOWN)}"
            elif is_shaped:
                path = self._known_part(field)
                news = "has changed"
            else:
                news = "is gone" if field.before is ABSENT else "has changed"
            parts.append(f"{self._label(path) if path else 'its content'} {news}")
        if len(found) > _MOST_CONFLICTS:
            parts.append(f"and {len(found) - _MOST_CONFLICTS:,} more")
        return "; ".join(dict.fromkeys(parts))

    def _known_part(self, field: Field) -> Path:
        """The name of a map's entry or of a list's item may itself be what the shape hides."""
        if not isinstance(field.after, Missing) and not field.is_premise:
            return field.path
        schema = {} if self._write.schema is None else self._write.table[self._write.schema]
        is_declared = bool(field.path) and field.path[0] in schema.get("properties", ())
        return field.path[:1] if is_declared else ()

    def _changed(self, comparison: Comparison) -> list[Field]:
        """What a `PUT` leaves out comes last, since that is often a long list of defaults."""
        changed = [field for field in comparison.fields if field.is_change and not self._is_secret_fixed(field.path)]
        return sorted(changed, key=lambda field: field.after is Missing.LEFT_OUT)

    def _is_secret_fixed(self, path: Path) -> bool:
        """A fixed value fills a member of the body or, where that is a list, of each item."""
        return next((part for part in path if isinstance(part, str)), None) in self._write.secret_fields

    def _identity(self, fields: list[Field]) -> str:
        if not fields:
            return "The reply has no name or id to show."
        if isinstance(fields[0].before, list):
            names = self._masked(fields[0].before, ())
            count = "1 item" if len(names) == 1 else f"{len(names):,} items"
            return f"It lists {count}: {_cut(_json(names), _LONGEST_KEPT)}"
        values = {self._label(field.path): _json(self._masked(field.before, field.path)) for field in fields}
        named = ", ".join(f"{name} = {_cut(value, _LONGEST_SHOWN)}" for name, value in values.items())
        return f"The record has {_cut(named, _LONGEST_KEPT)}"

    def _transition(self, field: Field) -> str:
        """Two long values are shown from where they begin to differ."""
        before = _json(self._masked(field.before, field.path))
        after = _json(self._masked(field.after, field.path))
        skipped = _first_difference(before, after) - _LEAD_IN
        if max(len(before), len(after)) > _LONGEST_SHOWN and skipped > _LEAD_IN:
            return f"{_cut(before, _LONGEST_SHOWN, skipped)} → {_cut(after, _LONGEST_SHOWN, skipped)}"
        return f"{_cut(before, _LONGEST_SHOWN)} → {_cut(after, _LONGEST_SHOWN)}"

    def _label(self, path: Path) -> str:
        return _cut(self._secrets.mask(label(path)), _LONGEST_SHOWN)

    def _masked(self, value: Any, path: Path) -> Any:
        if isinstance(value, dict):
            # A name may stand beside its value, as in an environment variable.
            named = (str(value.get("name")),)
            return {
                self._secrets.mask(name): self._masked(item, (*path, *(named if name == "value" else ()), name))
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [self._masked(item, path) for item in value]
        if isinstance(value, bool | Missing | None):
            return value
        if _is_password(path) or self._is_secret_fixed(path) or any(part in self._secret_contents for part in path):
            return MASK
        text = self._secrets.mask(str(value))
        return value if text == str(value) else text

    def _with_handles(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._with_handles(item) for name, item in value.items()}
        if isinstance(value, list):
            return list(map(self._with_handles, value))
        return self._write.handles.get(value, value) if isinstance(value, str) else value


def _is_password(path: Path) -> bool:
    names = [part.value if isinstance(part, Item) else part for part in path if not isinstance(part, int)]
    deciding = names[-2:] if names[-1:] == ["value"] else names[-1:]
    return any(map(is_password, deciding))


def _json(value: Any) -> str:
    return value.value if isinstance(value, Missing) else numbers.encode(value).decode()


def _first_difference(one: str, other: str) -> int:
    differing = (index for index, (mine, theirs) in enumerate(zip(one, other, strict=False)) if mine != theirs)
    return next(differing, min(len(one), len(other)))


def _cut(text: str, room: int, start: int = 0) -> str:
    if start == 0 and len(text) <= room:
        return text
    lead = "…" if start else ""
    tail = "…" if len(text) > start + room else ""
    return f"{lead}{text[start : start + room]}{tail} (cut from {len(text):,} characters)"


def _bounded(value: Any) -> Any:
    if isinstance(value, Missing):
        return None
    text = value if isinstance(value, str) else _json(value)
    return _cut(text, _LONGEST_KEPT) if len(text) > _LONGEST_KEPT else _plain(value)


def _plain(value: Any) -> Any:
    """A number that JSON's readers would round or refuse becomes text."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    number = numbers.exact(value) if isinstance(value, Decimal) else value
    is_unusual = isinstance(number, Decimal) or (isinstance(number, float) and not math.isfinite(number))
    return str(number) if is_unusual else number
