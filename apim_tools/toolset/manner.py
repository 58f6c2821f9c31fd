"""Sync and async as two manners of waiting, so that approval is written once, as a coroutine."""

import inspect
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from apim_tools.errors import SettingsError

T = TypeVar("T")


@dataclass(frozen=True)
class Manner:
    blocking: bool

    async def either(
        self, sync: Callable[..., T], asynchronous: Callable[..., Coroutine[Any, Any, T]], *args: Any
    ) -> T:
        return sync(*args) if self.blocking else await asynchronous(*args)

    async def verdict(self, answer: Any) -> bool:
        """What a predicate said, whether it is sync or async."""
        if not inspect.isawaitable(answer):
            return bool(answer)
        if not self.blocking:
            return bool(await answer)
        if inspect.iscoroutine(answer):
            answer.close()
        raise SettingsError("approve= is async, and this call is not. Call the tool with ainvoke or acall.")


BLOCKING, ASYNC = Manner(blocking=True), Manner(blocking=False)
