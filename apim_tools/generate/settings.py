"""A generator's settings, checked when it is made."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from apim_tools.base.errors import SettingsError
from apim_tools.generate.filters import Operations
from apim_tools.openapi.servers import tidy
from apim_tools.request.dialects.translation import DIALECTS
from apim_tools.schema.prose import MAX_DESCRIPTION
from apim_tools.storage.cache import Cache

TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
FRAMEWORK_NAMES = frozenset({"handoff", "tool_search", "call_tool"})
"""The frameworks' own tools have these names, so no function may."""

_PREFIX = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,31}")
_USER_INFO = re.compile(r"[^/]*//[^/?#]*@")


@dataclass(frozen=True, kw_only=True)
class Settings:
    base_url: str | None
    preferred_content_type: str | None
    grouped: bool
    dialect: str
    service_name: str | None
    prefix: str
    overrides: dict[str, dict[str, str]]
    fixed: dict[str, Any] = field(repr=False)
    reads: Operations | None
    writes: Operations | None
    max_schema_bytes: int
    validate: bool
    refresh: float | None
    cache: Cache | None
    service_prefix: str = ""
    """In a project, what follows `prefix` in the names of one service's tools."""


def checked_settings(**given: Any) -> Settings:
    """From the arguments of `FunctionGenerator`."""
    layout = given.pop("layout")
    budget = given["max_schema_bytes"]
    refresh = given["refresh"]
    _require(layout in ("flat", "grouped"), f'layout is "flat" or "grouped", not {layout!r}.')
    _require(given["dialect"] in DIALECTS, f'dialect is "portable", "strict" or "gemini", not {given["dialect"]!r}.')
    _require(type(budget) is int and budget > 0, f"max_schema_bytes is a positive number of bytes, not {budget!r}.")
    seconds = type(refresh) in (int, float) and refresh >= 0
    _require(seconds or refresh is None, f"refresh is a number of seconds, or None for never, not {refresh!r}.")
    for name in ("preferred_content_type", "service_name"):
        _require(isinstance(given[name], str | None), f"{name} is a string, not {given[name]!r}.")
    cleaners: dict[str, Any] = {
        "base_url": _base_url,
        "prefix": _prefix,
        "overrides": _overrides,
        "fixed": _fixed,
        "reads": partial(_operations, "reads"),
        "writes": partial(_operations, "writes"),
        "cache": _cache,
    }
    return Settings(
        grouped=layout == "grouped", **given | {name: clean(given[name]) for name, clean in cleaners.items()}
    )


def _require(holds: object, message: str) -> None:
    if not holds:
        raise SettingsError(message)


def _base_url(url: Any) -> str | None:
    if url is None:
        return None
    _require(not _USER_INFO.match(str(url)), "base_url must hold no credentials. Give them to a Router, as Basic(...).")
    shown = str(url).partition("?")[0]
    _require(tidy(str(url)), f'base_url is a whole address, such as "https://api.example.com/v1", not "{shown}".')
    return tidy(str(url))


def _prefix(prefix: Any) -> str:
    if prefix is None or prefix == "":
        return ""
    valid = isinstance(prefix, str) and _PREFIX.fullmatch(prefix)
    _require(valid, f'prefix is up to 32 letters, digits, "_" and "-", beginning with a letter, not {prefix!r}.')
    return str(prefix) if prefix.endswith(("_", "-")) else f"{prefix}_"


def _overrides(overrides: Any) -> dict[str, dict[str, str]]:
    form = 'overrides takes {"listItems": {"name": ..., "description": ...}}'
    _require(isinstance(overrides, Mapping | None), f"{form}, not {overrides!r}.")
    for key, wording in (overrides or {}).items():
        _require(isinstance(wording, Mapping) and set(wording) <= {"name", "description"}, f"{form}, not {wording!r}.")
        name = wording.get("name", "a")
        description = wording.get("description", "a")
        _require(
            isinstance(name, str) and TOOL_NAME.fullmatch(name) and name not in FRAMEWORK_NAMES,
            f'The name {name!r} for "{key}" would be refused. Use up to 64 letters, digits, "_" and "-", '
            f"begin with a letter, and avoid {', '.join(sorted(FRAMEWORK_NAMES))}.",
        )
        fits = isinstance(description, str) and description.strip() and len(description) <= MAX_DESCRIPTION
        _require(fits, f'The description for "{key}" must have 1 to {MAX_DESCRIPTION:,} characters.')
    return {key: dict(wording) for key, wording in (overrides or {}).items()}


def _cache(folder: Any) -> Cache | None:
    if folder is None:
        return None
    _require(isinstance(folder, str | os.PathLike) and folder, f'cache is a folder, such as ".apim", not {folder!r}.')
    path = Path(os.path.expanduser(folder)).absolute()
    _require(os.path.isdir(path) or not os.path.exists(path), f"cache is a folder, but {folder} is a file.")
    return Cache(path)


def _operations(setting: str, names: Any) -> Operations | None:
    return None if names is None or names in ([], (), set()) else Operations(names, setting)


def _fixed(fixed: Any) -> dict[str, Any]:
    valid = fixed is None or (isinstance(fixed, Mapping) and all(isinstance(name, str) for name in fixed))
    _require(valid, 'fixed maps names to values or callables, as in {"tenant": "acme"}.')
    for name, value in (fixed or {}).items():
        _require(value is not None, f'The fixed argument "{name}" is None. Give it a value, or leave it out.')
    return dict(fixed or {})
