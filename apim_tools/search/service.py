"""One service's part of an index. Catalogs share it for as long as the service's functions stay the same objects."""

import weakref
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from apim_tools.base.locks import ProcessLock
from apim_tools.search.searchable import Searchable
from apim_tools.search.tables import tables_of

S = TypeVar("S", bound=Searchable)

_parts: dict[int, "ServiceIndex"] = {}  # By the id of the first function, until that function is collected.
_building = ProcessLock()


class ServiceIndex:
    """A function is known here by its place in the service. The index keeps no function alive."""

    def __init__(self, functions: Sequence[Searchable]) -> None:
        tables = tables_of(functions)
        self.postings = tables.postings
        self.links = tables.links
        self.traits = tables.traits
        self.admin_twins = tables.admin_twins
        self._functions = list(map(weakref.ref, functions))

    def is_of(self, functions: Sequence[Searchable]) -> bool:
        return [id(each()) for each in self._functions] == list(map(id, functions))


def by_service(functions: Iterable[S]) -> dict[str, list[S]]:
    services = defaultdict(list)
    for function in functions:
        services[function.metadata["service_name"]].append(function)
    return dict(services)


def service_index(functions: Sequence[Searchable]) -> ServiceIndex:
    key = id(functions[0])
    part = _parts.get(key)
    if part and part.is_of(functions):
        return part
    with _building:  # Searches that arrive together build it once.
        part = _parts.get(key)
        if part is None:
            weakref.finalize(functions[0], _parts.pop, key, None)
        if part is None or not part.is_of(functions):
            part = ServiceIndex(functions)
            _parts[key] = part
        return part


def keep_indexed(old: Iterable[Searchable], new: Iterable[Searchable]) -> None:
    """Indexes what a refresh changed, provided that the old functions were searched, so that no search waits for it."""
    if not _parts.keys().isdisjoint(map(id, old)):
        for functions in by_service(new).values():
            service_index(functions)
