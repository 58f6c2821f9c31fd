"""Tool names that every provider accepts, from one description and the user's prefix and overrides.

`identity.py` keeps them from changing hands at a refresh.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import sha256

from apim_tools.generate.compression import Parsed
from apim_tools.generate.settings import FRAMEWORK_NAMES, TOOL_NAME, Settings
from apim_tools.openapi.service import ListedOperation
from apim_tools.schema.argument_names import ascii_only

_REFUSED = re.compile(r"[^A-Za-z0-9_-]+")
_LONGEST = 64


class Naming:
    def __init__(self, service: Parsed, settings: Settings, overridden: dict[str, str], salt: str) -> None:
        """`overridden` remembers which operation each override named, in case a namesake makes it ambiguous."""
        self._service = service
        self._settings = settings
        self._overridden = overridden
        self._prefix = settings.prefix + settings.service_prefix
        self._salt = salt
        self.names = tool_names(service.entries, self._prefix, salt=salt)
        self.descriptions: dict[str, str] = {}
        self.keys: dict[str, str] = {}
        """The operation's key for each name that `overrides` may use."""
        self.problems: list[str] = []
        if settings.overrides:
            self._override()

    def _override(self) -> None:
        remembered = {given: key for given, key in self._overridden.items() if key in self.names}
        keys = remembered | self._keys()
        self.keys = keys
        chosen = {}
        own = self._settings.service_prefix
        overrides = [(given, wording) for given, wording in self._settings.overrides.items() if given in keys]
        # What is said of one service's tool comes last, and so wins over what is said of its namesakes too.
        for given, wording in sorted(overrides, key=lambda pair: own in pair[0]):
            self._overridden[given] = keys[given]
            if "name" in wording:
                chosen[keys[given]] = wording["name"]
            if "description" in wording:
                self.descriptions[keys[given]] = wording["description"]
        wanted = self.names | {key: self._prefix + name for key, name in chosen.items()}
        taken = list(wanted.values())
        self.problems += (
            f'overrides gives the name "{wanted[key]}", which another tool of {self._service} has. Choose another.'
            for key in chosen
            if taken.count(wanted[key]) > 1
        )
        self.names = tool_names(self._service.entries, self._prefix, chosen, self._salt)

    def _keys(self) -> dict[str, str]:
        """An operation may be named by a unique operationId, or by its tool's name with or without the prefix."""
        entries = self._service.entries
        by_id = {entry.operation_id: entry.key for entry in entries if entry.operation_id}
        unique = {name: key for name, key in by_id.items() if not self._repeated(name)}
        spellings = [
            tool_names(entries),
            tool_names(entries, self._settings.service_prefix, salt=self._salt),
            self.names,
        ]
        return unique | {name: key for names in spellings for key, name in names.items()}

    def _repeated(self, operation_id: str) -> bool:
        given = operation_id in self._settings.overrides
        return given and sum(entry.operation_id == operation_id for entry in self._service.entries) > 1


def tool_names(
    entries: Sequence[ListedOperation], prefix: str = "", chosen: Mapping[str, str] | None = None, salt: str = ""
) -> dict[str, str]:
    """A name for each entry's key; `chosen` holds the names that the user gave.

    Give it every operation of the description, so that no name depends on a filter. In a project, `salt` is the
    service's name, so that two services never come to the same hash.
    """
    chosen = chosen or {}
    wishes = {entry.key: prefix + (chosen.get(entry.key) or _wish(entry)) for entry in entries}
    counts = Counter(wishes.values())
    # Where several wish for one name, a user's choice has the best claim, then an operationId as written.
    claims = {e.key: 2 if e.key in chosen else int(wishes[e.key] == prefix + e.operation_id) for e in entries}
    rivals = Counter(
        (wishes[key], level) for key, claim in claims.items() if counts[wishes[key]] > 1 for level in range(claim + 1)
    )
    return {
        key: wish if _is_free(wish, rivals[wish, claims[key]]) else with_hash(wish, salt + key)
        for key, wish in wishes.items()
    }


def _is_free(name: str, rivals: int) -> bool:
    return rivals <= 1 and len(name) <= _LONGEST and name not in FRAMEWORK_NAMES


def _wish(entry: ListedOperation) -> str:
    if TOOL_NAME.fullmatch(entry.operation_id):
        return entry.operation_id
    name = _cleaned(entry.operation_id) or f"{entry.method}_{_cleaned(_route(entry)) or 'root'}"
    return name if name[0].isalpha() else f"{entry.method}_{name}"


def _route(entry: ListedOperation) -> str:
    written = entry.key.partition(" ")[2]
    return written if entry.path.query or entry.path.placeholders or "#" in written else entry.path.template


@lru_cache(maxsize=4096)  # Each service of a project asks for that of every other.
def service_prefix(service: str) -> str:
    """What begins the names of a service's tools in a project."""
    name = _cleaned(service) or with_hash("api", service)
    return f"{name}_" if name[0].isalpha() else f"api_{name}_"


def _cleaned(text: str) -> str:
    return _REFUSED.sub("_", ascii_only(text)).strip("_-")


def with_hash(name: str, key: str) -> str:
    """Makes a name unique. A long one keeps both its ends, since generated names often differ only at the end."""
    room = _LONGEST - 9
    short = name if len(name) <= room else f"{name[: room // 2]}_{name[-(room // 2) :]}"
    return f"{short}_{sha256(key.encode()).hexdigest()[:8]}"
