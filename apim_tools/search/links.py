"""From each id that a function needs to the functions that can supply it."""

from collections import defaultdict
from collections.abc import Sequence

from apim_tools.search.english import Action
from apim_tools.search.ids import Need, argument_needs, path_needs, yields
from apim_tools.search.profile import Profile

OWN_COLLECTION = 1.5
FURTHER_ID = 0.4
MAX_SUPPLIERS = 16


class Links:
    def __init__(self, profiles: Sequence[Profile]) -> None:
        self.searches = [number for number, profile in enumerate(profiles) if profile.searches]
        self.in_path = [list(path_needs(profile)) for profile in profiles]
        things = {need.thing for needs in self.in_path for need in needs}
        things.update(*(profile.last_segment[-1:] for profile in profiles if profile.action is Action.CREATE))
        self.needs = [_needs(profile, needs, things) for profile, needs in zip(profiles, self.in_path, strict=True)]
        needed = dict.fromkeys(need for needs in self.needs for need in needs)
        things.update(need.thing for need in needed)

        self._ways: defaultdict[Need, dict[int, float]] = defaultdict(dict)
        self._reading: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        marks = _marks(profiles, self.in_path)
        for number, profile in enumerate(profiles):
            for thing, strength in yields(profile, things, marks).items():
                self._ways[Need(profile.service, thing)][number] = strength
            if profile.action is Action.READ:
                self._reading[profile.service, profile.path].append(number)

        self.of_thing: defaultdict[str, list[Need]] = defaultdict(list)
        for need in self._ways:
            self.of_thing[need.thing].append(need)
        self.suppliers = {need: self._suppliers(need) for need in [*needed, *self._ways]}

    def _suppliers(self, need: Need) -> dict[int, float]:
        ways = self._ways.get(Need(need.service, need.thing), {})
        if need.collection:
            ways = ways | dict.fromkeys(self._reading[need.service, need.collection], OWN_COLLECTION)
        ranked = [(number, strength * self._reach(number, need)) for number, strength in ways.items()]
        ranked.sort(key=lambda pair: -pair[1])
        return {number: strength for number, strength in ranked[:MAX_SUPPLIERS] if strength}

    def _reach(self, supplier: int, need: Need) -> float:
        """A supplier is worth less for each further id in its own path, and nothing if that is the id wanted."""
        own = self.in_path[supplier]
        if any(other.thing == need.thing for other in own):
            return 0
        return FURTHER_ID ** sum(not need.collection.startswith(f"{other.collection}/{{") for other in own)


def _needs(profile: Profile, in_path: list[Need], things: set[str]) -> dict[Need, float]:
    taken = {need.thing for need in in_path}
    elsewhere = sorted(argument_needs(profile, things), key=lambda pair: pair[1])
    return dict.fromkeys(in_path, 1.0) | {need: sureness for need, sureness in elsewhere if need.thing not in taken}


def _marks(profiles: Sequence[Profile], in_path: Sequence[list[Need]]) -> dict[str, str]:
    """The property names that only one thing has, going by the replies of `/things/{id}`."""
    owners = defaultdict(set)
    for profile, needs in zip(profiles, in_path, strict=True):
        if needs and profile.action is Action.READ and profile.path.endswith("}"):
            for name in profile.reply.get("", ()):
                owners[name].add(needs[-1].thing)
    return {name: things.pop() for name, things in owners.items() if len(things) == 1}
