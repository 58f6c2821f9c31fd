"""Repairs and validates the arguments of one function.

`Flat` and `Grouped` translate between a model's own argument names and the values of an operation. Values are keyed on
"location:name", and the body on "body".
"""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from apim_tools.model.numbers import is_whole
from apim_tools.model.operation import OPEN_QUERY, Body, Node, SchemaTable, types_of, value_key
from apim_tools.openapi.patches import is_steps, missing_member
from apim_tools.request.arguments.problems import Explainer, Problem, dotted, refusal, unknown
from apim_tools.request.arguments.repair import Copier, NotJSON, Repairer, from_json, takes_null
from apim_tools.request.arguments.text_bodies import TYPE_KEY, in_chosen_type, type_problems
from apim_tools.request.arguments.validation import Validators, compile_validator
from apim_tools.request.styles import unsafe
from apim_tools.schema.inlining import branches
from apim_tools.schema.layout import Layout

Values = dict[str, Any]
Problems = list[tuple[str, str]]
_OPEN_QUERY = value_key("query", OPEN_QUERY)


class Checker:
    def __init__(self, table: SchemaTable, layout: Layout, body: Body | None, *, validate: bool) -> None:
        self.names = Grouped(layout) if layout.places is None else Flat(layout, layout.places, table)
        self._table = table
        self._validate = validate
        self._root = _root_node(layout)
        self._validator = compile_validator(table, self._root)
        self._guarded = [(value_key(p.location, p.name), p) for p in layout.parameters if p.location != "query"]
        self._validators = Validators(table)
        self._untyped_body = layout.body is not None and _is_untyped(table, table[layout.body])
        self._has_fields = body is not None and body.kind in ("form", "multipart", "xml")
        self._is_json_patch = layout.body is not None and is_steps(table, table[layout.body])
        self._body_with_types = body if body and body.text_types and TYPE_KEY in self._root["properties"] else None

    def check(self, arguments: Any) -> dict[str, Any]:
        """The arguments as they will be sent, still in the model's names. Raises `ArgumentError`."""
        problems: Problems = []
        copier = Copier()
        values = self._without_nulls(self.names.values(_copied(arguments, copier), problems))
        if "body" in values and self._parses_body(values):
            values["body"] = from_json(from_json(values["body"], dict), list)
        found = self._sort_open_query(values) if _OPEN_QUERY in values else []
        if copier.saw_whole_float or not self._validator.is_valid(values):
            repairer = Repairer(self._table, self._validators)
            values = repairer.repair(values, self._root)
            if self._validate:
                found += Explainer(self._validators).problems(self._validator, values)
            values = repairer.with_leading_zeros(values)
        if self._validate and self._is_json_patch:
            found += _incomplete_steps(values.get("body"))
        if copier.saw_whole_float:
            values = self._without_points(values)
        found += self._unsendable(values)
        if problems or found:
            raise refusal(problems + [(self.names.label(problem.path), problem.text) for problem in found])
        return self.names.arguments(values)

    def _without_points(self, values: Values) -> Values:
        """Outside JSON 2.0 is written as 2. Stored as a float, it would come back as the text "2.0", which is not."""
        plain = {key: value if key == "body" else _as_integer(value) for key, value in values.items()}
        if self._has_fields and isinstance(plain.get("body"), dict):
            plain["body"] = {name: _as_integer(value) for name, value in plain["body"].items()}
        return plain

    def _parses_body(self, values: Values) -> bool:
        """Whether a body that is given as a string is taken for JSON text."""
        if self._body_with_types:
            return in_chosen_type(self._body_with_types, values).kind == "json"
        return self._untyped_body

    def _sort_open_query(self, values: Values) -> list[Problem]:
        """Moves each described parameter out of the open query, so that it is checked, and sent once."""
        given = from_json(values.pop(_OPEN_QUERY), dict)
        if not isinstance(given, dict):
            return [Problem((_OPEN_QUERY,), "must be an object of names and values")]
        others = {}
        problems = []
        for name, value in given.items():
            key = value_key("query", name)
            if key == _OPEN_QUERY or key not in self._root["properties"]:
                others[name] = value
            elif value is not None and values.setdefault(key, value) != value:
                problems.append(Problem((key,), "is given twice, with different values"))
        values |= {_OPEN_QUERY: others} if others else {}
        return problems

    def _without_nulls(self, values: Values) -> Values:
        """Null means absent, except for a required value that may be null."""
        return {key: value for key, value in values.items() if value is not None or self._means_null(key)}

    def _means_null(self, key: str) -> bool:
        return key in self._root["required"] and takes_null(self._table, self._root["properties"][key])

    def _unsendable(self, values: Values) -> Iterator[Problem]:
        """The problems that refuse a call even with `validate=False`."""
        for key, parameter in self._guarded:
            if text := unsafe(parameter, values.get(key)):
                yield Problem((key,), text)
        if self._body_with_types:
            yield from type_problems(self._body_with_types, values)


def _as_integer(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_integer(item) for item in value]
    return int(value) if isinstance(value, float) and is_whole(value) else value


def _incomplete_steps(steps: Any) -> Iterator[Problem]:
    for position, step in enumerate(steps if isinstance(steps, list) else ()):
        name = missing_member(step) if isinstance(step, dict) else None
        if name:
            yield Problem(("body", position, name), "is required for this op")


def _copied(arguments: Any, copier: Copier) -> dict[str, Any]:
    arguments = {} if arguments is None else from_json(arguments, dict)
    if not isinstance(arguments, Mapping):
        raise refusal([("arguments", "must be an object of names and values")])
    copied = {}
    problems = []
    for name, value in arguments.items():
        try:
            copied[copier.copy(str(name))] = copier.copy(value)
        except NotJSON as error:
            problems.append((ascii(name).strip("'"), str(error)))
    if problems:
        raise refusal(problems)
    return copied


