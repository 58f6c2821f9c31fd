"""A catalog's search: tools that the query names, then the keyword ranking merged with the ranking by meaning."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Set
from functools import lru_cache, partial
from typing import Any, Generic, NamedTuple, SupportsIndex

from apim_tools.base.errors import SettingsError
from apim_tools.base.progress import report, shown_on_terminal
from apim_tools.search.english import terms
from apim_tools.search.keywords import Keywords
from apim_tools.search.meaning import Meaning
from apim_tools.search.service import S, by_service, service_index
from apim_tools.search.task import read_task
from apim_tools.search.visible import Visible

# Reciprocal rank fusion: each ranking gives a function weight / (FUSION_OFFSET + its place).
KEYWORD_WEIGHT = 0.95
FUSION_OFFSET = 3
FUSION_DEPTH = 100

_KEPT_VIEWS = 32
_TOKEN = re.compile(r"[\w-]+")
_PLAIN_WORD = re.compile("[A-Za-z][a-z]*")


class Match(NamedTuple):
    name: str
    is_weak: bool


class Index(Generic[S]):
    """Made from one part for each service, and only the parts that no other catalog has are built."""

    def __init__(self, functions: Iterable[S]) -> None:
        self.services = by_service(functions)
        self._functions = [function for own in self.services.values() for function in own]
        self._numbers = {function.name: number for number, function in enumerate(self._functions)}
        parts = {}
        with shown_on_terminal():
            for done, own in enumerate(self.services.values(), 1):
                parts[service_index(own)] = own
                report("Indexing services", done, len(self.services))
        self._keywords = Keywords(list(parts))
        self._meaning = Meaning(parts)
        self._visible = lru_cache(_KEPT_VIEWS)(partial(Visible, self.services, self._numbers, self._keywords.text))

    def visible(self, hidden: Set[str]) -> Visible[S]:
        """This takes no time for a frozenset that was passed lately, however large it is."""
        return self._visible(frozenset(hidden))

    def prepare(self, embeddings: Any) -> None:
        """Embeds the functions ahead of the first search."""
        if embeddings is not None:
            self._meaning.prepare(embeddings)

    def search(self, query: str, k: int, embeddings: Any = None, hidden: Set[str] = frozenset()) -> list[Match]:
        """At most `k` matches, best first. The tools named in `hidden` are never among them, and take no place."""
        if not isinstance(query, str):
            raise SettingsError(f"search takes the task as a string, not {type(query).__name__}.")
        if not isinstance(k, SupportsIndex):
            raise SettingsError(f"k is the most functions to give, such as 10, not {k!r}.")
        visible = self.visible(hidden)
        left_out = visible.left_out
        named = [number for number in self._named(query.strip()) if number not in left_out]
        depth = max(k, FUSION_DEPTH)
        is_good = self._keywords.rank(read_task(query, visible.vocabulary), depth, left_out)
        ranked = list(is_good)
        strong = {*named, *filter(is_good.get, ranked)}
        closeness = None if embeddings is None else self._meaning.rank(query, embeddings, depth, left_out)
        if closeness:
            ranked = _fused(ranked, closeness.scores)
            strong |= closeness.outstanding
        best = list(dict.fromkeys(named + ranked))[: max(k, 0)]
        return [Match(self._functions[number].name, number not in strong) for number in best]

    def unknown_words(self, query: str, hidden: Set[str]) -> list[str]:
        """The query's words that no function has, other than the hidden ones."""
        vocabulary = self.visible(hidden).vocabulary
        words = dict.fromkeys(word for word in _TOKEN.findall(query) if word.isalpha())
        return [word for word in words if _is_unknown(word, vocabulary)]

    def _named(self, query: str) -> list[int]:
        """The tools that the query calls by name. Within a sentence, a name such as `search` is only a word."""
        tokens = [query, *(token for token in _TOKEN.findall(query) if not _PLAIN_WORD.fullmatch(token))]
        return [self._numbers[token] for token in tokens if token in self._numbers]


def _is_unknown(word: str, vocabulary: Container[str]) -> bool:
    own = terms(word)
    return bool(own) and not any(term in vocabulary for term in own)


def _fused(by_keywords: list[int], similarities: Mapping[int, float]) -> list[int]:
    """Ranks are merged, and not scores, because every embedding model has a scale of its own."""
    places = {similarity: place for place, similarity in enumerate(similarities.values())}  # Ties share the last.
    votes: Counter[int] = Counter()
    votes.update({number: KEYWORD_WEIGHT / (FUSION_OFFSET + place) for place, number in enumerate(by_keywords)})
    votes.update({number: 1 / (FUSION_OFFSET + places[similarity]) for number, similarity in similarities.items()})
    return [number for number, _ in votes.most_common()]
