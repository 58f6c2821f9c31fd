"""An operation's request body, in the media type that it will be sent as."""

from typing import Any

from msgspec.structs import replace

from apim_tools.model.operation import (
    ANYTHING,
    LOCATIONS,
    Body,
    BodyKind,
    Node,
    SchemaTable,
    Style,
    WithFiles,
    add,
    types_of,
)
from apim_tools.openapi import media
from apim_tools.openapi.content_types import offered_types, with_offered_types
from apim_tools.openapi.document import Document, Warn
from apim_tools.openapi.examples import example_in, is_unexplained, show_example
from apim_tools.openapi.parameters import Fields, encodings, swagger_style
from apim_tools.openapi.patches import Patches, holds_only, is_step, is_steps, steps_property
from apim_tools.openapi.schemas.keywords import DYNAMIC
from apim_tools.openapi.schemas.reader import SchemaReader
from apim_tools.openapi.uploads import FileSchemas, PartStyles, is_binary
from apim_tools.openapi.values import flag, keyword, mapping, text, words

Content = dict[str, Any]
"""The media types on offer, each with what OpenAPI 3 says of it."""
_OCTETS = "application/octet-stream"


class BodyReader:
    def __init__(self, document: Document, schemas: SchemaReader, preferred: str | None, warn: Warn) -> None:
        self._document = document
        self._schemas = schemas
        self._preferred = preferred
        self._warn = warn
        self._table = schemas.table
        self._files = FileSchemas(schemas)
        self._parts = PartStyles(document, warn)
        self._patches = Patches(schemas)

    def read(self, method: str, operation: Fields, parameters: list[Fields]) -> Body | None:
        body = self._declared(method, operation, parameters)
        offered = offered_types(self._schemas, parameters) if body else []
        return with_offered_types(self._table, body, offered, self._preferred) if body and offered else body

    def _declared(self, method: str, operation: Fields, parameters: list[Fields]) -> Body | None:
        if "requestBody" in operation:
            return self._request_body(method, self._document.follow(mapping(operation["requestBody"]), self._warn))
        payload = [
            fields
            for fields in parameters
            if fields.get("in") not in LOCATIONS and keyword(fields.get("in")) in ("body", "formdata")
        ]
        if not payload:
            return None
        offered = words(operation.get("consumes")) or words(self._document.root.get("consumes"))
        if bodies := [fields for fields in payload if keyword(fields["in"]) == "body"]:
            return self._body(method, bodies[-1], dict.fromkeys(offered or [media.JSON], bodies[-1]))
        return self._form(method, payload, offered)

    def open(self) -> Body:
        """An optional body of any shape, for a write whose description gives none."""
        schema = self._schemas.read({"description": "The JSON to send, if any. The API does not describe it."})
        return Body(media.JSON, "json", False, schema, named_last=("",))

    def _request_body(self, method: str, fields: Fields) -> Body | None:
        content = mapping(fields.get("content"))
        if any(media.is_sendable(text(name)) for name in content):
            return self._body(method, fields, content)
        # Its schema is unknown, but the operation may well need one.
        needed = not fields or "schema" in fields or flag(fields.get("required"))
        return self._body(method, fields, {media.JSON: fields}) if needed else None

    def _form(self, method: str, parameters: list[Fields], offered: list[str]) -> Body | None:
        named = {text(fields.get("name")): fields for fields in parameters}
        required = [name for name, fields in named.items() if flag(fields.get("required"))]
        has_file = any("file" in (one.get("type"), mapping(one.get("items")).get("type")) for one in parameters)
        forms = [name for name in offered if media.kind_of(name) in ("form", "multipart") and media.is_sendable(name)]
        properties = {name: fields.get("schema", fields) for name, fields in named.items()}
        styles = {name: swagger_style(one, "query") for name, one in named.items() if one.get("type") == "array"}
        holder = {"schema": {"type": "object", "properties": properties, "required": required}}
        content = dict.fromkeys([media.MULTIPART] if has_file else forms or [media.FORM], holder)
        return self._body(method, {"required": bool(required)}, content, styles)

    def _body(
        self, method: str, fields: Fields, content: Content, styles: dict[str, Style] | None = None
    ) -> Body | None:
        offered = [text(name) for name in content]
        media_type = self._choose(method, offered)
        holder = self._document.follow(content.get(media_type, fields), self._warn)
        body = self._as_described(method, media_type, fields, holder, styles)
        if body.kind == "json":
            body = self._as_patch(method, body, offered)
        if not body.required and _holds_nothing(self._table, self._table[body.schema]):
            return None
        if body.kind == "binary" and media_type not in (_OCTETS, self._preferred):
            whole = [name for name in offered if media.kind_of(name) not in ("form", "multipart") and name != _OCTETS]
            body = replace(body, file_types=",".join([media_type, *filter(media.is_sendable, whole)]))
        parts = [name for name in offered if media.kind_of(name) == "multipart" and media.is_sendable(name)]
        if parts and body.kind in ("json", "form", "xml"):
            other = self._document.follow(content[parts[0]], self._warn)
            body = self._with_files(body, self._as_described(method, parts[0], fields, other, styles))
        return replace(body, schema=add(self._table, self._explained(body, fields, holder)))

    def _choose(self, method: str, offered: list[str]) -> str:
        """In Kubernetes a plain merge patch that names one container deletes the others. A strategic one keeps them."""
        chosen = media.choose(offered, self._preferred) or media.JSON
        if method == "PATCH" and media.essence(chosen) != media.essence(self._preferred or ""):
            return next((name for name in offered if media.essence(name) == media.STRATEGIC_PATCH), chosen)
        return chosen

    def _as_described(
        self, method: str, media_type: str, fields: Fields, holder: Fields, styles: dict[str, Style] | None
    ) -> Body:
        schema = {"type": "array", "items": holder["itemSchema"]} if "itemSchema" in holder else holder.get("schema")
        dynamic = not DYNAMIC.isdisjoint(fields)
        index = self._schemas.read({"allOf": [schema], min(DYNAMIC): True} if dynamic else schema)
        kind = _kind(media_type, self._table[index])
        if styles is None:
            styles = self._parts.read(holder) if kind == "multipart" else encodings(holder)
            styles = {name: self._with_root(style, schema, name) for name, style in styles.items()}
        if kind == "binary":
            index = self._files.file(self._table[index])
        elif kind == "multipart":
            index = self._files.in_parts(index, styles)
        name = text(mapping(schema).get("$ref")).rpartition("/")[2] or text(fields.get("name")) or "body"
        return Body(self._concrete(method, media_type, kind), kind, flag(fields.get("required")), index, styles, name)

    def _with_root(self, style: Style, schema: Any, name: str) -> Style:
        is_xml = media.kind_of(style.media_type or "") == "xml"
        return replace(style, root=self._schemas.component_of(schema, name)) if is_xml else style

    def _concrete(self, method: str, media_type: str, kind: BodyKind) -> str:
        """A range such as `*/*` can be accepted, but not sent. A file's range is settled by its name."""
        if "*" not in media_type or kind == "binary":
            return media_type
        preferred = self._preferred
        if preferred and media.kind_of(preferred) == kind and (method == "PATCH" or not media.is_patch(preferred)):
            return preferred
        return {"text": "text/plain", "xml": "application/xml", "multipart": media.MULTIPART}.get(kind, media.JSON)

    def _as_patch(self, method: str, body: Body, offered: list[str]) -> Body:
        if media.is_merge_patch(body.media_type):
            return replace(body, schema=self._patches.partial(body.schema))
        node = self._table[body.schema]
        patch_type = next(filter(media.is_json_patch, offered), None)
        if is_steps(self._table, node):
            return replace(body, schema=self._patches.steps(node))
        # ASP.NET offers JSON Patch's media type for every body, so it means a patch only on a PATCH.
        if patch_type is None or method != "PATCH" or "anyOf" in node:
            return body
        if name := steps_property(self._table, node):
            if not holds_only(node, name):  # An envelope, as in SCIM, is sent as it is described.
                return body
            steps = self._patches.steps(self._table[node["properties"][name]])
            return replace(body, media_type=patch_type, schema=steps, argument=name)
        if body.media_type == patch_type or is_step(node) or "jsonpatch" in body.name.lower():
            return replace(body, media_type=patch_type, schema=self._patches.steps(node))
        return body

    def _with_files(self, body: Body, in_parts: Body) -> Body:
        """Only multipart can carry a file, so a body that holds one is sent that way."""
        node = self._table[body.schema]
        parts = self._table[in_parts.schema]
        if not (files := self._files.names_of_files(parts, node)):
            return body
        return replace(
            body,
            schema=add(self._table, self._files.either(node, parts, files)),
            with_files=WithFiles(in_parts.media_type, in_parts.styles, tuple(files)),
            named_last=tuple(name for name in parts["properties"] if name not in node.get("properties", ())),
        )

    def _explained(self, body: Body, fields: Fields, holder: Fields) -> Node:
        """The body's schema with a type, its description and what its example shows."""
        node = dict(self._table[body.schema])
        if "type" not in node and "anyOf" not in node and body.kind != "json":
            node["type"] = "object" if body.kind in ("form", "multipart") else "string"
        if description := text(fields.get("description")):
            node["description"] = description
        properties = node.get("properties", {})
        bare = [name for name, index in properties.items() if is_unexplained(self._table[index])]
        if properties and not bare:
            return node
        example = example_in(self._document, holder)
        example = node.get("sample") if example is None else example
        if not properties:
            show_example(node, example)
        for name in bare if example else ():
            member = dict(self._table[properties[name]])
            show_example(member, mapping(example).get(name))
            node["properties"] = properties = {**properties, name: add(self._table, member)}
        return node


def _holds_nothing(table: SchemaTable, node: Node) -> bool:
    closed = "never" in table[node.get("additionalProperties", ANYTHING)]
    return closed and not {"properties", "patternProperties", "anyOf"} & node.keys()


def _kind(media_type: str, node: Node) -> BodyKind:
    """The media type's kind, unless the schema shows that the body is something else."""
    kind = media.kind_of(media_type)
    types = types_of(node)
    if is_binary(node) and kind != "multipart":
        return "binary"
    if kind == "binary" and ("properties" in node or "array" in types or "anyOf" in node):
        return "json"
    if kind == "binary" and ("contentEncoding" in node or node.get("format") in ("byte", "base64")):
        return "binary" if node.get("format") == "byte" else "text"
    return kind
