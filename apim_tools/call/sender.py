"""Carries a checked call to its outcome, for sync and async callers alike: route, credential, request and response."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

import httpx

from apim_tools.base.context import context_or_ambient
from apim_tools.base.errors import ArgumentError, SendError, SignInRequired
from apim_tools.base.sync_async import Mode, NeedsAsync
from apim_tools.call.auth.credentials import for_call, places_of, secrets_in
from apim_tools.call.routes.latecomers import admit
from apim_tools.call.routes.redirects import how_to_follow
from apim_tools.call.routes.route import Route, credentials_of, headers_for_call, secrets_of
from apim_tools.call.routes.table import FunctionDocument, RouteEntry, RouteTable
from apim_tools.call.telemetry import log_call, pass_trace_on, span
from apim_tools.catalog.function import Call, Function, blueprint_of
from apim_tools.http import deadline
from apim_tools.http.auth_flow import users_failure
from apim_tools.http.exchange import Exchange
from apim_tools.http.secrets import Secrets, secrets_in_setting
from apim_tools.http.spool import spool_of
from apim_tools.http.transports import Transports
from apim_tools.model.definition import Definition
from apim_tools.model.operation import Place
from apim_tools.model.outcome import Error, Outcome
from apim_tools.model.page import Position
from apim_tools.reply.paging.position import PageRequest, page_request
from apim_tools.reply.reading import Reader
from apim_tools.reply.shaping import Shape
from apim_tools.reply.shortening import shorten_text
from apim_tools.request.dialects.dropped_nulls import dropped_nulls_of
from apim_tools.request.fixed_values import secrets_in_fixed

NO_ROUTES = RouteEntry(Route(), "-")
"""The route of every call of a router that has no routes."""

_LARGE_BYTES = 2**20


@dataclass(frozen=True)
class SendOptions:
    position: Position | None = None
    """Which page to ask for. The arguments stay those of the first page."""
    offered: Container[str] | None = None
    """The tools that the reply may name. By default they are the function's catalog."""
    spool_folder: Path | None = None
    """Where a very large body may wait. With one, such a file comes back as the outcome's `body.download`."""
    fixed: Mapping[str, Any] | None = None
    """The values of the fixed arguments, where they have been worked out already."""
    secrets: Secrets | None = None
    """Collects the secrets that the call sends, for a caller that has more to mask."""


class Sender:
    """What all the calls of one router share: its routes, its connections and the secrets to mask."""

    def __init__(self, table: RouteTable, transports: Transports) -> None:
        self.table = table
        self.transports = transports
        self.secrets = Secrets(secret for entry in table.entries for secret in secrets_of(entry.route))

    async def call(
        self, function: Function, arguments: Any, context: Any, mode: Mode, position: Position | None = None
    ) -> Outcome:
        """A program's own call. Whatever a model could react to is an outcome; only a programmer's mistake raises."""
        blueprint = blueprint_of(function)
        with span(blueprint):
            entry = self.route_for(function)
            if entry is None:
                return refusal(blueprint, "no_route", self.why_unrouted(blueprint))
            try:
                call = Call(function, blueprint.check(arguments), context_or_ambient(context))
            except ArgumentError as error:
                return refusal(blueprint, "arguments", str(error), entry)
            return await self.send(entry, call, mode, SendOptions(position))

    def route_for(self, function: Function) -> RouteEntry | None:
        return NO_ROUTES if self.table.empty else self.table.find(FunctionDocument(function), claim=True)

    def why_unrouted(self, tool: Definition) -> str:
        service = tool.metadata["service_name"]
        endpoint = tool.metadata["endpoint_name"]
        text = f'Not sent: the router has no route for the endpoint "{endpoint}" of "{service}".'
        owner = self.table.owner(endpoint)
        if owner not in (None, service):
            text += f' The key "{endpoint}" serves "{owner}" alone.'
        return text

    async def send(self, entry: RouteEntry, call: Call, mode: Mode, options: SendOptions) -> Outcome:
        return await _RoutedCall(self, entry, call, mode, options).run()


