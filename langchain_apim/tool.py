"""A tool of the core as a StructuredTool."""

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException
from pydantic import BaseModel, PrivateAttr

from apim_tools.base.errors import ArgumentError
from apim_tools.base.sync_async import ASYNC, BLOCKING, Mode, run_now
from apim_tools.catalog.function import blueprint_of
from apim_tools.model.definition import Definition
from apim_tools.model.outcome import Outcome, failure
from apim_tools.toolset.approval.record import PausableRun
from apim_tools.toolset.read_reply import ReadReply
from apim_tools.toolset.registry import OperationTool
from apim_tools.toolset.tool import Caller, Tool
from langchain_apim import graph, private
from langchain_apim.artifact import storable
from langchain_apim.schema import args_schema

SEARCH = (
    "search=True, or ToolSearchMiddleware(searchable_tools=toolkit.searchable_tools, retriever=toolkit.retriever())"
)
"""How to search, for the warning about too many tools."""
_HOW_TO_PAUSE = "call the tool in a LangGraph graph that has a checkpointer"

shown_as_strict = ContextVar("langchain_apim.shown_as_strict", default=False)
"""Whether the middleware showed the model the strict form of the tool that is being called."""


class _AnyArguments(BaseModel, extra="allow"):
    """The function checks them."""


