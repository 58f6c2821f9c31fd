"""The live tools, as ToolSearchMiddleware asks for them."""

from collections.abc import Generator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from langchain_core.tools import BaseTool

from apim_tools.base.sync_async import ASYNC, BLOCKING, run_now
from apim_tools.toolset.registry import Registry
from apim_tools.toolset.tool import ToolCache
from langchain_apim import graph, private
from langchain_apim.tool import APIMTool

_searched: ContextVar[frozenset[Registry]] = ContextVar("langchain_apim.searched", default=frozenset())


def is_searched(registry: Registry) -> bool:
    """Whether tool search has already chosen this model turn's tools, so that adding the rest would undo its work."""
    return registry in _searched.get()


@dataclass(frozen=True)
class SearchableTools:
    _registry: Registry
    _cache: ToolCache[APIMTool]

    def __call__(self, state: Mapping[str, Any] | None = None, runtime: Any = None) -> list[BaseTool]:
        context = getattr(runtime, "context", None) or graph.context()
        if graph.task() is not None:  # A graph's node has its own context, which ends with it.
            _searched.set(_searched.get() | {self._registry})
            if private.graph_is_async():
                return _Refreshable(self._registry, self._cache, context)
        return [*self._cache.each(run_now(self._registry.offer(context, BLOCKING)).tools.values())]


class _Refreshable(list[BaseTool]):
    """The last known tools, and when awaited the current ones: one callable must serve sync and async agents."""

    def __init__(self, registry: Registry, cache: ToolCache[APIMTool], context: Any) -> None:
        super().__init__(cache.each(registry.last.offer(context).tools.values()) if registry.last else ())
        self._registry = registry
        self._cache = cache
        self._context = context

    def __await__(self) -> Generator[Any, None, list[APIMTool]]:
        offer = yield from self._registry.offer(self._context, ASYNC).__await__()
        return self._cache.each(offer.tools.values())