def _is_untyped(table: SchemaTable, node: Node) -> bool:
    """Whether the schema takes a string only because it takes anything."""
    forms = [table[index] for index in branches(table, node)] or [node]
    if "type" in node or any("string" in types_of(form) for form in forms):
        return False
    return any(not types_of(form) for form in forms)


def _root_node(layout: Layout) -> Node:
    """The schema that a call's values are validated against."""
    properties = {value_key(p.location, p.name): p.schema for p in layout.parameters}
    required = [value_key(p.location, p.name) for p in layout.parameters if p.required]
    if layout.body is not None:
        properties["body"] = layout.body
        required += ["body"] * layout.body_required
    return {"properties": properties, "required": required}


class Grouped:
    def __init__(self, layout: Layout) -> None:
        self._groups: dict[str, list[str]] = {}
        for parameter in layout.parameters:
            self._groups.setdefault(parameter.location, []).append(parameter.name)
        self._open = OPEN_QUERY in self._groups.get("query", ())
        self._has_body = layout.body is not None
        self._has_fixed_body = layout.fills_body

    def values(self, arguments: Mapping[str, Any], problems: Problems, *, checked: bool = False) -> Values:
        values: Values = {}
        for group, given in arguments.items():
            if group == "body" and self._has_body:
                values["body"] = given
            elif group not in self._groups:
                problems.append((group, self._unknown(group, len(problems))))
            elif isinstance(members := from_json(given, dict), dict):
                known = self._groups[group]
                if group == "query" and self._open:
                    own = {name: value for name, value in members.items() if name in known and name != OPEN_QUERY}
                    members = own | {OPEN_QUERY: {name: value for name, value in members.items() if name not in own}}
                problems += (
                    (f"{group}.{name}", unknown(name, known, len(problems))) for name in members if name not in known
                )
                values |= {value_key(group, name): value for name, value in members.items() if name in known}
            elif members is not None:
                problems.append((group, "must be an object"))
        if self._has_fixed_body and values.get("body") is None:
            values["body"] = {}
        return values

    def arguments(self, values: Values) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        for key, value in values.items():
            group, _, name = key.partition(":")
            if key == "body":
                arguments["body"] = value
            elif key == _OPEN_QUERY:
                arguments.setdefault(group, {}).update(value)
            else:
                arguments.setdefault(group, {})[name] = value
        return arguments

    def label(self, path: tuple[Any, ...]) -> str:
        return dotted((*path[0].split(":", 1), *path[1:])) if path else "arguments"

    def _unknown(self, name: str, earlier_problems: int) -> str:
        homes = [group for group, names in self._groups.items() if name in names]
        if homes:
            return f'belongs inside "{homes[0]}"'
        return unknown(name, [*self._groups, *["body"] * self._has_body], earlier_problems)


class Flat:
    def __init__(self, layout: Layout, places: Mapping[str, str], table: SchemaTable) -> None:
        self._keys = dict[str, str]()
        self._members = dict[str, str]()
        for name, key in places.items():
            location, _, wire = key.partition(":")
            if location == "body" and wire:
                self._members[name] = wire
            else:
                self._keys[name] = key if wire else "body"
        self._spread = layout.body is not None and (bool(self._members) or "body" not in self._keys.values())
        self._names = {key: name for name, key in self._keys.items()}
        self._member_names = {wire: name for name, wire in self._members.items()}
        self._always_body = self._spread and layout.body_required
        declared = table[layout.body].get("properties", {}) if self._spread and layout.body is not None else {}
        self._never_null = {wire for wire, index in declared.items() if not takes_null(table, index)}

    def values(self, arguments: Mapping[str, Any], problems: Problems, *, checked: bool = False) -> Values:
        """A null that is among `checked` arguments is meant, whatever its schema says."""
        values: Values = {}
        body = {}
        for name, value in arguments.items():
            if name in self._keys:
                values[self._keys[name]] = value
            elif name not in self._members:
                problems.append((name, unknown(name, chain(self._keys, self._members), len(problems))))
            elif value is not None or checked or self._members[name] not in self._never_null:
                body[self._members[name]] = value
        if self._spread and "body" in values:
            body = self._other_members(values.pop("body"), problems) | body
        return {**values, "body": body} if body or self._always_body else values

    def _other_members(self, given: Any, problems: Problems) -> dict[str, Any]:
        """A dynamic body has an argument for each property that it names, and one for all the others."""
        if isinstance(members := from_json(given, dict), dict):
            return members
        problems += [] if given is None else [(self._names["body"], "must be an object")]
        return {}

    def arguments(self, values: Values) -> dict[str, Any]:
        arguments = {self._names[key]: value for key, value in values.items() if key in self._names}
        if not self._spread or "body" not in values:
            return arguments
        members = values["body"]
        names = self._member_names
        if "body" in self._names:
            arguments[self._names["body"]] = {wire: value for wire, value in members.items() if wire not in names}
        return arguments | {names[wire]: value for wire, value in members.items() if wire in names}

    def label(self, path: tuple[Any, ...]) -> str:
        is_member = len(path) > 1 and path[0] == "body" and path[1] in self._member_names
        if path and path[0] in self._names and not is_member:
            return dotted((self._names[path[0]], *path[1:]))
        return dotted((self._member_names.get(path[1], path[1]), *path[2:])) if len(path) > 1 else "arguments"
