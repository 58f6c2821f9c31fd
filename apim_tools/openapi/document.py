"""A parsed description, and the targets of its references."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypedDict
from urllib.parse import unquote

from msgspec import Raw
from msgspec.json import Decoder

from apim_tools.base.errors import SourceError
from apim_tools.model.description import Description, Export
from apim_tools.openapi.archive import unzipped
from apim_tools.openapi.files import Files, Unresolved, objects
from apim_tools.openapi.outline import Outlines
from apim_tools.openapi.syntax.formats import format_of_data
from apim_tools.openapi.syntax.json_text import members, whole
from apim_tools.openapi.syntax.parse import parse
from apim_tools.openapi.values import text

Warn = Callable[[str], None]
Edit = Callable[[Description, list[str]], tuple[bytes, list[str]]]
"""Applies the user's overlays. Gives the new content, and a warning for each action that matched nothing."""
_LONGEST_CHAIN = 100
_ABSENT = object()
_ROOT_KEYS = (
    "openapi swagger info servers host basePath schemes consumes produces security webhooks x-endpoints x-ms-paths"
)
_AWS_KEYS = "importexport-version cors documentation binary-media-types request-validators gateway-responses policy"
_SECTIONS = "definitions parameters responses securityDefinitions"
# This shape decodes every section that is looked up by name in one pass. Level by level would take three.
_ROOT = Decoder(
    TypedDict(  # type: ignore[operator]
        "Root",
        dict.fromkeys(_ROOT_KEYS.split(), Raw)
        | dict.fromkeys([f"x-amazon-apigateway-{key}" for key in _AWS_KEYS.split()], Raw)
        | dict.fromkeys(_SECTIONS.split(), dict[str, Raw])
        | dict.fromkeys(["paths", "components"], dict[str, dict[str, Raw]]),
        total=False,
    )
)


@dataclass(frozen=True)
class Dialect:
    swagger: bool
    """Bodies are parameters, and a parameter carries its schema's keywords itself."""
    siblings_apply: bool
    """Constraints beside a `$ref` count."""
    schemas: str
    reserved_in_path: bool = False
    """`allowReserved` applies to path parameters."""


_SWAGGER = Dialect(swagger=True, siblings_apply=False, schemas="#/definitions")
_OPENAPI_3_0 = Dialect(swagger=False, siblings_apply=False, schemas="#/components/schemas")
_OPENAPI_3_1 = Dialect(swagger=False, siblings_apply=True, schemas="#/components/schemas")
_OPENAPI_3_2 = replace(_OPENAPI_3_1, reserved_in_path=True)


