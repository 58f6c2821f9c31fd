"""Takes a service's functions from the cache where nothing that they depend on has changed, and else builds them."""

from dataclasses import replace
from typing import Any

from msgspec import Struct, json, structs

from apim_tools.catalog.function import Function, blueprint_of
from apim_tools.generate.builder import BuiltService, ServiceInputs, build_service
from apim_tools.generate.filters import Filters
from apim_tools.generate.identity import Pins, changes_in
from apim_tools.generate.restart.records import ServiceRecord, record_of, service_of
from apim_tools.generate.restart.stamps import FileStamps, are_unchanged, file_stamps, slow_hash, stamp
from apim_tools.storage.placeholders import pieces_of
from apim_tools.storage.slot import Slot

FUNCTIONS = "functions-1"

Verdicts = list[tuple[bytes, bool]]
"""Each operation's metadata, as JSON, and whether `exclude` left it out."""


class _Stored(Struct):
    """No key can cover the referenced files or what `exclude` will say, so both are asked again at each load."""

    service: ServiceRecord
    pins: Pins
    files: FileStamps
    verdicts: Verdicts


def load_or_build(inputs: ServiceInputs) -> tuple[BuiltService, Pins]:
    """Gives what `build_service` would."""
    if inputs.parsed.slot is None:
        return build_service(inputs)
    slot = _slot(inputs.parsed.slot, inputs)
    stored = slot.read(_Stored)
    if stored and _still_holds(stored, inputs):
        built = service_of(stored.service, inputs, _exact(slot, stored.pins, stored.files, stored.verdicts))
        if _has_same_reads(built, stored.pins, inputs.pins):
            return built, replace(stored.pins, first_changes=inputs.pins.first_changes)
    return _build_and_store(inputs, slot)


def _slot(summary: Slot, inputs: ServiceInputs) -> Slot:
    base_url = inputs.settings.base_url or ""
    settings = replace(
        inputs.settings,
        base_url=slow_hash(base_url) if "?" in base_url else base_url,
        fixed=dict.fromkeys(inputs.settings.fixed),  # Only their names shape a function.
        refresh=None,
        cache=None,
    )
    # This tells two predicates apart only so that they don't take turns in one slot.
    excludes = [each.__code__.co_firstlineno if hasattr(each, "__code__") else 0 for each in inputs.filters.excludes]
    # The other services' prefixes bear only on new operations, so a service that joins changes no other's stamp.
    prefixes = inputs.rivals.prefixes if inputs.pins.newcomers(inputs.parsed.entries) else ()
    return replace(
        summary,
        kind=FUNCTIONS,
        variant=stamp(summary.variant, settings, inputs.filters.rules, excludes),
        stamp=stamp(summary.stamp, replace(inputs.pins, first_changes=None), inputs.rivals.names, prefixes),
        secrets=summary.secrets | pieces_of(base_url),
    )


def _exact(slot: Slot, pins: Pins, files: FileStamps, verdicts: Verdicts) -> Slot:
    """The slot with a stamp that covers all that the functions depend on, for what is made from them in turn."""
    excluded = bytes(is_excluded for _, is_excluded in verdicts)
    return replace(slot, stamp=stamp(slot.stamp, pins.first_changes, files, excluded))


def _still_holds(stored: _Stored, inputs: ServiceInputs) -> bool:
    if not are_unchanged(inputs.parsed.files, stored.files):
        return False
    return all(inputs.filters.is_excluded(metadata) == verdict for metadata, verdict in stored.verdicts)


def _has_same_reads(built: BuiltService, then: Pins, now: Pins) -> bool:
    """The very first start has no `first_changes`, and the next has those that it recorded."""
    if then.first_changes is None and now.first_changes is not None:
        return now.first_changes.issuperset(changes_in(entry for entry in built.entries if entry.is_read))
    return then.first_changes == now.first_changes


def _build_and_store(inputs: ServiceInputs, slot: Slot) -> tuple[BuiltService, Pins]:
    verdicts: Verdicts = []
    built, pins = build_service(replace(inputs, filters=_recording(inputs.filters, verdicts)))
    files = file_stamps(inputs.parsed.files)
    record = record_of(built)
    if record:
        slot.write(_Stored(record, pins, files, verdicts))
    exact = _exact(slot, pins, files, verdicts)
    functions = [Function(structs.replace(blueprint_of(function), slot=exact)) for function in built.functions]
    return replace(built, functions=functions), pins


def _recording(filters: Filters, verdicts: Verdicts) -> Filters:
    def exclude(metadata: dict[str, Any]) -> bool:
        text = json.encode(metadata)
        is_excluded = filters.is_excluded(text)
        verdicts.append((text, is_excluded))
        return is_excluded

    return replace(filters, excludes=(exclude,)) if filters.excludes else filters
