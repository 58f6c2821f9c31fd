"""Takes a schema apart: into the parts that must all hold, and the branches of which one must."""

from functools import cached_property
from itertools import product
from math import prod
from typing import Any

from apim_tools.openapi.document import Document, Warn
from apim_tools.openapi.files import Unresolved
from apim_tools.openapi.schemas.keywords import DYNAMIC
from apim_tools.openapi.schemas.relative import RelativeReferences, is_relative
from apim_tools.openapi.syntax.json_text import whole
from apim_tools.openapi.values import listed, mapping, text

Part = dict[str, Any]
NOTHING: Part = {"never": True}
# These constrain nothing, so their meaning is clear even where the version ignores the siblings of a `$ref`.
_NOTES = frozenset({"description", "nullable", "x-nullable", "readOnly", "deprecated", "default", "xml", *DYNAMIC})
Branch = list[Any]
"""Schemas that must all hold."""
_MOST_COMBINATIONS = 64
_MOST_SUBTYPES = 40


class Unfolder:
    def __init__(self, document: Document, warn: Warn) -> None:
        self._document = document
        self._warn = warn
        self.relative = RelativeReferences(document)
        self._notes: dict[int, tuple[Part, Part]] = {}

    def parts(self, schemas: list[Any], without: frozenset[int] = frozenset()) -> list[Part]:
        """Flattens `$ref` and `allOf` into parts, outermost first. Parts whose ids are in `without` are skipped."""
        found = []
        seen = set(without)
        pending = schemas[::-1]
        while pending:
            schema = pending.pop()
            if schema is False:
                found.append(NOTHING)
            if not isinstance(schema, dict) or id(schema) in seen:
                continue
            seen.add(id(schema))
            if "$ref" in schema and isinstance(schema["$ref"], str):
                pending.append(self.target(schema["$ref"], schema))
                if len(schema) == 1:
                    continue
                if not self._document.dialect.siblings_apply:
                    schema = self._notes_of(schema)
            found.append(schema)
            if "allOf" in schema:
                pending += listed(schema["allOf"])[::-1]
        return found

    def target(self, reference: str, holder: Part | None = None) -> Any:
        try:
            return self._document.target(reference)
        except Unresolved as reason:
            relative = is_relative(reference)
            found = self.relative.target(holder) if relative and holder else None
            if found is None and (holder or not relative):
                self._warn(f'the reference "{reference}" is left open: {reason}')
            return found

    def _notes_of(self, schema: Part) -> Part:
        if id(schema) not in self._notes:
            self._notes[id(schema)] = schema, {key: schema[key] for key in schema if key in _NOTES}
        return self._notes[id(schema)][1]


