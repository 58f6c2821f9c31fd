"""What is wrong with a call's arguments, in words that a model can act on."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from jsonschema_rs import ValidationError
from msgspec.json import encode

from apim_tools.errors import ArgumentError
from apim_tools.hints import nearest

_MOST_LINES = 40
_MOST_CHOICES = 30
_TEXTS = {
    "maximum": "{value} is more than the maximum, {limit}",
    "minimum": "{value} is less than the minimum, {limit}",
    "exclusiveMaximum": "{value} must be less than {limit}",
    "exclusiveMinimum": "{value} must be more than {limit}",
    "maxLength": "{value} is longer than the maximum of {limit} characters",
    "minLength": "{value} is shorter than the minimum of {limit} characters",
    "maxItems": "has more than the maximum of {limit} items",
    "minItems": "needs at least {limit} items",
    "maxProperties": "has more than the maximum of {limit} properties",
    "minProperties": "needs at least {limit} properties",
    "pattern": "{value} does not match the pattern {pattern}",
    "uniqueItems": "its items must all differ",
    "falseSchema": "is not allowed",
    "not": "{value} is a value, or a combination, that is not allowed",
}


class Fault(NamedTuple):
    path: tuple[Any, ...]
    text: str


def refusal(faults: Iterable[tuple[str, str]]) -> ArgumentError:
    """From each argument's name and what is wrong with it."""
    lines = list(dict.fromkeys(f"- {name[:200]}: {text}" for name, text in faults))
    more = [f"- and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
    return ArgumentError("\n".join(["Not sent. Fix these arguments and call again:", *lines[:_MOST_LINES], *more]))


def unknown(name: str, known: Iterable[str]) -> str:
    known = list(known)
    if close := nearest(name, known, 1):
        return f'unknown argument; did you mean "{close[0]}"?'
    return f"unknown argument; the known ones are {_some(known)}" if known else "unknown argument; none is taken"


def shown(value: Any) -> str:
    text = encode(value).decode()
    return text if len(text) <= 80 else text[:77] + "..."


def explain(error: ValidationError) -> Iterator[Fault]:
    path, kind = tuple(error.instance_path), error.kind.name
    details: dict[str, Any] = error.kind.as_dict()
    if kind == "anyOf":
        yield from _explain_union(error, details["context"])
    elif kind == "required":
        yield Fault((*path, details["property"]), "is required")
    elif kind == "additionalProperties":
        yield from (Fault((*path, name), "unknown property") for name in details["unexpected"])
    elif kind == "type":
        yield Fault(path, f"{shown(error.instance)} must be of type {' or '.join(details['types'])}")
    elif kind == "enum":
        yield Fault(path, _not_among(error.instance, details["options"]))
    elif kind in _TEXTS:
        yield Fault(path, _TEXTS[kind].format_map({**details, "value": shown(error.instance)}))
    elif "backtrack" not in kind.lower():  # A pattern that would take too long is the description's fault.
        yield Fault(path, error.message[:200])


def _not_among(value: Any, options: list[Any]) -> str:
    words = [option for option in options if isinstance(option, str)]
    close = nearest(value, words, 1) if isinstance(value, str) else []
    return f"{shown(value)} is not one of {_some(map(shown, options))}" + "".join(
        f'; did you mean "{c}"?' for c in close
    )


def _some(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:_MOST_CHOICES]) + (", ..." if len(names) > _MOST_CHOICES else "")


def _explain_union(error: ValidationError, branches: list[list[ValidationError]]) -> Iterator[Fault]:
    """The faults of the alternatives that the value comes nearest to."""
    path = tuple(error.instance_path)
    wrong_types = [
        [e for e in errors if e.kind.name == "type" and len(e.instance_path) == len(path)] for errors in branches
    ]
    fitting = [errors for errors, wrong in zip(branches, wrong_types, strict=True) if not wrong]
    if not fitting:
        types = dict.fromkeys(name for wrong in wrong_types for name in wrong[0].kind.as_dict()["types"])
        yield Fault(path, f"{shown(error.instance)} must be of type {' or '.join(types)}")
        return
    least = min(map(_distance, fitting))
    close = [errors for errors in fitting if _distance(errors) == least]
    options = list(dict.fromkeys(tuple(f for e in errors for f in explain(e)) for errors in close[:_MOST_CHOICES]))
    if len(options) == 1 or not all(options):
        yield from min(options, key=len)
        return
    texts = (" and ".join(f"{dotted(f.path[len(path) :])} {f.text}".strip() for f in faults[:4]) for faults in options)
    yield Fault(path, f"fits none of its forms. Fix one of these: {' | '.join(texts)}"[:1_000])


def _distance(errors: list[ValidationError]) -> tuple[int, int]:
    """A wrong constant most likely marks a different alternative altogether."""
    return sum(error.kind.name in ("enum", "not") for error in errors), len(errors)


def dotted(path: Iterable[Any]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


class Unsendable(Exception):
    """A value that its schema allows, but that can't be written."""

    def __init__(self, path: tuple[Any, ...], text: str) -> None:
        super().__init__(text)
        self.fault = Fault(path, text)
