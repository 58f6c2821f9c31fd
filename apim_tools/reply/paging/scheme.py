"""What an operation's description says about its paging: which arguments turn the page, and what the reply holds."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from apim_tools.http.urls import pair_name
from apim_tools.model.operation import Node, Operation, Parameter, SchemaTable, place, types_of, value_key
from apim_tools.openapi.outline import LIST
from apim_tools.openapi.values import listed, mapping, text
from apim_tools.reply.paging import names
from apim_tools.reply.paging.names import Role, role_of
from apim_tools.reply.spelling import plain
from apim_tools.schema.argument_names import spells
from apim_tools.schema.inlining import members_of
from apim_tools.schema.layout import Layout

_BODY_LEVELS = 3
_FILTER = re.compile("filter|where|sort|range", re.IGNORECASE)
_TIME = re.compile(r"\b(date|time|timestamp|datetime|epoch|unix|seconds|milliseconds|8601|3339)\b", re.IGNORECASE)
_OPAQUE = re.compile(r"\b(cursor|token|opaque|previous (response|request|call))\b", re.IGNORECASE)
_TURNS_THE_PAGE = re.compile(
    r"^[^.]*\b(pagination (cursor|token|key)|(cursor|token|key) (for|to|of) (\w+ ){0,3}(pagination|next page))",
    re.IGNORECASE,
)
_ID = re.compile(r"\b(ids?|identifier|snowflake)\b", re.IGNORECASE)
_INDEX = re.compile(r"\b(index|offset|skip|pagina\w+)\b", re.IGNORECASE)
_PAGE_NUMBER = re.compile(r"(int\d+)? (the )?(\w+-based )?page (number|index)\b", re.IGNORECASE)
_CREDENTIAL = re.compile(r"\b(auth\w*|oauth|credentials?|api[ _-]?(key|token)|access token|scopes?)\b", re.IGNORECASE)
_START = re.compile("(start(ing)?|from|after).")
_VERB = re.compile("/(get|list|search|query)$")
_ROLES_OF_NUMBERS: dict[str, Role] = {"current": "page", "topk": "size", "topn": "size", "resultcount": "size"}
_TERSE_SIZES = ("n", "last")
_PERIOD = re.compile(r"\b(minutes|hours|days|weeks|months|years)\b", re.IGNORECASE)
_DECLARED_ROLES: dict[str, Role] = {"page": "page", "offset": "offset", "cursor": "cursor", "limit": "size"}
_DECLARED_OUTPUTS = {"results": "items", "nextCursor": "cursor", "nextUrl": "link", "numPages": "pages"}


class Slot(NamedTuple):
    """An argument that may have to do with paging."""

    location: str
    """"query", "header", "form" or "json"."""
    path: tuple[str, ...]
    """Its name on the wire. Only in a JSON body is there more than one part."""
    label: str
    """Its name for a model."""
    types: tuple[str, ...]
    about: str
    """Its format and description."""
    default: int | None
    minimum: int | None
    role: Role | None = None

    @property
    def name(self) -> str:
        return plain(self.path[-1])

    @property
    def is_number(self) -> bool:
        return "string" not in self.types and ("integer" in self.types or "number" in self.types)

    @property
    def mentions_id(self) -> bool:
        return bool(_ID.search(self.about))

    @property
    def mentions_time(self) -> bool:
        return bool(_TIME.search(self.about)) and not self.mentions_id

    @property
    def mentions_cursor(self) -> bool:
        return bool(_OPAQUE.search(self.about))


class Scheme(NamedTuple):
    """It refers to no part of the description, so that a reply can keep it."""

    slots: tuple[Slot, ...]
    """The arguments that may turn the page. None of them is fixed."""
    by_role: dict[Role | None, Slot]
    """The first of them with each role."""
    size: Slot | None
    sizes: tuple[Slot, ...]
    """Every argument that may set a page's size. `size` is the likeliest."""
    starts: tuple[Slot, ...]
    """Arguments such as `startFileName`, which turn the page only where the reply has a `nextFileName`."""
    pages_in_path: bool
    """Whether a part of the path names the page. The path is never changed."""
    required: tuple[str, ...]
    """The query parameters without which the operation can't be called."""
    declared: dict[str, str]
    """From a paging extension: the JSONPath of the "items", "cursor", "link" or "pages". "" says there is none."""
    promises_next: bool
    """Whether the reply's schema has a member for the next page, so that a reply without it is the last."""
    noun: str
    """The last noun of the operation's path, which often names the list."""
    is_read: bool
    media_type: str
    barred: tuple[str, ...]
    """The names of the fixed arguments and the API keys, which no next link may set."""

    @property
    def is_paged(self) -> bool:
        return bool(self.slots or self.size or self.declared or self.pages_in_path)


