"""A free list of stock httpx transports with one connection each, and the queue for them.

One large httpx pool looks through every connection for every request, and so is slow in a burst.
"""

import asyncio
import ipaddress
import os
import socket
import ssl
import sys
import threading
import urllib.request
from collections import deque
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache
from time import monotonic
from typing import Any
from weakref import WeakSet

import httpx

from apim_tools.base.sync_async import Mode
from apim_tools.http.deadline import allowance
from apim_tools.http.urls import http_url

_IDLE_SECONDS = 4  # Many servers hang up after 5, and a write that meets the hang-up can't be retried.
_ONE_CONNECTION = httpx.Limits(max_connections=1, keepalive_expiry=None)
_MAX_DEFAULT_LIMIT = 4096

Loop = asyncio.AbstractEventLoop
_UNUSED_CONTEXT = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Spares plain HTTP the loading of certificates.


class Connection:
    """Serves one owner, one origin, and one event loop. A blocking connection has None for its loop."""

    def __init__(self, owner: object, loop: Loop | None, url: httpx.URL) -> None:
        self.owner = owner
        self.loop = loop
        self.key = _key(owner, loop, url)
        if http_url(url) is None:
            raise httpx.UnsupportedProtocol("the address is no valid http:// or https:// URL")
        kind = httpx.AsyncHTTPTransport if loop else httpx.HTTPTransport
        try:
            self.transport: Any = kind(limits=_ONE_CONNECTION, **transport_settings(url))
        except ImportError:
            raise httpx.ProxyError('a SOCKS proxy needs `pip install "httpx[socks]"`') from None
        self.stream: Any = None
        self.idle_since = monotonic()

    def is_open(self) -> bool:
        """A socket that is readable between two requests has been closed by the server."""
        return self.stream is not None and not self.stream.get_extra_info("is_readable")

    def close(self) -> None:
        """Works from any thread. An async connection hangs up at once, and its own loop then finishes the closing."""
        if (loop := self.loop) is None:
            self.transport.close()
            if self.stream:
                self.stream.close()
        elif loop in _open_in:
            if self.stream and isinstance(loop, asyncio.SelectorEventLoop):
                _hang_up(self.stream, loop)
            with suppress(RuntimeError):  # The loop may be closed.
                loop.call_soon_threadsafe(lambda: loop.create_task(self.aclose()))

    async def aclose(self) -> None:
        await self.transport.aclose()
        if self.stream:
            await self.stream.aclose()  # httpcore leaves it open where a handshake was cancelled.
        if self.loop in _open_in:
            _open_in[self.loop][0].discard(self)


class Pool:
    """Keeps the connections in use and the idle ones, together, within a limit. Calls take turns in order."""

    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._idle: list[Connection] = []  # The oldest is first.
        self.reset()
        _pools.add(self)

    def reset(self) -> None:
        self._lock = threading.RLock()  # The garbage collector may close a router while this thread holds the lock.
        self._waiting: deque[Future[None]] = deque()
        self._in_use = 0
        self.close_idle(lambda _: True)

    async def wait_for_turn(self, mode: Mode) -> None:
        """Raises `TimeoutError` at the deadline. Whoever gets a turn must call `end_turn`."""
        with self._lock:
            if self._in_use < (self._limit or _default_limit()):
                self._in_use += 1
                return
            turn: Future[None] = Future()
            self._waiting.append(turn)
        try:
            while not turn.done():
                await mode.wait(turn, allowance())
        except BaseException:
            if not turn.cancel():
                self.end_turn()
            raise

    def end_turn(self) -> None:
        with self._lock:
            while self._waiting:
                if (turn := self._waiting.popleft()).set_running_or_notify_cancel():
                    turn.set_result(None)
                    return
            self._in_use -= 1

    async def take(self, owner: object, url: httpx.URL, mode: Mode) -> Connection:
        """An idle connection to the URL's origin, or else a new one. The caller must have a turn."""
        loop = None if mode.blocking else asyncio.get_running_loop()
        key = _key(owner, loop, url)
        with self._lock:
            while self._idle and self._idle[0].idle_since < monotonic() - _IDLE_SECONDS:
                self._idle.pop(0).close()
            if found := next((one for one in reversed(self._idle) if one.key == key), None):
                self._idle.remove(found)
                return found
            while self._idle and self._in_use + len(self._idle) > (self._limit or _default_limit()):
                self._idle.pop(0).close()
        connection = Connection(owner, loop, url)
        if loop:
            await _close_with_loop(loop, connection)
        return connection

    def give_back(self, connection: Connection) -> None:
        with self._lock:
            connection.idle_since = monotonic()
            self._idle.append(connection)

    def close_idle(self, chosen: Callable[[Connection], bool]) -> list[Connection]:
        with self._lock:
            closed = list(filter(chosen, self._idle.copy()))
            for connection in closed:
                self._idle.remove(connection)
                connection.close()
        return closed


