"""The one way from a model's arguments to a reply, for sync and async callers alike.

`Pipeline.run` looks the route up first, so that nobody is asked to approve a call that could not be sent. It then
checks the arguments and asks for approval. `_RoutedCall._send` authenticates and sends, and `_RoutedCall._read`
decodes, masks, shapes and fits the response. With a workspace, `Keeper` then stores what is long or binary.
"""

from collections.abc import Awaitable, Callable, Container
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

import httpx

from apim_tools.call.auth.credentials import for_call, places_of, secrets_in
from apim_tools.call.context import Call, context_or_ambient
from apim_tools.call.paging.page import Page
from apim_tools.call.paging.position import Asked, Position, page_request
from apim_tools.call.reply.decoding import decode
from apim_tools.call.reply.fitting import fit_failure, fit_success, is_ok
from apim_tools.call.reply.masking import is_masked, mask, mask_headers
from apim_tools.call.reply.notes import notes_on, status_line
from apim_tools.call.reply.reply import Error, Reply, Whole, with_sources
from apim_tools.call.reply.shaping import shape
from apim_tools.call.reply.shortening import shorten_text
from apim_tools.call.routes.latecomers import admit
from apim_tools.call.routes.redirects import how_to_follow
from apim_tools.call.routes.route import Route, credentials_of, headers_for_call, secrets_of
from apim_tools.call.routes.table import FunctionDocument, RouteEntry, RouteTable
from apim_tools.call.telemetry import log_call, pass_trace_on, span
from apim_tools.errors import ArgumentError, SendError, SignInRequired
from apim_tools.function import Definition, Function, blueprint_of
from apim_tools.http import deadline
from apim_tools.http.auth_flow import users_failure
from apim_tools.http.exchange import Exchange
from apim_tools.http.headers import header_values
from apim_tools.http.secrets import Secrets
from apim_tools.http.spool import spool_of
from apim_tools.http.transports import Transports
from apim_tools.sync_async import Mode, NeedsAsync
from apim_tools.workspace.arguments import checked
from apim_tools.workspace.keeping import Keeper
from apim_tools.workspace.workspace import Workspace

Approver = Callable[[Call], Awaitable[Call]]
"""Gives the call that may be sent, which a reviewer may have edited. Raises `Denied`, or pauses the agent's run."""

_NO_ROUTES = RouteEntry(Route(), "-")
_LARGE_BYTES = 2**20


class Denied(Exception):
    """The call was not approved. The text tells the model why."""


class Options(NamedTuple):
    """What a tool, a script or a later page adds to a plain call."""

    approve: Approver | None = None
    position: Position | None = None
    """Which page to ask for. The arguments stay those of the first page."""
    workspace: Workspace | None = None
    preview: bool = False
    """Whether a long reply is kept in the workspace, and the model shown a preview."""
    offered: Container[str] | None = None
    """The tools that the reply may name. By default they are the function's catalog."""


PLAIN = Options()


class Pipeline:
    """What all the calls of one router share: its routes, its connections and the secrets to mask."""

    def __init__(self, table: RouteTable, transports: Transports) -> None:
        self.table, self.transports = table, transports
        self.secrets = Secrets(secret for entry in table.entries for secret in secrets_of(entry.route))

    async def run(
        self, function: Function, arguments: Any, context: Any, mode: Mode, options: Options = PLAIN
    ) -> Reply:
        """Whatever a model can react to comes back as a `Reply`. Only a programmer's mistake raises."""
        with span(blueprint_of(function)):
            approved = await self.approved(function, arguments, context, options)
            return approved if isinstance(approved, Reply) else await _RoutedCall(self, *approved, mode, options).run()

    async def approved(
        self, function: Function, arguments: Any, context: Any, options: Options
    ) -> tuple[RouteEntry, Call] | Reply:
        """The route and the call that may be sent on it, or else the refusal."""
        blueprint = blueprint_of(function)
        entry = _NO_ROUTES if self.table.empty else self.table.find(FunctionDocument(function), claim=True)
        if entry is None:
            return refusal(blueprint, "no_route", self._why_unrouted(blueprint))
        try:
            call = Call(function, checked(blueprint, arguments, options.workspace), context_or_ambient(context))
            return entry, await options.approve(call) if options.approve else call
        except ArgumentError as error:
            return refusal(blueprint, "arguments", str(error), entry)
        except Denied as why:
            return refusal(blueprint, "denied", f"Not sent: denied. {why}", entry)

    def _why_unrouted(self, tool: Definition) -> str:
        service, endpoint = tool.metadata["service_name"], tool.metadata["endpoint_name"]
        owner = self.table.owner(endpoint)
        why = f' The key "{endpoint}" serves "{owner}" alone.' if owner not in (None, service) else ""
        return f'Not sent: the router has no route for the endpoint "{endpoint}" of "{service}".{why}'


