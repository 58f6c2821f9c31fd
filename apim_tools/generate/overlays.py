"""OpenAPI Overlays 1.0 and 1.1: the user's changes to a description that someone else publishes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.json import decode, encode

from apim_tools.base.errors import SettingsError, SourceError, hint
from apim_tools.base.limits import MAX_NESTING
from apim_tools.generate.sources.file import File
from apim_tools.generate.sources.memory import snapshot
from apim_tools.model.description import Description
from apim_tools.openapi.syntax.json_text import whole
from apim_tools.openapi.syntax.parse import parse

if TYPE_CHECKING:
    from jsonpath import JSONPathEnvironment, JSONPathMatch

Overlay = str | os.PathLike[str] | Mapping[str, Any]

_ACTION_KEYS = ("target", "description", "update", "copy", "remove")


class Action(NamedTuple):
    label: str
    """Names the action in messages."""
    fields: dict[str, Any]
    strict: bool
    """Version 1.1 refuses to merge values of different kinds. 1.0 leaves that open, so there the new value wins."""

    @property
    def is_empty(self) -> bool:
        return self.fields.keys().isdisjoint(("update", "copy", "remove"))

    def changes_nothing(self, where: object) -> str:
        why = 'it has none of "update", "copy" and "remove"' if self.is_empty else "its target matches nothing"
        return f"{self.label} changes nothing in {where}: {why}."


class Overlays:
    """A generator's `overlays=`. They are read again at each refresh, so that editing one takes effect."""

    def __init__(self, given: Overlay | Iterable[Overlay] | None) -> None:
        several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
        listed: list[Any] = list(given) if several else [] if given is None else [given]  # type: ignore[arg-type]
        for overlay in listed:
            if not isinstance(overlay, str | os.PathLike | Mapping):
                raise SettingsError(f"overlays takes paths or dicts, not a {type(overlay).__name__}.")
        self._overlays = [overlay if isinstance(overlay, Mapping) else File(overlay) for overlay in listed]

    def actions(self) -> list[Action]:
        """The actions of all the overlays, in order. Raises for one that is malformed."""
        return [action for number, overlay in enumerate(self._overlays, 1) for action in _read(overlay, number)]


def apply(actions: Sequence[Action], description: Description, warnings: list[str]) -> tuple[bytes, list[str]]:
    """The description's main file with the actions applied, and a warning for each that changed nothing."""
    unmatched = []
    root = _data(description.content, description.location, warnings)
    for action in actions:
        targets = _select(action, "target", root)
        if action.is_empty or not targets:
            unmatched.append(action.changes_nothing(description.location))
        elif action.fields.get("remove"):
            _remove(targets, action)
        elif "copy" in action.fields or "update" in action.fields:
            value = _copied(root, action) if "copy" in action.fields else action.fields["update"]
            for target in targets:
                _update(target, deepcopy(value), action)
    return encode(root), unmatched


def _read(overlay: Mapping[str, Any] | File, number: int) -> list[Action]:
    name = f"the overlay {overlay!r}" if isinstance(overlay, File) else f"overlay {number}"
    try:
        root = _data(overlay.fetch(None).content if isinstance(overlay, File) else overlay, name, [])
    except SourceError as error:
        raise SettingsError(f"{name} cannot be used. {error}") from None
    version = str(root.get("overlay")) if isinstance(root, dict) else ""
    if version.split(".")[:2] not in (["1", "0"], ["1", "1"]):
        raise SettingsError(f'{name} is no OpenAPI Overlay 1.0 or 1.1. It must begin with "overlay: 1.1.0".')
    if not isinstance(root.get("actions"), list) or not root["actions"]:
        raise SettingsError(f'{name} needs a list of "actions", each with a "target".')
    actions = []
    for position, fields in enumerate(root["actions"], 1):
        target = f" ({fields['target']})" if isinstance(fields, dict) and "target" in fields else ""
        action = Action(f"action {position} of {name}{target}", fields, strict=version.startswith("1.1"))
        if problem := _problem(fields):
            raise SettingsError(f"{action.label} is malformed: {problem}")
        actions.append(action)
    return actions


