"""Tells each connected client when its own user's tools change."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from apim_tools.base.errors import APIMError
from apim_tools.base.sync_async import ASYNC
from apim_tools.toolset.registry import Registry

_LOOK_SECONDS = 0.5  # A look is cheap. It reads a source only where the generator's `refresh` has passed.


async def announce_changes(registry: Registry, context: Any, announce: Callable[[], Awaitable[None]]) -> None:
    """Runs until it is cancelled, which happens when its client leaves."""
    known = None
    while registry.lives:
        try:
            shown = (await registry.offer(context, ASYNC)).shown
        except APIMError:  # No source has been read yet. The client hears why when it lists the tools.
            return
        if known is not None and shown is not known and shown != known:
            await announce()
        known = shown
        await asyncio.sleep(_LOOK_SECONDS)