def scheme_of(table: SchemaTable, operation: Operation, layout: Layout, *, is_read: bool) -> Scheme:
    keys = {place(*key) for key in operation.key_places}
    found = [
        slot
        for slot in (_arguments(table, operation, layout) if is_read else ())
        if place(slot.location, slot.path[0]) not in keys and not spells(slot.path[-1], layout.withheld)
    ]
    roles, declared = _extension(operation.paging)
    slots = _as_declared(found, roles) or _as_guessed(found)
    turning = tuple(slot for slot in slots if slot.role != "size")
    sizes = sorted(
        (slot for slot in slots if slot.role == "size"), key=lambda slot: (slot.name in _TERSE_SIZES, len(slot.name))
    )
    taken = {slot.path for slot in slots}
    return Scheme(
        slots=turning,
        by_role={slot.role: slot for slot in reversed(turning)},
        size=next(iter(sizes), None),
        sizes=tuple(sizes),
        starts=tuple(slot for slot in found if _START.match(slot.name) and slot.path not in taken),
        pages_in_path=is_read and any(_pages_in_path(table, one, roles) for one in operation.parameters),
        required=(
            *(one.name for one in operation.parameters if one.location == "query" and one.required),
            *map(pair_name, operation.query.split("&")),
        ),
        declared=declared,
        promises_next=any(slot.role != "cursor" for slot in turning)
        and not roles
        and _promises_next(operation, turning),
        noun=plain(_VERB.sub("", operation.path.rstrip("/")).rpartition("/")[2].partition(".")[0]),
        is_read=is_read,
        media_type=operation.body.media_type if operation.body else "",
        barred=(*layout.withheld, *(name for location, name in keys if location == "query")),
    )


def _pages_in_path(table: SchemaTable, parameter: Parameter, roles: dict[tuple[bool, str], Role]) -> bool:
    if parameter.location != "path":
        return False
    if (False, parameter.name) in roles:
        return roles[False, parameter.name] != "size"
    return role_of(parameter.name) in ("page", "offset") and "integer" in types_of(table[parameter.schema])


def _arguments(table: SchemaTable, operation: Operation, layout: Layout) -> Iterator[Slot]:
    """Every value that can be set alone: parameters, the members of those that are objects, and the body's members."""
    labels = {key: name for name, key in (layout.places or {}).items()}

    def label(location: str, name: str) -> str:
        return labels.get(value_key(location, name), f"{location}.{name}")

    for parameter in layout.parameters:
        location = parameter.location
        name = parameter.name
        node = table[parameter.schema]
        style = parameter.style
        members = members_of(table, node)
        if location in ("query", "header") and not members:
            yield _slot(table, location, (name,), label(location, name), node)
        elif location == "query" and not style.media_type and (style.explode or style.name == "deepObject"):
            for key, (index, *_) in members.items():
                wire = f"{name}[{key}]" if style.name == "deepObject" else key
                yield _slot(table, location, (wire,), f"{label(location, name)}.{key}", table[index])
    if operation.body and operation.body.kind in ("json", "form") and layout.body is not None:
        kind = operation.body.kind
        for path, node in _members(table, table[layout.body], _BODY_LEVELS if kind == "json" else 1):
            yield _slot(table, kind, path, ".".join([label("body", path[0]), *path[1:]]), node)


def _members(table: SchemaTable, node: Node, levels: int) -> Iterator[tuple[tuple[str, ...], Node]]:
    members = {name: table[indices[0]] for name, indices in members_of(table, node).items()}
    yield from (((name,), member) for name, member in members.items())
    for name, member in members.items():
        if levels > 1 and not _FILTER.search(name):
            yield from (((name, *path), inner) for path, inner in _members(table, member, levels - 1))


def _slot(table: SchemaTable, location: str, path: tuple[str, ...], label: str, node: Node) -> Slot:
    branches = [node, *(table[index] for index in node.get("anyOf", ()))]
    types = tuple(kind for branch in branches for kind in types_of(branch) if kind != "null")
    facts = {key: value for branch in reversed(branches) for key, value in branch.items()}
    about = f"{facts.get('format', '')} {facts.get('description', '')}"
    return Slot(
        location, path, label, types, about, whole_number(facts.get("default")), whole_number(facts.get("minimum"))
    )


def whole_number(value: Any) -> int | None:
    """The value as a count, whether it is written as a number or as text."""
    if isinstance(value, str):
        return int(value) if value.isascii() and value.isdigit() and len(value) < 40 else None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if type(value) is int and value >= 0 else None


