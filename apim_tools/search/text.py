"""How well each function's words match a term: BM25 over weighted fields."""

import math
import sys
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import lru_cache
from itertools import chain

from msgspec import Struct

from apim_tools.search.english import SYNONYMS, root, terms
from apim_tools.search.profile import Profile

# BM25's k1 and b.
SATURATION = 1.5
LENGTH_DISCOUNT = 0.6

RELATED = 0.6
"""The worth of a synonym, or of a word with the same root, where the word itself has 1."""


@lru_cache(maxsize=1024)
def _repeated_terms(text: str) -> list[str]:
    """A service's operations share most of their arguments and records."""
    return terms(text)


MAIN = 1.5
MINOR = 0.4
NESTED = 0.2
FAINT = 0.1
_FIELDS: list[tuple[float, Callable[[Profile], Sequence[str]]]] = [
    (MAIN, lambda profile: profile.title),
    (MAIN, lambda profile: profile.last_segment),
    (MAIN, lambda profile: profile.traits.path_terms),
    (MINOR, lambda profile: profile.prose),
    (MINOR, lambda profile: profile.tags),
    (MINOR, lambda profile: _distinct(argument.name + argument.choices for argument in profile.arguments)),
    (MINOR, lambda profile: _distinct(map(terms, profile.reply.get("", ())))),
    (NESTED, lambda profile: _distinct(map(_repeated_terms, _nested_names(profile)))),
    (FAINT, lambda profile: _distinct(_repeated_terms(argument.description) for argument in profile.arguments)),
]


class Postings(Struct):
    """For each term, the functions of one service that have it and how strongly. Arrays take a tenth of dicts' room."""

    size: int
    slots: dict[str, int]
    bounds: bytes
    """An array of where each term's part of the other two arrays begins."""
    places: bytes
    strengths: bytes

    def __post_init__(self) -> None:
        self.slots = {sys.intern(term): slot for term, slot in self.slots.items()}  # Services share most terms.

    def of(self, term: str) -> tuple[Sequence[int], Sequence[float]]:
        slot = self.slots.get(term)
        if slot is None:
            return (), ()
        start, end = memoryview(self.bounds).cast("I")[slot : slot + 2]
        return memoryview(self.places).cast("I")[start:end], memoryview(self.strengths).cast("f")[start:end]


def postings_of(profiles: Sequence[Profile]) -> Postings:
    slots: dict[str, int] = {}
    bounds = array("I", [0])
    places = array("I")
    strengths = array("f")
    for term, counts in _weighted_counts(profiles).items():
        slots[term] = len(slots)
        places.extend(counts)
        strengths.extend([count / (count + SATURATION) for count in counts.values()])
        bounds.append(len(places))
    return Postings(len(profiles), slots, bounds.tobytes(), places.tobytes(), strengths.tobytes())


class TextIndex:
    """All the services' postings as one. A term's rarity is counted over them all, so that their scores compare."""

    def __init__(self, services: Sequence[Postings]) -> None:
        self._services = services
        self._size = sum(service.size for service in services)
        self._rarities: dict[str, float] = {}
        self._terms = set[str]().union(*(service.slots for service in services))
        self._families: defaultdict[str, list[str]] = defaultdict(list)
        for term in sorted(self._terms):
            self._families[root(term)].append(term)

    def rarity(self, term: str) -> float:
        """From near 0, for a term that is everywhere, to about 1: the same scale for a catalog of any size."""
        if term not in self._rarities:
            frequency = sum(sum(service.of(term)[1]) for service in self._services)
            self._rarities[term] = math.log(1 + self._size / (frequency + 0.5)) / math.log(1 + self._size)
        return self._rarities[term]

    def readings(self, term: str) -> dict[str, float]:
        """The catalog's terms that this one may stand for, and how surely."""
        readings = dict.fromkeys([*self._families.get(root(term), ()), *SYNONYMS.get(term, ())], RELATED) | {term: 1.0}
        return {reading: sureness for reading, sureness in readings.items() if reading in self._terms}

    def match(self, term: str) -> dict[int, float]:
        scores: dict[int, float] = {}
        # A rare synonym is no better evidence than the word that was used.
        ceiling = self.rarity(term) if term in self._terms else math.inf
        for reading, sureness in self.readings(term).items():
            for number, score in self._scores(reading, sureness * min(self.rarity(reading), ceiling)):
                if score > scores.get(number, 0):
                    scores[number] = score
        return scores

    def holders(self, term: str) -> Iterator[int]:
        """The functions that have this very term."""
        return (number for number, _ in self._scores(term, 1.0))

    def _scores(self, term: str, worth: float) -> Iterator[tuple[int, float]]:
        first = 0
        for service in self._services:
            places, strengths = service.of(term)
            yield from zip(map(first.__add__, places), map(worth.__mul__, strengths), strict=True)
            first += service.size


class Vocabulary:
    """The terms that match some function that is not hidden."""

    def __init__(self, text: TextIndex, hidden: Set[int]) -> None:
        self._text = text
        self._hidden = hidden
        self._shown: dict[str, bool] = {}

    def __contains__(self, term: object) -> bool:
        return isinstance(term, str) and any(map(self._is_shown, self._text.readings(term)))

    def _is_shown(self, term: str) -> bool:
        if term not in self._shown:
            self._shown[term] = any(number not in self._hidden for number in self._text.holders(term))
        return self._shown[term]


def _weighted_counts(profiles: Sequence[Profile]) -> dict[str, dict[int, float]]:
    counts: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for weight, field in _FIELDS:
        column = [field(profile) for profile in profiles]
        total = sum(map(len, column)) or 1
        for place, found in enumerate(column):
            worth = weight / (1 - LENGTH_DISCOUNT + LENGTH_DISCOUNT * len(found) * len(column) / total)
            for term in found:
                counts[term][place] = counts[term].get(place, 0) + worth
    return counts


def _nested_names(profile: Profile) -> Iterator[str]:
    return (" ".join(names) for holder, names in profile.reply.items() if holder)


def _distinct(groups: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(groups)))
