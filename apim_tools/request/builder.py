"""Checks one function's arguments, and builds its request."""

from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import parse_qsl, quote

import httpx

from apim_tools.http.upload import new_request
from apim_tools.model.operation import IN_CONSTANT, LOCATIONS, Operation, Parameter, Place, SchemaTable, value_key
from apim_tools.openapi import media
from apim_tools.request.arguments.checker import Checker, Values
from apim_tools.request.arguments.problems import Unsendable, refusal
from apim_tools.request.arguments.text_bodies import TYPE_KEY, in_chosen_type
from apim_tools.request.bodies import form_pairs, write_body
from apim_tools.request.delete_options import with_delete_options
from apim_tools.request.fixed import with_fixed
from apim_tools.request.fixed_values import FixedValues, Placed
from apim_tools.request.paths import PathWriter, filled_query
from apim_tools.request.styles import Pair, as_content, escaped, expanded, pairs, query_string, verbatim
from apim_tools.request.xml import xml_if_declared
from apim_tools.schema.argument_names import spells
from apim_tools.schema.layout import Layout


class RequestBuilder:
    def __init__(self, table: SchemaTable, operation: Operation, layout: Layout, *, validate: bool) -> None:
        self._table = table
        self._operation = operation
        self._layout = layout
        self.checker = Checker(table, layout, operation.body, validate=validate)
        self._fixed = FixedValues(table, operation, layout)
        self._by_location: dict[str, list[tuple[str, Parameter]]] = {location: [] for location in LOCATIONS}
        for parameter in operation.parameters:
            self._by_location[parameter.location].append((value_key(parameter.location, parameter.name), parameter))
        self._path = PathWriter(operation)
        self._with_content = [(value_key(p.location, p.name), p) for p in operation.parameters if p.style.media_type]
        self._constant = _places_in(operation.query)
        accept = operation.responses.accept()
        self._headers = {**({"Accept": accept} if accept else {}), **operation.headers}

    def request(
        self, base_url: str, checked: Mapping[str, Any], fixed: Mapping[str, Any], reserved: Collection[Place]
    ) -> httpx.Request:
        """The request with the fixed values exactly as they are given, so that they may be stand-ins."""
        return self._request(base_url, checked, self._fixed.as_given(fixed), reserved)

    def typed_request(
        self, base_url: str, checked: Mapping[str, Any], fixed: Mapping[str, Any], reserved: Collection[Place]
    ) -> httpx.Request:
        """The request to send, with each fixed value in the type of its place."""
        return self._request(base_url, checked, self._fixed.typed(fixed), reserved)

    def demand_credentials(self, checked: Mapping[str, Any]) -> None:
        """For a call whose route has no credential. Raises `ArgumentError` unless its arguments carry their own."""
        names = self.checker.names
        values = names.values(checked, [], checked=True)
        problems = []
        for location, name in self._operation.credential_places:
            path = ("body", name) if location == "body" else (value_key(location, name),)
            holder = values.get("body", {}) if location == "body" else values
            if path[-1] not in holder and (location, name) not in self._layout.fixed:
                problems.append((names.label(path), "is required, because the application has no credential for this"))
        if problems:
            raise refusal(problems)

    def _request(
        self, base_url: str, checked: Mapping[str, Any], fixed: Placed, reserved: Collection[Place]
    ) -> httpx.Request:
        names = self.checker.names
        values = names.values(checked, [], checked=True)
        try:
            if self._layout.withheld:
                values = with_fixed(self._table, self._operation, self._layout, values, fixed)
            values = with_delete_options(self._table, self._operation, values)
            return self._write(base_url, values, reserved)
        except Unsendable as error:
            raise refusal([(names.label(error.path), str(error))]) from None

    def _write(self, base_url: str, values: Values, reserved: Collection[Place]) -> httpx.Request:
        """Drops any pair that would set a reserved place or override a fixed argument. Raises `Unsendable`."""
        values = self._with_xml(values) if self._with_content else values
        base, _, base_query = base_url.partition("?")
        taken = [*reserved, *self._constant, *self._operation.key_places, *_places_in(base_query)]
        guard = _NameGuard(taken, self._layout.withheld, reserved)
        constant = self._operation.query and filled_query(self._operation.query, values)
        query = "&".join(filter(None, [base_query, constant, self._query(values, guard)]))
        url = base.rstrip("/") + self._path.write(values) + (f"?{query}" if query else "")
        headers = self._headers | self._own_headers(values, guard)
        content = None
        if self._operation.body and "body" in values:
            body = in_chosen_type(self._operation.body, values)
            headers["Content-Type"], content = write_body(self._table, body, values["body"])
        try:
            raw = [(name.encode(), value.encode()) for name, value in headers.items()]
            return new_request(self._operation.method, url, raw, content)
        except httpx.InvalidURL as error:
            raise Unsendable((), f"they give no usable URL ({error})") from None

    def _with_xml(self, values: Values) -> Values:
        return values | {
            key: xml_if_declared(self._table, self._table[p.schema], p.name, values[key], p.style, (key,))
            for key, p in self._with_content
            if key in values
        }

    def _query(self, values: Values, guard: "_NameGuard") -> str:
        found: list[Pair] = []
        for key, parameter in self._by_location["query"]:
            if key in values and parameter.style.name == "querystring":
                return _whole_query(parameter, values[key], guard)
            if key in values and parameter.style.name != IN_CONSTANT:
                found += guard.allowed(parameter, pairs(parameter.name, values[key], parameter.style))
        return query_string(found)

    def _own_headers(self, values: Values, guard: "_NameGuard") -> dict[str, str]:
        headers = {}
        cookies = list[Pair]()
        for key, parameter in self._by_location["header"]:
            if values.get(key) is not None and key != TYPE_KEY and not guard.reserves("header", parameter.name):
                text = expanded(parameter.name, values[key], parameter.style, verbatim).strip(" \t")
                if parameter.name.lower() == "cookie":
                    given = [(name.strip(), value) for name, _, value in (c.partition("=") for c in text.split(";"))]
                    cookies += [pair for pair in given if pair[0] and not guard.withholds("cookie", pair[0])]
                else:
                    headers[parameter.name] = text
        for key, parameter in self._by_location["cookie"]:
            escape = verbatim if parameter.style.name == "cookie" else escaped
            found = guard.allowed(parameter, pairs(parameter.name, values.get(key), parameter.style, escape))
            cookies += [(quote(name, safe="!#$&'*+^`|"), value) for name, value in found]
        return {**headers, "Cookie": "; ".join(f"{name}={value}" for name, value in cookies)} if cookies else headers


