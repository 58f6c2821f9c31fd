"""Which ids each function of a service needs, and which of its functions can supply them.

A `thing` is the term for what an id identifies: the thing of `order_id` is `order`.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

from apim_tools.search.english import IDS, KEYS, KINDS, ME, PEOPLE, USER, Action, terms
from apim_tools.search.profile import Argument, Profile

INDIRECT = 0.3
"""The worth of a reply that only holds a thing, where one that lists such things has 1."""
MAX_SUPPLIERS = 16

Suppliers = dict[int, float]
"""The places of the functions that yield one kind of id, each with how good a way to it that function is."""


class _Need(NamedTuple):
    thing: str
    collection: str = ""
    """For an id in a path, the part of the path before it."""


class Links(Struct):
    suppliers: list[Suppliers]
    """The suppliers of each id that any function needs."""
    needs: list[tuple[int, ...]]
    """For each function, the ids that it needs, as places in `suppliers`."""
    ways: dict[str, Suppliers]
    """For each thing, the functions that yield its id."""
    people: Suppliers
    searches: list[int]

    def suppliers_for(self, place: int) -> list[Suppliers]:
        return [self.suppliers[need] for need in self.needs[place] if self.suppliers[need]]


def links_of(profiles: Sequence[Profile]) -> Links:
    in_path = [list(_path_needs(profile)) for profile in profiles]
    things = {need.thing for needs in in_path for need in needs}
    things.update(*(each.last_segment[-1:] for each in profiles if each.traits.action is Action.CREATE))
    needs = [[*own, *_argument_needs(each, own, things)] for each, own in zip(profiles, in_path, strict=True)]
    ways = _ways(profiles, needs, things, _marks(profiles, in_path))
    reads = {each.path: place for place, each in enumerate(profiles) if each.traits.action is Action.READ}

    def suppliers(need: _Need) -> Suppliers:
        own = {reads[need.collection]: 1.0} if need.collection and need.collection in reads else {}
        return ways.get(need.thing, {}) | own

    numbers = {need: number for number, need in enumerate(dict.fromkeys(chain.from_iterable(needs)))}
    return Links(
        suppliers=list(map(suppliers, numbers)),
        needs=[tuple(numbers[need] for need in own) for own in needs],
        ways=ways,
        people={place: worth for thing in PEOPLE for place, worth in ways.get(thing, {}).items()},
        searches=[place for place, profile in enumerate(profiles) if profile.searches],
    )


def _ways(
    profiles: Sequence[Profile], needs: Sequence[list[_Need]], things: set[str], marks: Mapping[str, str]
) -> dict[str, Suppliers]:
    """The best ways to each thing. A function that needs a thing's id is no way to it."""
    ways: defaultdict[str, Suppliers] = defaultdict(dict)
    for place, profile in enumerate(profiles):
        for thing, worth in _yields(profile, things, marks).items():
            if thing in things and all(need.thing != thing for need in needs[place]):
                ways[thing][place] = worth

    def best(found: Suppliers) -> Suppliers:
        places = heapq.nlargest(MAX_SUPPLIERS, found, key=lambda place: (found[place], -len(needs[place])))
        return {place: found[place] for place in places}

    return {thing: best(found) for thing, found in ways.items()}


def _marks(profiles: Sequence[Profile], in_path: Sequence[list[_Need]]) -> dict[str, str]:
    """The property names that only one thing has, going by the replies of `/things/{id}`."""
    owners = defaultdict(set)
    for profile, needs in zip(profiles, in_path, strict=True):
        if needs and profile.traits.action is Action.READ and profile.path.endswith("}"):
            for name in profile.reply.get("", ()):
                owners[name].add(needs[-1].thing)
    return {name: things.pop() for name, things in owners.items() if len(things) == 1}


def _path_needs(profile: Profile) -> Iterator[_Need]:
    segments = profile.path.split("/")
    # A fixed parameter is not among the arguments, and one with choices needs no looking up.
    asked = {term for argument in profile.arguments if not argument.choices for term in argument.name}
    for place, segment in enumerate(segments):
        name = terms(segment.partition("{")[2].partition("}")[0])
        if name and asked.issuperset(name) and (thing := _thing_in_path(name, segments[place - 1])):
            yield _Need(thing, "/".join(segments[:place]))


def _thing_in_path(name: list[str], segment_before: str) -> str | None:
    """`{order_id}` and `{username}` say what they stand for; `/orders/{id}` leaves it to the path."""
    if name[1:] and name[-1] in KEYS:
        return name[-2]
    if name == terms("username"):
        return USER
    before = [] if "{" in segment_before else terms(segment_before)
    return next(reversed(before or [term for term in name if term not in KEYS]), None)


def _argument_needs(profile: Profile, in_path: list[_Need], things: set[str]) -> list[_Need]:
    """The ids that a query or a body must have."""
    named = terms(" ".join(segment for segment in profile.path.split("/") if "{" in segment))
    required = [each for each in profile.arguments if each.required and not set(each.name).issubset(named)]
    found = dict.fromkeys(thing for argument in required for thing in _things_in(argument, profile, things))
    return [_Need(thing) for thing in found if all(need.thing != thing for need in in_path)]


def _things_in(argument: Argument, profile: Profile, things: set[str]) -> list[str]:
    """`book_id` names its thing. A bare `ids` leaves that to a `type` argument, or to the path."""
    if argument.choices or argument.name[-1] not in IDS:
        return []
    return [thing for thing in argument.name[-2:-1] or _kinds(profile) or profile.last_segment[-1:] if thing in things]


def _kinds(profile: Profile) -> list[str]:
    """What an argument such as `type` lets a generic operation work on."""
    kinds = [argument for argument in profile.arguments if KINDS.intersection(argument.name[-1:])]
    return [choice for argument in kinds for choice in argument.choices]


def _yields(profile: Profile, things: set[str], marks: Mapping[str, str]) -> dict[str, float]:
    """The things whose ids the reply holds, each with how good a way to them this is."""
    if profile.traits.action is not Action.READ:
        return {}
    found = dict.fromkeys([*_recognised_in_reply(profile, marks), *_kinds(profile)], INDIRECT)
    return found if profile.path.endswith("}") else found | dict.fromkeys(_listed(profile, things), 1.0)


def _listed(profile: Profile, things: set[str]) -> list[str]:
    path_terms = profile.traits.path_terms
    if path_terms == (ME,):
        return [USER]
    nouns = [term for term in path_terms if term in things]
    return [*_kinds(profile), *profile.prose] if profile.searches and not nouns else nouns[-1:]


def _recognised_in_reply(profile: Profile, marks: Mapping[str, str]) -> Iterator[str]:
    """An object with an id and two properties that only one thing has is that thing, whatever holds it."""
    for names in profile.reply.values():
        if "id" in names:
            signs = [marks[name] for name in names if name in marks]
            yield from (thing for thing in dict.fromkeys(signs) if signs.count(thing) > 1)
