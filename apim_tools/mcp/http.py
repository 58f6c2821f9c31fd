"""Serving over HTTP, at /mcp."""

import asyncio
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from mcp.server.auth.settings import AuthSettings
from mcp.server.transport_security import TransportSecuritySettings
from pydantic import AnyHttpUrl, ValidationError
from starlette.applications import Starlette

from apim_tools.base.errors import SettingsError
from apim_tools.mcp.handlers import ToolsetServer
from apim_tools.mcp.shutdown import finish_after, stop_on_signals
from apim_tools.mcp.tokens import JWTVerifier

_SECONDS_FOR_OPEN_STREAMS = 2


def local_app(server: ToolsetServer, host: str) -> Starlette:
    """It has no sign-in, so it refuses a web page that the user's browser points at this machine."""
    names = {"127.0.0.1", "localhost", "[::1]", in_url(host)}
    hosts = [*names, *(f"{name}:*" for name in names)]
    security = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[f"http://{each}" for each in hosts])
    return server.streamable_http_app(transport_security=security)


def shared_app(server: ToolsetServer, verifier: JWTVerifier, public_url: str) -> Starlette:
    """Each request needs a token. `Host` is free, since a proxy may rewrite it."""
    security = TransportSecuritySettings(validate_host=False, allowed_origins=[_origin(public_url)])
    auth = AuthSettings.model_validate(
        # The verifier checks the audience, which may be a list, or no URL at all.
        {"issuer_url": verifier.issuer, "resource_server_url": public_url, "validate_token_resource": False}
    )
    return server.streamable_http_app(transport_security=security, auth=auth, token_verifier=verifier)


def _origin(public_url: str) -> str:
    """As a browser writes it: in lower case, and without a default port."""
    try:
        url = AnyHttpUrl(public_url)
    except ValidationError as error:
        raise SettingsError(f'--audience "{public_url}" is no URL: {error.errors()[0]["msg"]}.') from None
    port = "" if (url.scheme, url.port) in (("http", 80), ("https", 443)) else f":{url.port}"
    return f"{url.scheme}://{url.host}{port}"


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "the host is unknown"
        raise SettingsError(f"cannot listen on {in_url(host)}:{port}: {cause}. Give --http another address.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Otherwise each reply waits for a delayed ACK.
    return listener


async def serve_http(server: ToolsetServer, app: Starlette, listener: socket.socket) -> None:
    """Serves until a signal comes."""
    web = _WebServer(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_SECONDS_FOR_OPEN_STREAMS))
    finished = asyncio.create_task(finish_after(stop_on_signals(), server.running))
    finished.add_done_callback(lambda _: web.handle_exit(signal.SIGTERM, None))
    await web.serve([listener])


class _WebServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Left to itself, uvicorn would close each stream at the signal, and so cancel the writes under way."""
        yield
