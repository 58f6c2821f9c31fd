"""`catalog.search` as ToolSearchMiddleware's retriever."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, zip_longest
from typing import Any

from langchain.agents.middleware.tool_search import BM25ToolRetriever, SearchHit
from langchain_core.tools import BaseTool

from apim_tools.catalog.catalog import Catalog, by_name
from apim_tools.toolset.registry import Registry, Snapshot
from apim_tools.toolset.retrieval import ranked
from langchain_apim import graph
from langchain_apim.tool import operation_of


class Retriever:
    """Ranks only the tools that it is handed: some of a toolkit's, several toolkits', or the user's own."""

    def __init__(self, top_k: int, embeddings: Any) -> None:
        self._top_k = top_k
        self._embeddings = embeddings
        self._merged = lru_cache(maxsize=4)(_merged)

    def retrieve(self, query: str, tools: Sequence[BaseTool], runtime: Any = None) -> list[SearchHit]:
        ours = self._ours(query, [tool for tool in tools if operation_of(tool)], runtime)
        others = [tool for tool in tools if not operation_of(tool)]
        theirs = BM25ToolRetriever(k=self._top_k).retrieve(query, others, runtime) if others else []
        # The two rankings' scores cannot be compared, so they take turns.
        return [hit for hit in chain(*zip_longest(ours, theirs)) if hit][: self._top_k]

    def _ours(self, query: str, tools: list[BaseTool], runtime: Any) -> list[SearchHit]:
        if not tools:
            return []
        operations = [(operation, tool) for tool in tools if (operation := operation_of(tool))]
        given = {operation.definition.name: tool for operation, tool in operations}
        registries: dict[Registry, None] = dict.fromkeys(operation.registry for operation, _ in operations)
        snapshots = [registry.last or registry.current() for registry in registries]
        catalog = self._merged(*snapshots)
        context = getattr(runtime, "context", None) or graph.context()
        hidden = set(by_name(catalog).keys() - given.keys()).union(*(each.offer(context).hidden for each in snapshots))
        names = ranked(catalog, query, self._top_k, self._embeddings, hidden)
        return [SearchHit(given[name]) for name in names]


def _merged(*snapshots: Snapshot) -> Catalog:
    if len(snapshots) == 1:
        return snapshots[0].catalog
    return Catalog({function.name: function for snapshot in snapshots for function in snapshot.catalog}.values())
