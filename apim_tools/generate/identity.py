"""A tool's identity across refreshes: its name, method, path, origin and endpoint.

A later description may add, change and remove operations. It can't turn a tool into another operation, send a
credential to another place, or free a fixed argument.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from apim_tools.catalog.membership import Servers
from apim_tools.generate.names import with_hash
from apim_tools.http import urls
from apim_tools.http.retry import READS
from apim_tools.model.definition import Definition
from apim_tools.model.operation import Operation, Place, place
from apim_tools.openapi.service import ListedOperation

CHANGES = frozenset({"PUT", "PATCH", "DELETE"})

Changes = frozenset[tuple[str, str]]
"""Operations whose method is not a read's, each by its key and its operationId."""


def changes_in(entries: Iterable[ListedOperation]) -> Changes:
    return frozenset((entry.key, entry.operation_id) for entry in entries if entry.method not in READS)


def same_operation(one: Definition, other: Definition) -> bool:
    """Whether two tools stand for one operation of one service, whichever generators selected them."""
    return all(one.metadata[key] == other.metadata[key] for key in ("service_name", "endpoint_name", "method", "url"))


class _Holder(NamedTuple):
    """An operation that was given a name."""

    name: str
    key: str
    operation_id: str
    endpoint: str


@dataclass
class Pins:
    """What a generator's earlier catalogs settled. An operation's key is its method and its path as written."""

    service_name: str
    """Routes are keyed on it, so under another name a service could be handed another's credentials."""
    salt: str = ""
    """The service's name in its project, for the hashes in its tools' names."""
    unlisted: bool = False
    """Whether the project's first listing lacked the service, so that the user can't have meant it."""
    first_changes: Changes | None = None
    """The changes that the service had when an earlier process began, where the cache has them."""
    by_key: dict[str, _Holder] = field(default_factory=dict)
    by_name: dict[str, _Holder] = field(default_factory=dict)
    latecomers: set[str] = field(default_factory=set)
    """The keys of operations that came with another's name or id. What the user said of it is not meant for them."""
    added: set[str] = field(default_factory=set)
    """The keys of operations that a refresh has brought, or given another operationId."""
    writes: set[str] = field(default_factory=set)
    """The keys of operations that `writes=` has named. A new operationId does not make reads of them again."""
    overridden: dict[str, str] = field(default_factory=dict)
    """The key of the operation that each entry of `overrides` last named."""
    origins: dict[str, set[str]] = field(default_factory=dict)
    """The origins of each endpoint in the first catalog."""
    operations: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The endpoint and origin of each operation."""
    key_places: dict[Place, Place] = field(default_factory=dict)
    fixed: dict[str, frozenset[str]] = field(default_factory=dict)
    """The fixed names that each operation has had in any catalog so far."""

    def copy(self) -> "Pins":
        """A build changes only its own copy."""
        return replace(
            self,
            by_key=dict(self.by_key),
            by_name=dict(self.by_name),
            latecomers=set(self.latecomers),
            added=set(self.added),
            writes=set(self.writes),
            overridden=dict(self.overridden),
            origins={endpoint: set(origins) for endpoint, origins in self.origins.items()},
            operations=dict(self.operations),
            key_places=dict(self.key_places),
            fixed=dict(self.fixed),
        )

    def newcomers(self, entries: Sequence[ListedOperation]) -> list[ListedOperation]:
        """The operations that a refresh has brought, or given another operationId. Ask before `names` records them."""
        known = {(holder.key, holder.operation_id) for holder in self.by_key.values()}
        return [entry for entry in entries if (known or self.unlisted) and (entry.key, entry.operation_id) not in known]

    def is_later(self, entry: ListedOperation) -> bool:
        """Whether this change came after the first catalog, so that no glob in `reads=` was meant for it."""
        if entry.key in self.added:
            return True
        return self.first_changes is not None and (entry.key, entry.operation_id) not in self.first_changes

    def has_taken_over(self, entry: ListedOperation) -> bool:
        """Whether its operationId was that of an operation with another method when an earlier process began."""
        keys = [key for key, operation_id in self.first_changes or () if operation_id == entry.operation_id]
        return bool(entry.operation_id and keys) and all(key.partition(" ")[0] != entry.method for key in keys)

    def names(self, entries: Sequence[ListedOperation], proposed: Mapping[str, str], taken: set[str]) -> dict[str, str]:
        """A name for each operation's key. `proposed` has the names that a new generator would give.

        An operation keeps its name for as long as it keeps its operationId, even where a namesake comes or goes. A
        newcomer that wants a name which belongs to another operation, present or withdrawn, gets a hash added.
        So does one that wants a name in `taken`, which other services of the project hold or want.
        """
        names = {}
        earlier_ids = {holder.operation_id for holder in self.by_name.values() if holder.operation_id}
        for entry in entries:
            held = self.by_key.get(entry.key)
            kept = held.name if held and held.operation_id == entry.operation_id else None
            name = kept or proposed[entry.key]
            name = with_hash(name, self.salt + entry.key) if name in taken else name
            owner = self.by_name.get(name)
            if owner and owner.key != entry.key:
                is_stranger = held is not None and held.name != name
                if is_stranger or owner.key in proposed or not _has_only_moved(owner, entry):
                    name = with_hash(name, self.salt + entry.key)
                    self.latecomers.add(entry.key)
            elif not (owner or kept) and entry.operation_id in earlier_ids:  # A namesake is proposed with a hash.
                self.latecomers.add(entry.key)
            names[entry.key] = name
            holder = _Holder(name, entry.key, entry.operation_id, entry.endpoint)
            self.by_key[entry.key] = holder
            self.by_name[name] = holder
        return names

    def settle(self, operations: Iterable[tuple[str, Operation]]) -> None:
        for key, operation in operations:
            at = _origin(operation.server)
            self.origins.setdefault(operation.endpoint, set()).add(at)
            self.operations[key] = operation.endpoint, at
            for found in operation.key_places:
                self.key_places[place(*found)] = found

    def origin_move(self, key: str, operation: Operation) -> str | None:
        origin = _origin(operation.server)
        if key in self.operations:
            allowed = {self.operations[key][1]}
        else:
            allowed = self.origins.get(operation.endpoint) or set().union(*self.origins.values())
        return None if origin in allowed else f"its server moved to {origin or 'no address'}"

    def endpoint_move(self, key: str, operation: Operation) -> str | None:
        before = self.operations.get(key, (operation.endpoint,))[0]
        if before != operation.endpoint and operation.endpoint in self.origins:
            return f'it moved from the endpoint "{before}" to "{operation.endpoint}"'
        return None

    def kept_key_places(self, operation: Operation) -> tuple[Place, ...]:
        """The first description's places come first, so that a key stays where it was."""
        known = [found for found in operation.key_places if place(*found) in self.key_places]
        return tuple(dict.fromkeys([*known, *self.key_places.values(), *operation.key_places]))

    def lost_fixed(self, identities: Iterable[str], names: frozenset[str]) -> frozenset[str]:
        """The fixed names that an operation once took under one of these keys or names, and takes no longer."""
        lost: frozenset[str] = frozenset()
        for identity in identities:
            self.fixed[identity] = self.fixed.get(identity, names) | names
            lost |= self.fixed[identity] - names
        return lost


