"""What the search knows of one function, with every text turned into terms."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.json import decode

from apim_tools.openapi.outline import LIST
from apim_tools.schema.portable import description_of
from apim_tools.search.english import ACTIONS, ME, SEARCHING, Action, terms
from apim_tools.search.searchable import Searchable

MAX_CHOICES = 20

_METHODS = {"POST": Action.CREATE, "PUT": Action.CHANGE, "PATCH": Action.CHANGE, "DELETE": Action.DELETE}
_GROUPS = {"path", "query", "header", "cookie", "body"}
_FILLER = re.compile(r"\{[^{}]*\}|/(?:api|rest|v?\d[\w.]*)(?=/)", re.I)
_THE_CALLER = re.compile(r"(?:current|authenticated|logged.?in|signed.?in).?(?:user|account)", re.I)


@dataclass(frozen=True, slots=True)
class Argument:
    name: list[str]
    required: bool
    choices: list[str]
    description: str


class Traits(NamedTuple):
    """The part of a profile that ranking reads. The rest is dropped once the index is built."""

    action: Action
    gives_many: bool
    deprecated: bool
    path_terms: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Profile:
    traits: Traits
    searches: bool
    path: str
    last_segment: list[str]
    title: list[str]
    tags: list[str]
    prose: list[str]
    arguments: list[Argument]
    reply: dict[str, list[str]]
    """The reply's property names, two levels deep, by the property that holds them; "" holds the top level."""


def profile(function: Searchable) -> Profile:
    operation = function.operation
    metadata = function.metadata
    segments = [found for literal in _FILLER.sub("", operation.path).split("/") if (found := terms(literal))]
    path_terms = list(dict.fromkeys(term for segment in segments for term in segment))
    last_segment = segments[-1] if segments else []
    title = _title(f"{operation.summary or function.description.partition('. ')[0][:100]} {function.name}")
    action = Action.READ if function.is_read else _action(operation.method, title, last_segment)
    outline = operation.responses.outline()
    # Many descriptions say nothing of a reply, or wrap a list in an object, so the path has a say too.
    is_collection = not operation.path.rstrip("/").endswith("}") and last_segment != ["count"]
    gives_many = action is Action.READ and (LIST in outline or is_collection)
    return Profile(
        traits=Traits(action, gives_many, operation.deprecated, tuple(path_terms)),
        searches=action is Action.READ and not SEARCHING.isdisjoint(path_terms + title[:1]),
        path=operation.path.rstrip("/"),
        last_segment=last_segment,
        title=title,
        tags=terms(" ".join([*metadata["tags"], metadata["service_name"]])),
        prose=terms(function.description),
        arguments=list(_arguments(decode(function.portable.schema))),
        reply=_reply(outline),
    )


def _title(text: str) -> list[str]:
    caller = [ME] if _THE_CALLER.search(text) else []
    return list(dict.fromkeys(terms(text) + caller))


def _action(method: str, title: list[str], last_segment: list[str]) -> Action:
    """POST and PUT carry every kind of action, so there the operation's own verb is believed."""
    usual = _METHODS.get(method, Action.READ)
    said = ACTIONS.get(title[0], usual) if title else usual
    if method == "POST":
        return said if SEARCHING.isdisjoint(last_segment) else Action.READ
    return said if method == "PUT" and said is not Action.READ else usual


def _arguments(schema: dict[str, Any]) -> Iterator[Argument]:
    for name, member in schema["properties"].items():
        if name in _GROUPS and "properties" in member:
            yield from _arguments(member)
            continue
        items = member.get("items")
        choices = (items if isinstance(items, dict) else member).get("enum", [])
        required = name in schema.get("required", ())
        yield Argument(
            terms(name),
            required,
            terms(" ".join(map(str, choices[:MAX_CHOICES]))),
            description_of(member),
        )


def _reply(outline: tuple[str, ...]) -> dict[str, list[str]]:
    holders: dict[str, list[str]] = {}
    for path in outline:
        holder, _, name = path.rpartition(".")
        if not path.startswith("#") and "." not in holder:
            holders.setdefault(holder, []).append(name)
    return holders