class Unions:
    """Reads `oneOf`, `anyOf` and discriminators, all as one list of alternatives."""

    def __init__(self, document: Document, unfolder: Unfolder) -> None:
        self._document = document
        self._unfolder = unfolder
        self._subtype_cache: dict[int, tuple[Part, dict[str, list[str]]]] = {}

    def branches(self, parts: list[Part]) -> list[Branch]:
        unions = [
            self._union(listed(part[key]), _discriminator(part), parts)
            for part in parts
            for key in ("oneOf", "anyOf")
            if key in part
        ]
        unions = [union for union in unions or [self._subtypes(parts)] if union]
        if len(unions) > 1 and prod(map(len, unions)) <= _MOST_COMBINATIONS:
            return [[schema for branch in choice for schema in branch] for choice in product(*unions)]
        return unions[0] if unions else []

    def discriminator_default(self, parts: list[Part]) -> list[Part]:
        """For a subtype that is used directly, a part that makes its discriminator value the default."""
        for parent in (part for part in parts if "discriminator" in part):
            present = {id(part) for part in parts if part is not parent}
            name = text(_discriminator(parent).get("propertyName"))
            for child, values in (
                self._subtype_values(parent).items() if name in mapping(parent.get("properties")) else ()
            ):
                if id(self._unfolder.target(child)) in present:
                    return [{"properties": {name: {"default": values[0]}}}]
        return []

    def _union(self, schemas: list[Any], discriminator: dict[str, Any], parts: list[Part]) -> list[Branch]:
        present = {id(part) for part in parts}
        references = [text(mapping(schema).get("$ref")) for schema in schemas]
        if any(reference and id(self._unfolder.target(reference)) in present for reference in references):
            return []  # A subtype that inherits its parent's union has already chosen its branch.
        name = text(discriminator.get("propertyName"))
        values = self._mapped(discriminator)
        return [
            [schema, *self._pin(schema, name, values.get(reference) or self._implied(reference))] if name else [schema]
            for schema, reference in zip(schemas, references, strict=True)
        ]

    def _subtypes(self, parts: list[Part]) -> list[Branch]:
        """A parent with a discriminator, when used directly, is a union of the schemas that extend it."""
        parent = next((part for part in parts if "properties" in part or "discriminator" in part), {})
        discriminator = _discriminator(parent)
        name = text(discriminator.get("propertyName"))
        if not name or any("allOf" in part and len(listed(part["allOf"])) > 1 for part in parts if part is not parent):
            return []
        present = {id(part) for part in parts}
        values = {
            child: v
            for child, v in self._subtype_values(parent).items()
            if id(self._unfolder.target(child)) not in present
        }
        if not 0 < len(values) <= _MOST_SUBTYPES:
            return []
        branches: list[Branch] = [[{"$ref": child}, _pinned(name, own)] for child, own in values.items()]
        known = [value for own in values.values() for value in own]
        return [*branches, [{"type": "object", "not": _pinned(name, known)}]]

    def _pin(self, schema: Any, name: str, values: list[str]) -> Branch:
        """Restricts a branch's discriminator property to the values that select it, unless the branch does so."""
        declared = [mapping(part.get("properties")).get(name) for part in self._unfolder.parts([schema])]
        allowed = [listed(p.get("const", p.get("enum"))) for p in self._unfolder.parts(declared)]
        if not values or any(own and (len(own) == 1 or values[0] not in own) for own in allowed):
            return []
        return [{"properties": {name: {"enum": values}}}]

    def _subtype_values(self, parent: Part) -> dict[str, list[str]]:
        """For each subtype's reference, the values that select it."""
        if id(parent) not in self._subtype_cache:
            implied = {child: self._implied(child) for child in self._children.get(id(parent), [])}
            self._subtype_cache[id(parent)] = parent, implied | self._mapped(_discriminator(parent))
        return self._subtype_cache[id(parent)][1]

    def _implied(self, reference: str) -> list[str]:
        """With no mapping, a schema is selected by its own name."""
        if not reference.startswith(self._document.dialect.schemas):
            return []
        schema = mapping(self._unfolder.target(reference))
        given = schema.get("x-ms-discriminator-value") or schema.get("x-discriminator-value")
        return [text(given) or reference.rpartition("/")[2]]

    def _mapped(self, discriminator: dict[str, Any]) -> dict[str, list[str]]:
        """For each reference, the values that select it."""
        values: dict[str, list[str]] = {}
        for value, target in mapping(discriminator.get("mapping")).items():
            reference = text(target)
            if "/" not in reference and not reference.endswith((".json", ".yaml", ".yml")):
                reference = f"{self._document.dialect.schemas}/{reference}"
            values.setdefault(reference, []).append(text(value))
        return values

    @cached_property
    def _children(self) -> dict[int, list[str]]:
        """For each schema's id, the named schemas that extend it."""
        home = self._document.dialect.schemas
        children = dict[int, list[str]]()
        for name, schema in self._document.section(*home.split("/")[1:]).items():
            for base in listed(mapping(whole(schema)).get("allOf")):
                if text(mapping(base).get("$ref")).startswith(home):
                    children.setdefault(id(self._unfolder.target(base["$ref"])), []).append(f"{home}/{name}")
        return children


def _discriminator(part: Part) -> dict[str, Any]:
    given = part.get("discriminator")
    return {"propertyName": given} if isinstance(given, str) else mapping(given)


def _pinned(name: str, values: list[str]) -> Part:
    return {"required": [name], "properties": {name: {"enum": values}}}