@dataclass
class ProjectPins:
    """What the earlier catalogs settled for every service, present or withdrawn. A lone service has the name ""."""

    listed: frozenset[str]
    """The services of the first listing."""
    first_changes: Mapping[str, Changes] = field(default_factory=dict)
    joined_later: frozenset[str] = frozenset()
    """Those of `listed` that the project lacked when an earlier process began."""
    own_fixed: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each service, the names in `fixed` that carry its prefix, each with the name on the wire."""
    services: dict[str, Pins] = field(default_factory=dict)
    founders: frozenset[str] | None = None
    """The services that had tools in the first catalog; None while that is built."""
    origins: frozenset[str] = frozenset()
    """The origins of the first catalog."""
    servers: Servers = field(default_factory=set)
    """Where each service is, so that a credential follows no redirect into another."""

    def copy(self) -> "ProjectPins":
        """The services' pins are shared with the copy, since a build replaces them and never changes them."""
        return replace(self, own_fixed=dict(self.own_fixed), services=dict(self.services), servers=set(self.servers))

    def of(self, name: str, title: str) -> Pins:
        """`title` is what the service calls itself. It can't take another's, which would give it that one's routes."""
        if name not in self.services:
            taken = {*(self.listed - {name}), *(pins.service_name for pins in self.services.values())}
            free = next((each for each in (title, name) if each not in taken), with_hash(name, name))
            is_unlisted = name not in self.listed or name in self.joined_later
            self.services[name] = Pins(free, name, is_unlisted, self.first_changes.get(name))
        return self.services[name]

    def settle(self) -> None:
        if self.founders is None:
            self.founders = frozenset(name for name, pins in self.services.items() if pins.origins)
            self.origins = frozenset(at for pins in self.services.values() for _, at in pins.operations.values())

    def is_late(self, name: str) -> bool:
        return self.founders is not None and name not in self.founders

    def has_origin(self, operation: Operation) -> bool:
        return _origin(operation.server) in self.origins


def _has_only_moved(gone: _Holder, new: ListedOperation) -> bool:
    """Whether the new operation is the withdrawn one at another path. A write must stay within its endpoint."""
    return gone.key.partition(" ")[0] == new.method and (new.method in READS or gone.endpoint == new.endpoint)


@lru_cache(maxsize=256)  # Nearly every operation has the same server.
def _origin(server: str | None) -> str:
    return urls.origin(server) if server else ""
