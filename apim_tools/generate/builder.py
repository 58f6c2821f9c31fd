"""Builds the functions of one version of one service."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.json import decode, encode
from msgspec.structs import replace

from apim_tools.base.errors import SourceError
from apim_tools.base.limits import MAX_ARGUMENTS
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.details import BuiltDetails
from apim_tools.catalog.function import Function
from apim_tools.catalog.membership import Standing
from apim_tools.generate.compression import PackedResponses, Parsed, without_fields
from apim_tools.generate.filters import Filters
from apim_tools.generate.identity import CHANGES, Pins
from apim_tools.generate.names import Naming
from apim_tools.generate.settings import Settings
from apim_tools.http.retry import READS
from apim_tools.model.description import Description, Export
from apim_tools.model.operation import ANYTHING, Operation
from apim_tools.openapi.operations import OperationReader
from apim_tools.openapi.service import ListedOperation
from apim_tools.openapi.siblings import Sibling, siblings_of
from apim_tools.request.dialects.translation import Portable, Translation, needs_translation
from apim_tools.schema.argument_names import spells
from apim_tools.schema.fixed import nested_names, take_fixed
from apim_tools.schema.prose import describe
from apim_tools.schema.writer import SchemaWriter


@dataclass(frozen=True, eq=False)
class BuiltService:
    """One service's part of a catalog, with what it takes to judge the settings across all services."""

    service: Parsed
    functions: list[Function]
    warnings: list[str]
    entries: list[ListedOperation]
    override_names: Collection[str]
    """The names by which `overrides` can mean its tools."""
    override_problems: list[str]
    filtered_out: bool
    """Whether the service has operations, and the filters select none."""
    fixed: frozenset[str]
    """The fixed names that its functions take."""
    still_offered: dict[str, list[str]]
    """For a fixed name, the tools in which a model can still set it, deeper in an argument or in another spelling."""
    standing: Standing | None = None
    """The standing in its project that its functions were last given."""


class Rivals(NamedTuple):
    """The names that the other services of a project hold or want, and the prefixes by which a user means them."""

    names: set[str]
    prefixes: tuple[str, ...]


@dataclass(frozen=True)
class ServiceInputs:
    """All that one service's functions depend on."""

    parsed: Parsed
    settings: Settings
    filters: Filters
    pins: Pins
    rivals: Rivals


def build_service(inputs: ServiceInputs) -> tuple[BuiltService, Pins]:
    """The service's functions, and its pins for the next build. The inputs are left as they are."""
    builder = _Builder(inputs)
    return builder.build(), builder.pins


