"""What is wrong with a call's arguments, in words that a model can act on."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from jsonschema_rs import Draft202012Validator, ValidationError

from apim_tools.base.errors import ArgumentError, nearest
from apim_tools.model.numbers import encode
from apim_tools.request.arguments.validation import Validators, alternatives_of

_MOST_LINES = 40
_MOST_ADVICE = 10
_MOST_CHOICES = 30
_MOST_ERRORS = 50
_MOST_UNIONS = 200
_MOST_OPTIONS = 8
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


class Problem(NamedTuple):
    path: tuple[Any, ...]
    text: str


def refusal(problems: Iterable[tuple[str, str]]) -> ArgumentError:
    """The error that a model reads, from pairs of an argument's name and what is wrong with it."""
    lines = list(dict.fromkeys(f"- {name[:200]}: {text}" for name, text in problems))
    more = ["- and more"] if len(lines) > _MOST_LINES else []
    return ArgumentError("\n".join(["Not sent. Fix these arguments and call again:", *lines[:_MOST_LINES], *more]))


def unknown(name: str, known: Iterable[str], earlier_problems: int) -> str:
    if earlier_problems >= _MOST_ADVICE:
        return "unknown argument"
    known = list(known)
    if close := nearest(name, known, 1):
        return f'unknown argument; did you mean "{close[0]}"?'
    return f"unknown argument; the known ones are {_shortlist(known)}" if known else "unknown argument; none is taken"


def _shortlist(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:_MOST_CHOICES]) + (", ..." if len(names) > _MOST_CHOICES else "")


def dotted(path: Iterable[Any]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


class Unsendable(Exception):
    """A value that its schema allows, but that can't be written."""

    def __init__(self, path: tuple[Any, ...], text: str) -> None:
        super().__init__(text)
        self.path = path


class Explainer:
    """Puts a validator's errors into words."""

    def __init__(self, validators: Validators) -> None:
        self._validators = validators
        self._unions: dict[bytes, list[Problem]] = {}

    def problems(self, validator: Draft202012Validator, value: Any) -> list[Problem]:
        return self._all(_errors(validator, value))

    def _all(self, errors: list[ValidationError]) -> list[Problem]:
        return [problem for error in errors for problem in self._one(error)]

    def _one(self, error: ValidationError) -> list[Problem]:
        alternatives = alternatives_of(error)
        problems = self._union(error.instance, alternatives) if alternatives else _plain(error)
        return [Problem((*error.instance_path, *problem.path), problem.text) for problem in problems]

    def _union(self, value: Any, alternatives: list[int]) -> list[Problem]:
        key = encode([alternatives, value])
        if key not in self._unions:  # Sibling branches often hold the same inner union.
            self._unions[key] = [Problem((), "fits none of its forms")]
            if len(self._unions) <= _MOST_UNIONS:
                self._unions[key] = self._nearest(value, alternatives)
        return self._unions[key]

    def _nearest(self, value: Any, alternatives: list[int]) -> list[Problem]:
        """The problems of the alternatives that the value comes nearest to."""
        branches = [_errors(self._validators[index], value) for index in alternatives]
        fitting = [errors for errors in branches if not _wanted_types(errors)]
        if not fitting:
            return [_wrong_type(value, [name for errors in branches for name in _wanted_types(errors)])]
        least = min(map(_distance, fitting))
        close = [errors for errors in fitting if _distance(errors) == least][:_MOST_OPTIONS]
        options = list(dict.fromkeys(tuple(self._all(errors)) for errors in close))
        if len(options) == 1 or not all(options):
            return list(options[0]) if all(options) else []
        texts = (" and ".join(f"{dotted(f.path)} {f.text}".strip() for f in problems[:4]) for problems in options)
        return [Problem((), f"fits none of its forms. Fix one of these: {' | '.join(texts)}"[:1_000])]


def _errors(validator: Draft202012Validator, value: Any) -> list[ValidationError]:
    return list(islice(validator.iter_errors(value), _MOST_ERRORS))


def _plain(error: ValidationError) -> Iterator[Problem]:
    kind = error.kind.name
    details = dict[str, Any](error.kind.as_dict())
    if kind == "required":
        yield Problem((details["property"],), "is required")
    elif kind == "additionalProperties":
        yield from (Problem((name,), "unknown property") for name in details["unexpected"])
    elif kind == "type":
        yield _wrong_type(error.instance, details["types"])
    elif kind == "enum":
        yield Problem((), _not_among(error.instance, details["options"]))
    elif kind == "pattern" and "pattern" not in details:
        return  # The pattern is too costly to match, which is not the model's fault.
    elif kind in _TEXTS:
        yield Problem((), _TEXTS[kind].format_map({**details, "value": _shown(error.instance)}))
    else:
        yield Problem((), error.message[:200])


def _wanted_types(errors: list[ValidationError]) -> list[str]:
    wrong = [dict[str, Any](e.kind.as_dict()) for e in errors if e.kind.name == "type" and not e.instance_path]
    return [name for details in wrong for name in details["types"]]


def _wrong_type(value: Any, types: list[str]) -> Problem:
    return Problem((), f"{_shown(value)} must be of type {' or '.join(dict.fromkeys(types))}")


def _distance(errors: list[ValidationError]) -> tuple[int, int]:
    """A wrong constant most likely marks a different alternative altogether."""
    constants = [e for e in errors if e.kind.name in ("enum", "not") and len(e.instance_path) <= 1]
    return sum(not alternatives_of(error) for error in constants), len(errors)


def _not_among(value: Any, options: list[Any]) -> str:
    close = (
        nearest(value, (option for option in options if isinstance(option, str)), 1) if isinstance(value, str) else []
    )
    guess = f'; did you mean "{close[0]}"?' if close else ""
    return f"{_shown(value)} is not one of {_shortlist(map(_shown, options))}{guess}"


def _shown(value: Any) -> str:
    text = encode(value).decode()
    return text if len(text) <= 80 else text[:77] + "..."
