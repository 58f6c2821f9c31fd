"""All that the library knows of one function."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from functools import cached_property
from typing import Any

import httpx
from msgspec.structs import replace

from apim_tools.base.errors import SettingsError
from apim_tools.catalog.details import BuiltDetails, StoredDetails
from apim_tools.catalog.membership import Membership
from apim_tools.model.definition import Definition
from apim_tools.model.operation import Operation, Place, SchemaTable
from apim_tools.openapi.paths import Endpoints
from apim_tools.openapi.siblings import Sibling, asks_for_etag
from apim_tools.reply.paging.scheme import Scheme, scheme_of
from apim_tools.request.builder import RequestBuilder
from apim_tools.request.dialects.translation import Portable, Translation, needs_translation
from apim_tools.schema.layout import Layout
from apim_tools.storage.cache import Cache
from apim_tools.storage.slot import Slot

Evaluate = Callable[[Callable[[Any], Any], str], Awaitable[Any]]
"""Calls one of the user's functions with the `Call`. The string says what that function is for."""


class Blueprint(Definition, frozen=True, dict=True, weakref=True):
    """All that the library knows of a function. `Function` is its public face, and `blueprint_of` leads here."""

    operation: Operation
    details: BuiltDetails | StoredDetails
    fixed: Mapping[str, Any]
    validate: bool
    endpoints: Endpoints
    is_read: bool
    """Whether the operation changes nothing, so that it needs no approval, and may be sent again and paged."""
    siblings: list[Sibling]
    """One list for all the selected operations of the service."""
    aliases: tuple[str, ...] = ()
    """The names by which a filter or a rule can mean it, such as its operationId."""
    moved: str | None = None
    """What a refresh changed that would take a credential elsewhere."""
    origin_moved_only: bool = False
    cache: Cache | None = None
    """The generator's `cache=`, where search keeps its vectors."""
    membership: Membership | None = None
    """None for a service that is in no project."""
    slot: Slot | None = None
    """Where the service's functions lie in the cache. The slot of their search index is derived from it."""

    def __repr__(self) -> str:
        return f"<Blueprint {self.name}>"  # A fixed value may be a secret.

    @property
    def definition(self) -> Definition:
        return Definition(self.name, self.description, self.schema, self.metadata, self.dialect)

    @property
    def portable(self) -> Portable:
        return self.details.portable

    @property
    def layout(self) -> Layout:
        return self.details.layout

    @property
    def table(self) -> SchemaTable:
        return self.details.table

    @cached_property
    def builder(self) -> RequestBuilder:
        """Made at the first call, since compiling a validator is slow and most functions are never called."""
        return RequestBuilder(self.table, self.operation, self.layout, validate=self.validate)

    @cached_property
    def paging(self) -> Scheme:
        return scheme_of(self.table, self.operation, self.layout, is_read=self.is_read)

    @cached_property
    def shows_etag(self) -> bool:
        """Most servers send an `ETag`, but it is of use only where the description declares it or a write takes it."""
        return "etag" in self.operation.responses.headers() or asks_for_etag(self.siblings, self.operation)

    @cached_property
    def translation(self) -> Translation | None:
        """None where the model is shown the portable schema as it is."""
        return self.translated(self.dialect) if needs_translation(self.dialect, self.operation) else None

    def translated(self, dialect: str) -> Translation:
        return Translation(dialect, self.portable, self.table, self.operation, self.layout)

    def check(self, arguments: Any) -> dict[str, Any]:
        """The arguments, repaired and valid. Checking them again changes nothing. Raises `ArgumentError`."""
        check_plain = self.builder.checker.check
        return self.translation.check(arguments, check_plain) if self.translation else check_plain(arguments)

    def to_plain(self, arguments: Any) -> Any:
        """Unchecked arguments with their dialect's JSON text parsed. Raises `ArgumentError`."""
        return self.translation.to_plain(arguments) if self.translation else arguments

    def from_plain(self, arguments: Any) -> Any:
        """For a caller that was not shown the dialect: keeps `check` from taking its strings for JSON text."""
        return self.translation.from_plain(arguments) if self.translation else arguments

    async def fixed_values(self, evaluate: Evaluate) -> dict[str, Any]:
        return {
            name: await evaluate(value, "a fixed argument") if callable(value) else value
            for name, value in self.fixed.items()
        }

    def request(
        self,
        checked: Mapping[str, Any],
        fixed: Mapping[str, Any],
        base_url: str | None = None,
        reserved: Collection[Place] = (),
    ) -> httpx.Request:
        """The request with the `fixed_values` filled in. No argument can set a `reserved` place."""
        return self.builder.typed_request(self.address(base_url), self.to_send(checked), fixed, reserved)

    def demand_credentials(self, checked: Mapping[str, Any]) -> None:
        """For a call whose route has no credential. Raises `ArgumentError` unless its arguments carry their own."""
        if self.operation.credential_places:
            self.builder.demand_credentials(self.to_send(checked))

    def to_send(self, checked: Mapping[str, Any]) -> Mapping[str, Any]:
        return self.translation.to_send(checked) if self.translation else checked

    def address(self, base_url: str | None) -> str:
        address = base_url or self.operation.server
        if address:
            return address
        raise SettingsError(
            f'the description of "{self.metadata["service_name"]}" gives no address for {self.name}. '
            'Pass base_url="https://..." to the FunctionGenerator, or to its Route.'
        )

    def behaviour(self) -> tuple[Any, ...]:
        """What a model is shown and what is sent, for comparing two functions.

        Indices into the schema table are left out, because they differ each time that a description is read.
        """
        operation = self.operation
        parameters = tuple(replace(parameter, schema=0) for parameter in operation.parameters)
        body = operation.body and replace(operation.body, schema=0)
        unsent = {"summary": "", "description": "", "responses": operation.responses.accept()}
        sent = replace(operation, parameters=frozenset(parameters), body=body, **unsent)
        return self.name, self.description, self.json_schema, sent, self.fixed, self.validate, self.is_read, self.moved
