"""The toolkit: the one way in to the LangChain adapter."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from langchain_core.tools import BaseTool, BaseToolkit
from pydantic import PrivateAttr

from apim_tools.base.errors import needs_extra
from apim_tools.call.router import Router
from apim_tools.search.embedder import Embeddings
from apim_tools.toolset.registry import Registry, Snapshot, ToolSource, warn_if_too_many
from apim_tools.toolset.retrieval import checked_top_k
from apim_tools.toolset.rules.book import Approve
from apim_tools.toolset.rules.kinds import Rule
from apim_tools.toolset.script_limits import Code
from apim_tools.toolset.settings import DatabaseSetting, UserFunction
from apim_tools.toolset.tool import ToolCache
from apim_tools.toolset.toolset import Toolset, registry_for
from apim_tools.toolset.workspace.workspace import Workspace
from langchain_apim.tool import SEARCH, APIMTool, build_tool

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware
    from langchain.agents.middleware.tool_search import SearchableToolsFn, ToolRetriever


class APIMToolkit(BaseToolkit):
    """Tools for every operation of the sources. No source is read until tools are first wanted.

    Args:
        sources: Generators, catalogs, or anything that a generator takes, such as a URL. Or one `Toolset`, alone.
        router: Adds the credentials, and sends the calls. Without one, calls carry no credential.
        approve: "writes", or a predicate of the `Call`: the calls that wait for a person's approval.
        rules: `Allow`, `Deny`, `Ask` and `Limit` rules, in any order.
        user: A function of the context that names its user. By default, that is the context's `user_id`.
        database: A `Database`, or its URL or path. It holds approvals, counts, the workspace and the audit trail.
        artifacts: Whether a tool message carries `reply.data`, which a checkpointer then stores.
        workspace: `True` or a `Workspace`. It keeps long replies and files, and adds the tool `read_reply`.
        code: `True` or a `Code`. It adds the tool `run_python`, whose scripts call the others, and a workspace.
        search: Whether the model gets `search_tools` and `call_tool` in place of a tool for each operation.
        embeddings: An embedding model of either framework, with which every search goes by meaning too.

    Example:
        toolkit = APIMToolkit("openapi.yaml", router=Router(default=Bearer(token)))
        agent = create_agent(model, toolkit.get_tools())
    """

    _registry: Registry = PrivateAttr()
    _artifacts: bool = PrivateAttr()
    _cache: ToolCache[APIMTool] = PrivateAttr()

    def __init__(
        self,
        *sources: ToolSource | Toolset,
        router: Router | None = None,
        approve: Approve = None,
        rules: Iterable[Rule] = (),
        user: UserFunction | None = None,
        database: DatabaseSetting = None,
        artifacts: bool = False,
        workspace: Workspace | bool | None = None,
        code: Code | bool | None = None,
        search: bool = False,
        embeddings: Embeddings | None = None,
    ) -> None:
        super().__init__()
        self._registry = registry_for(
            sources,
            router=router,
            approve=approve,
            rules=rules,
            user=user,
            database=database,
            workspace=workspace,
            code=code,
            search=search,
            embeddings=embeddings,
        )
        self._artifacts = artifacts
        self._cache = ToolCache(partial(build_tool, artifacts=artifacts))

    @property
    def workspace(self) -> Workspace | None:
        return self._registry.settings.workspace

    def get_tools(self) -> list[BaseTool]:
        """A `StructuredTool` for each operation on offer now."""
        return self._tools(self._registry.current())

    async def aget_tools(self) -> list[BaseTool]:
        return self._tools(await self._registry.acurrent())

    def middleware(self) -> "AgentMiddleware[Any, Any]":
        """For `create_agent`: offers the tools, and keeps them in step with the service."""
        with needs_extra("toolkit.middleware()", "langchain", "langchain", "langgraph"):
            from langchain_apim.middleware import LiveTools
        return LiveTools(self._registry, self._cache)

    @property
    def searchable_tools(self) -> "SearchableToolsFn[Any]":
        """For `ToolSearchMiddleware`: the live tools. The agent needs `middleware()` too, which runs them."""
        with needs_extra("toolkit.searchable_tools", "langchain", "langchain", "langgraph"):
            from langchain_apim.searchable import SearchableTools
        return SearchableTools(self._registry, self._cache)

    def retriever(self, top_k: int = 10) -> "ToolRetriever":
        """For `ToolSearchMiddleware`: ranks tools as `catalog.search` does."""
        with needs_extra("toolkit.retriever()", "langchain", "langchain", "langgraph"):
            from langchain_apim.retriever import Retriever
        return Retriever(checked_top_k(top_k), self._registry.settings.embeddings)

    def _tools(self, snapshot: Snapshot) -> list[BaseTool]:
        warn_if_too_many(len(snapshot.offered), SEARCH)
        artifacts = self._artifacts
        return [build_tool(tool, artifacts) for tool in snapshot.offered.values()]
