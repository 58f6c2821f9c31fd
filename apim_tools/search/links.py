"""From each id that a function needs to the functions that can supply it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from apim_tools.search.english import Action
from apim_tools.search.ids import Need, argument_needs, path_needs, yields
from apim_tools.search.profile import Profile

OWN_COLLECTION = 1.5
FURTHER_ID = 0.4
MAX_SUPPLIERS = 16
MAX_CANDIDATES = 100


class Links:
    def __init__(self, profiles: Sequence[Profile]) -> None:
        self.searches = [number for number, profile in enumerate(profiles) if profile.searches]
        self.in_path = [list(path_needs(profile)) for profile in profiles]
        things = {need.thing for needs in self.in_path for need in needs}
        things.update(*(profile.last_segment[-1:] for profile in profiles if profile.action is Action.CREATE))
        self.needs = [_needs(profile, needs, things) for profile, needs in zip(profiles, self.in_path, strict=True)]
        needed = dict.fromkeys(need for needs in self.needs for need in needs)

        ways = _ways(profiles, things | {need.thing for need in needed}, _marks(profiles, self.in_path))
        self._candidates = {need: self._shortlist(need, found) for need, found in ways.items()}
        self._reads = {(each.service, each.path): n for n, each in enumerate(profiles) if each.action is Action.READ}
        self.suppliers = {need: self._suppliers(need) for need in [*needed, *ways]}
        self.of_thing: dict[str, list[Need]] = {}
        for need in ways:
            self.of_thing.setdefault(need.thing, []).append(need)

    def _shortlist(self, need: Need, ways: dict[int, float]) -> dict[int, float]:
        """Many paths may need one thing, and weighing every way to it for each would take quadratic time."""
        return {number: ways[number] for number in islice(self._ranked(need, ways), MAX_CANDIDATES)}

    def _suppliers(self, need: Need) -> dict[int, float]:
        ways = self._candidates.get(Need(need.service, need.thing), {})
        if need.collection and (need.service, need.collection) in self._reads:
            ways = ways | {self._reads[need.service, need.collection]: OWN_COLLECTION}
        return dict(islice(self._ranked(need, ways).items(), MAX_SUPPLIERS))

    def _ranked(self, need: Need, ways: dict[int, float]) -> dict[int, float]:
        worth = [(number, strength * self._reach(number, need)) for number, strength in ways.items()]
        return {number: strength for number, strength in sorted(worth, key=lambda pair: -pair[1]) if strength}

    def _reach(self, supplier: int, need: Need) -> float:
        """A supplier is worth less for each further id in its own path, and nothing if it needs the one wanted."""
        if any(own.thing == need.thing and sureness == 1 for own, sureness in self.needs[supplier].items()):
            return 0
        own = self.in_path[supplier]
        return FURTHER_ID ** sum(not need.collection.startswith(f"{other.collection}/{{") for other in own)


def _needs(profile: Profile, in_path: list[Need], things: set[str]) -> dict[Need, float]:
    taken = {need.thing for need in in_path}
    elsewhere = sorted(argument_needs(profile, things), key=lambda pair: pair[1])
    return dict.fromkeys(in_path, 1.0) | {need: sureness for need, sureness in elsewhere if need.thing not in taken}


def _ways(profiles: Sequence[Profile], things: set[str], marks: dict[str, str]) -> dict[Need, dict[int, float]]:
    ways: defaultdict[Need, dict[int, float]] = defaultdict(dict)
    for number, profile in enumerate(profiles):
        for thing, strength in yields(profile, things, marks).items():
            ways[Need(profile.service, thing)][number] = strength
    return ways


def _marks(profiles: Sequence[Profile], in_path: Sequence[list[Need]]) -> dict[str, str]:
    """The property names that only one thing has, going by the replies of `/things/{id}`."""
    owners = defaultdict(set)
    for profile, needs in zip(profiles, in_path, strict=True):
        if needs and profile.action is Action.READ and profile.path.endswith("}"):
            for name in profile.reply.get("", ()):
                owners[name].add(needs[-1].thing)
    return {name: things.pop() for name, things in owners.items() if len(things) == 1}
