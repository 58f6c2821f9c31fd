"""What tells one source or gateway from every other, for the key of its entry in a cache."""

import os
import re
from dataclasses import is_dataclass

import httpx

_PART = re.compile(
    r"(?:^|_)(?:url|address|base|endpoint|host|port|root|path|folder|dir|region|env|environment|stage|name|id"
    r"|org|organi[sz]ation|tenant|account|subscription|project|workspace|namespace)$"
)

_SECRET_OF_A_URL = re.compile(r"(?<=://)[^/\s]*@|\?[^\s'\"]*")


def whole_address(source: object) -> str:
    """The address may hold a secret, so only its hash is stored. It is empty for a source that needs no cache.

    A user's own class is known by its name, its `repr`, and those of its attributes that are URLs or paths, or
    are named like a part of an address. Other attributes are left out, as they may be tokens or counters.
    """
    if own := getattr(source, "_whole_address", None):
        return str(own())
    kind = type(source)
    shown = "" if kind.__repr__ is object.__repr__ or is_dataclass(kind) else repr(source)
    places = (_place(name, value) for name, value in sorted(getattr(source, "__dict__", {}).items()))
    return " ".join([f"{kind.__module__}.{kind.__qualname__}", shown, *filter(None, places)])


def public_address(source: object) -> str:
    """The address without any URL's user, password and query, so that it stays the same when a credential changes."""
    return _SECRET_OF_A_URL.sub("", whole_address(source))


def _place(name: str, value: object) -> str | None:
    if isinstance(value, httpx.Client):
        return str(value.base_url)
    if isinstance(value, os.PathLike):
        return os.path.abspath(os.fsdecode(value))
    is_place = isinstance(value, str | int | httpx.URL) and (_PART.search(name) or "://" in str(value))
    return f"{name}={value}" if is_place else None
