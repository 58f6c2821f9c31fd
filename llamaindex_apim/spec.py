"""The tool spec: the one way in to the LlamaIndex adapter."""

from collections.abc import Iterable, Mapping, Sequence

from llama_index.core.objects import ObjectRetriever
from llama_index.core.tools import FunctionTool, ToolMetadata
from llama_index.core.tools.tool_spec.base import SPEC_FUNCTION_TYPE, BaseToolSpec

from apim_tools.call.router import Router
from apim_tools.search.embedder import Embeddings
from apim_tools.toolset.registry import Snapshot, ToolSource, warn_if_too_many
from apim_tools.toolset.retrieval import checked_top_k
from apim_tools.toolset.rules.book import Approve
from apim_tools.toolset.rules.kinds import Rule
from apim_tools.toolset.script_limits import Code
from apim_tools.toolset.settings import DatabaseSetting, UserFunction
from apim_tools.toolset.tool import Tool
from apim_tools.toolset.toolset import Toolset, registry_for
from apim_tools.toolset.workspace.workspace import Workspace
from llamaindex_apim.retriever import SEARCH, Retriever
from llamaindex_apim.tool import APIMTool


class APIMToolSpec(BaseToolSpec):
    """Tools for every operation of the sources. No source is read until tools are first wanted.

    Args:
        sources: Generators, catalogs, or anything that a generator takes, such as a URL. Or one `Toolset`, alone.
        router: Adds the credentials, and sends the calls. Without one, calls carry no credential.
        approve: "writes", or a predicate of the `Call`: the calls that wait for a person's approval.
        rules: `Allow`, `Deny`, `Ask` and `Limit` rules, in any order.
        user: A function of the context that names its user. By default, that is the context's `user_id`.
        database: A `Database`, or its URL or path. It holds approvals, counts, the workspace and the audit trail.
        workspace: `True` or a `Workspace`. It keeps long replies and files, and adds the tool `read_reply`.
        code: `True` or a `Code`. It adds the tool `run_python`, whose scripts call the others, and a workspace.
        search: Whether the model gets `search_tools` and `call_tool` in place of a tool for each operation.
        embeddings: An embedding model of either framework, with which every search goes by meaning too.

    Example:
        spec = APIMToolSpec("openapi.yaml", router=Router(default=Bearer(token)))
        agent = FunctionAgent(llm=llm, tools=spec.to_tool_list())
    """

    def __init__(
        self,
        *sources: ToolSource | Toolset,
        router: Router | None = None,
        approve: Approve = None,
        rules: Iterable[Rule] = (),
        user: UserFunction | None = None,
        database: DatabaseSetting = None,
        workspace: Workspace | bool | None = None,
        code: Code | bool | None = None,
        search: bool = False,
        embeddings: Embeddings | None = None,
    ) -> None:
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

    @property
    def workspace(self) -> Workspace | None:
        return self._registry.settings.workspace

    @property
    def spec_functions(self) -> list[SPEC_FUNCTION_TYPE]:  # type: ignore[override]
        return list(self._registry.current().offered)

    def to_tool_list(
        self,
        spec_functions: Sequence[SPEC_FUNCTION_TYPE] | None = None,
        func_to_metadata_mapping: Mapping[str, ToolMetadata] | None = None,
    ) -> list[FunctionTool]:
        """A `FunctionTool` for each operation on offer now, or for those named in `spec_functions`."""
        return _tools(self._registry.current(), spec_functions, func_to_metadata_mapping or {})

    async def to_tool_list_async(
        self,
        spec_functions: Sequence[SPEC_FUNCTION_TYPE] | None = None,
        func_to_metadata_mapping: Mapping[str, ToolMetadata] | None = None,
    ) -> list[FunctionTool]:
        return _tools(await self._registry.acurrent(), spec_functions, func_to_metadata_mapping or {})

    def retriever(self, top_k: int | None = None) -> ObjectRetriever[FunctionTool]:
        """For an agent's `tool_retriever`: the live tools, or the `top_k` that best match the user's message."""
        return Retriever(self._registry, None if top_k is None else checked_top_k(top_k))


def _tools(
    snapshot: Snapshot, chosen: Sequence[SPEC_FUNCTION_TYPE] | None, reworded: Mapping[str, ToolMetadata]
) -> list[FunctionTool]:
    tools = snapshot.offered.values() if chosen is None else [_chosen(snapshot, each) for each in chosen]
    warn_if_too_many(len(tools), SEARCH)
    return [APIMTool(tool, reworded.get(tool.definition.name)) for tool in tools]


def _chosen(snapshot: Snapshot, chosen: SPEC_FUNCTION_TYPE) -> Tool:
    name = chosen if isinstance(chosen, str) else chosen[0]
    return snapshot.offered.get(name) or snapshot.tools[snapshot.catalog[name].name]
