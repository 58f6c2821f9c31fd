"""Sending one request and reading its response, through the user's transport or one from the pool."""

import asyncio
import inspect
import os
from collections.abc import AsyncGenerator

import httpx

from apim_tools.base.errors import SettingsError
from apim_tools.base.sync_async import Mode, in_thread
from apim_tools.http.body import Body
from apim_tools.http.deadline import allowance
from apim_tools.http.pool import SHARED_POOL, Connection, Pool
from apim_tools.http.trace import Trace


class Transports:
    """A user's transport is never bypassed: it may be a proxy or a mock.

    No `httpx.Client` is used, because a client keeps cookies and logs each URL with its query.
    """

    def __init__(
        self,
        blocking: httpx.BaseTransport | None = None,
        awaited: httpx.AsyncBaseTransport | None = None,
        max_connections: int | None = None,
    ) -> None:
        self.given = blocking is not None or awaited is not None
        self.max_connections = max_connections
        self._blocking = blocking or (awaited if isinstance(awaited, httpx.BaseTransport) else None)
        self._awaited = awaited or (blocking if isinstance(blocking, httpx.AsyncBaseTransport) else None)
        if isinstance(self._blocking, httpx.MockTransport):  # Its handler decides whether it is sync or async.
            if inspect.iscoroutinefunction(self._blocking.handler):
                self._blocking = None
            elif awaited is None:
                self._awaited = None
        self._pool = Pool(max_connections) if max_connections else SHARED_POOL
        self._owner = object()
        self._pid = os.getpid()
        self._watchers: dict[asyncio.AbstractEventLoop, AsyncGenerator[None, None]] = {}

    async def send(self, request: httpx.Request, max_bytes: int, mode: Mode, trace: Trace) -> httpx.Response:
        """Waits for a free connection, sends the request, and reads the whole response."""
        await self._pool.wait_for_turn(mode)
        try:
            allowance()  # The queue or a credential may have used up the time, and then nothing is sent.
            if self.given:
                return await self._send_given(request, max_bytes, mode, trace)
            return await self._send_pooled(request, max_bytes, mode, trace)
        finally:
            self._pool.end_turn()

    def close_idle(self) -> list[Connection]:
        """Connections that are in use close when their calls end, because their owner is no longer this one."""
        owner = self._owner
        self._owner = object()
        return self._pool.close_idle(lambda connection: connection.owner is owner)

    __del__ = close_idle

    def close(self) -> None:
        self.close_idle()
        if self._blocking is not None:
            self._blocking.close()

    async def aclose(self) -> None:
        for connection in self.close_idle():
            if connection.loop is asyncio.get_running_loop():
                await connection.aclose()
        self.close()
        if self._awaited is not None:
            await self._awaited.aclose()

    async def _send_pooled(self, request: httpx.Request, max_bytes: int, mode: Mode, trace: Trace) -> httpx.Response:
        connection = await self._pool.take(self._owner, request.url, mode)
        response = None
        try:
            if not mode.blocking:
                response = await _send_async(connection.transport, request, max_bytes, trace)
            elif connection.is_open():
                response = _send(connection.transport, request, max_bytes, trace)
            else:  # The system's name lookup takes no time-out, so it needs a thread that can be left behind.
                response = in_thread(_send, connection.transport, request, max_bytes, trace).result(allowance())
            return response
        finally:
            connection.stream = trace.stream or connection.stream
            if response is not None and connection.owner is self._owner:
                self._pool.give_back(connection)
            else:
                await mode.either(connection.close, connection.aclose)

    async def _send_given(self, request: httpx.Request, max_bytes: int, mode: Mode, trace: Trace) -> httpx.Response:
        if self._awaited is not None and not mode.blocking:
            loop = asyncio.get_running_loop()
            if isinstance(self._awaited, httpx.AsyncHTTPTransport) and loop not in self._watchers:
                self._watchers[loop] = self._close_at_end_of(loop, self._awaited)
                await anext(self._watchers[loop])
            _set_timeouts(request)
            return await _send_async(self._awaited, request, max_bytes, trace)
        if self._blocking is None:
            raise SettingsError("this router has only an async transport. Use acall, or give it a sync transport=.")
        if self._pid != os.getpid() and isinstance(self._blocking, httpx.HTTPTransport):
            self._blocking.close()  # After a fork, its connections are the parent's.
            self._pid = os.getpid()
        return await mode.run_blocking(_send, self._blocking, request, max_bytes, trace)

    async def _close_at_end_of(
        self, loop: asyncio.AbstractEventLoop, transport: httpx.AsyncHTTPTransport
    ) -> AsyncGenerator[None, None]:
        """httpx's connections fail in any later loop, and a loop's last act is to close its async generators."""
        try:
            yield
        finally:
            del self._watchers[loop]
            if not self._watchers:
                await transport.aclose()


def _send(transport: httpx.BaseTransport, request: httpx.Request, max_bytes: int, trace: Trace) -> httpx.Response:
    request.extensions["trace"] = trace.on_event
    trace.left_queue = True
    _set_timeouts(request)
    response = transport.handle_request(request)
    try:
        body = trace.body = Body(response, request, max_bytes)
        for chunk in body.unread:
            body.add(chunk)
    finally:
        if not response.is_closed:
            response.close()
    return body.finish()


async def _send_async(
    transport: httpx.AsyncBaseTransport, request: httpx.Request, max_bytes: int, trace: Trace
) -> httpx.Response:
    request.extensions["trace"] = trace.on_async_event
    trace.left_queue = True
    response = await transport.handle_async_request(request)
    try:
        body = trace.body = Body(response, request, max_bytes)
        async for chunk in body.unread:
            body.add(chunk)
    finally:
        if not response.is_closed:
            await response.aclose()
    return body.finish()


def _set_timeouts(request: httpx.Request) -> None:
    """Another library's transport may insist on these, or else apply a shorter default of its own."""
    request.extensions["timeout"] = dict.fromkeys(("connect", "read", "write", "pool"), allowance())