class _Builder:
    def __init__(self, inputs: ServiceInputs) -> None:
        settings = inputs.settings
        service = inputs.parsed.open()
        self.pins = inputs.pins.copy()
        self._service = service
        self._parsed = inputs.parsed
        self._settings = settings
        self._filters = inputs.filters
        self._warnings: list[str] = []
        self._at = service.document.description.location
        self._naming = Naming(inputs.parsed, settings, self.pins.overridden, self.pins.salt)
        newcomers = self.pins.newcomers(service.entries)
        self.pins.added.update(entry.key for entry in newcomers)
        self.pins.latecomers.update(entry.key for entry in newcomers if self._resembles_rival(entry, inputs.rivals))
        self._names = self.pins.names(service.entries, self._naming.names, inputs.rivals.names)
        needs_names = settings.reads or settings.writes or inputs.filters.needs_names
        self._entries = list(map(self._named, service.entries)) if needs_names else service.entries
        self._reader = OperationReader(service, settings.base_url, settings.preferred_content_type, self._warn)
        self._writer = SchemaWriter(
            self._reader.table, settings.max_schema_bytes, tuple(settings.fixed), grouped=settings.grouped
        )
        self._asset_path = service.document.description.asset_path or f"/{self.pins.service_name}/{service.version}"
        self._siblings: list[Sibling] = []
        self._no_address = "" if settings.base_url else _why_no_address(service.document.description)
        self._excluded = 0
        self._arguments = 0

    def build(self) -> BuiltService:
        service = self._service
        selected = self._filters.select(self._entries)
        blueprints = {entry.key: blueprint for entry in selected if (blueprint := self._blueprint(entry))}
        if self.pins.origins:
            blueprints = {key: self._pinned(key, blueprint) for key, blueprint in blueprints.items()}
        else:
            self.pins.settle((key, blueprint.operation) for key, blueprint in blueprints.items())
        built = [_packed(blueprint) if self._parsed.is_packed else blueprint for blueprint in blueprints.values()]
        self._siblings += siblings_of((blueprint.name, blueprint.operation) for blueprint in built)
        unaddressed = sum(blueprint.operation.server is None for blueprint in built)
        if self._no_address:
            self._warnings.append(f"The address of {service} is unknown: {self._no_address}, or pass base_url=.")
        elif unaddressed:
            self._warnings.append(f"{service} gives no address for {unaddressed} of its tools. Pass base_url=.")
        result = BuiltService(
            self._parsed,
            list(map(Function, built)),
            [*service.document.warnings, *service.warnings, *self._warnings],
            self._parsed.entries if self._entries is service.entries else without_fields(self._entries),
            self._naming.keys,
            self._naming.problems,
            filtered_out=bool(service.entries) and len(selected) == self._excluded,
            fixed=frozenset(name for blueprint in built for name in blueprint.fixed),
            still_offered=dict(self._fixed_but_offered(built)),
        )
        self._parsed.close(service)
        return result

    def _resembles_rival(self, entry: ListedOperation, rivals: Rivals) -> bool:
        """Whether a name that the user meant for another service's tool could match this operation."""
        name = self._naming.names[entry.key]
        bare = name.removeprefix(self._settings.prefix + self._settings.service_prefix)
        return name in rivals.names or any(each.startswith(rivals.prefixes) for each in (bare, entry.operation_id))

    def _named(self, entry: ListedOperation) -> ListedOperation:
        """The entry with the names by which a user can mean it, and with whether it only reads."""
        prefixed, bare = self._aliases(entry, with_id=entry.key not in self.pins.latecomers)
        names = prefixed if entry.key in self.pins.latecomers else (*prefixed, *bare)
        entry = replace(entry, names=tuple(dict.fromkeys(names)))
        if self._is_in_writes(entry):
            return replace(entry, is_read=False)
        # A service that joins a project later is in `reads=` only under names with its own prefix.
        meant = replace(entry, names=prefixed) if self.pins.unlisted else entry
        return replace(entry, is_read=entry.method in READS or self._is_in_reads(meant))

    def _aliases(self, entry: ListedOperation, *, with_id: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The operation's names with its service's prefix, and without it."""
        name = self._names[entry.key]
        own = self._settings.service_prefix
        short = name.removeprefix(self._settings.prefix)
        ids = [entry.operation_id] if with_id else []
        return (name, short, *(own + each for each in ids if each)), (short.removeprefix(own), *ids)

    def _is_in_writes(self, entry: ListedOperation) -> bool:
        """Every name counts, even one that was another operation's first, since taking a read for a write is safe."""
        writes = self._settings.writes
        if writes is None:
            return False
        prefixed, bare = self._aliases(entry, with_id=True)
        if writes.admits(replace(entry, names=(*prefixed, *bare))):
            self.pins.writes.add(entry.key)
        return entry.key in self.pins.writes

    def _is_in_reads(self, entry: ListedOperation) -> bool:
        """A later description can't pass a write off as a read, by a read's operationId or one that fits a glob."""
        reads = self._settings.reads
        if reads is None or entry.key in self.pins.latecomers or not reads.admits(entry):
            return False
        is_later_change = entry.method in CHANGES and self.pins.is_later(entry)
        if is_later_change and self.pins.has_taken_over(entry):
            self._warnings.append(
                f"{entry.key} took over another operation's operationId, so reads= does not make it a read. "
                "If it only reads, delete changes-1 in the cache."
            )
            return False
        if is_later_change and not reads.names_exactly(entry):
            self._warnings.append(
                f"{entry.key} came later, so a glob in reads= does not make it a read. "
                f'If it only reads, add "{entry.names[0]}" to reads=.'
            )
            return False
        return True

    def _warn(self, warning: str) -> None:
        self._warnings.append(f"{self._at}: {warning}.")

    def _blueprint(self, entry: ListedOperation) -> Blueprint | None:
        self._at = entry.key
        try:
            operation = self._reader.read(entry)
        except SourceError:
            raise
        except Exception as error:  # One malformed operation must not cost the whole catalog.
            self._warn(f"skipped, because it cannot be read ({type(error).__name__}: {str(error)[:200]})")
            return None
        if self._no_address:
            operation = replace(operation, server=None)
        metadata = self._metadata(operation)
        if self._filters.excludes and self._filters.is_excluded(encode(metadata)):
            self._excluded += 1
            return None
        blueprint = self._lay_out(entry, operation, metadata)
        return None if self._settings.fixed and self._is_withheld(entry, blueprint) else blueprint

    def _lay_out(self, entry: ListedOperation, operation: Operation, metadata: dict[str, Any]) -> Blueprint:
        settings = self._settings
        table = self._reader.table
        (layout, root, about_body, note), schema = self._writer.write(operation)
        self._count(len(operation.parameters) + len(table[layout.body or ANYTHING].get("properties", ())))
        portable = Portable(root, schema, settings.max_schema_bytes)
        if needs_translation(settings.dialect, operation):
            schema = Translation(settings.dialect, portable, table, operation, layout).schema
        if len(schema) > settings.max_schema_bytes:
            self._warn(f"its arguments alone take {len(schema):,} bytes, which is past max_schema_bytes")
        description = self._naming.descriptions.get(entry.key) or describe(operation, about_body, note)
        fixed = {name: settings.fixed[name] for name in layout.fixed.values()}
        name = self._names[entry.key]
        named = entry if entry.names else self._named(entry)
        return Blueprint(
            name,
            description,
            schema,
            metadata,
            settings.dialect,
            operation,
            BuiltDetails(portable, layout, table),
            fixed,
            settings.validate,
            self._service.endpoints,
            named.is_read,
            self._siblings,
            aliases=named.names,
            cache=settings.cache,
        )

    def _count(self, arguments: int) -> None:
        self._arguments += arguments
        if self._arguments > MAX_ARGUMENTS:
            location = self._service.document.description.location
            raise SourceError(f"The tools of {location} pass the limit of {MAX_ARGUMENTS:,} arguments. Filter them.")

    def _metadata(self, operation: Operation) -> dict[str, Any]:
        body = operation.body
        return {
            "tool_type": "APIM",
            "path": self._asset_path,
            "title": self._service.title,
            "service_name": self.pins.service_name,
            "service_version_name": self._service.version,
            "endpoint_name": operation.endpoint,
            "method": operation.method,
            "url": (operation.server or "").partition("?")[0] + operation.path,
            "header": {**operation.headers, "Content-Type": body.media_type} if body else operation.headers,
            "security": operation.security,
            "tags": list(operation.tags),
        }

    def _is_withheld(self, entry: ListedOperation, blueprint: Blueprint) -> bool:
        # An operation is recognised by its path or by its name, so changing one of them frees no fixed argument.
        lost = self.pins.lost_fixed([entry.key, blueprint.name], frozenset(blueprint.fixed))
        if lost:
            self._warn(f"withheld, because it no longer takes the fixed argument {', '.join(sorted(lost))}")
        return bool(lost)

    def _pinned(self, key: str, blueprint: Blueprint) -> Blueprint:
        self._at = key
        operation = blueprint.operation
        endpoint_move = self.pins.endpoint_move(key, operation)
        moved = endpoint_move or self.pins.origin_move(key, operation)
        if moved:
            self._warn(f"its calls are refused, because {moved}. To accept that, make a new generator")
        operation = replace(operation, key_places=self.pins.kept_key_places(operation))
        return replace(blueprint, operation=operation, moved=moved, origin_moved_only=bool(moved) and not endpoint_move)

    def _fixed_but_offered(self, built: list[Blueprint]) -> Iterator[tuple[str, list[str]]]:
        offered = {blueprint.name: _offered_names(blueprint) for blueprint in built if self._settings.fixed}
        for name in self._settings.fixed:
            like = {other for other in set().union(*offered.values()) if spells(other, [name])}
            if like:
                yield name, [f"{tool} ({', '.join(sorted(has & like))})" for tool, has in offered.items() if has & like]


def has_argument(parsed: Parsed, name: str, settings: Settings) -> bool:
    """Whether `fixed` would set this name in an operation. Reading them all is slow, so the text is searched first."""
    if not parsed.may_spell(name):
        return False
    service = parsed.open()
    found = False
    reader = OperationReader(service, settings.base_url, settings.preferred_content_type, lambda _: None)
    for entry in service.entries:
        with suppress(Exception):  # The build tells of an operation that can't be read.
            found = found or bool(take_fixed(reader.table, reader.read(entry), [name])[0])
    parsed.close(service)
    return found


def _why_no_address(description: Description) -> str:
    return description.no_address if isinstance(description, Export) else ""


def _packed(blueprint: Blueprint) -> Blueprint:
    operation = replace(blueprint.operation, responses=PackedResponses.of(blueprint.operation.responses))
    return replace(blueprint, operation=operation)


def _offered_names(blueprint: Blueprint) -> set[str]:
    arguments = (key.partition(":")[2] for key in (blueprint.layout.places or {}).values())
    return {*arguments, *nested_names(decode(blueprint.portable.schema))}
