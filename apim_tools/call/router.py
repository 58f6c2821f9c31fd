"""The router: it picks each call's route, and owns the connections."""

from collections.abc import AsyncGenerator, Generator, Iterable, Mapping
from contextlib import aclosing
from functools import partial
from typing import Any, Self

import httpx

from apim_tools.base.context import context_or_ambient
from apim_tools.base.errors import SettingsError
from apim_tools.base.shared import Shared
from apim_tools.base.sync_async import ASYNC, BLOCKING, Mode, blocking, run_now
from apim_tools.call.checks import refuse_pickle
from apim_tools.call.paging import pages
from apim_tools.call.routes.route import Route
from apim_tools.call.routes.table import FunctionDocument, RouteTable
from apim_tools.call.sender import Sender
from apim_tools.catalog.function import Function
from apim_tools.http.auth_flow import Auth
from apim_tools.http.httpx2 import refuse_httpx2
from apim_tools.http.transports import Transports
from apim_tools.model.outcome import Outcome
from apim_tools.reply.reply import Reply, as_reply


class Router(Shared):
    """Sends calls, each with the credential and settings of its route. Safe to share between threads and event loops.

    Args:
        routes: Maps an endpoint's name, `(service, endpoint)` or `(service, "*")` to a credential or a `Route`. An
            endpoint is a group of paths, usually named for their first segment. Or a list of routes, of which the
            first match wins.
        default: For a call that matches no route. Where there are routes and no default, such a call is refused.
        transport: Replaces httpx's default transport.
        async_transport: The same, for async calls.
        max_connections: Calls past it wait their turn. By default, all routers together use at most a quarter of the
            process's file limit.

    Example:
        router = Router({"orders": Bearer(token)}, max_connections=20)
        reply = router.call(catalog["listOrders"], {"limit": 5})
    """

    def __init__(
        self,
        routes: Mapping[Any, Auth | Route | None] | Iterable[Route] | None = None,
        *,
        default: Auth | Route | None = None,
        transport: httpx.BaseTransport | None = None,
        async_transport: httpx.AsyncBaseTransport | None = None,
        max_connections: int | None = None,
    ) -> None:
        named = dict(routes) if isinstance(routes, Mapping) else {}
        others = {"default": default, "transport": transport, "async_transport": async_transport}
        for setting, given in [*named.items(), *others.items()]:
            refuse_httpx2(given, f"Router: {setting}")
        if not isinstance(transport, httpx.BaseTransport | None):
            raise SettingsError("Router: transport must be a sync httpx transport, such as httpx.HTTPTransport(...).")
        if not isinstance(async_transport, httpx.AsyncBaseTransport | None):
            raise SettingsError("Router: async_transport must be an async one, such as httpx.AsyncHTTPTransport(...).")
        if max_connections is not None and (type(max_connections) is not int or max_connections < 1):
            raise SettingsError("Router: max_connections must be a whole number of at least 1, or None.")
        self._sender = Sender(RouteTable(routes, default), Transports(transport, async_transport, max_connections))

    def route(self, function_or_document: Function | Mapping[str, Any]) -> Route | None:
        """The route that a call would take. A document is any mapping, such as a function's definition."""
        given = function_or_document
        entry = self._sender.table.find(given if isinstance(given, Mapping) else FunctionDocument(_checked(given)))
        return entry.route if entry else None

    def call(self, function: Function, arguments: Mapping[str, Any], context: Any = None) -> Reply:
        """Check the arguments, send the request and read the response. What the model can react to is a `Reply`."""
        return as_reply(run_now(self._sender.call(_checked(function), arguments, context, BLOCKING)))

    async def acall(self, function: Function, arguments: Mapping[str, Any], context: Any = None) -> Reply:
        """`call`, for asyncio."""
        return as_reply(await self._sender.call(_checked(function), arguments, context, ASYNC))

    def pages(
        self, function: Function, arguments: Mapping[str, Any], context: Any = None, max_pages: int = 100
    ) -> Generator[Reply, None, None]:
        """A reply for each page of a list. The list is whole unless the last reply failed or `has_more`.

        orders = [order for reply in router.pages(catalog["listOrders"], {}) for order in reply.items or []]
        """
        return blocking(_replies(page_outcomes(self, function, arguments, context, max_pages, BLOCKING)))

    def apages(
        self, function: Function, arguments: Mapping[str, Any], context: Any = None, max_pages: int = 100
    ) -> AsyncGenerator[Reply, None]:
        """`pages`, for `async for`."""
        return _replies(page_outcomes(self, function, arguments, context, max_pages, ASYNC))

    def close(self) -> None:
        """Close the connections, and `transport`. A later call opens new ones."""
        self._sender.transports.close()

    async def aclose(self) -> None:
        """`close`, and `async_transport` too."""
        await self._sender.transports.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"Router({', '.join(entry.label for entry in self._sender.table.entries)})"

    def __copy__(self) -> Self:
        return self

    def __getstate__(self) -> tuple[RouteTable, int | None]:
        if self._sender.transports.given:
            refuse_pickle("A Router with a transport")
        return self._sender.table, self._sender.transports.max_connections

    def __setstate__(self, state: tuple[RouteTable, int | None]) -> None:
        self._sender = Sender(state[0], Transports(max_connections=state[1]))


def sender_of(router: Router) -> Sender:
    return router._sender  # noqa: SLF001


def page_outcomes(
    router: Router, function: Function, arguments: Any, context: Any, max_pages: int, mode: Mode
) -> AsyncGenerator[Outcome, None]:
    if type(max_pages) is not int or max_pages < 1:
        raise SettingsError("Router: max_pages must be a whole number of at least 1.")
    # Every page is for the same user and filters, whatever the program changes between two of them.
    arguments = dict(arguments) if isinstance(arguments, Mapping) else arguments
    send = partial(sender_of(router).call, _checked(function), arguments, context_or_ambient(context), mode)
    return pages(send, max_pages)


async def _replies(outcomes: AsyncGenerator[Outcome, None]) -> AsyncGenerator[Reply, None]:
    async with aclosing(outcomes):
        async for outcome in outcomes:
            yield as_reply(outcome)


def _checked(function: object) -> Function:
    if not isinstance(function, Function):
        raise SettingsError(
            f'the router needs a Function, such as catalog["listItems"], not {type(function).__name__}.'
        )
    return function
