"""Digests of all that a stored result depends on: a description, its files, the settings and the library's code."""

import sys
import time
from collections.abc import Mapping, Set
from dataclasses import fields
from functools import cache, lru_cache
from hashlib import scrypt, sha256
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from secrets import token_hex

from apim_tools.generate.sources.memory import snapshot
from apim_tools.model.description import Description
from apim_tools.openapi.files import Files

_PACKAGE = Path(__file__).parents[2]
_IMPORTED_AT = time.time()
_READERS = ("httpx", "jsonschema-rs", "msgspec", "python-jsonpath", "pyyaml", "yaml-rs")
"""The libraries that have a say in what a description becomes."""

FileStamps = dict[str, str]
"""A digest for each file that a description referred to, in the order of their fetching."""


def stamp(*values: object) -> str:
    """The same in every process for equal values."""
    return sha256(repr(_plain(values)).encode()).hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {repr(key): _plain(item) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted(map(repr, value))
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if hasattr(value, "__dict__"):
        return type(value).__name__, _plain(vars(value))
    return value


@lru_cache(maxsize=64)
def slow_hash(text: str) -> str:
    """The text may hold a weak password, so each guess at it from a file's name must be costly."""
    return scrypt(text.encode(errors="replace"), salt=b"apim-tools cache", n=2**14, r=8, p=1).hex()


@cache
def code_stamp() -> str:
    """No other process has the same stamp where the source is absent, or is no longer the code that runs here."""
    paths = [path for path in sorted(_PACKAGE.rglob("*.py")) if path.is_file()]
    if not paths or any(path.stat().st_ctime > _IMPORTED_AT for path in paths):
        return token_hex()
    sources = [sha256(path.read_bytes()).digest() for path in paths]
    return stamp(sources, sys.version, sys.byteorder, list(map(_version, _READERS)))


def _version(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:
        return ""


def description_stamp(description: Description) -> str:
    facts = {field.name: getattr(description, field.name) for field in fields(description) if field.compare}
    content = facts.pop("content")
    if isinstance(content, Mapping):
        content = snapshot(content)
    if isinstance(content, str):
        content = content.encode(errors="replace")
    return stamp(sha256(content).digest(), facts)


def file_stamps(files: Files) -> FileStamps:
    return {name: _file_stamp(files, name) for name in files.asked_for()}


def are_unchanged(files: Files, stamps: FileStamps) -> bool:
    """Asks each file's source, up to the first that changed, since only that one may have referred to the rest."""
    return all(_file_stamp(files, name) == known for name, known in stamps.items())


def _file_stamp(files: Files, name: str) -> str:
    file = files.fetch(name)
    return description_stamp(file.description) if file.description else stamp(file.failure)
