"""Middleware that keeps an agent's tools in step with the service."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import Command

from apim_tools.base.errors import warn_user
from apim_tools.base.sync_async import ASYNC, BLOCKING, run_now
from apim_tools.generate.refresh.waiting import SharedWait
from apim_tools.toolset.read_reply import READ_REPLY, ReadReply
from apim_tools.toolset.registry import Offer, Registry, warn_if_too_many
from apim_tools.toolset.search.tools import SearchTools
from apim_tools.toolset.tool import Tool, ToolCache
from langchain_apim import strict
from langchain_apim.searchable import is_searched
from langchain_apim.tool import SEARCH, APIMTool, operation_of, reader_of, tool_of

_Outcome = ToolMessage | Command[Any]


class LiveTools(AgentMiddleware[Any, Any]):
    def __init__(self, registry: Registry, cache: ToolCache[APIMTool]) -> None:
        super().__init__()
        self._registry = registry
        self._cache = cache
        self._strict = strict.StrictTools()
        self._wait = SharedWait(registry.lives)

    @property
    def name(self) -> str:
        return f"APIMToolkit-{id(self._registry):x}"  # An agent refuses two middleware of one name.

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        with self._wait.model_turn():
            request = self._offered(request, run_now(self._registry.offer(_context(request), BLOCKING)))
            if strict.applies(request):
                return strict.marked(handler(self._strict.shown(request)))
            return handler(request)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        with self._wait.model_turn():
            request = self._offered(request, await self._registry.offer(_context(request), ASYNC))
            if strict.applies(request):
                return strict.marked(await handler(self._strict.shown(request)))
            return await handler(request)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Outcome]) -> _Outcome:
        if self._is_unknown(request):
            self._registry.current()
        request = self._editable(self._resolved(request))
        with strict.reading(request):
            return self._without_hidden_names(request, handler(request))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Outcome]]
    ) -> _Outcome:
        if self._is_unknown(request):
            await self._registry.acurrent()
        # To find whose handle a `read_reply` names, the workspace is read, and that may be a database.
        mode = ASYNC if request.tool_call["name"] == READ_REPLY else BLOCKING
        request = self._editable(await mode.run_blocking(self._resolved, request))
        with strict.reading(request):
            return self._without_hidden_names(request, await handler(request))

    def _without_hidden_names(self, request: ToolCallRequest, outcome: _Outcome) -> _Outcome:
        """A ToolNode answers an unknown name with a list of all its tools, also those that this user may not see."""
        name = request.tool_call["name"]
        if request.tool is not None or self._registry.last is None or not isinstance(outcome, ToolMessage):
            return outcome
        offer = self._registry.last.offer(request.runtime.context if request.runtime else None)
        if offer.hidden and outcome.status == "error" and f"{name} is not a valid tool" in outcome.text:
            return outcome.model_copy(update={"content": offer.no_such_tool(name)})
        return outcome

    def _is_unknown(self, request: ToolCallRequest) -> bool:
        """A run that resumes here may call a tool that another process offered."""
        return request.tool is None and self._registry.named(request.tool_call["name"]) is None

    def _resolved(self, request: ToolCallRequest) -> ToolCallRequest:
        """The request with our tool of that name, which the agent's ToolNode may never have heard of."""
        name = request.tool_call["name"]
        if request.tool is None and (tool := self._registry.named(name)):
            return request.override(tool=self._cache.one(tool))
        reader = self._registry.builtins.get(name)
        other = reader_of(request.tool)
        if other and other is not reader and isinstance(reader, ReadReply) and reader.owns(request.tool_call["args"]):
            return request.override(tool=self._cache.one(reader))
        ours = self._registry.known.get(name)
        given = operation_of(request.tool)
        if given and given.registry is self._registry:
            return request  # It follows the service by itself, and keeps whatever the user did to it.
        if not (ours and given and ours.replaces(given)):
            return request
        return request.override(tool=self._cache.one(ours))

    def _editable(self, request: ToolCallRequest) -> ToolCallRequest:
        """Lets a HumanInTheLoopMiddleware after this one find our tool, where a reviewer's edit names it."""
        if request.runtime is None or self._registry.last is None:
            return request
        tools = _AndOurs(request.runtime.tools, self._registry.last.offered.values(), self._cache)
        return replace(request, runtime=replace(request.runtime, tools=tools))

    def _offered(self, request: ModelRequest[Any], offer: Offer) -> ModelRequest[Any]:
        tools = [tool for given in request.tools if (tool := self._updated(given, offer)) is not None]
        offered = self._registry.builtins if is_searched(self._registry) else offer.shown
        if self._registry.settings.search and any(self._is_a_rival(tool_of(tool)) for tool in tools):
            warn_user("Only the first toolkit with search=True is searched. Give all the sources to one toolkit.")
        taken = {tool.name for tool in tools if isinstance(tool, BaseTool)}
        tools += self._cache.each(tool for name, tool in offered.items() if name not in taken)
        if not any(map(_is_search_tool, tools)):
            warn_if_too_many(sum(not _is_deferred(tool) for tool in tools), SEARCH)
        return request.override(tools=tools)

    def _is_a_rival(self, tool: Tool | None) -> bool:
        return isinstance(tool, SearchTools) and tool.registry is not self._registry

    def _updated(self, tool: BaseTool | dict[str, Any], offer: Offer) -> BaseTool | dict[str, Any] | None:
        """A tool that the agent already has, as it should be now; None for one that is not on offer."""
        given = operation_of(tool)
        ours = self._registry.known.get(tool.name) if isinstance(tool, BaseTool) else None
        if given is None or ours is None or not (given is ours or ours.replaces(given)):
            return tool
        if ours.definition.name not in offer.tools:
            return None
        return tool if given is ours else self._cache.one(ours)


class _AndOurs(list[BaseTool]):
    """The agent's own tools, and when iterated ours too. Thousands of ours are built only if someone looks."""

    def __init__(self, given: list[BaseTool], ours: Iterable[Tool], cache: ToolCache[APIMTool]) -> None:
        super().__init__(given[:])
        self._given = given
        self._ours = ours
        self._cache = cache

    def __iter__(self) -> Iterator[BaseTool]:
        yield from self._given
        yield from map(self._cache.one, self._ours)


def _context(request: ModelRequest[Any]) -> Any:
    return request.runtime.context if request.runtime else None


def _is_deferred(tool: Any) -> bool:
    """A provider's own tool search shows such a tool only once it is found."""
    marks = tool.extras if isinstance(tool, BaseTool) else tool
    return bool(marks and marks.get("defer_loading"))


def _is_search_tool(tool: Any) -> bool:
    return isinstance(tool, BaseTool) and "langchain_tool_search" in (tool.metadata or ())
