"""The chance, by its words, that a task needs each function: for one of its steps, or for an id that a step needs.

Each step, word and missing id has a share of chance to give, and spreads it over the functions that could answer it.
So the ten best are not ten rivals for one step, as they are when each function is scored alone.
"""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence, Set

from apim_tools.search.english import ADMIN, Action
from apim_tools.search.links import Suppliers
from apim_tools.search.service import ServiceIndex
from apim_tools.search.task import Step, Task
from apim_tools.search.text import TextIndex

SUPPLIER_SHARE = 0.5
"""The share of an id, or of a name or a person that must be looked up, where a step has 1."""
WORD_SHARE = 0.3
THING_SHARE = 0.15
"""The shares of one word of the task, and of a kind of thing that it speaks of."""

# A score is about 1 for a rare word matched well. These are taken off it.
UNASKED_WORD_COST = 0.25
WRONG_ACTION_COST = 0.4
SINGLE_COST = 0.4
DEPRECATED_COST = 0.1
NEAR_ACTION = 0.4
"""The part of the cost that is left where the action may be right after all."""

SHARPNESS = 6.0
"""How strongly a better score draws a step's share. A word's or an id's share is drawn half as strongly."""
CONTEXT = 0.4
"""How much the whole task's words count towards each step."""
NEGLIGIBLE = 0.01
"""A function with less chance brings no suppliers. Any match gets this part of its score, to fill the list."""

SECOND_TWIN = 0.5
"""The part of its chance that a function keeps when its twin takes its place."""

LIKELY = 0.1
"""A good match has this part of the best one's chance, and the best one has at least this score."""

RIVALS = 100
WORD_RIVALS = 30
"""How many functions compete for a step's share, and for a word's. This bounds the work for a query."""

Scores = Mapping[int, float]


class Keywords:
    """A function is known here by its number: the services are counted through, one after another."""

    def __init__(self, services: Sequence[ServiceIndex]) -> None:
        self.text = TextIndex([service.postings for service in services])
        self.traits = [traits for service in services for traits in service.traits]
        self.homes: list[tuple[int, ServiceIndex]] = []
        """For each function, the number of its service's first function, and that service."""
        self.plain_twins: dict[int, list[int]] = {}
        """For an administrator's function, those that do the same for anyone."""
        for service in services:
            first = len(self.homes)
            for for_admins, plain in service.admin_twins:
                numbers = [first + place for place in plain]
                self.plain_twins.update((first + place, numbers) for place in for_admins)
            self.homes += [(first, service)] * len(service.traits)

    def rank(self, task: Task, count: int, hidden: Set[int]) -> dict[int, bool]:
        """The likeliest functions, best first, each with whether it is a good match. Hidden ones take no share."""
        return _Ranking(task, self, hidden).best(count) if task.terms else {}