class APIMTool(private.WholeArgumentsTool):
    _tool: Tool = PrivateAttr()

    @property
    def sl_tool_metadata(self) -> dict[str, Any]:
        return self._tool.definition.sl_tool_metadata

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        return _AnyArguments  # A ToolNode asks each tool, and LangChain would take a millisecond to say no more.

    def get_input_jsonschema(self, config: RunnableConfig | None = None) -> dict[str, Any]:
        return self._tool.definition.json_schema

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return super().invoke(self._enveloped(input), config, **kwargs)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await super().ainvoke(self._enveloped(input), config, **kwargs)

    def run(self, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        traced = self._traced_as(run_now(self._tool.subject(tool_input, BLOCKING)))
        return super(APIMTool, traced).run(tool_input, *args, **kwargs)

    async def arun(self, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        traced = self._traced_as(await self._tool.subject(tool_input, ASYNC))
        return await super(APIMTool, traced).arun(tool_input, *args, **kwargs)

    def _traced_as(self, subject: Definition) -> "APIMTool":
        """Callbacks get a tool's own `metadata`, so a call that is about another tool runs on a copy."""
        if subject is self._tool.definition:
            return self
        metadata = {**(self.metadata or {}), "sl_tool_metadata": subject.sl_tool_metadata}
        return self.model_copy(update={"metadata": metadata})

    def _enveloped(self, given: Any) -> Any:
        """Wrap plain arguments that LangChain would take for a tool call, because their `type` says so."""
        if not isinstance(given, dict) or given.get("type") != "tool_call":
            return given
        shaped_like_one = "id" in given and isinstance(given.get("args"), dict)
        if shaped_like_one and (given.get("name") == self.name or "args" not in self.args):
            return given
        return {"type": "tool_call", "id": None, "args": given}

    def _run(self, arguments: Any, call_id: str | None, /) -> Any:  # type: ignore[override]
        if self.func and not _is_ours(self.func):
            return self.func(**arguments)
        return run_now(self._call(arguments, call_id, BLOCKING))

    async def _arun(self, arguments: Any, call_id: str | None, /) -> Any:  # type: ignore[override]
        if self.coroutine and not _is_ours(self.coroutine):
            return await self.coroutine(**arguments)
        return await self._call(arguments, call_id, ASYNC)

    async def _call(self, arguments: Any, call_id: str | None, mode: Mode) -> Any:
        run = self._find_run([call_id, self.name, arguments], mode)
        try:
            given = await _from_strict(self._tool, arguments, mode) if shown_as_strict.get() else arguments
        except ArgumentError as error:
            return self._output(failure(str(error)), call_id)
        caller = Caller(
            mode=mode,
            context=graph.context(),
            run=run,
            how_to_pause=_HOW_TO_PAUSE,
            call_id=call_id,
            reviewed_elsewhere=_ReviewedElsewhere(self.name, self._tool.definition.name),
        )
        return self._output(await self._tool.call(given, caller), call_id)

    def _find_run(self, identity: Any, mode: Mode) -> PausableRun | None:
        task = graph.task()
        if task is None:
            return None
        from langchain_apim.pause import GraphRun, run_in_memory  # It needs LangGraph, which plain tools do without.

        saver = private.checkpointer()
        if saver is None or (mode.blocking and _runs_on_this_loop(saver)):
            return run_in_memory(identity)
        return GraphRun(saver, task, identity, mode, self.response_format != "content")

    def _output(self, reply: Outcome, call_id: str | None) -> Any:
        artifacts = self.response_format != "content"
        if reply.ok:
            return (reply.text, storable(reply.data)) if artifacts else reply.text
        if not artifacts or call_id is None or self.handle_tool_error is not True:
            raise ToolException(reply.text)
        # A handled ToolException would lose the artifact.
        artifact = storable(reply.data)
        return ToolMessage(reply.text, artifact=artifact, tool_call_id=call_id, name=self.name, status="error"), None


@dataclass(slots=True)
class _Plain:
    """`func` and `coroutine`, for code that takes them out of a StructuredTool, or wraps them in place."""

    tool: Tool
    artifacts: bool

    def call(self, /, **arguments: Any) -> Any:
        return build_tool(self.tool, self.artifacts)._run(arguments, None)

    async def acall(self, /, **arguments: Any) -> Any:
        return await build_tool(self.tool, self.artifacts)._arun(arguments, None)


@dataclass(frozen=True)
class _ReviewedElsewhere:
    """The operations that LangChain's own reviewer would ask about, but is not shown when this tool calls them."""

    name: str
    name_in_catalog: str

    def __contains__(self, operation: object) -> bool:
        if operation == self.name_in_catalog or graph.task() is None:
            return False
        reviewed = private.reviewed_by_middleware()
        reviews_this_call = self.name in reviewed and reviewed[self.name].get("when") is None
        return operation in reviewed and not reviews_this_call


def _runs_on_this_loop(saver: Any) -> bool:
    """An async checkpointer can't serve a sync call that blocks its own event loop."""
    try:
        return getattr(saver, "loop", None) is asyncio.get_running_loop()
    except RuntimeError:
        return False


async def _from_strict(tool: Tool, arguments: Any, mode: Mode) -> Any:
    """Strict arguments as a portable operation takes them. Any other tool takes them as they are."""
    if (
        isinstance(tool, OperationTool)
        and tool.definition.dialect == "portable"
        and (latest := await tool.latest(mode))
    ):
        return blueprint_of(latest).translated("strict").to_portable(arguments)
    return arguments


def _is_ours(func: object) -> bool:
    return isinstance(getattr(func, "__self__", None), _Plain)


def build_tool(tool: Tool, artifacts: bool) -> APIMTool:
    definition = tool.definition
    plain = _Plain(tool, artifacts)
    built = APIMTool(
        name=definition.name,
        description=definition.description,
        args_schema=args_schema(definition),
        metadata={"sl_tool_metadata": definition.sl_tool_metadata},
        func=plain.call,
        coroutine=plain.acall,
        handle_tool_error=True,
        response_format="content_and_artifact" if artifacts else "content",
    )
    built._tool = tool
    return built


def tool_of(tool: BaseTool | dict[str, Any] | None) -> Tool | None:
    """The core's tool behind one of an agent's tools. None for any other tool, such as the user's own."""
    return tool._tool if isinstance(tool, APIMTool) else None


def operation_of(tool: BaseTool | dict[str, Any] | None) -> OperationTool | None:
    """As `tool_of`, but None for a built-in tool too."""
    return found if isinstance(found := tool_of(tool), OperationTool) else None


def reader_of(tool: BaseTool | None) -> ReadReply | None:
    """The same for `read_reply`, which each of an agent's toolkits may have."""
    return tool._tool if isinstance(tool, APIMTool) and isinstance(tool._tool, ReadReply) else None
