"""The server's answer to each kind of request. Rules, approval and handles are all the toolset's."""

from functools import partial
from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.models import InitializationOptions
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from apim_tools.base.context import context_or_ambient
from apim_tools.base.errors import APIMError, SettingsError
from apim_tools.base.sync_async import ASYNC
from apim_tools.mcp.calls import ClientCall, sendable
from apim_tools.mcp.changes import announce_changes
from apim_tools.mcp.handshake import call_and_ask
from apim_tools.mcp.resources import contents_of
from apim_tools.mcp.running import Progress, RunningCalls
from apim_tools.mcp.stateless import StatelessCall
from apim_tools.toolset.result import Result
from apim_tools.toolset.rules.book import Denied
from apim_tools.toolset.rules.kinds import Ask
from apim_tools.toolset.toolset import Toolset, registry_of

Request = ServerRequestContext[Any]

_CANNOT_ASK = "This call needs a person's approval, and this MCP client can't ask for it (it has no elicitation)."


def server(toolset: Toolset) -> Server[Any]:
    """The toolset as a server of the official MCP SDK, for a program that mounts or runs it itself.

    Where the SDK has checked an access token, a call's context is `{"user_id": subject, "token": ..., "claims": ...}`.

    Example:
        app = server(Toolset("openapi.yaml", approve="writes")).streamable_http_app()
    """
    if not isinstance(toolset, Toolset):
        raise SettingsError(f"server takes a Toolset, not a {type(toolset).__name__}. Wrap it in Toolset(...).")
    return ToolsetServer(toolset)


class ToolsetServer(Server[Any]):
    def __init__(self, toolset: Toolset, advice: str = "") -> None:
        """`advice` is added to the refusal of a client that can't ask."""
        self.running = RunningCalls()
        self._toolset = toolset
        self._registry = registry_of(toolset)
        self._cannot_ask = f"{_CANNOT_ASK} {advice}".strip()
        has_handles = toolset.workspace is not None
        super().__init__(
            "apim-tools",
            version=version("apim-tools"),
            get_tool_input_schema=lambda _: None,  # Without it, each stateless HTTP call would list all tools.
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources if has_handles else None,
            on_list_resource_templates=self._list_templates if has_handles else None,
            on_read_resource=self._read_resource if has_handles else None,
            on_subscriptions_listen=self._listen,
        )
        self.add_notification_handler("notifications/initialized", types.NotificationParams, self._follow_session)

    def create_initialization_options(
        self, notification_options: NotificationOptions | None = None, *others: Any, **named: Any
    ) -> InitializationOptions:
        """The SDK's HTTP app passes no options, and would then not declare that the tools may change."""
        options = notification_options or NotificationOptions(tools_changed=True)
        return super().create_initialization_options(options, *others, **named)

    async def _list_tools(self, request: Request, params: object) -> types.ListToolsResult:
        try:
            definitions = await self._toolset.adefinitions(_context())
        except APIMError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        return types.ListToolsResult(tools=list(map(_tool, definitions)))

    async def _call_tool(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            result = await self._respond(request, params)
        except Denied as why:
            result = Result(ok=False, text=f"Not sent: denied. {why}")
        except APIMError as error:
            result = Result(ok=False, text=str(error))
        if isinstance(result, types.InputRequiredResult):
            return result
        return types.CallToolResult(content=[types.TextContent(text=sendable(result.text))], is_error=not result.ok)

    async def _respond(
        self, request: Request, params: types.CallToolRequestParams
    ) -> Result | types.InputRequiredResult:
        settings = self._registry.settings
        context = _context()
        call = ClientCall(
            toolset=self._toolset,
            name=params.name,
            arguments=params.arguments or {},
            context=context,
            user=settings.user_of(context),
        )
        tick = Progress(request.session).tick
        if not settings.rules.has(Ask) or not _can_ask(request):
            return await self.running.run(partial(self._call_without_asking, call), tick)
        if request.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return await self.running.run(partial(StatelessCall(call).respond, params), tick)
        return await call_and_ask(call, request, self.running)

    async def _call_without_asking(self, call: ClientCall) -> Result:
        return await call.refuse(await call.start(), self._cannot_ask)

    async def _list_resources(self, request: Request, params: object) -> types.ListResourcesResult:
        """A handle is known only to whoever was given it."""
        return types.ListResourcesResult(resources=[])

    async def _list_templates(self, request: Request, params: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def _read_resource(
        self, request: Request, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        settings = self._registry.settings
        try:
            workspace = settings.workspace_for(settings.user_of(_context()))
            assert workspace is not None
            return types.ReadResourceResult(contents=[await ASYNC.run_blocking(contents_of, workspace, params.uri)])
        except (APIMError, Denied) as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None

    async def _listen(
        self, request: Request, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        """Each stateless listener has a bus of its own, so that it hears nothing of another user's tools."""
        bus = InMemorySubscriptionBus()
        async with anyio.create_task_group() as group:
            group.start_soon(announce_changes, self._registry, _context(), partial(bus.publish, ToolsListChanged()))
            result = await ListenHandler(bus)(request, params)
            group.cancel_scope.cancel()
        return result

    async def _follow_session(self, request: Request, params: object) -> None:
        """The SDK runs this beside the session's requests, and cancels it when the session ends."""
        await announce_changes(self._registry, _context(), request.session.send_tool_list_changed)


def _context() -> Any:
    token = get_access_token()
    if token is None:
        return context_or_ambient(None)  # A program that runs the server itself may have set one.
    return {"user_id": token.subject, "token": token.token, "claims": token.claims or {}}


def _can_ask(request: Request) -> bool:
    capabilities = request.session.client_capabilities
    elicitation = capabilities.elicitation if capabilities else None
    if elicitation is None:
        return False
    shows_forms = elicitation.form is not None or elicitation.url is None  # A client that names no mode has forms.
    return shows_forms and (request.protocol_version in MODERN_PROTOCOL_VERSIONS or request.session.can_send_request)


def _tool(definition: dict[str, Any]) -> types.Tool:
    """It has no output schema, since a client would then refuse a preview of a long reply."""
    read_only = definition["read_only"]
    return types.Tool(
        name=definition["name"],
        description=definition["description"],
        input_schema=definition["json_schema"],
        annotations=types.ToolAnnotations(read_only_hint=read_only, destructive_hint=not read_only),
    )
