"""Which services a project began with, and whose each name is. With a cache, this outlasts the process."""

from collections.abc import Mapping

from msgspec import Struct, msgpack

from apim_tools.catalog.membership import Standing
from apim_tools.storage.cache import Cache, logger

ROSTERS = "services-1"

_LOST = (
    "A project's record in %s is damaged or open to another user's changes, so today's services count as its first. "
    "To limit which of them get a credential, list them in gateway.project(..., services=[...])."
)

Ids = Mapping[str, frozenset[str]]
"""The gateway's ids for each service, by its name. A gateway that has no ids gives empty sets."""


class _Record(Struct, frozen=True):
    first: dict[str, frozenset[str]]
    """The services of the first listing."""
    holders: dict[str, frozenset[str]]
    """The first service that had each name."""
    latest: dict[str, frozenset[str]]
    """The last service that had each name, for when the gateway is down."""


class Roster:
    def __init__(self, cache: Cache | None, key: str) -> None:
        self._cache = cache
        self._key = key
        self._record: _Record | None = None
        self._listed: dict[str, frozenset[str]] = {}

    def note(self, listed: Ids) -> None:
        """Takes the gateway's latest listing."""
        self._listed = dict(listed)

    def last_ids(self, name: str) -> frozenset[str]:
        return self._current().latest.get(name, frozenset())

    def standings(self, in_use: Ids) -> dict[str, Standing]:
        """`in_use` may narrow a service's ids to those of the version that is used."""
        record = self._current()
        founders = frozenset().union(*record.first.values())
        return {name: _standing(name, ids, record, founders) for name, ids in in_use.items()}

    def settle(self) -> None:
        """Keeps the latest listing. Call it once a catalog is built, or a failed start would count as the first."""
        stored = self._stored()
        is_first = stored is None and self._record is None
        self._record = self._merged(self._record or stored)
        merged = self._merged(stored) if stored else self._record  # Another process may have stored more.
        if self._cache and self._listed and merged != stored:
            if is_first and self._cache.has_file(ROSTERS, self._key):
                logger.warning(_LOST, self._cache.folder / ROSTERS)
            self._cache.write(ROSTERS, self._key, msgpack.encode(merged))

    def _current(self) -> _Record:
        self._record = self._record or self._stored()
        return self._merged(self._record)

    def _merged(self, earlier: _Record | None) -> _Record:
        listed = self._listed
        if earlier is None or not earlier.first:
            return _Record(listed, listed, listed)
        return _Record(earlier.first, listed | earlier.holders, earlier.latest | listed)

    def _stored(self) -> _Record | None:
        data = self._cache.read(ROSTERS, self._key) if self._cache else None
        return None if data is None else msgpack.decode(data, type=_Record)


def _standing(name: str, ids: frozenset[str], record: _Record, founders: frozenset[str]) -> Standing:
    if not ids:
        return Standing.KNOWN if name in record.first or not record.first else Standing.NEWCOMER
    holder = record.holders.get(name)
    if holder and holder.isdisjoint(ids):
        return Standing.NAMESAKE
    return Standing.NEWCOMER if founders.isdisjoint(ids) else Standing.KNOWN