def _problem(fields: Any) -> str | None:
    if not isinstance(fields, dict) or "target" not in fields:
        return 'it needs a "target", such as "$.paths.*.get".'
    for key in fields:
        if key not in _ACTION_KEYS and not key.startswith("x-"):
            return f'"{key}" is unknown. {hint(key, _ACTION_KEYS, "The keys")}'
    if not isinstance(fields.get("remove", False), bool):
        return '"remove" must be true or false.'
    for key in fields.keys() & {"target", "copy"}:
        try:
            _jsonpath().compile(str(fields[key]))
        except Exception as error:  # Not only the library's own errors: 1e999 overflows.
            return f"its {key} is no JSONPath by RFC 9535 ({_gist(error)}). Quote names, as in $.paths['/users']."
    return None


def _gist(error: Exception) -> str:
    return str(error).partition("\n")[0]


@cache
def _jsonpath() -> "JSONPathEnvironment":
    from jsonpath import JSONPathEnvironment  # Most programs have no overlay, and need not wait for this import.

    environment = JSONPathEnvironment(strict=True)
    environment.max_recursion_depth = MAX_NESTING
    return environment


def _data(content: bytes | str | Mapping[str, Any], location: str, warnings: list[str]) -> Any:
    """Plain JSON data, in which every key is a string and no part is shared, as YAML aliases would share it."""
    root = parse(content, location, warnings)
    return decode(snapshot({key: whole(value) for key, value in root.items()})) if isinstance(root, dict) else root


def _select(action: Action, key: str, root: Any) -> list["JSONPathMatch"]:
    """Each node once, however many parts of the query select it. The library also slices strings, unlike the RFC."""
    try:
        found = {match.parts: match for match in _jsonpath().finditer(action.fields[key], root)}
    except Exception as error:
        raise SettingsError(f"{action.label} fails: its {key} cannot be evaluated ({_gist(error)}).") from None
    return [match for match in found.values() if not (match.parent and isinstance(match.parent.obj, str))]


def _holder(target: "JSONPathMatch", action: Action) -> Any:
    if target.parent is None:
        raise SettingsError(f"{action.label} cannot remove or replace the whole description.")
    return target.parent.obj


def _remove(targets: list["JSONPathMatch"], action: Action) -> None:
    # An array's later items go first, so that the positions of the earlier ones still hold.
    for target in sorted(targets, key=lambda each: [str(part).zfill(9) for part in each.parts], reverse=True):
        del _holder(target, action)[target.parts[-1]]


def _copied(root: Any, action: Action) -> Any:
    found = _select(action, "copy", root)
    if len(found) != 1:
        raise SettingsError(f"{action.label} fails: its copy must select one node, and selects {len(found)}.")
    return deepcopy(found[0].obj)


def _update(target: "JSONPathMatch", value: Any, action: Action) -> None:
    if isinstance(target.obj, list):
        target.obj.extend(value if isinstance(value, list) else [value])
    elif isinstance(target.obj, dict) and not isinstance(value, dict):
        raise SettingsError(f"{action.label} fails: {target.path} is an object, so its update must be one too.")
    elif (merged := _merged(target.obj, value, target.path, action)) is not target.obj:
        _holder(target, action)[target.parts[-1]] = merged


def _merged(old: Any, new: Any, path: str, action: Action) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in new.items():
            old[key] = _merged(old.get(key), value, f"{path}[{key!r}]", action)
        return old
    if isinstance(old, list) and isinstance(new, list):
        old.extend(new)
        return old
    if action.strict and old is not None and (isinstance(old, dict | list) or isinstance(new, dict | list)):
        raise SettingsError(f"{action.label} fails: {path} holds another kind of value. Remove it in an action before.")
    return new
