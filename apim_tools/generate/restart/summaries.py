"""Stores a description's summary, so that an unchanged description need not be parsed."""

from msgspec import Struct

from apim_tools.generate.compression import Parsed, Summary
from apim_tools.generate.restart.stamps import FileStamps, are_unchanged, file_stamps
from apim_tools.model.description import Description
from apim_tools.openapi.archive import unzipped
from apim_tools.openapi.document import Edit
from apim_tools.openapi.files import Files
from apim_tools.storage.slot import Slot

SUMMARIES = "summaries-1"


class _Stored(Struct):
    summary: Summary
    files: FileStamps


def load_parsed(slot: Slot, description: Description, earlier: Files | None, edit: Edit | None) -> Parsed | None:
    """`earlier` has the files that the description referred to at its last fetch."""
    stored = slot.read(_Stored)
    if stored is None:
        return None
    files = Files(unzipped(description), stored.summary.warnings, earlier)
    if not are_unchanged(files, stored.files):
        return None
    return Parsed(description, stored.summary, files, edit, slot)


def store_parsed(slot: Slot, parsed: Parsed) -> None:
    slot.write(_Stored(parsed.summary, file_stamps(parsed.files)))
