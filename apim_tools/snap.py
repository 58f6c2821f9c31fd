"""SnapLogic's own documents: the settings and output of its APIM Function Generator Snap, and a resolved call."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from apim_tools.base.errors import SettingsError
from apim_tools.catalog.catalog import Catalog
from apim_tools.generate.gateways.gateway import Gateway
from apim_tools.generate.gateways.snaplogic.gateway import SnapLogic
from apim_tools.generate.generator import FunctionGenerator

__all__ = ["generator", "output", "resolve"]

_REQUIRED = ("projectPath", "serviceName", "serviceVersion", "baseUrl")
_METHODS = ("GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH", "TRACE", "QUERY")
_LITERAL = re.compile(r"""\s*(?:"([^"\\]*)"|'([^'\\]*)')\s*""")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_UNFILTERED = {"all", "allpath", "no", "nofilter", "none", "unfiltered"}
_OF_THE_CONNECTION = ("host", "content-length")


def generator(settings: Mapping[str, Any], gateway: Gateway) -> FunctionGenerator:
    """A generator, in the grouped layout, from the Snap's settings: plain, or wrapped in `{"value": ...}`."""
    if not isinstance(settings, Mapping):
        raise SettingsError(f"the Snap's settings must be a mapping, not a {type(settings).__name__}.")
    settings = settings.get("property_map", settings)
    settings = settings.get("settings", settings)
    project, service, version, base_url = (_required(settings, name) for name in _REQUIRED)
    filters = _filters(settings)
    if isinstance(gateway, SnapLogic):
        gateway._expect_at(service, version, base_url)  # noqa: SLF001
    return FunctionGenerator(
        gateway.service(project, service, version),
        base_url=base_url,
        preferred_content_type=_text(settings, "preferredContentType") or None,
        layout="grouped",
        **filters,
    )


def output(
    catalog: Catalog, documents: Iterable[Mapping[str, Any]] | None = None, aggregate: bool = False
) -> list[dict[str, Any]]:
    """The Snap's output: for each input document, its `tools` followed by the catalog's, and itself as `original`.

    With `aggregate`, one document that holds every incoming tool, the catalog's once, and no `original`.
    """
    incoming = [documents] if isinstance(documents, Mapping) else list(documents or ())
    if aggregate:
        return [{"tools": _with_ours([tool for document in incoming for tool in _tools(document)], catalog)}]
    return [{"tools": _with_ours(_tools(document), catalog), "original": document} for document in incoming or [{}]]


def resolve(catalog: Catalog, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A call's `sl_tool_metadata`, with `resolved_url` and `header` filled in. Raises `ArgumentError`."""
    function = catalog[name]
    request = function.request(arguments)
    metadata = function.sl_tool_metadata
    pairs = ((key.decode(), value.decode(request.headers.encoding)) for key, value in request.headers.raw)
    header = {key: value for key, value in pairs if key.lower() not in _OF_THE_CONNECTION}
    if header.get("Content-Type", "").startswith("multipart/"):
        # Whoever sends the call encodes the body anew, with a boundary of their own.
        header["Content-Type"] = header["Content-Type"].partition(";")[0]
    return {**metadata, "resolved_url": str(request.url), "header": header}


def _value(settings: Mapping[str, Any], name: str) -> Any:
    setting = settings.get(name)
    if not isinstance(setting, Mapping):
        return setting
    value = setting.get("value")
    if not (setting.get("expression") and isinstance(value, str) and value.strip()):
        return value
    if literal := _LITERAL.fullmatch(value):
        return literal[1] or literal[2]
    raise SettingsError(f'the Snap\'s setting "{name}" is an expression, which needs a pipeline. Give its value.')


def _text(settings: Mapping[str, Any], name: str) -> str:
    value = _value(settings, name)
    if isinstance(value, list | Mapping):
        raise SettingsError(f'the Snap\'s setting "{name}" must be text, not a {type(value).__name__}.')
    return "" if value is None else str(value).strip()


def _required(settings: Mapping[str, Any], name: str) -> str:
    if value := _text(settings, name):
        return value
    raise SettingsError(f'the Snap\'s settings lack "{name}". Give each of: {", ".join(_REQUIRED)}.')


def _rows(settings: Mapping[str, Any], table: str, column: str) -> list[Mapping[str, Any]]:
    """The rows that have something in the column. A bare value counts as a row of that one column."""
    value = _value(settings, table) or []
    cells = value if isinstance(value, list) else [value]
    rows = [cell if isinstance(cell, Mapping) and "value" not in cell else {column: cell} for cell in cells]
    return [row for row in rows if _text(row, column)]


def _filters(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The Snap keeps the table that its filter type does not use, so that one must be ignored."""
    given = _text(settings, "filterType")
    # Only the literal "Tags" is documented, so the others are told by their words, however those are joined.
    words = {word.lower().removesuffix("s") for word in _WORD.findall(given)}
    if "tag" in words or (not given and _rows(settings, "tags", "tag")):
        return {"tags": [_text(row, "tag") for row in _rows(settings, "tags", "tag")]}
    if words & _UNFILTERED or (not given and not _rows(settings, "paths", "path")):
        return {}
    if "path" in words or not given:
        return {"paths": _paths(_rows(settings, "paths", "path"))}
    raise SettingsError(f'the Snap\'s filterType "{given}" is unknown. Use "Tags", "Paths" or "All paths".')


def _paths(rows: list[Mapping[str, Any]]) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {}
    for row in rows:
        method = _value(row, "method") or "*"
        methods = [str(each).strip().upper() for each in (method if isinstance(method, list) else [method])]
        paths.setdefault(_text(row, "path"), []).extend(_METHODS if methods in (["*"], ["ALL"]) else methods)
    return paths


def _tools(document: Mapping[str, Any]) -> list[Any]:
    if not isinstance(document, Mapping):
        raise SettingsError(f"an input document must be a mapping, not a {type(document).__name__}.")
    tools = document.get("tools") or []
    if not isinstance(tools, list | tuple):
        raise SettingsError(f'an input document\'s "tools" must be a list, not a {type(tools).__name__}.')
    return list(tools)


def _with_ours(incoming: list[Any], catalog: Catalog) -> list[Any]:
    ours = {definition["name"]: definition for definition in catalog.definitions()}
    others = [tool for tool in incoming if not (isinstance(tool, Mapping) and ours.get(str(tool.get("name"))) == tool)]
    return [*others, *ours.values()]