def _as_guessed(arguments: list[Slot]) -> list[Slot]:
    slots = [slot._replace(role=role) for slot in arguments if (role := _role(slot))]
    roles = {slot.role for slot in slots if not _is_doubtful_offset(slot)}
    # `first` is the page's size beside a cursor, and an offset beside another size.
    first: Role = "offset" if "size" in roles and not roles & {"cursor", "after", "page"} else "size"
    slots += [slot._replace(role=first) for slot in arguments if slot.name == "first" and slot.is_number]
    slots += [slot._replace(role="size") for slot in arguments if _is_terse_size(slot)]
    return [
        # A doubtful offset can still take a value that the reply gives for it.
        slot._replace(role="cursor") if _is_doubtful_offset(slot) and not _is_offset_beside(slot, roles) else slot
        for slot in sorted(slots, key=lambda slot: (bool(names.AMBIGUOUS.fullmatch(slot.name)), len(slot.path)))
        if not (_is_doubtful_offset(slot) and roles & {"page", "offset", "cursor"})
    ]


def _role(slot: Slot) -> Role | None:
    role = role_of(slot.path[-1]) or (role_of("".join(slot.path[-2:])) if slot.path[1:] else None)
    if slot.is_number and slot.name in _ROLES_OF_NUMBERS:
        return _ROLES_OF_NUMBERS[slot.name]
    if slot.types == ("boolean",) or (role != "cursor" and {"object", "array"} & set(slot.types)):
        return None
    if slot.name == "token" and _CREDENTIAL.search(slot.about):
        return None
    if role is None and slot.types == ("string",) and _TURNS_THE_PAGE.search(slot.about):
        return "cursor"
    if names.AMBIGUOUS.fullmatch(slot.name) and slot.mentions_time and not slot.mentions_cursor:
        return None
    if role in ("page", "offset") and not slot.is_number and slot.mentions_cursor:
        return "cursor"
    return "page" if role == "offset" and _PAGE_NUMBER.match(slot.about) else role


def _is_terse_size(slot: Slot) -> bool:
    """`n` and `last` count records, unless they are said to be an id, a cursor or a length of time."""
    if slot.name not in _TERSE_SIZES or {"boolean", "object", "array"} & set(slot.types):
        return False
    return not (slot.mentions_id or slot.mentions_cursor or slot.mentions_time or _PERIOD.search(slot.about))


def _is_doubtful_offset(slot: Slot) -> bool:
    return slot.role == "offset" and slot.name in ("start", "from")


def _is_offset_beside(slot: Slot, roles: set[Role | None]) -> bool:
    counts = slot.default in (0, 1) or slot.minimum in (0, 1) or bool(_INDEX.search(slot.about))
    return counts or (slot.is_number and "size" in roles)


def _promises_next(operation: Operation, slots: tuple[Slot, ...]) -> bool:
    echoed = {slot.name for slot in slots if slot.role == "offset" and slot.types == ("string",)}
    outline = operation.responses.outline()
    paths = (map(plain, path.replace("@odata.", "").split(".")) for path in outline if not path.startswith("#"))
    return LIST not in outline and any(
        (names.NEXT.fullmatch(leaf) or leaf in echoed) and all(map(names.HOLDER.fullmatch, holders))
        for *holders, leaf in paths
    )


def _extension(extensions: dict[str, Any]) -> tuple[dict[tuple[bool, str], Role], dict[str, str]]:
    """The roles of arguments, by whether they are in the body and by name; and the paths in the reply."""
    if pageable := mapping(extensions.get("x-ms-pageable")):
        link = text(pageable.get("nextLinkName") or "")
        items = text(pageable.get("itemName") or "value")
        return {}, {"items": _key_or_path(items), "link": link and _key_or_path(link)}
    given = mapping(extensions.get("x-speakeasy-pagination"))
    outputs = mapping(given.get("outputs"))
    roles = {
        (one.get("in") == "requestBody", text(one.get("name"))): role
        for one in map(mapping, listed(given.get("inputs")))
        if (role := _DECLARED_ROLES.get(text(one.get("type"))))
    }
    return roles, {ours: text(outputs[theirs]) for theirs, ours in _DECLARED_OUTPUTS.items() if outputs.get(theirs)}


def _key_or_path(name: str) -> str:
    """A JSONPath for a name whose dots may be part of a key, or may join keys. The last match counts."""
    path = "".join(f"[{key!r}]" for key in name.split("."))
    return f"${path} | $[{name!r}]"


def _as_declared(arguments: list[Slot], roles: dict[tuple[bool, str], Role]) -> list[Slot]:
    return [
        slot._replace(role=role)
        for slot in arguments
        for name in {slot.path[-1], ".".join(slot.path)}
        if (role := roles.get((slot.location in ("json", "form"), name)))
    ]