class Document:
    def __init__(self, description: Description, earlier: Files | None = None, edit: Edit | None = None) -> None:
        """`earlier` has the files that the description referred to at its last fetch."""
        self.description = description
        self.warnings = list(description.warnings) if isinstance(description, Export) else []
        main = unzipped(description)
        self._main = main
        content, self.unmatched = edit(main, self.warnings) if edit else (main.content, [])
        root = parse(content, main.location, self.warnings, _ROOT)
        if not isinstance(root, dict) or not root.keys() & {"openapi", "swagger"}:
            raise _not_openapi(main)
        self.dialect = _dialect(root, main.location)
        self.root: dict[str, Any] = root
        self.files: Files = Files(main, self.warnings, earlier)
        self._targets: dict[str, Any] = {}
        self._opened: dict[int, Any] = {}
        self._alive: list[Raw] = []

    def target(self, reference: str, *, fetch: bool = True) -> Any:
        """What a reference points to: the same object each time. Raises `Unresolved`."""
        if reference not in self._targets:
            self._targets[reference] = self._open(self._find(reference, fetch), wholly=True)
        return self._targets[reference]

    def follow(self, node: Any, warn: Warn, *, fetch: bool = True) -> dict[str, Any]:
        """The parameter, body, response or path item at the end of any references; empty where there is none."""
        hops = 0
        while isinstance(node, dict) and "$ref" in node:
            reference = node["$ref"]
            hops = hops + 1
            try:
                if hops > _LONGEST_CHAIN or not isinstance(reference, str):
                    raise Unresolved("it leads back to itself" if hops > 1 else "it is no string")
                target = self._targets.get(reference) or self.target(reference, fetch=fetch)
            except Unresolved as reason:
                warn(f'skipped the reference "{text(reference)}": {reason}')
                return _siblings(node) if "name" in node else {}
            node = target if len(node) == 1 or not isinstance(target, dict) else _with_siblings(target, node)
        return node if isinstance(node, dict) else {}

    def section(self, *keys: str) -> dict[Any, Any]:
        """The members, perhaps still raw, of the object at these keys."""
        found = self._open(self._walk(self.root, list(keys)), wholly=False)
        return found if isinstance(found, dict) else {}

    def security_schemes(self) -> dict[Any, Any]:
        return self.section("components", "securitySchemes") | self.section("securityDefinitions")

    def _find(self, reference: str, fetch: bool) -> Any:
        file, _, fragment = reference.partition("#")
        try:
            found = self._walk(self.files.data(file, fetch=fetch) if file else self.root, pointer_keys(fragment))
        except Unresolved:
            if reference not in self._named:
                raise
            found = _ABSENT
        if found is _ABSENT and not file:
            found = self._walk(self._with_extensions, pointer_keys(fragment))
        if found is _ABSENT:
            found = self._named.get(reference, _ABSENT)
        if found is _ABSENT or not (file or pointer_keys(fragment)):
            raise Unresolved("nothing is there")
        return found

    def _walk(self, node: Any, keys: list[str]) -> Any:
        for key in keys:
            node = member_of(self._open(node, wholly=False), key)
        return node

    def _open(self, node: Any, *, wholly: bool) -> Any:
        if type(node) is not Raw:
            return node
        key = 2 * id(node) + wholly
        if key not in self._opened:
            self._alive.append(node)  # Its id must not be reused, even where two threads opened its parent at once.
            self._opened[key] = whole(node) if wholly else members(node) or whole(node)
        return self._opened[key]

    @cached_property
    def outlines(self) -> Outlines:
        return Outlines(partial(self.target, fetch=False))

    @cached_property
    def _with_extensions(self) -> Any:
        """The root with the keys that the first decoding skipped, for the rare reference into one of them."""
        skimmed = type(self.root.get("openapi", self.root.get("swagger"))) is Raw
        return parse(self._main.content, self._main.location, []) if skimmed else self.root

    @cached_property
    def _named(self) -> dict[str, Any]:
        """Schemas that a reference may name by their `$id` or `$anchor`, or as the `$defs` of an inner schema."""
        named: dict[str, Any] = {}
        for node in objects([self.root.get(key) for key in ("components", "definitions", "paths")]):
            if isinstance(node.get("$id"), str):
                named[node["$id"]] = node
            if isinstance(node.get("$anchor"), str):
                named["#" + node["$anchor"]] = node
            for key in ("$defs", "definitions"):
                named |= {f"#/{key}/{name}": schema for name, schema in members(node.get(key)).items()}
        return named


def _siblings(node: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in node.items() if key != "$ref"}


def _with_siblings(target: dict[str, Any], node: dict[str, Any]) -> dict[str, Any]:
    """Merges a `$ref`'s siblings with its target. The target's keys win, except for `description`."""
    return _siblings(node) | target | ({"description": node["description"]} if "description" in node else {})


def pointer_keys(fragment: str) -> list[str]:
    keys = unquote(fragment).removeprefix("/").split("/") if fragment.strip("/") else []
    return [key.replace("~1", "/").replace("~0", "~") for key in keys] if "~" in fragment else keys


def member_of(node: Any, key: str) -> Any:
    index = int(key) if len(key) < 10 and key.isdecimal() else None
    if isinstance(node, dict):
        return node[key] if key in node else _ABSENT if index is None else node.get(index, _ABSENT)
    return node[index] if isinstance(node, list) and index is not None and index < len(node) else _ABSENT


def _dialect(root: dict[str, Any], location: str) -> Dialect:
    version = text(root.get("openapi", root.get("swagger")))
    if not version.startswith(("2", "3")):
        raise SourceError(f'{location} has the version "{version[:20]}". Convert it to Swagger 2.0 or OpenAPI 3.')
    if not any(key in root for key in ("paths", "x-ms-paths", "webhooks", "components")):
        raise SourceError(f'{location} has no "paths", so it describes no operations. It may be cut short.')
    if version.startswith("2"):
        return _SWAGGER
    if version == "3" or version.startswith("3.0"):
        return _OPENAPI_3_0
    return _OPENAPI_3_1 if version.startswith("3.1") else _OPENAPI_3_2


def _not_openapi(description: Description) -> SourceError:
    root = parse(description.content, description.location, [])
    other_format = format_of_data(root) if isinstance(root, dict) else None
    if other_format:
        return SourceError(f"{description.location} is {other_format}.")
    found = "it holds no mapping" if root else "it is empty"
    if isinstance(root, dict) and root:
        found = "its keys are " + ", ".join(str(key)[:30] for key in list(root)[:6])
    return SourceError(
        f"{description.location} is not an OpenAPI description: {found}. "
        'Give a JSON or YAML document with an "openapi" or "swagger" key.'
    )