class _Ranking:
    def __init__(self, task: Task, index: Keywords, hidden: Set[int]) -> None:
        self._task = task
        self._index = index
        self._hidden = hidden
        text = index.text
        self._matches = {term: _scaled(self._shown(text.match(term)), weight) for term, weight in task.terms.items()}
        self._whole = _sum(*self._matches.values())
        self._said = {reading for term in task.terms for reading in text.readings(term)}

    def best(self, count: int) -> dict[int, bool]:
        asked = self._with_twins_in_order(_sum(*map(self._for_step, self._task.steps)))
        if not asked:
            return {}
        [first] = _best(asked, 1)
        # A supplier gets no more for serving many matches, or it would crowd out the very ones that it serves.
        supplied = _highest(*self._for_ids(asked), *self._for_things(first))
        for_words = map(self._for_word, self._matches.values())
        also_ran = {number: NEGLIGIBLE * self._whole[number] for number in _best(self._whole, count)}
        chances = self._with_twins_in_order(_sum(asked, supplied, *for_words, *self._for_lookups(first), also_ran))
        return {n: n == first or self._is_good(n, chances, first) for n in [first, *_best(chances, count)]}

    def _shown(self, scores: Scores) -> Scores:
        if not self._hidden:
            return scores
        return {number: score for number, score in scores.items() if number not in self._hidden}

    def _is_good(self, number: int, chances: Scores, first: int) -> bool:
        """Where nothing fits well, the shares still go to something, so a chance alone proves little."""
        likely = chances[number] >= LIKELY * min(1, chances[first])
        return likely and self._whole[first] >= LIKELY

    def _for_step(self, step: Step) -> Scores:
        own = _sum(*(_scaled(self._matches[term], weight) for term, weight in step.terms.items()))
        misfits = {action: _misfit(step.action, action) * WRONG_ACTION_COST for action in Action}

        def score(number: int) -> float:
            words = (1 - CONTEXT) * own[number] + CONTEXT * self._whole[number]
            traits = self._index.traits[number]
            too_few = SINGLE_COST * (step.wants_many and not traits.gives_many)
            return words - misfits[traits.action] - too_few - self._cost(number)

        return _spread(1, {number: SHARPNESS * score(number) for number in _best(own, RIVALS)})

    def _for_word(self, matches: Scores) -> Scores:
        """A word that a step's best function leaves unexplained may call for a function of its own."""
        scores = {n: matches[n] + CONTEXT / 2 * self._whole[n] - self._cost(n) for n in _best(matches, WORD_RIVALS)}
        return _spread(WORD_SHARE * max(matches.values(), default=0), _scaled(scores, SHARPNESS / 2))

    def _for_things(self, best: int) -> Iterator[Scores]:
        """In "move it to the project Apollo" the project has to be found, even if no schema requires its id."""
        first, service = self._index.homes[best]
        if not self._task.names_things:
            return
        for term, weight in self._task.terms.items():
            yield self._among(first, service.links.ways.get(term, {}), THING_SHARE * weight)

    def _for_ids(self, chances: Scores) -> Iterator[Scores]:
        for number in filter(lambda number: chances[number] > NEGLIGIBLE, chances):
            first, service = self._index.homes[number]
            for suppliers in service.links.suppliers_for(number - first):
                yield self._among(first, suppliers, SUPPLIER_SHARE * min(1, chances[number]))

    def _for_lookups(self, best: int) -> Iterator[Scores]:
        """A name has to be searched for, and a person found, in the service that fits the task best."""
        first, service = self._index.homes[best]
        if self._task.names_things:
            yield self._among(first, dict.fromkeys(service.links.searches, 1), SUPPLIER_SHARE)
        if self._task.asks_who:
            yield self._among(first, service.links.people, SUPPLIER_SHARE)

    def _among(self, first: int, suppliers: Suppliers, share: float) -> Scores:
        def log_odds(number: int, worth: float) -> float:
            return math.log(worth) + SHARPNESS / 2 * (self._whole.get(number, 0) - self._cost(number))

        odds = {first + place: log_odds(first + place, worth) for place, worth in suppliers.items()}
        return _spread(share, self._shown(odds))

    def _cost(self, number: int) -> float:
        """A function's penalty, mostly for words in its path that the task doesn't use."""
        traits = self._index.traits[number]
        unasked = sum(self._index.text.rarity(term) for term in traits.path_terms if term not in self._said)
        return UNASKED_WORD_COST * unasked + DEPRECATED_COST * traits.deprecated

    def _with_twins_in_order(self, chances: Scores) -> Scores:
        """A plain function comes before its administrator's twin, and after it where the task says "admin"."""
        ordered = dict(chances)
        for twin in filter(self._index.plain_twins.__contains__, chances):
            rivals = [number for number in self._index.plain_twins[twin] if number in self._whole]
            if not rivals:
                continue
            plain = max(rivals, key=lambda number: chances.get(number, 0))
            if ADMIN in self._task.terms:
                _put_before(ordered, twin, plain)
            elif not self._asks_for(twin, rather_than=plain):
                _put_before(ordered, plain, twin)
        return ordered

    def _asks_for(self, number: int, rather_than: int) -> bool:
        """The task "list a member's sessions" asks for `/admin/members/{id}/sessions`, and not for `/sessions`."""
        traits = self._index.traits
        return any(term in self._said for term in {*traits[number].path_terms} - {*traits[rather_than].path_terms})


def _put_before(chances: dict[int, float], first: int, second: int) -> None:
    if chances.get(first, 0) <= chances.get(second, 0):
        chances[first] = chances.get(second, 0)
        chances[second] = SECOND_TWIN * chances[first]


def _misfit(asked: Action | None, done: Action) -> float:
    if asked is None:
        return NEAR_ACTION if done is Action.DELETE else 0  # A task that means to delete nearly always says so.
    if done in asked:
        return 0
    # APIs disagree on whether adding is a POST or a PUT, and an unknown verb may be no write at all.
    return NEAR_ACTION if asked is Action.WRITE or asked | done is Action.WRITE else 1


def _spread(share: float, log_odds: Scores) -> Scores:
    top = max(log_odds.values(), default=0)
    odds = {number: math.exp(value - top) for number, value in log_odds.items()}
    whole = sum(odds.values())
    return {number: share * value / whole for number, value in odds.items()}


def _sum(*parts: Scores) -> Scores:
    largest, *others = sorted(parts, key=len, reverse=True) or [{}]
    total = dict(largest)
    for part in others:
        for number, value in part.items():
            total[number] = total.get(number, 0) + value
    return total


def _scaled(scores: Scores, weight: float) -> Scores:
    return scores if weight == 1 else {number: weight * score for number, score in scores.items()}


def _highest(*parts: Scores) -> Scores:
    return dict(sorted((pair for part in parts for pair in part.items()), key=lambda pair: pair[1]))


def _best(scores: Scores, count: int) -> list[int]:
    return heapq.nlargest(count, scores, key=scores.__getitem__)