class _RoutedCall:
    """One checked call on its route."""

    _asked: PageRequest

    def __init__(self, sender: Sender, entry: RouteEntry, call: Call, mode: Mode, options: SendOptions) -> None:
        self._table = sender.table
        self._entry = entry
        self._route = entry.route
        self._call = call
        self._blueprint = blueprint_of(call.function)
        self._mode = mode
        self._options = options
        self._secrets = options.secrets or sender.secrets.for_one_call()
        self._exchange = Exchange(
            transports=sender.transports,
            mode=mode,
            retries=entry.route.retries,
            max_bytes=entry.route.max_response_bytes,
            secrets=self._secrets,
            is_read=self._blueprint.is_read,
            download_from=entry.route.download_from or (),
            spool_folder=options.spool_folder,
        )

    async def run(self) -> Outcome:
        started = monotonic()
        outcome = None
        try:
            outcome = await self._outcome()
            return outcome
        finally:
            log_call(self._blueprint, self._entry.label, outcome, self._exchange.attempts, monotonic() - started)

    async def _outcome(self) -> Outcome:
        try:
            response = await deadline.run_within(self._route.timeout, self._send(), self._mode)
        except ArgumentError as error:
            return self._failure("arguments", self._secrets.mask(str(error)))
        except TimeoutError:
            arrived = self._exchange.unfinished_stream()
            if arrived is not None:
                return self._read(arrived)
            return self._explain(SendError("timeout", f"the call timed out after {self._route.timeout:g} s"))
        except SignInRequired as error:
            lead = "The write may have been applied, so check before repeating it. To check,"
            return self._failure("auth", f"{lead if self._exchange.maybe_written else 'Not done:'} {error}")
        except SendError as error:
            return self._explain(error)
        if len(response.content) > _LARGE_BYTES or spool_of(response) is not None:
            return await self._mode.run_blocking(self._read, response)
        return self._read(response)

    async def _send(self) -> httpx.Response:
        blueprint = self._blueprint
        route = self._route
        if blueprint.moved and not (blueprint.origin_moved_only and route.base_url):
            raise SendError(
                "auth", f"a change in the API's description would send this call elsewhere: {blueprint.moved}"
            )
        admit(self._entry, self._call.function)
        evaluate = partial(evaluate_for, self._call, self._mode)

        auth = await for_call(credentials_of(route), blueprint.operation.key_places, evaluate, self._mode)
        headers, header_secrets = await headers_for_call(route, evaluate)
        for secret in (*secrets_in(auth), *secrets_of(route), *header_secrets):
            self._secrets.add(secret)

        reserved = [*(("header", name) for name in headers), *filter(None, places_of(auth))]
        fixed = await blueprint.fixed_values(evaluate) if self._options.fixed is None else self._options.fixed
        for secret in secrets_in_fixed(fixed):
            self._secrets.add(secret)
        if auth is None and not _has_credential(headers, blueprint.operation.credential_places):
            blueprint.demand_credentials(self._call.arguments)
        request = blueprint.request(self._call.arguments, fixed, route.base_url, reserved)
        request, self._asked = page_request(request, self._options.position, blueprint.paging)
        pass_trace_on(request)
        for name, value in headers.items():
            request.headers[name] = value

        follow = partial(how_to_follow, self._table, self._entry, self._call.function, request.url)
        return await self._exchange.run(request, auth, follow)

    def _read(self, response: httpx.Response) -> Outcome:
        room = self._route.max_reply_chars
        dropped = dropped_nulls_of(self._call.arguments)
        if not dropped or not response.is_success:
            return self._read_within(response, room)
        line = shorten_text(f"\n[Note: {dropped}]", room // 2)
        outcome = self._read_within(response, room - len(line))
        return replace(outcome, text=outcome.text + line, notes={**outcome.notes, "note": dropped})

    def _read_within(self, response: httpx.Response, room: int) -> Outcome:
        reader = Reader(
            tool=self._blueprint,
            asked=self._asked,
            secrets=self._secrets,
            credential_query=self._exchange.credential_query,
            maybe_written=self._exchange.maybe_written,
            shape=Shape(self._route.shape, self._route) if self._route.shape else None,
            max_chars=room,
            offered=self._options.offered,
        )
        return reader.read(response)

    def _explain(self, error: SendError) -> Outcome:
        cause = self._secrets.mask(error.text).rstrip(".")
        text = f"HTTP {error.status}, but {cause}." if error.status else f"Failed: {cause}."
        if not self._exchange.attempts:
            text = f"Not sent: {cause}."
        elif self._exchange.maybe_written:
            text += " The write may have been applied, so check before repeating it."
        elif error.kind == "too_large":
            text += " Ask for less, such as a smaller page."
        return self._failure(error.kind, text, error.status)

    def _failure(self, error: Error, text: str, status: int | None = None) -> Outcome:
        room = self._route.max_reply_chars
        return Outcome(
            text=shorten_text(text, room),
            error=error,
            truncated=len(text) > room,
            sent=self._exchange.attempts > 0,
            may_be_applied=self._exchange.maybe_written,
            status=status,
        )


def _has_credential(headers: Mapping[str, str], places: tuple[Place, ...]) -> bool:
    """Whether a route's headers hold a secret, or fill one of the places where the description wants one."""
    wanted = {name.lower() for location, name in places if location == "header"}
    return any(name.lower() in wanted or any(secrets_in_setting(name, value)) for name, value in headers.items())


async def evaluate_for(call: Call, mode: Mode, function: Callable[[Call], Any], what: str) -> object:
    """The value that one of the user's functions gives for this call, such as a token or a fixed argument."""
    try:
        value = await mode.resolve(function(call), f"the function for {what}")
    except (NeedsAsync, SignInRequired):
        raise
    except Exception as error:
        function_name = f"the function for {what}" + (", in a call without a context," if call.context is None else "")
        raise users_failure(function_name, error) from None
    if value is None:
        raise SendError("auth", f"the function for {what} gave nothing for this call")
    return value


def refusal(tool: Definition, error: Error, text: str, entry: RouteEntry = NO_ROUTES) -> Outcome:
    """The outcome of a call that is not sent. It is logged like any other call."""
    room = entry.route.max_reply_chars
    outcome = Outcome(text=shorten_text(text, room), error=error, truncated=len(text) > room)
    log_call(tool, None if entry is NO_ROUTES else entry.label, outcome, attempts=0, duration=0)
    return outcome
