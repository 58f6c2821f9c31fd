"""The `serve` command: a source, or a module's toolset, as an MCP server."""

import asyncio
import importlib
import os
import re
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from typing import BinaryIO

from apim_tools.base.errors import SettingsError
from apim_tools.base.terminal import echo
from apim_tools.call.router import Router
from apim_tools.call.routes.route import Route
from apim_tools.cli import inputs
from apim_tools.cli.output import progress, warn_once
from apim_tools.cli.parser import parse
from apim_tools.mcp.addresses import is_loopback
from apim_tools.mcp.handlers import ToolsetServer
from apim_tools.mcp.stdio import serve_stdio
from apim_tools.storage.database import values_of
from apim_tools.toolset.toolset import Toolset, registry_of

_MODULE = re.compile(r"[^\W\d][\w.]*:[^\W\d]\w*")
_ADDRESS = re.compile(r"(?:(?:\[(?P<ipv6>[0-9A-Fa-f:.]+)\]|(?P<host>[\w.-]+)):)?(?P<port>[0-9]{1,5})")
_HIGHEST_PORT = 65535
_FOR_ANY_TOOLSET = ("http", "issuer", "audience")
_WITHOUT_APPROVAL = "Use a client that can, or start the server with --no-approval to send writes without asking."


def serve(options: Namespace) -> int:
    address = _address(options)
    public_url = _public_url(options)
    is_module = _names_module(options)
    stdin, stdout = _take_standard_streams()
    with redirect_stdout(sys.stderr):
        toolset = _imported(options.source) if is_module else _from_source(options)
        _prepare(toolset)
        server = ToolsetServer(toolset, advice="" if is_module else _WITHOUT_APPROVAL)
        if address is None:
            asyncio.run(serve_stdio(server, stdin, stdout))
        else:
            _serve_http(server, *address, public_url, options)
    return 0


def _serve_http(server: ToolsetServer, host: str, port: int, public_url: str | None, options: Namespace) -> None:
    from apim_tools.mcp import http, tokens  # Late, since a desktop client's launch needs neither.

    if public_url is None:
        app = http.local_app(server, host)
    else:
        app = http.shared_app(server, tokens.JWTVerifier(options.issuer, options.audience), public_url)
    with http.listen(host, port) as listener:
        echo(f"Serving MCP at http://{http.in_url(host)}:{listener.getsockname()[1]}/mcp", sys.stderr)
        asyncio.run(http.serve_http(server, app, listener))


def _address(options: Namespace) -> tuple[str, int] | None:
    if options.http is None:
        return None
    found = _ADDRESS.fullmatch(options.http)
    if found is None or int(found["port"]) > _HIGHEST_PORT:
        raise SettingsError(f'--http takes PORT or HOST:PORT, such as 8000 or [::1]:8000, not "{options.http}".')
    host = found["ipv6"] or found["host"] or "127.0.0.1"
    if options.issuer is None and not is_loopback(host):
        raise SettingsError(
            f"anyone who can reach {host} could call the tools. Add --issuer and --audience, or listen on 127.0.0.1."
        )
    return host, int(found["port"])


def _public_url(options: Namespace) -> str | None:
    """The server's own URL, where it is behind a sign-in."""
    if options.issuer is None and options.audience is None:
        return None
    if options.http is None:
        raise SettingsError("--issuer and --audience need --http, since only HTTP requests carry a token.")
    if options.issuer is None:
        raise SettingsError("--audience needs --issuer, the URL of the company's sign-in.")
    urls: list[str] = [each for each in options.audience or () if re.match(r"https?://[^/]", each)]
    if not urls:
        raise SettingsError(
            "--issuer needs --audience with this server's public URL, such as https://tools.example.com/mcp. "
            "Repeat --audience to accept other values too."
        )
    return urls[0]


def _names_module(options: Namespace) -> bool:
    if not _MODULE.fullmatch(options.source) or os.path.exists(options.source):
        return False
    defaults = vars(parse(["serve", options.source]))
    given = [name for name, value in vars(options).items() if value != defaults[name] and name not in _FOR_ANY_TOOLSET]
    if given:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in given)
        raise SettingsError(f"{options.source} is a module's toolset, which has its own settings. Leave out {flags}.")
    return True


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keeps the real input and output for the protocol. Whatever else prints, until exit, reaches standard error."""
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return streams


def _imported(reference: str) -> Toolset:
    module_name, _, name = reference.partition(":")
    if module_name.endswith(".py"):
        raise SettingsError(f"give the module's name without .py: {module_name.removesuffix('.py')}:{name}.")
    sys.path.insert(0, os.getcwd())
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise SettingsError(f"{module_name} could not be imported from {os.getcwd()}. {cause}") from None
    if not hasattr(module, name):
        raise SettingsError(f'the module {module_name} has no "{name}". Give MODULE:NAME, where NAME is a Toolset.')
    toolset = getattr(module, name)
    if not isinstance(toolset, Toolset):
        raise SettingsError(f"{reference} is a {type(toolset).__name__}, not a Toolset.")
    return toolset


def _from_source(options: Namespace) -> Toolset:
    return Toolset(
        inputs.generator(options.source, options),
        router=Router(default=Route(auth=inputs.credential(options.auth_env))),
        approve=None if options.no_approval else "writes",
        database=options.database,
        workspace=True,
        code=options.code,
        search=options.search,
    )


def _prepare(toolset: Toolset) -> None:
    """Reads the sources and opens the database now, so that a mistake stops the launch and not a client's call."""
    registry = registry_of(toolset)
    with progress("Reading the descriptions"):
        catalog = registry.current().catalog
    for line in catalog.warnings:
        warn_once(line)
    if registry.settings.database is not None:
        values_of(registry.settings.database).get("mcp")
