"""An agent's `tool_retriever`, which it asks before each model turn and each call."""

from typing import Any

from llama_index.core.memory import BaseMemory
from llama_index.core.objects import ObjectRetriever, SimpleToolNodeMapping
from llama_index.core.objects.base_node_mapping import BaseObjectNodeMapping
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, QueryType
from llama_index.core.tools import FunctionTool
from workflows import Context
from workflows.errors import WorkflowRuntimeError

from apim_tools.base.sync_async import ASYNC, BLOCKING, run_now
from apim_tools.toolset.registry import Offer, Registry, warn_if_too_many
from apim_tools.toolset.retrieval import ranked_in_conversation
from apim_tools.toolset.tool import ToolCache
from llamaindex_apim.tool import APIMTool

SEARCH = "search=True, or tool_retriever=spec.retriever(top_k=10)"


class Retriever(ObjectRetriever[FunctionTool]):
    def __init__(self, registry: Registry, top_k: int | None) -> None:
        self._registry = registry
        self._top_k = None if registry.settings.search else top_k  # With `search=True`, the model does the searching.
        self._cache: ToolCache[FunctionTool] = ToolCache(APIMTool)
        super().__init__(_ToolNodes(self), _mapping([]))

    @property
    def object_node_mapping(self) -> BaseObjectNodeMapping[FunctionTool]:
        return _mapping(self._cache.each(run_now(self._registry.offer(None, BLOCKING)).shown.values()))

    def retrieve(self, str_or_query_bundle: QueryType) -> list[FunctionTool]:
        return self._tools(run_now(self._registry.offer(None, BLOCKING)), str(str_or_query_bundle), [])

    async def aretrieve(self, str_or_query_bundle: QueryType) -> list[FunctionTool]:
        offer = await self._registry.offer(None, ASYNC)
        query = str(str_or_query_bundle)
        if self._top_k is None:
            return self._tools(offer, query, [])
        return await ASYNC.run_blocking(self._tools, offer, query, await _said_before(query))

    def _tools(self, offer: Offer, query: str, earlier: list[str]) -> list[FunctionTool]:
        tools = list(offer.shown.values())
        if self._top_k is not None:
            embeddings = self._registry.settings.embeddings
            messages = [*earlier, query]
            names = ranked_in_conversation(offer.catalog, messages, self._top_k, embeddings, offer.hidden)
            tools = [offer.tools[name] for name in names]
        # Before a call, the query is the tool's name. A tool that is not on offer then tells the model why.
        if query not in offer.tools and query in self._registry.known:
            tools = [self._registry.known[query], *tools][: self._top_k]
        if self._top_k is not None:
            tools += self._registry.builtins.values()
        warn_if_too_many(len(tools), SEARCH)
        return self._cache.each(tools)


async def _said_before(query: str) -> list[str]:
    """The user's earlier messages. They come from the running agent's own memory, so no other user's are seen."""
    try:
        store = Context.get_step_context().store
    except WorkflowRuntimeError:
        return []
    memory = await store.get("memory", default=None)
    if not isinstance(memory, BaseMemory) or query != await store.get("user_msg_str", default=None):
        return []
    return [message.content or "" for message in await memory.aget_all() if message.role == "user"][:-1]


def _mapping(tools: list[FunctionTool]) -> BaseObjectNodeMapping[Any]:
    return SimpleToolNodeMapping(tools)


class _ToolNodes(BaseRetriever):
    """The same tools as nodes, for code that takes an ObjectRetriever apart and adds a reranker, for example."""

    def __init__(self, tools: Retriever) -> None:
        super().__init__()
        self._tools = tools

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        to_node = _mapping([]).to_node
        return [NodeWithScore(node=to_node(tool)) for tool in self._tools.retrieve(query_bundle)]
