"""What the two frameworks' tool retrievers share."""

from collections.abc import Sequence, Set
from itertools import chain, zip_longest
from typing import Any

from apim_tools.base.errors import SettingsError
from apim_tools.catalog.catalog import Catalog, by_name, index_of
from apim_tools.search.embedder import embedder
from apim_tools.search.english import terms

_MOST_MESSAGES = 4


def ranked(catalog: Catalog, query: str, count: int, embeddings: Any, hidden: Set[str]) -> list[str]:
    """The names that best match. An agent looks a tool up by its name before each call, which needs no embedding."""
    is_a_name = query.strip() in by_name(catalog)
    return [match.name for match in index_of(catalog).search(query, count, None if is_a_name else embeddings, hidden)]


def ranked_in_conversation(
    catalog: Catalog, messages: Sequence[str], count: int, embeddings: Any, hidden: Set[str]
) -> list[str]:
    """The names for the last of a user's messages.

    A message such as "yes, go ahead" states no task, so its matches take turns with those of the messages before it.
    """
    rankings = []
    for message in reversed(messages[-_MOST_MESSAGES:]):
        rankings.append(names := ranked(catalog, message, count, embeddings, hidden))
        if _states_a_task(catalog, message, names):
            break
    return [name for name in dict.fromkeys(chain(*zip_longest(*rankings))) if name][:count]


def _states_a_task(catalog: Catalog, message: str, names: list[str]) -> bool:
    """One word that it shares with its best match may be chance, but two hardly are."""
    return any(len({*terms(message)} & {*terms(f"{name} {catalog[name].description}")}) > 1 for name in names[:1])


def checked_embeddings(embeddings: Any) -> Any:
    if embeddings is not None:
        embedder(embeddings)
    return embeddings


def checked_top_k(top_k: int) -> int:
    if not isinstance(top_k, int) or top_k < 1:
        raise SettingsError(f"top_k={top_k!r} would find no tool. Pass a whole number of 1 or more.")
    return top_k
