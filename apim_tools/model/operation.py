"""An operation as the rest of the library sees it, whichever version described it."""

from typing import Any, Literal, Protocol

from msgspec import Struct

Node = dict[str, Any]
"""A schema in JSON Schema 2020-12, less references and `allOf`, whose subschemas are indices into a `SchemaTable`."""
SchemaTable = list[Node]
"""Flat, so that cycles and long chains cost no recursion to build, walk or pickle."""
Place = tuple[str, str]
"""A location and a name: `("header", "X-API-Key")`."""
BodyKind = Literal["json", "lines", "form", "multipart", "xml", "text", "binary"]

ANYTHING = 0
"""The index of the empty schema."""
OPEN_QUERY = "*"
"""The name of the parameter that holds the query parameters which a description does not list."""
OTHER_PARTS = "*"
"""Among the styles of parts that go by position ("0", "1" and so on), the key for all the remaining ones."""
IN_CONSTANT = "inConstant"
"""The style of a parameter that is written inside a constant query value, as in `?$filter=name eq '{name}'`."""
CONTENT_TYPE = "Content-Type"
"""The name of the header parameter that chooses among a body's `text_types`."""
LOCATIONS = ("path", "query", "header", "cookie")
BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")


class Style(Struct, frozen=True, gc=False):
    """How a value is written."""

    name: str = "form"
    explode: bool = True
    delimiters: str = ","
    """One delimiter for each level of nested arrays."""
    allow_reserved: bool = False
    media_type: str | None = None
    """Where set, the value is written in this type and not by the style."""
    members: tuple[tuple[str, "Style"], ...] = ()
    """If `media_type` is a form or multipart, the styles of its properties or parts."""
    headers: tuple[tuple[str, str], ...] = ()
    """The constant headers of a part."""
    root: str = ""
    """If `media_type` is XML, the name of the document's root, where that is not the value's own name."""
    spans: bool = False
    """Whether a value in a path keeps its slashes."""
    twice: bool = False
    """Whether a value in a path is percent-encoded twice."""


class Parameter(Struct, frozen=True, gc=False):
    name: str
    location: str
    required: bool
    style: Style
    schema: int
    named_last: bool = False
    """Whether its argument gives way to any other of the same name."""


class WithFiles(Struct, frozen=True, gc=False):
    """The multipart form of a body, which is sent in its place when one of the `files` is given."""

    media_type: str
    styles: dict[str, Style]
    files: tuple[str, ...]


class Body(Struct, frozen=True, gc=False):
    media_type: str
    kind: BodyKind
    required: bool
    schema: int
    styles: dict[str, Style] = {}
    """The styles that the description gives to a form's properties."""
    name: str = "body"
    """The name of an XML document's root."""
    argument: str = ""
    """The flat argument that holds the whole body, where that is not `body`."""
    named_last: tuple[str, ...] = ()
    """The properties, or "" for the whole body, whose arguments give way to any other of the same name."""
    with_files: WithFiles | None = None
    file_types: str | None = None
    """For a body that is a file, the media types among which its name chooses, separated by commas."""
    text_types: tuple[str, ...] = ()
    """The other media types in which a call may give the body as text, such as CSV."""


class Responses(Protocol):
    @property
    def declared_types(self) -> str | None:
        """Every media type that a successful reply may have, separated by commas."""

    def accept(self) -> str | None:
        """The value for the `Accept` header."""

    def headers(self) -> tuple[str, ...]:
        """The names of the headers that a successful reply declares, in lower case."""

    def outline(self) -> tuple[str, ...]:
        """The successful reply's dotted property paths, and the schemas that it names, as "#Name"."""


class Operation(Struct, frozen=True, gc=False):
    method: str
    path: str
    operation_id: str
    summary: str
    description: str
    deprecated: bool
    endpoint: str
    tags: tuple[str, ...]
    server: str | None
    parameters: tuple[Parameter, ...]
    wildcards: frozenset[str]
    """The path parameters whose slashes are sent unescaped."""
    query: str
    """A constant query string, already encoded, that is sent with every call. Its values may name parameters."""
    headers: dict[str, str]
    """Constant headers that are sent with every call."""
    body: Body | None
    security: list[Any]
    key_places: tuple[Place, ...]
    responses: Responses
    paging: dict[str, Any] = {}
    """What the description says of paging, under the names of its extensions."""
    credential_places: tuple[Place, ...] = ()
    """The parameters and form fields that are required only where a call has no credential."""


def place(location: str, name: str) -> Place:
    """Header names have no letter case."""
    return location, name.lower() if location == "header" else name


def value_key(location: str, name: str) -> str:
    """The key of a parameter among a call's values, such as "query:limit"."""
    return f"{location}:{name}"


def add(table: SchemaTable, node: Node) -> int:
    table.append(node)
    return len(table) - 1


def types_of(node: Node) -> list[str]:
    types = node.get("type", [])
    return [types] if isinstance(types, str) else list(types)
