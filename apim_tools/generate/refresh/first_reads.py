"""Which `PUT`, `PATCH` and `DELETE` operations `reads=` covered at first, so that a restart adds none to them."""

from collections.abc import Mapping

from msgspec import msgpack

from apim_tools.generate.builder import BuiltService
from apim_tools.generate.identity import OperationKeys
from apim_tools.generate.settings import Settings

FIRST_READS = "reads-1"


class FirstReads:
    """The record belongs to one source and one value of `reads=`, so a program that changes that begins anew."""

    def __init__(self, address: str, settings: Settings) -> None:
        self._cache = settings.cache if address and settings.reads else None
        self._key = f"{address} {settings.reads}"

    def stored(self) -> OperationKeys | None:
        data = self._cache.read(FIRST_READS, self._key) if self._cache else None
        return None if data is None else msgpack.decode(data, type=OperationKeys)

    def store_once(self, services: Mapping[str, BuiltService]) -> None:
        if self._cache is None or self.stored() is not None:
            return
        keys = [(name, key) for name, built in services.items() for key in built.changes_that_read()]
        self._cache.write(FIRST_READS, self._key, msgpack.encode(keys))