def _hang_up(stream: Any, loop: Loop) -> None:
    """Ends an async connection without waiting. The loop owns the file descriptor, so that number must stay valid."""
    with suppress(OSError, RuntimeError):  # The socket may be closed, and this thread may have no loop.
        sock = stream.get_extra_info("socket")
        sock.shutdown(socket.SHUT_RDWR)
        if os.name == "posix" and asyncio.get_running_loop() is loop:
            with socket.socket() as blank:
                os.dup2(blank.fileno(), sock.fileno(), inheritable=False)


def _key(owner: object, loop: Loop | None, url: httpx.URL) -> tuple[object, ...]:
    return owner, loop, url.scheme, url.raw_host, url.port


def _default_limit() -> int:
    """A quarter of the files that the process may open, which leaves the rest to the program."""
    if sys.platform == "win32":
        return 256
    import resource

    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return _MAX_DEFAULT_LIMIT if files == resource.RLIM_INFINITY else min(files // 4, _MAX_DEFAULT_LIMIT)


async def _close_with_loop(loop: Loop, connection: Connection) -> None:
    if loop not in _open_in:
        for closed in filter(lambda other: other.is_closed(), _open_in.copy()):
            _open_in.pop(closed, None)
        _open_in[loop] = set(), _until_end_of(loop)
        await anext(_open_in[loop][1])
    _open_in[loop][0].add(connection)


async def _until_end_of(loop: Loop) -> AsyncGenerator[None, None]:
    """asyncio has no hook for a loop's end, but a loop's last act is to close its async generators."""
    try:
        yield
    finally:
        for connection in _open_in.pop(loop, [()])[0]:
            await connection.aclose()


def _leave_parent() -> None:
    """On a connection that a forked child shares with its parent, each could read the other's replies."""
    _open_in.clear()  # First, so that `Connection.close` doesn't hang up on the parent's behalf.
    for pool in _pools:
        pool.reset()


_open_in: dict[Loop, tuple[set[Connection], AsyncGenerator[None, None]]] = {}
_pools: WeakSet[Pool] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_parent)

SHARED_POOL = Pool(None)
"""Routers without `max_connections` share one limit, because they share the process's files."""


def transport_settings(url: httpx.URL) -> dict[str, Any]:
    """The arguments of an httpx transport for this URL."""
    return {"verify": _shared_context() if url.scheme == "https" else _UNUSED_CONTEXT, "proxy": _proxy_for(url)}


def _shared_context() -> ssl.SSLContext:
    """Shared, and made at first need, because loading the certificates takes tens of milliseconds."""
    return _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@lru_cache(maxsize=1)
def _tls_context(*_settings: str | None) -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    settings = urllib.request.getproxies()
    address = settings.get(url.scheme) or settings.get("all")
    if not address or any(_exempts(entry.strip().lower(), url) for entry in settings.get("no", "").split(",")):
        return None
    try:
        proxy = httpx.Proxy(address if "://" in address else f"http://{address}")
    except (ValueError, httpx.InvalidURL):
        raise httpx.ProxyError(f"the environment's proxy for {url.scheme} is no valid proxy URL") from None
    proxy.ssl_context = _shared_context() if proxy.url.scheme == "https" else None
    return proxy


def _exempts(entry: str, url: httpx.URL) -> bool:
    """Whether one entry of NO_PROXY (`*`, a domain, `host:port`, an address or a network) covers the URL."""
    host = url.raw_host.decode("ascii")
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        domain = entry.removeprefix(f"{url.scheme}://").lstrip("*.")
        names = (host, f"{host}:{url.port or (443 if url.scheme == 'https' else 80)}")
        return entry == "*" or (bool(domain) and any(f".{name}".endswith(f".{domain}") for name in names))
