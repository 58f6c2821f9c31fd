"""Ranks functions by how close their text is in meaning to a query, with the user's embedding model."""

import heapq
import logging
import statistics
from collections.abc import Callable, Mapping, Sequence, Set
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from apim_tools.search.embedder import BadVectors, Embedder, Vector, cosines, embedder
from apim_tools.search.searchable import Searchable
from apim_tools.search.service import ServiceIndex
from apim_tools.search.vectors import vectors_by

logger = logging.getLogger("apim_tools.search")

MAX_QUERY = 2_000
OUTSTANDING = 0.75
"""A good match stands at least this part of the way from the median function to the closest one."""

_QUICK_FAILURE = 1.0
_REST = 60.0

T = TypeVar("T")


class Closeness(NamedTuple):
    scores: dict[int, float]
    """The cosines of the closest functions, best first."""
    outstanding: set[int]


class Meaning:
    def __init__(self, services: Mapping[ServiceIndex, Sequence[Searchable]]) -> None:
        self._services = services

    def prepare(self, embeddings: Any) -> None:
        self._attempt(embeddings, lambda model, vectors: None)

    def rank(self, query: str, embeddings: Any, count: int, hidden: Set[int]) -> Closeness | None:
        """None where there is nothing to compare, or the model fails."""

        def closest(model: Embedder, services: list[list[Vector]]) -> Closeness | None:
            if not (query.strip() and services):
                return None
            asked = model.query(query[:MAX_QUERY])
            scores = (score for vectors in services for score in cosines(asked, vectors))
            shown = {number: score for number, score in enumerate(scores) if number not in hidden}
            return _closest(shown, count) if shown else None

        return self._attempt(embeddings, closest)

    def _attempt(self, embeddings: Any, use: Callable[[Embedder, list[list[Vector]]], T]) -> T | None:
        """A model that is slow to fail is left alone for a while, so that it doesn't hold up every search."""
        model = embedder(embeddings)
        store = vectors_by(embeddings)
        began = monotonic()
        if store.resting_until is not None and began < store.resting_until:
            return None
        try:
            result = use(model, [store.of(part, functions, model) for part, functions in self._services.items()])
        except Exception as error:
            if store.resting_until is None:
                cause = error if isinstance(error, BadVectors) else type(error).__name__  # Its text may hold a key.
                logger.warning("The embedding model failed, so search goes by keywords until it answers: %s.", cause)
            store.resting_until = monotonic() + (_REST if monotonic() - began > _QUICK_FAILURE else 0)
            return None
        store.resting_until = None
        return result


def _closest(scores: Mapping[int, float], count: int) -> Closeness:
    best = heapq.nlargest(count, scores, key=scores.__getitem__)
    found = {number: scores[number] for number in best if scores[number] > 0}
    median = statistics.median_low(scores.values())
    bar = median + OUTSTANDING * (scores[best[0]] - median)
    return Closeness(found, {number for number, score in found.items() if score > bar})
