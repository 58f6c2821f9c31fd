"""Handles as arguments: each becomes a file, base64 or text, as the schema of its place asks."""

import base64
import copy
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec.json import encode

from apim_tools.catalog.blueprint import Blueprint
from apim_tools.http.upload import Upload
from apim_tools.model.operation import ANYTHING, Node, types_of, value_key
from apim_tools.openapi import media
from apim_tools.request.arguments.problems import dotted, refusal
from apim_tools.request.arguments.repair import Copier, NotJSON, from_json
from apim_tools.request.arguments.text_bodies import TYPE_KEY
from apim_tools.request.dialects.dropped_nulls import Checked, dropped_nulls_of, with_dropped_nulls
from apim_tools.request.files import File, FileHandle, guessed_type, looks_like_file
from apim_tools.schema.inlining import branches, members_of
from apim_tools.storage.entry import HANDLE, Entry, HandleError
from apim_tools.toolset.workspace.content import text_of
from apim_tools.toolset.workspace.workspace import Workspace

_Path = tuple[Any, ...]

_STREAMED_BYTES = 2**20
_SHOWN_CHARS = 200
_MOST_BYTES_PER_CHAR = 4
_MISTYPED = re.compile(r"\s*ref:\S{0,40}\s*", re.IGNORECASE)
_BASE64 = r"base[ -]?64"
_OTHER_FORM = r"\b(ur[il]s?|links?|paths?|ids?|plain\w*|raw|text|utf-?8|hex\w*|json)\b"
_ALTERNATIVE = re.compile(
    rf"\b(either|unless|otherwise|optionally|alternatively|data[ -]?ur[il])\b"
    rf"|{_OTHER_FORM}.*\bor\b|\bor\b.*{_OTHER_FORM}"
    rf"|\bor\W+(\w+\W+){{0,2}}{_BASE64}|{_BASE64}(\W+encod\w+)?\W+(or|if|when|for binary)\b"
    rf"|\b(if|when|not|never|may|can)\b[^.]*{_BASE64}|\b(is|are|will be) returned\b",
    re.IGNORECASE | re.DOTALL,
)


class Expanded(Checked):
    """Checked arguments in which handles have become their content."""

    given: dict[str, Any]
    """The arguments with their handles, to store and to show."""
    notes: list[str]
    """What each handle holds, for a reviewer."""
    files: dict[str, Entry]


def checked(blueprint: Blueprint, arguments: Any, workspace: Workspace | None) -> dict[str, Any]:
    """`blueprint.check`, which validates each handle's content in its place. Raises `ArgumentError`."""
    if workspace is None or (given := _if_it_mentions_handles(arguments)) is None:
        return blueprint.check(arguments)
    expander = _Expander(blueprint, workspace)
    expanded = expander.expand(blueprint.to_plain(given), list(_roots(blueprint)), ())
    if expander.problems:
        raise refusal(expander.problems)
    if not expander.notes:
        return blueprint.check(arguments)
    expanded = _with_type_of_body(blueprint, given, expanded, expander.texts)
    valid = blueprint.check(blueprint.from_plain(expanded))
    result = Expanded(_with_files(valid, expander.files))
    result.dropped_nulls = dropped_nulls_of(valid)
    result.given = given
    result.notes = expander.notes
    result.files = expander.files
    return result


def as_given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return dict(arguments.given if isinstance(arguments, Expanded) else arguments)


