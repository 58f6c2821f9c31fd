"""Serving over standard input and output."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from io import TextIOWrapper
from typing import Any, BinaryIO, NamedTuple, cast

import anyio
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import DEFAULT_MAX_REQUEST_BODY_SIZE as MAX_REQUEST_BYTES
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_REQUEST, ErrorData, JSONRPCError

from apim_tools.base.sync_async import ASYNC
from apim_tools.mcp.handlers import ToolsetServer
from apim_tools.mcp.shutdown import finish_after, stop_on_signals

_SECONDS_TO_BEGIN = 0.05  # For a call on the input's last line, which would otherwise be refused as too late.

# A request that is too long is never parsed. Its id stands before or after its `params`, so it is near one end.
_END_BYTES = 1000
_ID = rb'"id"\s*:\s*(0|-?[1-9]\d*|"[ !#-\[\]-~]*")'
_PLAIN_MEMBER = rb'"(?:jsonrpc|method)"\s*:\s*"[^"]*"'
_ID_AT_START = re.compile(rb"\A\s*\{\s*(?:%b\s*,\s*)*%b" % (_PLAIN_MEMBER, _ID))
_ID_AT_END = re.compile(rb"%b(?:\s*,\s*%b)*\s*\}\s*\Z" % (_ID, _PLAIN_MEMBER))


class _TooLong(NamedTuple):
    id: int | str | None


async def serve_stdio(server: ToolsetServer, stdin: BinaryIO, stdout: BinaryIO) -> None:
    """Serves until the input ends or a signal comes."""
    stop = stop_on_signals()
    finished = asyncio.create_task(finish_after(stop, server.running))

    async def refuse(request: _TooLong) -> None:
        message = f"The request is larger than {MAX_REQUEST_BYTES // 2**20} MiB, the most that this server takes."
        error = ErrorData(code=INVALID_REQUEST, message=message)
        await outgoing.send(SessionMessage(JSONRPCError(jsonrpc="2.0", id=request.id, error=error)))

    lines = cast(Any, _lines(stdin, refuse, stop, finished))  # The SDK only iterates over its input.
    text = anyio.wrap_file(TextIOWrapper(stdout, encoding="utf-8", newline="\n"))
    async with stdio_server(lines, text) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _lines(
    stdin: BinaryIO, refuse: Callable[[_TooLong], Awaitable[None]], stop: asyncio.Event, finished: asyncio.Task[None]
) -> AsyncIterator[str]:
    """The SDK cancels every call when these end, so they end only after the calls have."""
    while True:
        reading = asyncio.create_task(ASYNC.run_blocking(_read_line, stdin))
        await asyncio.wait([reading, finished], return_when=asyncio.FIRST_COMPLETED)
        if finished.done() or not reading.result():
            break
        line = reading.result()
        if isinstance(line, _TooLong):
            await refuse(line)
        else:
            yield line.decode(errors="replace")
    reading.cancel()
    await asyncio.sleep(_SECONDS_TO_BEGIN)
    stop.set()
    await finished


def _read_line(stdin: BinaryIO) -> bytes | _TooLong:
    line = stdin.readline(MAX_REQUEST_BYTES + 1)
    if len(line) <= MAX_REQUEST_BYTES or line.endswith(b"\n"):
        return line
    start = line[:_END_BYTES]
    end = line[-_END_BYTES:]
    while line and not line.endswith(b"\n"):
        line = stdin.readline(MAX_REQUEST_BYTES)
        end = (end + line)[-_END_BYTES:]
    found = _ID_AT_START.search(start) or _ID_AT_END.search(end)
    return _TooLong(json.loads(found[1]) if found else None)
