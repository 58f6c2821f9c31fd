"""Which ids a function needs, and which it yields. A `thing` is the term for what an id stands for."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from apim_tools.search.english import IDS, KEYS, KINDS, ME, USER, Action
from apim_tools.search.profile import Argument, Profile
from apim_tools.search.words import terms

# How surely a function needs an id that it doesn't require.
OPTIONAL = 0.3

# How good a way to a thing's id a function is, by how it comes to have it.
THE_CALLERS_OWN = 2.0
LISTED = 1.0
SUGGESTED = 0.4
IN_PASSING = 0.1


class Need(NamedTuple):
    service: str
    thing: str
    collection: str = ""
    """For an id in a path, the part of the path before it."""


def path_needs(profile: Profile) -> Iterator[Need]:
    segments = profile.path.split("/")
    # A fixed parameter is not among the arguments, and one with choices needs no looking up.
    asked = {term for argument in profile.arguments if not argument.choices for term in argument.name}
    for place, segment in enumerate(segments):
        name = terms(segment.partition("{")[2].partition("}")[0])
        if name and asked.issuperset(name) and (thing := _thing_in_path(name, segments[place - 1])):
            yield Need(profile.service, thing, "/".join(segments[:place]))


def _thing_in_path(name: list[str], segment_before: str) -> str | None:
    """`{order_id}` and `{username}` say what they stand for; `/orders/{id}` leaves it to the path."""
    if name[1:] and name[-1] in KEYS:
        return name[-2]
    if name == terms("username"):
        return USER
    before = [] if "{" in segment_before else terms(segment_before)
    return next(reversed(before or [term for term in name if term not in KEYS]), None)


def argument_needs(profile: Profile, things: set[str]) -> Iterator[tuple[Need, float]]:
    """The ids in a query or a body, each with how surely the function needs it."""
    in_path = terms(" ".join(segment for segment in profile.path.split("/") if "{" in segment))
    for argument in profile.arguments:
        if argument.name and not argument.choices and not set(argument.name).issubset(in_path):
            found = list(dict.fromkeys(_things_in_argument(argument, profile, things)))
            sureness = 1.0 if argument.required or argument.name[0] in IDS else OPTIONAL
            yield from ((Need(profile.service, thing), sureness / len(found)) for thing in found)


def _things_in_argument(argument: Argument, profile: Profile, things: set[str]) -> list[str]:
    *qualifiers, head = argument.name
    if head not in IDS:
        refers = profile.action is not Action.READ or not IDS.isdisjoint(argument.prose)
        return [head] if refers and head in things and head not in KEYS else []
    if things.intersection(qualifiers[-1:]):
        return qualifiers[-1:]
    described = [term for term in argument.prose[:12] if term in things and term not in KEYS][:3]
    return _kinds(profile) or described or qualifiers[-1:] or profile.last_segment[-1:]


def _kinds(profile: Profile) -> list[str]:
    """What an argument such as `type` lets a generic operation work on."""
    kinds = [argument for argument in profile.arguments if KINDS.intersection(argument.name[-1:])]
    return [choice for argument in kinds for choice in argument.choices]


def yields(profile: Profile, things: set[str], marks: Mapping[str, str]) -> dict[str, float]:
    """The things whose ids the reply holds, each with how good a way to them this is."""
    found: dict[str, float] = {}
    lists = not profile.path.endswith("}")
    if profile.action is Action.CREATE and lists:
        found = dict.fromkeys(profile.last_segment[-1:], IN_PASSING)
    elif profile.action is Action.READ:
        found = dict.fromkeys(_named_in_reply(profile), IN_PASSING)
        found |= dict.fromkeys(_recognised_in_reply(profile, marks), SUGGESTED if lists else IN_PASSING)
        found |= dict.fromkeys(_kinds(profile), SUGGESTED)
        found |= _listed(profile, things) if lists else {}
    return {thing: strength for thing, strength in found.items() if thing in things}


def _listed(profile: Profile, things: set[str]) -> dict[str, float]:
    nouns = [term for term in profile.path_terms if term in things]
    said = profile.title if things.isdisjoint(profile.last_segment) else profile.last_segment
    found = dict.fromkeys(said, SUGGESTED) | dict.fromkeys(nouns[-1:], LISTED)
    if profile.searches and not nouns:
        found |= dict.fromkeys([*_kinds(profile), *_named_in_reply(profile), *profile.prose], LISTED)
    if _is_the_caller(profile):
        found |= dict.fromkeys([USER, *profile.title], THE_CALLERS_OWN)
    return found


def _is_the_caller(profile: Profile) -> bool:
    """As `/me`, `/users/@me` and `/user` are; `/users` is not."""
    alone = "{" not in profile.path and {ME, USER}.issuperset(profile.path_terms)
    return alone and (ME in profile.path_terms or profile.path.endswith(f"/{USER}"))


def _named_in_reply(profile: Profile) -> Iterator[str]:
    for holder, names in profile.reply.items():
        for name in map(terms, names):
            if IDS.intersection(name[-1:]):
                yield from name[-2:-1] or [term for part in holder.split(".") for term in terms(part)[-1:]]


def _recognised_in_reply(profile: Profile, marks: Mapping[str, str]) -> Iterator[str]:
    """An object with an id and two properties that only one thing has is that thing, whatever holds it."""
    for holder, names in profile.reply.items():
        if "id" in names and "." not in holder:
            signs = [marks[name] for name in names if name in marks]
            yield from (thing for thing in dict.fromkeys(signs) if signs.count(thing) > 1)