def to_check_again(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """What a paused call stores. Its check gives the same request and the same notes."""
    if isinstance(arguments, Checked) and arguments.dropped_paths:
        return with_dropped_nulls(arguments)
    return as_given(arguments)


def notes_on(arguments: Mapping[str, Any]) -> list[str]:
    """What a reviewer can't tell from the arguments alone."""
    notes = arguments.notes if isinstance(arguments, Expanded) else []
    dropped = dropped_nulls_of(arguments)
    return [*notes, dropped] if dropped else notes


def in_the_open(arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    """A copy for an `approve` predicate, in which even a file's `content` is its text. Binary data stays a handle."""
    if not isinstance(arguments, Expanded):
        return copy.deepcopy(arguments)

    def opened(value: Any) -> Any:
        if isinstance(value, FileHandle):
            return str(value) if (text := text_of(arguments.files[value])) is None else text
        if isinstance(value, dict):
            return {key: opened(item) for key, item in value.items()}
        return list(map(opened, value)) if isinstance(value, list) else value

    return {name: opened(value) for name, value in arguments.items()}


def _with_type_of_body(blueprint: Blueprint, given: Any, expanded: Any, texts: dict[str, Entry]) -> Any:
    """A handle that is the whole body says whether it is CSV or JSON Lines, unless the call itself does."""
    body = blueprint.operation.body
    if body is None or not body.text_types:
        return expanded
    names = blueprint.builder.checker.names
    problems: list[tuple[str, str]] = []
    values = names.values(expanded, problems)
    entry = texts.get(str(names.values(given, []).get("body")))
    if entry is None or problems or values.get(TYPE_KEY) is not None:
        return expanded
    own_types = (entry.media_type, guessed_type(entry.filename))
    for offered in body.text_types:
        if any(media.is_same_format(offered, own) for own in own_types):
            return names.arguments(values | {TYPE_KEY: offered})
    return expanded


def _if_it_mentions_handles(arguments: Any) -> dict[str, Any] | None:
    """A plain copy of the arguments. Those that are not JSON are left for the checker to refuse."""
    with suppress(TypeError, ValueError, OverflowError, RecursionError):
        if b"ref:" not in encode(arguments):  # Most calls have none, and this is the quickest way to tell.
            return None
    try:
        given = Copier().copy(from_json(arguments, dict))
    except NotJSON:
        return None
    return given if isinstance(given, dict) else None


def _roots(blueprint: Blueprint) -> Iterator[Node]:
    """Schemas that between them declare every argument, under the name that the model knows."""
    layout = blueprint.layout
    table = blueprint.table
    if layout.places is None:
        yield {"groups": layout.parameters, "properties": {} if layout.body is None else {"body": layout.body}}
        return
    schemas = {value_key(p.location, p.name): [p.schema] for p in layout.parameters}
    if layout.body is not None:
        schemas |= {value_key("body", name): found for name, found in members_of(table, table[layout.body]).items()}
        schemas[value_key("body", "")] = [layout.body]
    yield from ({"properties": {name: i}} for name, key in layout.places.items() for i in schemas.get(key, ()))


class _Expander:
    def __init__(self, blueprint: Blueprint, workspace: Workspace) -> None:
        self._table = blueprint.table
        self._workspace = workspace
        self._body = None if blueprint.layout.body is None else self._table[blueprint.layout.body]
        self._multipart = blueprint.operation.body is not None and blueprint.operation.body.kind == "multipart"
        self.problems: list[tuple[str, str]] = []
        self.notes: list[str] = []
        self.files: dict[str, Entry] = {}
        self.texts: dict[str, Entry] = {}

    def expand(self, value: Any, schemas: list[Node], path: _Path) -> Any:
        """`schemas` are all that the value may have, because a union's branch can't be told before it is expanded."""
        schemas = schemas + [self._table[index] for node in schemas for index in branches(self._table, node)]
        try:
            if file := self._file(value, schemas, path):
                return file
            if isinstance(value, str):
                return self._string(value, schemas, path)
        except HandleError as error:
            self.problems.append((dotted(path), str(error)))
        if isinstance(value, dict):
            schemas += self._items(schemas, 0)  # The checker puts a lone item into a list.
            return {key: self.expand(item, self._member(schemas, key), (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.expand(item, self._items(schemas, i), (*path, i)) for i, item in enumerate(value)]
        return value

    def _member(self, schemas: list[Node], name: str) -> list[Node]:
        found = [self._table[node["properties"][name]] for node in schemas if name in node.get("properties", ())]
        for node in schemas:
            if group := {p.name: p.schema for p in node.get("groups", ()) if p.location == name}:
                found.append({"type": "object", "properties": group})
        others = [(node.get("additionalProperties"), *node.get("patternProperties", {}).values()) for node in schemas]
        return found or [self._table[index] for indices in others for index in indices if index is not None]

    def _items(self, schemas: list[Node], position: int) -> list[Node]:
        indices = [(node.get("prefixItems", [])[position:] or [node.get("items", ANYTHING)])[0] for node in schemas]
        items = [self._table[index] for index in indices if index != ANYTHING]
        return items + [self._table[index] for node in items for index in branches(self._table, node)]

    def _file(self, value: Any, schemas: list[Node], path: _Path) -> dict[str, Any] | None:
        """The handle stays, as `content`, until the arguments are checked."""
        described = any("file" in node for node in [*schemas, *self._items(schemas, 0)])
        undescribed = self._multipart and looks_like_file(value) and not any("properties" in n for n in schemas)
        members = value if isinstance(value, dict) else {"content": value}
        given = [members[key] for key in ("content", "base64") if members.get(key)]
        if not (described or undescribed) or not any(
            isinstance(one, str) and _MISTYPED.fullmatch(one) for one in given
        ):
            return None
        if any(one != given[0] for one in given):
            raise HandleError('give the handle as "content", and leave "base64" out')
        entry = self._whole(given[0].strip())
        name = str(members.get("filename") or entry.filename or "")
        self.files[entry.handle] = entry
        self._note(path, entry, name, "the file")
        others = {key: item for key, item in members.items() if key != "base64"}
        return others | {"filename": name, "content": entry.handle}

    def _string(self, value: str, schemas: list[Node], path: _Path) -> Any:
        if "ref:" not in value:
            return value
        if not HANDLE.fullmatch(value) and not any("string" in types_of(node) for node in schemas):
            parsed = from_json(from_json(value, dict), list)  # The checker would parse it, with its handles.
            if parsed is not value and any(types_of(node) or node is self._body for node in schemas):
                return self.expand(parsed, schemas, path)
        encoding = next(filter(None, map(_base64_encoding, [*schemas, *self._items(schemas, 0)])), None)
        if encoding and _MISTYPED.fullmatch(value):
            entry = self._whole(value.strip())
            self._note(path, entry, entry.filename, "in base64, the file")
            return base64.b64encode(entry.read(), b"-_" if encoding == "base64url" else None).decode()
        return self._text(self._workspace.get(value), path) if HANDLE.fullmatch(value) else value

    def _text(self, entry: Entry, path: _Path) -> str:
        if (text := text_of(entry)) is None:
            raise HandleError(f"{entry.handle} holds binary data ({entry.media_type}), and this argument takes text")
        self.texts[entry.handle] = entry
        self._note(path, entry, entry.filename, "the masked or shaped text" if entry.about.changed else "the text")
        return text

    def _whole(self, handle: str) -> Entry:
        entry = self._workspace.get(handle)
        if entry.about.changed:
            raise HandleError(f"{handle} was masked, shaped or cut short, so as a file it would be a damaged copy")
        return entry

    def _note(self, path: _Path, entry: Entry, name: str | None, what: str) -> None:
        named = f" {_quoted(name)}" if name else ""
        media_type = File(name, b"", entry.media_type).media_type(None)
        note = f"{dotted(path)} ({entry.handle}) is {what}{named}: {media_type}, {entry.size} bytes."
        beginning = _beginning(entry)
        self.notes.append(f"{note} It begins: {_quoted(beginning)}" if beginning else note)


def _beginning(entry: Entry) -> str:
    """The first characters of a text, read without the rest. Empty for binary data."""
    if entry.about.kind == "binary":
        return ""
    with entry.open() as file:
        start = file.read(_SHOWN_CHARS * _MOST_BYTES_PER_CHAR)
    try:
        text = start.decode(entry.about.charset or json.detect_encoding(start), errors="replace")
    except LookupError:  # The server named a charset that doesn't exist.
        text = start.decode(errors="replace")
    return text.removeprefix("\ufeff")[:_SHOWN_CHARS]


def _quoted(text: str) -> str:
    """A JSON string in which no character can hide or reorder what a reviewer reads."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in quoted)


def _base64_encoding(node: Node) -> str | None:
    declared = {str(node.get(key)).lower() for key in ("format", "contentEncoding")}
    if "base64url" in declared:
        return "base64url"
    prose = node.get("description", "")[:2000]
    in_prose = "items" in node or "string" in (types_of(node) or ["string"])
    if in_prose and re.search(_BASE64, prose, re.IGNORECASE) and not _ALTERNATIVE.search(prose):
        return "base64url" if re.search(rf"{_BASE64}[ -]?url|url[ -]?safe", prose, re.IGNORECASE) else "base64"
    return "base64" if declared & {"byte", "base64"} else None


def _with_files(value: Any, files: dict[str, Entry]) -> Any:
    """Ties each file's handle to its content, for `read_file` to find."""
    if isinstance(value, list):
        return [_with_files(item, files) for item in value]
    if not isinstance(value, dict):
        return value
    if not (looks_like_file(value) and isinstance(value.get("content"), str) and value["content"] in files):
        return {key: _with_files(item, files) for key, item in value.items()}
    entry = files[value["content"]]
    handle = FileHandle(value["content"])
    body = Upload([entry]) if entry.size > _STREAMED_BYTES else entry.read()
    handle.file = File(value["filename"] or None, body, entry.media_type)
    return {**value, "content": handle}
