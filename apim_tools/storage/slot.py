"""A place in the cache for the result of slow work, which can always be made again."""

import logging
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec import MsgspecError, msgpack

from apim_tools.storage.cache import Cache
from apim_tools.storage.digests import digest
from apim_tools.storage.placeholders import Placeholders

logger = logging.getLogger("apim_tools.cache")

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Slot:
    """It holds data of a declared type, and never code. The file is read whole, so later damage to it does no harm."""

    cache: Cache
    kind: str
    key: str
    """Whose result this is, such as a service's address."""
    variant: str
    """What may differ between results that are wanted side by side, such as filters."""
    stamp: str
    """All else that the result depends on. A result with another stamp is stale, and is overwritten."""
    secrets: frozenset[bytes]
    """What must not be stored as it is."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # A pickled function has no slot, because the key and the secrets must stay here.

    def read(self, kind: type[T]) -> T | None:
        """None where the result is absent, stale or damaged."""
        data = self.cache.read(self.kind, self.key, self.variant)
        heading = self._heading()
        if data is None or not data.startswith(heading):
            return None
        try:
            filled = Placeholders(self.secrets, self.key).fill(data)
            return msgpack.decode(memoryview(filled)[len(heading) :], type=kind)
        except (MsgspecError, ValueError, RecursionError):
            return None

    def write(self, value: object) -> None:
        """A value that would not come back equal, such as one with a number of over 64 bits, is not stored."""
        try:
            data = msgpack.encode(value)
            is_faithful = msgpack.decode(data, type=type(value)) == value
        except (MsgspecError, TypeError, ValueError, OverflowError, RecursionError):
            is_faithful = False
        if not is_faithful:
            logger.debug("An entry of %s has a value that the cache can't hold, so each start makes it.", self.kind)
            return
        hidden = Placeholders(self.secrets, self.key).hide(data)
        self.cache.write(self.kind, self.key, self._heading() + hidden, self.variant)

    def _heading(self) -> bytes:
        return digest(f"{self.key}\n{self.variant}\n{self.stamp}").encode() + b"\n"
