"""Tells each connected client when its own user's tools change."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from apim_tools.base.errors import APIMError
from apim_tools.base.sync_async import ASYNC
from apim_tools.toolset.registry import Registry

_LOOK_SECONDS = 0.5  # A look is cheap. It reads a source only where the generator's `refresh` has passed.


async def announce_changes(registry: Registry, context: Any, announce: Callable[[], Awaitable[None]]) -> None:
    """Runs until it is cancelled, which happens when its client leaves."""
    if not registry.lives:
        return
    if registry.last is None:
        with suppress(APIMError):  # The client hears why when it lists the tools, which tries the source again.
            await registry.snapshot(ASYNC)
    while registry.last is None:
        await asyncio.sleep(_LOOK_SECONDS)
    known = registry.last.offer(context).shown
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        shown = (await registry.offer(context, ASYNC)).shown
        if shown is not known and shown != known:
            await announce()
        known = shown