def _places_in(query: str) -> list[Place]:
    return [("query", name) for name, _ in parse_qsl(query, keep_blank_values=True)] if query else []


class _NameGuard:
    """Drops reserved and fixed names from a query or cookies, where an exploded object lets a model choose names."""

    def __init__(self, withheld: Collection[Place], fixed: Collection[str], reserved: Collection[Place]) -> None:
        self._withheld = withheld
        self._fixed = fixed
        self._reserved = reserved

    def reserves(self, location: str, name: str) -> bool:
        return any(location == where and name.lower() == other.lower() for where, other in self._reserved)

    def withholds(self, location: str, name: str) -> bool:
        names = [*self._fixed, *(other for where, other in self._withheld if where == location)]
        return spells(name, names)

    def allowed(self, parameter: Parameter, found: list[Pair]) -> list[Pair]:
        if self._reserved and self.reserves(parameter.location, parameter.name):
            return []
        if parameter.name in self._fixed:
            return found
        return [pair for pair in found if pair[0] == parameter.name or not self.withholds(parameter.location, pair[0])]


def _whole_query(parameter: Parameter, value: Any, guard: _NameGuard) -> str:
    media_type = parameter.style.media_type or media.FORM
    if media.kind_of(media_type) != "form":
        return escaped(as_content(value, media_type))
    members = value if isinstance(value, dict) else {}
    found = form_pairs(members, dict(parameter.style.members)) or [
        (k, escaped(v)) for k, v in parse_qsl(value if isinstance(value, str) else "", True)
    ]
    return query_string([pair for pair in found if not guard.withholds("query", pair[0])])
