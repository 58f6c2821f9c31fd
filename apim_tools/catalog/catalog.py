"""The functions of one or more services at one moment."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from apim_tools.base.errors import SettingsError, UnknownToolError, hint
from apim_tools.base.shared import Shared
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.display import catalog_html
from apim_tools.catalog.function import Function, blueprint_of

if TYPE_CHECKING:
    from apim_tools.search.embedder import Embeddings
    from apim_tools.search.index import Index


@dataclass(frozen=True)
class Changes:
    """How one catalog differs from an older one. It is true where there is any change.

    Args:
        added: The names of the new functions.
        removed: The names of those that are gone.
        changed: The names of those that differ.

    Example:
        if changes := catalog.diff(generator.generate()):
            print(changes.added, changes.removed, changes.changed)
    """

    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed)

    def __str__(self) -> str:
        groups = {"added": self.added, "removed": self.removed, "changed": self.changed}
        return "; ".join(f"{label}: {', '.join(names)}" for label, names in groups.items() if names) or "no changes"


class Catalog(Shared):
    """An immutable collection of functions. `generator.generate()` gives one, and `+` joins two.

    Args:
        functions: Functions with distinct names.
        warnings: What was skipped or amiss when they were made.

    Example:
        catalog = FunctionGenerator("openapi.yaml").generate()
        print(catalog["listOrders"].description, catalog.search("refund an order"))
    """

    __slots__ = ("__weakref__", "_by_name", "_index", "_warnings")

    def __init__(self, functions: Iterable[Function] = (), warnings: Iterable[str] = ()) -> None:
        functions = list(functions)
        self._by_name = {function.name: function for function in functions}
        self._warnings = tuple(warnings)
        self._index: Index[Blueprint] | None = None
        if len(self._by_name) < len(functions):
            clashes = [name for name, count in Counter(f.name for f in functions).items() if count > 1]
            raise SettingsError(
                f"Two tools share a name: {', '.join(clashes[:5])}{', ...' if clashes[5:] else ''}. "
                'Give one of their generators a prefix, such as prefix="store_".'
            )

    @property
    def warnings(self) -> list[str]:
        """What was skipped or left open, a line each."""
        return list(self._warnings)

    def definitions(self) -> list[dict[str, Any]]:
        """The function definitions, in SnapLogic's form."""
        return [
            {
                "sl_type": "function",
                "name": function.name,
                "description": function.description,
                "strict": blueprint_of(function).strict,
                "sl_tool_metadata": function.sl_tool_metadata,
                "json_schema": function.json_schema,
            }
            for function in self
        ]

    def search(self, query: str, k: int = 10, *, embeddings: "Embeddings | None" = None) -> list[Function]:
        """At most `k` functions for a task, best first.

        `embeddings` is a LangChain or LlamaIndex embedding model, whose ranking is merged with that by keywords.
        """
        return [self._by_name[match.name] for match in index_of(self).search(query, k, embeddings)]

    def tags(self) -> list[str]:
        """The choices for a `tags` filter."""
        return sorted({tag for function in self for tag in blueprint_of(function).operation.tags})

    def paths(self) -> dict[str, list[str]]:
        """The choices for a `paths` filter: each path template, with its methods."""
        paths: dict[str, dict[str, None]] = {}
        for function in self:
            paths.setdefault(blueprint_of(function).operation.path, {})[blueprint_of(function).operation.method] = None
        return {path: list(methods) for path, methods in paths.items()}

    def diff(self, newer: "Catalog") -> Changes:
        """What `newer` adds, removes and changes. A new title or version number alone changes no tool."""
        old = self._by_name
        new = by_name(newer)
        return Changes(
            added=tuple(name for name in new if name not in old),
            removed=tuple(name for name in old if name not in new),
            changed=tuple(name for name in new if name in old and _behave_differently(old[name], new[name])),
        )

    def __len__(self) -> int:
        return len(self._by_name)

    def __iter__(self) -> Iterator[Function]:
        return iter(self._by_name.values())

    def __contains__(self, item: object) -> bool:
        if isinstance(item, Function):
            return self._by_name.get(item.name) == item
        return isinstance(item, str) and len(self._called(item)) == 1

    def __getitem__(self, name: str) -> Function:
        """By name, or by an operationId that only one function has."""
        found = self._called(name)
        if len(found) == 1:
            return found[0]
        if found:
            names = ", ".join(function.name for function in found)
            raise UnknownToolError(f'Several operations have the operationId "{name}". Ask for one by name: {names}.')
        raise UnknownToolError(f'The catalog has no tool "{name}". {hint(str(name), self._by_name, "Its tools")}')

    def _called(self, name: str) -> list[Function]:
        if name in self._by_name:
            return [self._by_name[name]]
        return [function for function in self if name and blueprint_of(function).operation.operation_id == name]

    def __add__(self, other: "Catalog") -> "Catalog":
        if not isinstance(other, Catalog):
            return NotImplemented
        return Catalog([*self, *other], dict.fromkeys(self.warnings + other.warnings))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Catalog) and self._by_name == by_name(other)

    def __hash__(self) -> int:
        return hash(frozenset(self._by_name))

    def __reduce__(self) -> tuple[Any, ...]:
        return Catalog, (list(self), self._warnings)

    def __repr__(self) -> str:
        names = list(self._by_name)
        return f"<Catalog of {len(names)}: {', '.join(names[:8])}{', ...' if names[8:] else ''}>"

    def _repr_html_(self) -> str:
        return catalog_html(map(blueprint_of, self), self._warnings)


def by_name(catalog: Catalog) -> Mapping[str, Function]:
    """The functions by their tool names alone, where `catalog[name]` would also take an operationId."""
    return catalog._by_name  # noqa: SLF001


def index_of(catalog: Catalog) -> "Index[Blueprint]":
    """The search index, made at its first use. That can take seconds, so keep it off an event loop."""
    if catalog._index is None:  # noqa: SLF001
        from apim_tools.search.index import Index

        catalog._index = Index(map(blueprint_of, catalog))  # noqa: SLF001
    return catalog._index  # noqa: SLF001


def _behave_differently(old: Function, new: Function) -> bool:
    return old is not new and blueprint_of(old).behaviour() != blueprint_of(new).behaviour()
