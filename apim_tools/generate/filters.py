"""Which operations become tools."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase, translate
from typing import Any, Protocol

from msgspec.json import decode

from apim_tools.base.errors import FilterError, hint
from apim_tools.openapi.service import ListedOperation, Service

Names = str | Iterable[str]
Paths = Names | Mapping[str, Names]
Exclude = Callable[[dict[str, Any]], object]


class _Rule(Protocol):
    def admits(self, entry: ListedOperation) -> bool: ...

    def misses(self, entries: Sequence[ListedOperation]) -> Iterator[str]:
        """For each filter value that matches nothing, words that complete "no operation of the service ..."."""


@dataclass(frozen=True)
class Filters:
    """Selects the operations that every rule admits and no `exclude` predicate rejects."""

    rules: tuple[_Rule, ...] = ()
    excludes: tuple[Exclude, ...] = ()

    def narrowed(
        self,
        tags: Names | None,
        paths: Paths | None,
        methods: Names | None,
        exclude: Exclude | None,
        operations: Names | None,
        read_only: bool,
    ) -> "Filters":
        if exclude is not None and not callable(exclude):
            raise FilterError('exclude takes a predicate, such as lambda metadata: "admin" in metadata["tags"].')
        if not isinstance(read_only, bool):
            raise FilterError(f"read_only is True or False, not {read_only!r}.")
        given: list[tuple[Callable[[Any], _Rule], Any]] = [
            (_Tags, tags),
            (_Paths, paths),
            (_Methods, methods),
            (Operations, operations),
        ]
        rules = [rule(values) for rule, values in given if values is not None]
        if read_only:
            rules.append(_ReadOnly())
        return Filters((*self.rules, *rules), (*self.excludes, *([] if exclude is None else [exclude])))

    @property
    def needs_names(self) -> bool:
        """Whether a rule looks at an entry's `names` or `is_read`, which take time to fill in."""
        return any(isinstance(rule, Operations | _ReadOnly) for rule in self.rules)

    def is_excluded(self, metadata: bytes) -> bool:
        """Takes an operation's metadata as JSON, so that each predicate gets a copy of its own."""
        return any(exclude(decode(metadata)) for exclude in self.excludes)

    def select(self, entries: list[ListedOperation]) -> list[ListedOperation]:
        for rule in self.rules:
            entries = list(filter(rule.admits, entries))
        return entries

    def misses(self, service: Service, entries: list[ListedOperation]) -> list[str]:
        return [f"no operation of {service} {miss}" for rule in self.rules for miss in rule.misses(entries)]

    def nothing_selected(self, service: Service, entries: list[ListedOperation]) -> FilterError:
        if misses := self.misses(service, entries):
            return FilterError("\n".join(misses))
        if self.select(entries):
            return FilterError(f"exclude leaves no operation of {service}. Loosen it, or the other filters.")
        counts = ", ".join(f"{rule} selects {sum(map(rule.admits, entries))}" for rule in self.rules)
        return FilterError(f"no operation of {service} passes all filters together, though {counts}. Drop one of them.")


def _names(values: Any, setting: str) -> list[str]:
    names = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if not names:
        raise FilterError(f"{setting} is empty, which would select nothing. Leave it out to select every operation.")
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise FilterError(f"{setting} takes a non-empty string or a list of them, not {name!r}.")
    return [name.strip() for name in names]


class _Tags:
    def __init__(self, tags: Any) -> None:
        self._tags = {tag.casefold(): tag for tag in _names(tags, "tags")}

    def __str__(self) -> str:
        return f"tags={list(self._tags.values())}"

    def admits(self, entry: ListedOperation) -> bool:
        return any(tag.casefold() in self._tags for tag in entry.tags)

    def misses(self, entries: Sequence[ListedOperation]) -> Iterator[str]:
        known = {tag.casefold(): tag for entry in entries for tag in entry.tags}
        for folded, tag in self._tags.items():
            if folded not in known:
                yield f'has the tag "{tag}".\n{hint(tag, known.values(), "Its tags")}'


class _Methods:
    def __init__(self, methods: Any, setting: str = "methods") -> None:
        self.methods = [method.upper() for method in _names(methods, setting)]

    def __str__(self) -> str:
        return f"methods={self.methods}"

    def admits(self, entry: ListedOperation) -> bool:
        return entry.method in self.methods

    def misses(self, entries: Sequence[ListedOperation]) -> Iterator[str]:
        known = {entry.method for entry in entries}
        if known.isdisjoint(self.methods):
            yield f"has the method {' or '.join(self.methods)}.\n{hint(self.methods[0], known, 'Its methods')}"


class _Paths:
    def __init__(self, paths: Any) -> None:
        self._globs = [
            (
                name.strip(),
                _glob(name.strip()),
                _Methods(paths[name], f"paths[{name!r}]") if isinstance(paths, Mapping) else None,
            )
            for name in (paths if isinstance(paths, Mapping) and _names(paths, "paths") else _names(paths, "paths"))
        ]

    def __str__(self) -> str:
        return f"paths={[name for name, _, _ in self._globs]}"

    def admits(self, entry: ListedOperation) -> bool:
        return any(_matches(glob, entry) and (not methods or methods.admits(entry)) for _, glob, methods in self._globs)

    def misses(self, entries: Sequence[ListedOperation]) -> Iterator[str]:
        for name, glob, methods in self._globs:
            matching = [entry for entry in entries if _matches(glob, entry)]
            if not matching:
                yield f'has the path "{name}".\n{hint(name, (entry.path.template for entry in entries), "Its paths")}'
            elif methods:
                yield from (f'at "{name}" {miss}' for miss in methods.misses(matching))


class Operations:
    """Tool names, operationIds or globs of them: the filter `operations=`, and the settings `reads=` and `writes=`."""

    def __init__(self, patterns: Any, setting: str = "operations") -> None:
        self._patterns = _names(patterns, setting)

    def __str__(self) -> str:
        return f"operations={self._patterns}"

    def admits(self, entry: ListedOperation) -> bool:
        return any(_is_named(entry, pattern) for pattern in self._patterns)

    def names_exactly(self, entry: ListedOperation) -> bool:
        return any(pattern in entry.names for pattern in self._patterns)

    def misses(self, entries: Sequence[ListedOperation]) -> Iterator[str]:
        for pattern in self._patterns:
            if not any(_is_named(entry, pattern) for entry in entries):
                yield f'is named "{pattern}".\n{hint(pattern, (entry.names[0] for entry in entries), "Its tools")}'


class _ReadOnly:
    def __str__(self) -> str:
        return "read_only=True"

    def admits(self, entry: ListedOperation) -> bool:
        return entry.is_read

    def misses(self, entries: Sequence[ListedOperation]) -> Iterator[str]:
        if not any(map(self.admits, entries)):
            yield "is a read, as read_only=True asks. Name those that only read in reads=."


def _is_named(entry: ListedOperation, pattern: str) -> bool:
    return pattern in entry.names or any(fnmatchcase(name, pattern) for name in entry.names)


def _glob(path: str) -> re.Pattern[str]:
    """Only `*` is special, since real paths hold brackets and question marks."""
    return re.compile(translate(re.sub(r"[\[?]", r"[\g<0>]", path if path.startswith(("/", "*")) else f"/{path}")))


def _matches(glob: re.Pattern[str], entry: ListedOperation) -> bool:
    return bool(glob.match(entry.path.template) or glob.match(entry.key.partition(" ")[2]))
