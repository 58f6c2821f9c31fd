"""Flat argument names that providers and Python take, each made from a name on the wire."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from hashlib import sha256

from apim_tools.model.operation import OPEN_QUERY, Place

BODY: Place = ("body", "")
"""The place of the whole body. One of its properties has the place `("body", name)`."""
_ARGUMENT_NAME = re.compile(r"(?!self$)[A-Za-z_][A-Za-z0-9_]{0,63}")
_REFUSED = re.compile(r"[^A-Za-z0-9_]+")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])[-_. ](?=[^\W_])")
_is_legal = lru_cache(maxsize=4096)(_ARGUMENT_NAME.fullmatch)


def argument_names(places: list[Place], last: Collection[Place] = ()) -> dict[str, Place]:
    """Names each place. Those in `last` take what is left, so that they never cause another to be renamed."""
    if not last:
        return _names(places)
    names = _names([place for place in places if place not in last])
    for place in [place for place in places if place in last]:
        plain = "query" if place == ("query", OPEN_QUERY) else _legal_name(place)
        prefixed = f"{'request' if plain == place[0] else place[0]}_{plain}"[:60]
        names[_unused(prefixed if plain in names else plain, place, names)] = place
    return names


def _names(places: list[Place]) -> dict[str, Place]:
    """Clashing names get their location as a prefix, except the body and a path parameter."""
    names = {name or "body": (location, name) for location, name in places}
    if len(names) == len(places) and all(map(_is_legal, names)):
        return names
    legal_names = {place: _legal_name(place) for place in places}
    counts = Counter(legal_names.values())
    written = Counter(name or "body" for _, name in places)
    given: dict[str, Place] = {}
    for place in sorted(
        places, key=lambda p: (p != BODY, legal_names[p] != p[1], p[0] != "path", counts[legal_names[p]], p)
    ):
        legal = legal_names[place]
        as_written = legal == place[1] and (written[legal] == 1 or place[0] == "path")
        keeps = place == BODY or counts[legal] == 1 or as_written
        given[_unused(legal if keeps and legal not in given else f"{place[0]}_{legal}"[:60], place, given)] = place
    by_place = {place: name for name, place in given.items()}
    return {by_place[place]: place for place in places}


def _legal_name(place: Place) -> str:
    location, name = place
    if place == BODY or _ARGUMENT_NAME.fullmatch(name):
        return name or "body"
    signed = {"+": "plus_", "-": "minus_"}.get(name[0], "") + ascii_only(name)
    cleaned = _REFUSED.sub("_", signed.replace("<", "_lt").replace(">", "_gt")).strip("_")
    cleaned = re.sub("__+", "_", cleaned)[-56:]
    if not cleaned:
        return f"{location}_{sha256(name.encode()).hexdigest()[:6]}"
    return cleaned if _ARGUMENT_NAME.fullmatch(cleaned) else f"{location}_{cleaned}"


def _unused(name: str, place: Place, used: Collection[str]) -> str:
    while name in used:
        name = f"{name[:56]}_{sha256(repr((name, place)).encode()).hexdigest()[:6]}"
    return name


def ascii_only(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()


def spells(name: str, others: Iterable[str]) -> bool:
    """Whether a server may take the name for one of the others: many read `Tenant-ID[]` as `tenant_id`."""
    spellings = {_loosely(name), _loosely(name.partition("[")[0].partition("\0")[0])}
    return any(_loosely(other) in spellings for other in others)


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    """The same for `tenant_id`, `tenantId` and `Tenant-Id`. Any other mark, as in `$id`, makes a new name."""
    return _BETWEEN_WORDS.sub("", name.removesuffix("[]")).casefold()


def _loosely(name: str) -> str:
    return letters(name).casefold() or name


def letters(name: str) -> str:
    """Its letters and digits, for comparing names that differ in punctuation alone."""
    return "".join(filter(str.isalnum, name))
