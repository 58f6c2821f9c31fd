"""The values of fixed arguments: each in the type of its place, and which of them are secrets."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import SecretStr

from apim_tools.base.errors import ArgumentError
from apim_tools.http.secrets import secrets_in_setting
from apim_tools.model.operation import Operation, Place, SchemaTable, types_of
from apim_tools.request.arguments.repair import Copier, NotJSON, Repairer
from apim_tools.request.arguments.validation import Validators
from apim_tools.request.styles import as_text, unsafe
from apim_tools.schema.fixed import record_properties
from apim_tools.schema.layout import Layout

Placed = dict[Place, Any]
"""The value for each place that a fixed argument fills."""


class FixedValues:
    def __init__(self, table: SchemaTable, operation: Operation, layout: Layout) -> None:
        self._table = table
        self._operation = operation
        self._names = layout.fixed
        self._validators = Validators(table)

    def as_given(self, fixed: Mapping[str, Any]) -> Placed:
        return {place: self._usable(place, fixed.get(name)) for place, name in self._names.items()}

    def typed(self, fixed: Mapping[str, Any]) -> Placed:
        """One name may be a string in the query and a list in the body, as Kubernetes's `dryRun` is."""
        given = self.as_given(fixed)
        return {place: self._usable(place, self._converted(place, value)) for place, value in given.items()}

    def _usable(self, place: Place, value: Any) -> Any:
        """The model can't mend a fixed value and mustn't learn it, so the refusal gives neither name nor value."""
        try:
            value = Copier().copy(_revealed(value))
        except NotJSON:
            value = None
        if value is None or any(unsafe(p, value) for p in self._operation.parameters if (p.location, p.name) == place):
            raise ArgumentError("Not sent. A value that the application sets for this call is missing or unusable.")
        return value

    def _converted(self, place: Place, value: Any) -> Any:
        """A value that fits in no form is sent as it is, for the server to judge."""
        schemas = self._schemas(place)
        if any(self._validators[index].is_valid(value) for index in schemas):
            return value
        for index in schemas:
            for form in _forms(value, types_of(self._table[index])):
                repairer = Repairer(self._table, self._validators)
                repaired = repairer.repair(form, self._table[index])
                if self._validators[index].is_valid(repaired):
                    return repairer.with_leading_zeros(repaired)
        return value

    def _schemas(self, place: Place) -> list[int]:
        body = self._operation.body
        if body and place[0] == "body":
            return record_properties(self._table, body.schema)[place[1]]
        return [p.schema for p in self._operation.parameters if (p.location, p.name) == place]


def secrets_in_fixed(fixed: Mapping[str, Any]) -> Iterator[str]:
    """Each `SecretStr`, and each text that would be a secret in a route's header of the same name."""
    for name, value in fixed.items():
        yield from _secrets(name, value)


def _secrets(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
        yield from secrets_in_setting(name, value.get_secret_value())
    elif isinstance(value, str):
        yield from secrets_in_setting(name, value)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _secrets(str(key), item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _secrets(name, item)


def _revealed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _revealed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_revealed(item) for item in value]
    return value.get_secret_value() if isinstance(value, SecretStr) else value


def _forms(value: Any, types: list[str]) -> Iterator[Any]:
    """The value, and the other ways to say it that the repair of a model's arguments doesn't try."""
    yield value
    if isinstance(value, list) and len(value) == 1:
        yield value[0]
    if isinstance(value, bool) and "string" in types:
        yield as_text(value)
