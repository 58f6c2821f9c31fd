"""A write as it will be sent, whatever the layout and dialect of its arguments, and the read that goes with it."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from apim_tools.base.errors import ArgumentError
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.model.operation import Parameter, SchemaTable, value_key
from apim_tools.openapi.paths import TEMPLATE
from apim_tools.request.arguments.checker import Values
from apim_tools.request.arguments.text_bodies import in_chosen_type
from apim_tools.request.bodies import body_for
from apim_tools.request.files import looks_like_file
from apim_tools.request.fixed import with_fixed
from apim_tools.request.fixed_values import FixedValues, secrets_in_fixed
from apim_tools.storage.entry import HANDLE
from apim_tools.toolset.preview.fields import ABSENT
from apim_tools.toolset.workspace.arguments import Expanded


@dataclass(frozen=True, kw_only=True, repr=False)
class Write:
    method: str
    path: str
    """The path's template."""
    path_values: Mapping[str, Any]
    body: Any
    """`ABSENT` where there is none. A file in it is replaced by a few words about it."""
    media_type: str
    is_untyped: bool
    """Whether every value travels as text, as in a form, so that 5 and "5" are the same."""
    table: SchemaTable
    schema: int | None
    secret_fields: frozenset[str]
    """The names that secret fixed values go by in the request."""
    handles: Mapping[str, str]
    """For each text that came from the workspace, its handle."""


def changes_a_record(tool: Blueprint) -> bool:
    operation = tool.operation
    ends_in_parameter = operation.path.rstrip("/").endswith("}")
    is_update = operation.method in ("PUT", "PATCH", "DELETE") or (operation.method == "POST" and ends_in_parameter)
    return is_update and not tool.is_read


def write_of(tool: Blueprint, arguments: Mapping[str, Any], fixed: Mapping[str, Any]) -> Write:
    """Raises `ArgumentError` or `Unsendable` for a call that could not be sent either."""
    operation = tool.operation
    values = _values(tool, arguments)
    if tool.layout.withheld:
        placed = FixedValues(tool.table, operation, tool.layout).typed(fixed)
        values = with_fixed(tool.table, operation, tool.layout, values, placed)
    value = values.get("body", ABSENT)
    body = body_for(in_chosen_type(operation.body, values), value) if operation.body else None
    kind = body.kind if body else "json"
    secret_names = {name for name, given in fixed.items() if any(secrets_in_fixed({name: [given, str(given)]}))}
    return Write(
        method=operation.method,
        path=operation.path,
        path_values={name: values.get(value_key("path", name)) for name in _path_names(tool)},
        body=_as_compared(value, kind),
        media_type=body.media_type if body else "",
        is_untyped=kind in ("form", "multipart", "xml"),
        table=tool.table,
        schema=body.schema if body else None,
        secret_fields=frozenset(wire for (_, wire), name in tool.layout.fixed.items() if name in secret_names),
        handles=dict(_handles(arguments.given, arguments)) if isinstance(arguments, Expanded) else {},
    )


def read_arguments(
    tool: Blueprint, arguments: Mapping[str, Any], reader: Blueprint, fixed: Mapping[str, Any]
) -> dict[str, Any]:
    """The reader's arguments: the write's path parameters by position, and by name its others that the reader takes."""
    values = _values(tool, arguments)
    values |= {value_key(*place): fixed.get(name) for place, name in tool.layout.fixed.items() if place[0] == "path"}
    required: Values = {}
    optional: Values = {}
    for each, value in _shared(tool, values, reader):
        (required if each.required else optional)[value_key(each.location, each.name)] = value
    taken = {key: value for key, value in optional.items() if _takes(reader, required | {key: value})}
    return reader.builder.checker.names.arguments(required | taken)


def can_read(tool: Blueprint, reader: Blueprint) -> bool:
    """False where a fixed value holds the reader to one record, and the write may go to another."""
    names = zip(_path_names(reader), _path_names(tool), strict=False)
    pairs = [(reader.layout.fixed.get(("path", its)), tool.layout.fixed.get(("path", own))) for its, own in names]
    return all(its in (None, own) for its, own in pairs)


def with_if_match(tool: Blueprint, arguments: dict[str, Any], etag: str) -> dict[str, Any]:
    """The arguments as they are, unless the operation takes `If-Match` and they give none."""
    headers = [each.name for each in tool.layout.parameters if each.location == "header"]
    key = next((value_key("header", name) for name in headers if name.lower() == "if-match"), None)
    if key is None or _values(tool, arguments).get(key) is not None:
        return arguments
    extended = copy.copy(arguments)  # Unlike a new dict, a copy keeps what an `Expanded` knows of its files.
    for name, value in tool.builder.checker.names.arguments({key: etag}).items():
        extended[name] = {**arguments.get(name, {}), **value} if isinstance(value, dict) else value
    return extended


def _values(tool: Blueprint, arguments: Mapping[str, Any]) -> Values:
    return tool.builder.checker.names.values(tool.to_send(arguments), [], checked=True)


def _path_names(tool: Blueprint) -> list[str]:
    return TEMPLATE.findall(tool.operation.path)


def _takes(reader: Blueprint, values: Values) -> bool:
    checker = reader.builder.checker
    try:
        checker.check(checker.names.arguments(values))
    except ArgumentError:
        return False
    return True


def _shared(tool: Blueprint, values: Values, reader: Blueprint) -> Iterator[tuple[Parameter, Any]]:
    own_names = dict(zip(_path_names(reader), _path_names(tool), strict=False))
    for each in reader.layout.parameters:
        name = own_names.get(each.name, each.name) if each.location == "path" else each.name
        key = value_key(each.location, name)
        if each.location == "header":
            if name.lower().startswith(("if-", "content-")):  # These are about the write's own request.
                continue
            key = next((given for given in values if given.lower() == key.lower()), key)
        if values.get(key) is not None:
            yield each, values[key]


def _as_compared(value: Any, kind: str) -> Any:
    if kind == "form" and isinstance(value, str):
        return dict(parse_qsl(value, keep_blank_values=True))
    if kind == "binary" and isinstance(value, dict):
        return _about_file(value)
    return _without_files(value) if kind == "multipart" else value


def _without_files(value: Any) -> Any:
    if looks_like_file(value):
        return _about_file(value)
    if isinstance(value, dict):
        return {name: _without_files(item) for name, item in value.items()}
    return list(map(_without_files, value)) if isinstance(value, list) else value


def _about_file(file: Mapping[str, Any]) -> str:
    return f"(the file {file['filename']})" if file.get("filename") else "(a file)"


def _handles(given: Any, expanded: Any) -> Iterator[tuple[str, str]]:
    if isinstance(given, dict) and isinstance(expanded, dict):
        for name, item in given.items():
            yield from _handles(item, expanded.get(name))
    elif isinstance(expanded, list):
        for item, content in zip(given if isinstance(given, list) else [given], expanded, strict=False):
            yield from _handles(item, content)
    elif isinstance(given, str) and isinstance(expanded, str) and HANDLE.fullmatch(given.strip()):
        yield expanded, given.strip()
