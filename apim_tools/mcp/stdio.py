"""Serving over standard input and output."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple, cast

import anyio
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import DEFAULT_MAX_REQUEST_BODY_SIZE as MAX_REQUEST_BYTES
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_REQUEST, ErrorData, JSONRPCError

from apim_tools.base.sync_async import in_thread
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
    loop = asyncio.get_running_loop()
    arrived: asyncio.Queue[bytes | _TooLong | None] = asyncio.Queue()
    finished = asyncio.create_task(finish_after(stop, server.running))
    finished.add_done_callback(lambda _: arrived.put_nowait(None))

    def read() -> None:
        try:
            while line := _read_line(stdin):
                loop.call_soon_threadsafe(arrived.put_nowait, line)
        finally:
            loop.call_soon_threadsafe(loop.call_later, _SECONDS_TO_BEGIN, stop.set)

    async def lines() -> AsyncIterator[str]:
        """The SDK cancels every call when these end, so they end only after the calls have."""
        while (line := await arrived.get()) is not None:
            if isinstance(line, _TooLong):
                await outgoing.send(_refusal(line))
            else:
                yield line.decode(errors="replace")

    # The SDK only iterates over its input, and writes to and flushes its output.
    async with stdio_server(cast(Any, lines()), cast(Any, _Output(stdout))) as (incoming, outgoing):
        in_thread(read)
        await server.run(incoming, outgoing, server.create_initialization_options())


class _Output:
    """Where the client has gone, its messages are dropped, so that the calls under way still finish."""

    def __init__(self, stdout: BinaryIO) -> None:
        self._stdout = stdout

    async def write(self, message: str) -> None:
        await anyio.to_thread.run_sync(self._write_and_flush, message.encode())

    async def flush(self) -> None:
        """Each write has flushed already."""

    def _write_and_flush(self, message: bytes) -> None:
        with suppress(ConnectionError):
            self._stdout.write(message)
            self._stdout.flush()


def _refusal(request: _TooLong) -> SessionMessage:
    message = f"The request is larger than {MAX_REQUEST_BYTES // 2**20} MiB, the most that this server takes."
    error = ErrorData(code=INVALID_REQUEST, message=message)
    return SessionMessage(JSONRPCError(jsonrpc="2.0", id=request.id, error=error))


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
