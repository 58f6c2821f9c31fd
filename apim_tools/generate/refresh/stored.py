"""A source's last good description, and a project's last listing, as they lie in the cache."""

from dataclasses import dataclass, fields, replace
from functools import partial
from hashlib import sha256
from typing import Any

from msgspec import msgpack

from apim_tools.base.errors import SourceError
from apim_tools.generate.compression import Parsed
from apim_tools.generate.restart.stamps import slow_hash
from apim_tools.generate.sources.address import public_address, whole_address
from apim_tools.generate.sources.errors import is_down, logger
from apim_tools.generate.sources.memory import snapshot
from apim_tools.generate.sources.principal import principal_of
from apim_tools.model.description import Description, Export, Source
from apim_tools.storage.cache import Cache
from apim_tools.storage.placeholders import Placeholders, pieces_of
from apim_tools.storage.slot import Slot

DESCRIPTIONS = "descriptions-1"
LISTINGS = "listings-1"


class Owner:
    """The cache as one source or project may use it: under keys that only its credential leads to."""

    def __init__(self, cache: Cache | None, source: object) -> None:
        self.cache = cache
        self._source = source
        self._principal: str | None = None

    def identify(self) -> None:
        """Call it before each fetch, since a credential's function may come to stand for someone else."""
        self._principal = principal_of(self._source) if self.cache else None

    def keys(self, address: str) -> list[str]:
        """Where an entry may lie, beginning with where it is written. There is none for an unknown credential."""
        if self._principal is None:
            return []
        root = whole_address(self._source)
        if not self._principal and root == public_address(self._source):
            return [address]
        private = slow_hash(f"{root}\n{self._principal}") + address
        # An earlier release knew an entry by its address alone.
        return [private] if self._principal else [private, address]

    def key_for_anyone(self, address: str) -> str:
        """For what is made from a description: only a reader who has fetched that very description can use it."""
        root = whole_address(self._source)
        return address if root == public_address(self._source) else slow_hash(root) + address


class CacheEntry:
    """One source's entry in the cache, if there is a cache.

    Any piece of an address may be a key, which a description or its location may repeat. So each is stored as a
    placeholder, and only a reader who has the address can fill it in again.
    """

    def __init__(self, owner: Owner, kind: str, source: object) -> None:
        self._address = whole_address(source) if owner.cache else ""
        self._pieces = pieces_of(self._address)
        self._owner = owner
        self._kind = kind
        self.cache = owner.cache if self._address else None

    def read(self, *, older_keys: bool = True) -> Any:
        if self.cache is None:
            return None
        keys = self._owner.keys(self._address)
        for key in keys if older_keys else keys[:1]:
            data = self.cache.read(self._kind, key)
            if data is not None:
                return msgpack.decode(Placeholders(self._pieces, key).fill(data))
        return None

    def write(self, value: Any) -> None:
        keys = self._owner.keys(self._address)
        if self.cache and keys:
            data = Placeholders(self._pieces, keys[0]).hide(_encoded(value))
            self.cache.write(self._kind, keys[0], data)
            for older in keys[1:]:
                self.cache.delete(self._kind, older)

    def slot(self, kind: str, variant: str, stamp: str) -> Slot | None:
        """A place for something that is made from this source's description."""
        if self.cache is None:
            return None
        return Slot(self.cache, kind, self._owner.key_for_anyone(self._address), variant, stamp, self._pieces)


def stored_description(entry: CacheEntry) -> Description | None:
    """A description is stored with the files that it refers to, by the names that it gives them."""
    if (stored := entry.read()) is None:
        return None
    return replace(_restored(stored["root"]), neighbour=partial(_StoredFile, stored["files"]))


@dataclass
class _StoredFile:
    files: dict[str, dict[str, Any]]
    name: str

    def fetch(self, previous: Description | None) -> Description:
        if self.name not in self.files:
            raise SourceError("its source is down, and the cache has no copy of it")
        return _restored(self.files[self.name])


class Watch:
    """Notes the files that a description refers to as they are fetched, so that they can be stored with it."""

    def __init__(self, entry: CacheEntry, description: Description) -> None:
        self._entry = entry
        plain = _plain(description) if entry.cache else None
        self._digest = plain and _digest(plain)
        self._facts = plain and _facts(plain)
        self.files: dict[str, Description] = {}
        self._stored: set[str] | None = None

    def watched(self, description: Description) -> Description:
        if self._entry.cache and (neighbour := description.neighbour):
            return replace(description, neighbour=lambda name: _WatchedFile(neighbour(name), name, self))
        return description

    def store(self, service: Parsed) -> None:
        if self._entry.cache and self._stored != self.files.keys():
            self._stored = set(self.files)
            files = {name: _plain(file) for name, file in self.files.items()}
            if not self._is_stored(files):
                # A generator with other filters may have needed other files.
                self._entry.write({"root": _plain(service.description), "files": self.stored_files() | files})

    def _is_stored(self, files: dict[str, dict[str, Any]]) -> bool:
        stored = self._entry.read(older_keys=False)
        if not stored or (_digest(stored["root"]), _facts(stored["root"])) != (self._digest, self._facts):
            return False
        return all(_encoded(file) == _encoded(stored["files"].get(name)) for name, file in files.items())

    def stored_files(self) -> dict[str, dict[str, Any]]:
        """The files that are stored with this very description."""
        stored = self._entry.read()
        return stored["files"] if stored and _digest(stored["root"]) == self._digest else {}


def _digest(plain: dict[str, Any]) -> bytes:
    return sha256(msgpack.encode(plain["content"])).digest()


def _facts(plain: dict[str, Any]) -> bytes:
    """All but the content."""
    return _encoded(plain | {"content": None})


def _encoded(value: Any) -> bytes:
    return msgpack.encode(value, enc_hook=dict)


@dataclass
class _WatchedFile:
    """Until a referenced file has answered once, its stored copy stands in while it is down."""

    source: Source
    name: str
    watch: Watch

    def fetch(self, previous: Description | None) -> Description:
        try:
            description = self.source.fetch(previous)
        except SourceError as error:
            stored = self.watch.stored_files() if is_down(error) and self.name not in self.watch.files else {}
            if self.name not in stored:
                raise
            if previous is None:
                logger.warning("A referenced file is served from the cache until it answers again: %s", error)
            return _restored(stored[self.name])
        self.watch.files.setdefault(self.name, description)
        return description


def _plain(description: Description) -> dict[str, Any]:
    """Leaves out the revision, which may hold a secret, and the way to other files."""
    kind = Export if isinstance(description, Export) else Description
    content = description.content
    plain = {field.name: getattr(description, field.name) for field in fields(kind) if field.compare}
    return plain | {"content": content if isinstance(content, bytes | str) else snapshot(content)}


def _restored(plain: dict[str, Any]) -> Description:
    return (Export if "exporter" in plain else Description)(**plain)
