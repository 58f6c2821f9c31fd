"""The changes that each service had at first, so that `reads=` covers no more after a restart than before it."""

from collections.abc import Mapping

from msgspec import msgpack

from apim_tools.generate.builder import BuiltService
from apim_tools.generate.identity import Changes, changes_in
from apim_tools.generate.settings import Settings

FIRST_CHANGES = "changes-1"


class FirstChanges:
    """The record belongs to the source, so adding a name to `reads=` does not let its globs cover what came later."""

    def __init__(self, address: str, settings: Settings) -> None:
        self._cache = settings.cache if address and settings.reads else None
        self._key = address

    def stored(self) -> dict[str, Changes]:
        """By each service's name in its project."""
        data = self._cache.read(FIRST_CHANGES, self._key) if self._cache else None
        return {} if data is None else msgpack.decode(data, type=dict[str, Changes])

    def store_new(self, services: Mapping[str, BuiltService]) -> None:
        if self._cache is None:
            return
        stored = self.stored()
        new = {name: changes_in(built.entries) for name, built in services.items() if name not in stored}
        if new:
            self._cache.write(FIRST_CHANGES, self._key, msgpack.encode(stored | new))
