"""How a server of the command's stops: only once the calls under way have finished and been recorded."""

import asyncio
import signal

from apim_tools.mcp.running import RunningCalls

_SECONDS_FOR_LAST_REPLIES = 0.2
_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def stop_on_signals() -> asyncio.Event:
    """An event that SIGTERM or Ctrl-C sets. A second Ctrl-C ends the process at once."""
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if not loop.is_closed():
            loop.call_soon_threadsafe(stop.set)

    for number in _SIGNALS:
        signal.signal(number, handle)
    return stop


async def finish_after(stop: asyncio.Event, running: RunningCalls) -> None:
    await stop.wait()
    await running.finish()
    await asyncio.sleep(_SECONDS_FOR_LAST_REPLIES)
