"""What a model reads of one operation: a signature among the matches, or its whole manual."""

from collections import defaultdict
from collections.abc import Iterator, Set
from itertools import chain

from msgspec.json import decode

from apim_tools.base.errors import ArgumentError, hint
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.model.operation import Node, SchemaTable, value_key
from apim_tools.schema.fitting import Fitter
from apim_tools.schema.inlining import other_values, shown_properties
from apim_tools.schema.portable import Schema
from apim_tools.schema.prose import first_sentence, shortened
from apim_tools.toolset.outline import reply_outline
from apim_tools.toolset.search.notation import (
    Member,
    about,
    fitting,
    joined,
    left_out,
    member_list,
    members,
    objects,
    type_of,
)
from apim_tools.toolset.search.relevance import Relevance

_SIGNATURE = 220
_SUMMARY = 140
_HINT = 110
_ARGUMENTS = 3_400
_REPLY = 900
_OPENED_BYTES = 32_000
_NOTES = ("A body is optional", "Give one of", "Give at least")
_MOST_NAMED = 4
_REPLACES = "PUT may replace the whole record: give the fields to keep as well."


def signature(blueprint: Blueprint, relevance: Relevance, hints: int = 0) -> str:
    """The tool in two lines, and then about `hints` characters on its arguments."""
    arguments = members(relevance.arranged(_schema(blueprint)))
    room = max(_SIGNATURE + hints // 2, _least_room(arguments, relevance))
    lines = [f"{blueprint.name}({member_list(arguments, room)})", f"  [{_service(blueprint)}] {_summary(blueprint)}"]
    lines += _about_arguments(arguments, relevance, hints)
    others = [member.label for member in left_out(arguments, room)]
    if hints and others:
        lines.append(f"    Also: {joined(others, ', ', hints // 3)}")
    return "\n".join(lines)


def manual(blueprint: Blueprint) -> str:
    operation = blueprint.operation
    schema = _schema(blueprint)
    lines = [f"{blueprint.name} [{_service(blueprint)}] {operation.method} {operation.path}", blueprint.description]
    lines += [_REPLACES] if _replaces(blueprint) else []
    lines += (
        ["Arguments (? is optional):", _lines(members(schema), _ARGUMENTS)] if members(schema) else ["No arguments."]
    )
    lines += _how_to_open(blueprint.name, members(schema))
    if outline := reply_outline(blueprint, _REPLY):
        lines.append(f"Returns: {outline}")
    return "\n".join(lines)


def nested(blueprint: Blueprint, path: str) -> str:
    """The manual of the argument at a dotted path. Lists and alternatives on the way need no step of their own."""
    name = f"{blueprint.name}.{path}"
    found = _opened(blueprint, path)
    shapes = [members(each) for schema in found for each in objects(schema)]
    kind = type_of({"anyOf": found}, 0 if shapes else _ARGUMENTS)
    lines = [f"{name}: {kind}", about(found[0], _REPLY)]
    if len(shapes) == 1:
        lines.append(_lines(shapes[0], _ARGUMENTS))
    elif shapes:
        each = max(_SIGNATURE, _ARGUMENTS // len(shapes))
        alternatives = dict.fromkeys(f"  {{{member_list(shape, each)}}}" for shape in shapes)
        lines += ["Each {...} is one of:", joined(list(alternatives), "\n", _ARGUMENTS)]
    return "\n".join(filter(None, lines + _how_to_open(name, [member for shape in shapes for member in shape])))


def _schema(blueprint: Blueprint) -> Schema:
    """No provider reads this, so it is the portable schema, whose arguments a call takes in every dialect."""
    schema: Schema = decode(blueprint.portable.schema)
    if set_null := blueprint.json_schema["properties"].get("set_null"):
        schema["properties"].setdefault("set_null", set_null)
    schema["required"] = [*schema.get("required", ()), *_required_by_body(blueprint)]
    return schema


def _required_by_body(blueprint: Blueprint) -> list[str]:
    """Many descriptions forget to say that a body is required, so its required fields would look optional."""
    layout = blueprint.layout
    if layout.body is None or layout.places is None:
        return []
    keys = {value_key("body", name) for name in blueprint.table[layout.body].get("required", ())}
    return [name for name, key in layout.places.items() if key in keys]


def _replaces(blueprint: Blueprint) -> bool:
    """A PUT with no body, or with a file, has no fields to lose."""
    body = blueprint.layout.body
    is_a_put = blueprint.operation.method == "PUT" and not blueprint.is_read
    return is_a_put and body is not None and "file" not in blueprint.table[body]


def _opened(blueprint: Blueprint, path: str) -> list[Schema]:
    """The schemas at a path. They are written afresh, since the tool's own schema may have had no room for them."""
    if path == "set_null" and (set_null := _schema(blueprint)["properties"].get(path)):
        return [set_null]
    indices = _at(blueprint.table, blueprint.name, [blueprint.portable.root], path)
    holder = {"properties": {str(index): index for index in indices}}
    return list(decode(Fitter(blueprint.table, _OPENED_BYTES).fit(holder, kept_levels=1))["properties"].values())


def _at(table: SchemaTable, name: str, nodes: list[Node], path: str) -> list[int]:
    fields = _fields(table, nodes)
    if path in fields:
        return fields[path]
    # A field's own name may hold a dot.
    step = max((field for field in fields if path.startswith(f"{field}.")), key=len, default=None)
    if step is None:
        wanted = path.partition(".")[0][:_SUMMARY]
        raise ArgumentError(f'{name} has no "{wanted}". {hint(wanted, fields, "Its fields")}')
    return _at(table, f"{name}.{step}", [table[index] for index in fields[step]], path.removeprefix(f"{step}."))


def _fields(table: SchemaTable, nodes: list[Node]) -> dict[str, list[int]]:
    """The properties of these nodes, and of their alternatives, items and values."""
    fields: defaultdict[str, list[int]] = defaultdict(list)
    seen: set[int] = set()
    for node in nodes:  # The list grows as it is read.
        for name, index in shown_properties(table, node).items():
            fields[name].append(index)
        for inner in [*node.get("anyOf", ()), node.get("items"), other_values(node)]:
            if inner is not None and inner not in seen:
                seen.add(inner)
                nodes.append(table[inner])
    return fields


def _service(blueprint: Blueprint) -> str:
    return shortened(blueprint.metadata["service_name"], _SUMMARY)


def _summary(blueprint: Blueprint) -> str:
    """The description's start, and the notes on the body that no signature can show."""
    first, *others = blueprint.description.replace("Deprecated. ", "Deprecated: ", 1).splitlines() or [""]
    notes = [line for line in others[-1:] if line.startswith(_NOTES)]
    notes += [_REPLACES] if _replaces(blueprint) else []
    return " ".join([first_sentence(first, _SUMMARY), *(f"({note})" for note in notes)])


def _least_room(arguments: list[Member], relevance: Relevance) -> int:
    """A signature leaves out no argument that is required, or that the query names. These come first in the list."""
    required = sum(member.required for member in arguments)
    named = sum(1 for member in arguments[required:] if relevance.weight(member))
    return len(member_list(arguments[: required + min(named, _MOST_NAMED)], 3 * _SIGNATURE)) + len(", ")


def _about_arguments(arguments: list[Member], relevance: Relevance, room: int) -> list[str]:
    """The argument that the query names most surely is explained even where there is no room."""
    named = relevance.named(arguments)[:_MOST_NAMED]
    explained = list(filter(None, map(_explanation, named)))
    own = [member for member in arguments if not relevance.is_common(member)]
    others = _hints(own, {member.name for member in named})
    return list(fitting(chain(explained, others), room)) or explained[:1]


def _explanation(member: Member) -> str:
    """For an argument that the query names. A signature may have had no room for its choices or its fields."""
    text = about(member.schema, _HINT)
    kind = type_of(member.schema, _HINT)
    is_in_signature = "." not in member.name and kind == type_of(member.schema, 0)
    told = text if is_in_signature else f"{kind}  {text}".rstrip()
    return told and f"    {member.name}: {told}"


def _hints(arguments: list[Member], explained: Set[str], holder: str = "") -> Iterator[str]:
    for member in arguments:
        if holder + member.name in explained:
            continue
        if text := about(member.schema, _HINT):
            yield f"    {holder}{member.name}: {text}"
        elif not holder:
            yield from _hints(members(member.schema), explained, f"{member.name}.")


def _lines(listed: list[Member], room: int) -> str:
    """A line for each member, as full as the room allows for them all. Past that, only their names."""
    for each in (600, 300, 150, 80, 40):
        lines = [f"  {m.label}: {type_of(m.schema, each)}  {about(m.schema, each)}".rstrip() for m in listed]
        if sum(map(len, lines)) + len(lines) <= room:
            return "\n".join(lines)
    shown = list(fitting(lines, room // 2))
    return "\n".join([*shown, "  Also: " + joined([member.label for member in listed[len(shown) :]], ", ", room // 2)])


def _how_to_open(name: str, listed: list[Member]) -> list[str]:
    """The example is an object where there is one, since those have the most to show."""
    example = max(listed, key=lambda member: any(objects(member.schema)), default=None)
    return [f'For all about one of these, search for its path, such as "{name}.{example.name}".'] if example else []