class _RoutedCall:
    """One checked and approved call on its route."""

    _asked: Asked

    def __init__(self, pipeline: Pipeline, entry: RouteEntry, call: Call, mode: Mode, options: Options) -> None:
        self._table, self._entry, self._route, self._call, self._mode = pipeline.table, entry, entry.route, call, mode
        self._blueprint, self._secrets = blueprint_of(call.function), pipeline.secrets.for_one_call()
        keeper = options.workspace and Keeper(options.workspace, call, entry.route, previews=options.preview)
        self._position, self._offered, self._keeper = options.position, options.offered, keeper
        retries, max_bytes = entry.route.retries, entry.route.max_response_bytes
        self._exchange = Exchange(pipeline.transports, mode, retries, max_bytes, self._secrets, self._blueprint.is_read)
        self._exchange.download_from = entry.route.download_from or ()
        self._exchange.spool_folder = keeper.spool_folder if keeper else None

    async def run(self) -> Reply:
        started, reply = monotonic(), None
        try:
            reply = await self._reply()
            return reply
        finally:
            log_call(self._blueprint, self._entry.label, reply, self._exchange.attempts, monotonic() - started)

    async def _reply(self) -> Reply:
        try:
            response = await deadline.run_within(self._route.timeout, self._send(), self._mode)
        except ArgumentError as error:
            return _failure("arguments", str(error), self._route)
        except TimeoutError:
            if (arrived := self._exchange.unfinished_stream()) is not None:
                return self._read_and_keep(arrived)
            return self._explain(SendError("timeout", f"the call timed out after {self._route.timeout:g} s"))
        except SignInRequired as error:
            lead = "The write may have been applied, so check before repeating it. To check,"
            return _failure("auth", f"{lead if self._exchange.maybe_written else 'Not done:'} {error}", self._route)
        except SendError as error:
            return self._explain(error)
        if len(response.content) > _LARGE_BYTES or spool_of(response) is not None:
            return await self._mode.run_blocking(self._read_and_keep, response)
        return self._read_and_keep(response)

    async def _send(self) -> httpx.Response:
        blueprint, route = self._blueprint, self._route
        if blueprint.moved and not (blueprint.origin_moved_only and route.base_url):
            raise SendError(
                "auth", f"a change in the API's description would send this call elsewhere: {blueprint.moved}"
            )
        admit(self._table, self._entry, self._call.function)

        auth = await for_call(credentials_of(route), blueprint.operation.key_places, self._evaluate, self._mode)
        headers, header_secrets = await headers_for_call(route, self._evaluate)
        for secret in (*secrets_in(auth), *secrets_of(route), *header_secrets):
            self._secrets.add(secret)

        reserved = [*(("header", name) for name in headers), *filter(None, places_of(auth))]
        request = await blueprint.request(self._call.arguments, self._evaluate, route.base_url, reserved)
        request, self._asked = page_request(request, self._position, blueprint.paging)
        pass_trace_on(request)
        for name, value in headers.items():
            request.headers[name] = value

        follow = partial(how_to_follow, self._table, self._entry, self._call.function, request.url)
        return await self._exchange.run(request, auth, follow)

    def _read_and_keep(self, response: httpx.Response) -> Reply:
        return self._keeper.reply(response, self._read, self._secrets) if self._keeper else self._read(response)

    def _read(self, response: httpx.Response) -> Reply:
        masked = mask_headers(response.headers, self._secrets)
        room, headers = self._route.max_reply_chars, header_values(masked)
        decoded = decode(response.content, headers.get("content-type", ""))
        shown = content = mask(decoded, self._secrets)
        if is_ok(response):
            page = Page(self._blueprint.paging, self._asked, headers, content.data, self._exchange.credential_query)
            if content is not decoded or (masked is not response.headers and is_masked(masked)):
                page.read_unmasked(header_values(response.headers), decoded.data, self._secrets)
            shown = shape(content, self._route, status_line(response)) if self._route.shape else content
            notes = notes_on(response, headers, shown, page, self._blueprint, self._offered)
            text, cut = fit_success(shown, response, headers, notes, page, room)
        else:
            page, notes = None, {}
            text, cut = fit_failure(content, response, headers, room, maybe_written=self._exchange.maybe_written)
        error: Error | None = None if page else "http"
        reply = Reply(
            text=text, error=error, status=response.status_code, headers=masked, data=content.data, truncated=cut
        )
        return with_sources(reply, Whole(shown, response.content if shown is decoded else None, headers, notes), page)

    async def _evaluate(self, function: Callable[[Call], Any], what: str) -> object:
        """The value that one of the user's functions gives for this call, such as a token or a fixed argument."""
        try:
            value = await self._mode.resolve(function(self._call), f"the function for {what}")
        except (NeedsAsync, SignInRequired):
            raise
        except Exception as error:
            raise users_failure(f"the function for {what}", error) from None
        if value is None:
            raise SendError("auth", f"the function for {what} gave nothing for this call")
        return value

    def _explain(self, error: SendError) -> Reply:
        cause = self._secrets.mask(error.text).rstrip(".")
        text = f"HTTP {error.status}, but {cause}." if error.status else f"Failed: {cause}."
        if not self._exchange.attempts:
            text = f"Not sent: {cause}."
        elif self._exchange.maybe_written:
            text += " The write may have been applied, so check before repeating it."
        elif error.kind == "too_large":
            text += " Ask for less, such as a smaller page."
        return _failure(error.kind, text, self._route, error.status)


def refusal(tool: Definition, error: Error, text: str, entry: RouteEntry = _NO_ROUTES) -> Reply:
    """The reply to a call that is not sent. It is logged like any other call."""
    reply = _failure(error, text, entry.route)
    log_call(tool, None if entry is _NO_ROUTES else entry.label, reply, attempts=0, duration=0)
    return reply


def _failure(error: Error, text: str, route: Route, status: int | None = None) -> Reply:
    room = route.max_reply_chars
    return Reply(text=shorten_text(text, room), error=error, status=status, truncated=len(text) > room)
