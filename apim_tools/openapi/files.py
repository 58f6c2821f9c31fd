"""The other files that a description refers to: each fetched once, when first needed."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urljoin

from apim_tools.base.errors import SourceError
from apim_tools.base.limits import MAX_DESCRIPTION_BYTES, MAX_FILES
from apim_tools.model.description import Description, Source
from apim_tools.openapi.syntax.json_text import whole
from apim_tools.openapi.syntax.parse import parse, unpacked


class Unresolved(Exception):
    """A reference leads nowhere. The text says why."""


@dataclass
class File:
    source: Source | None = None
    description: Description | None = None
    failure: str = ""


class Files:
    def __init__(self, root: Description, warnings: list[str], earlier: "Files | None") -> None:
        self._root = replace(root, content=b"")  # This may outlive the text.
        self._warnings = warnings
        self._files: dict[str, File] = {}
        self._data: dict[str, Any] = {}
        self._bytes = len(root.content)
        # A file that could be read before and now can't is a source that is down, not a sloppy reference.
        self._expected = earlier.found() if earlier else set()

    def data(self, name: str, *, fetch: bool) -> Any:
        file = self.fetch(name) if fetch else self._files.get(name, File())
        if file.description is None:
            raise Unresolved(file.failure)
        if name not in self._data:
            self._data[name] = self._parse(name, file.description)
        return self._data[name]

    def fetch(self, name: str) -> File:
        """The file, not yet parsed."""
        if name not in self._files:
            self._files[name] = self._load(name)
        return self._files[name]

    def asked_for(self) -> list[str]:
        return list(self._files)

    def found(self) -> set[str]:
        """The names of the files that could be read."""
        return {name for name, file in self._files.items() if file.description}

    def changed(self) -> bool:
        return any(_has_changed(file) for file in self._files.values())

    def _load(self, name: str) -> File:
        if len(self._files) >= MAX_FILES:
            raise SourceError(f"{self._root.location} refers to more files than the limit of {MAX_FILES:,}.")
        if self._root.neighbour is None:
            return File(failure="this source cannot refer to other files")
        source = None
        try:
            source = self._root.neighbour(name)
            description = source.fetch(None)
        except SourceError as error:
            if name in self._expected:
                raise
            return File(source, failure=str(error).rstrip("."))
        return File(source, description)

    def _parse(self, name: str, description: Description) -> Any:
        given = description.content
        content = given if isinstance(given, Mapping) else unpacked(given, description.location)
        self._bytes += len(content)
        if self._bytes > MAX_DESCRIPTION_BYTES:
            limit = MAX_DESCRIPTION_BYTES >> 20
            raise SourceError(f"{self._root.location} and the files it refers to pass the size limit of {limit} MiB.")
        data = parse(content, description.location, self._warnings)
        if isinstance(data, dict):
            data = {key: whole(value) for key, value in data.items()}
        _rebase(data, name)
        return data


def _has_changed(file: File) -> bool:
    try:
        return file.source is not None and file.source.fetch(file.description) != file.description
    except SourceError:
        return file.description is not None


def objects(data: Any) -> Iterator[dict[Any, Any]]:
    """Every object in the data, once."""
    pending = [data]
    seen = {}
    while pending:
        node = pending.pop()
        node = whole(node)
        if isinstance(node, dict | list) and id(node) not in seen:
            seen[id(node)] = node  # Held, so that its id is not reused.
            pending += node.values() if isinstance(node, dict) else node
            if isinstance(node, dict):
                yield node


def _rebase(data: Any, name: str) -> None:
    """Makes a file's references relative to the root, so that each means the same wherever it is met."""
    for node in objects(data):
        if isinstance(node.get("$ref"), str):
            node["$ref"] = _from_root(node["$ref"], name)
        if "propertyName" in node and isinstance(choices := node.get("mapping"), dict):
            targets = {value: target for value, target in choices.items() if isinstance(target, str)}
            node["mapping"] = {
                value: _from_root(t, name) if "/" in t or "." in t else t for value, t in targets.items()
            }


def _from_root(reference: str, name: str) -> str:
    file, mark, fragment = reference.partition("#")
    if not file:
        file = name
    elif "://" in name:
        file = urljoin(name, file)
    elif ":" not in file and not file.startswith("//"):
        file = posixpath.normpath(posixpath.join(posixpath.dirname(name), file))
    return file + mark + fragment
