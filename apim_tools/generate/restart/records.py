"""A built service as plain data, without the values of `fixed`, and the way back."""

from collections.abc import Hashable
from typing import Any, Generic, TypeVar

from msgspec import MsgspecError, Struct, json, msgpack, structs

from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.details import StoredDetails, StoredTable
from apim_tools.catalog.function import Function, blueprint_of
from apim_tools.generate.builder import BuiltService, ServiceInputs
from apim_tools.generate.compression import PackedResponses, without_fields
from apim_tools.model.operation import Operation, Parameter, SchemaTable
from apim_tools.openapi.paths import Endpoints
from apim_tools.openapi.service import ListedOperation
from apim_tools.openapi.siblings import Sibling
from apim_tools.storage.slot import Slot

T = TypeVar("T", bound=Hashable)


class _Operation(Operation, frozen=True, gc=False):
    """Its parameters and responses are stored apart, because many operations share them."""

    responses: None  # type: ignore[assignment]


class _Function(Struct, array_like=True, gc=False):
    """Each `int` is a place in one of the lists of the `ServiceRecord`."""

    name: str
    description: str
    metadata: dict[str, Any]
    operation: _Operation
    parameters: list[int]
    responses: int
    schema: int
    portable_schema: int
    arguments: int
    fixed: list[str]
    is_read: bool
    aliases: tuple[str, ...]
    moved: str | None
    origin_moved_only: bool


class ServiceRecord(Struct):
    functions: list[_Function]
    parameters: list[Parameter]
    responses: list[PackedResponses]
    blobs: list[bytes]
    table: bytes
    endpoints: list[dict[str, Any]]
    endpoint_names: frozenset[str]
    siblings: list[Sibling]
    warnings: list[str]
    named_entries: list[ListedOperation] | None
    """None where the entries are those of the description's summary."""
    override_names: list[str]
    override_problems: list[str]
    filtered_out: bool
    fixed: frozenset[str]
    still_offered: dict[str, list[str]]


class _Distinct(dict[T, int], Generic[T]):
    def place(self, value: T) -> int:
        return self.setdefault(value, len(self))


def record_of(built: BuiltService) -> ServiceRecord | None:
    """None where a schema has a value that JSON would change, such as infinity."""
    blueprints = list(map(blueprint_of, built.functions))
    first = blueprints[0] if blueprints else None  # The table, endpoints and siblings are the same for all.
    table = first.table if first else []
    text = _as_json(table)
    if text is None:
        return None
    parameters = _Distinct[Parameter]()
    responses = _Distinct[Any]()
    blobs = _Distinct[bytes]()
    functions = [_function(blueprint, parameters, responses, blobs) for blueprint in blueprints]
    endpoints = first.endpoints if first else Endpoints([])
    return ServiceRecord(
        functions=functions,
        parameters=list(parameters),
        responses=list(responses),
        blobs=list(blobs),
        table=text,
        endpoints=endpoints.as_declared(),
        endpoint_names=endpoints.names,
        siblings=first.siblings if first else [],
        warnings=built.warnings,
        named_entries=None if built.entries is built.service.entries else built.entries,
        override_names=list(built.override_names),
        override_problems=built.override_problems,
        filtered_out=built.filtered_out,
        fixed=built.fixed,
        still_offered=built.still_offered,
    )


def _as_json(table: SchemaTable) -> bytes | None:
    try:
        text = json.encode(table)
        return text if json.decode(text) == table else None
    except (MsgspecError, TypeError, ValueError, RecursionError):
        return None


def _function(
    blueprint: Blueprint, parameters: _Distinct[Parameter], responses: _Distinct[Any], blobs: _Distinct[bytes]
) -> _Function:
    operation = blueprint.operation
    fields = structs.asdict(operation)
    fields.update(parameters=(), responses=None)
    return _Function(
        name=blueprint.name,
        description=blueprint.description,
        metadata=blueprint.metadata,
        operation=_Operation(**fields),
        parameters=list(map(parameters.place, operation.parameters)),
        responses=responses.place(operation.responses),
        schema=blobs.place(blueprint.schema),
        portable_schema=blobs.place(blueprint.portable.schema),
        arguments=blobs.place(msgpack.encode((blueprint.portable.root, blueprint.layout))),
        fixed=list(blueprint.fixed),
        is_read=blueprint.is_read,
        aliases=blueprint.aliases,
        moved=blueprint.moved,
        origin_moved_only=blueprint.origin_moved_only,
    )


def service_of(record: ServiceRecord, inputs: ServiceInputs, slot: Slot) -> BuiltService:
    settings = inputs.settings
    blobs = record.blobs
    table = StoredTable(record.table)
    endpoints = Endpoints(record.endpoints)
    endpoints.names = record.endpoint_names

    def blueprint(stored: _Function) -> Blueprint:
        return Blueprint(
            name=stored.name,
            description=stored.description,
            schema=blobs[stored.schema],
            metadata=stored.metadata,
            dialect=settings.dialect,
            operation=_operation(stored, record),
            details=StoredDetails(
                blobs[stored.arguments], blobs[stored.portable_schema], settings.max_schema_bytes, table
            ),
            fixed={name: settings.fixed[name] for name in stored.fixed},
            validate=settings.validate,
            endpoints=endpoints,
            is_read=stored.is_read,
            siblings=record.siblings,
            aliases=stored.aliases,
            moved=stored.moved,
            origin_moved_only=stored.origin_moved_only,
            cache=settings.cache,
            slot=slot,
        )

    return BuiltService(
        service=inputs.parsed,
        functions=[Function(blueprint(stored)) for stored in record.functions],
        warnings=record.warnings,
        entries=inputs.parsed.entries if record.named_entries is None else without_fields(record.named_entries),
        override_names=record.override_names,
        override_problems=record.override_problems,
        filtered_out=record.filtered_out,
        fixed=record.fixed,
        still_offered=record.still_offered,
    )


def _operation(stored: _Function, record: ServiceRecord) -> Operation:
    fields = structs.asdict(stored.operation)
    fields["parameters"] = tuple(map(record.parameters.__getitem__, stored.parameters))
    fields["responses"] = record.responses[stored.responses]
    return Operation(**fields)
