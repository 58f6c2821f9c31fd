"""A zip of a description and the files that it refers to. Nothing is written to disk, and no reference leaves it."""

import io
import posixpath
import re
import stat
import unicodedata
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from apim_tools.base import limits
from apim_tools.base.errors import SourceError
from apim_tools.model.description import Description
from apim_tools.openapi.syntax.json_text import members, whole
from apim_tools.openapi.syntax.parse import is_zip, parse

_VERSION = re.compile(rb"""(?:openapi|swagger)["']?\s*+:\W*+[23]""")
_SUFFIXES = (".json", ".jsonc", ".yaml", ".yml", ".txt", "")
_CLUTTER = re.compile(r"(?:^|/)(?:__MACOSX/|\.git/|node_modules/|\._|\.DS_Store$)")
_ENTRY = b"PK\x01\x02"
_ENCRYPTED = 0x1
_NAMED_IN_UTF8 = 0x800
_MAX_ENTRIES = 4 * limits.MAX_FILES  # Folders are entries too, and macOS adds a twin for each file.
_MAX_LISTED = 10


def unzipped(description: Description) -> Description:
    """The main file of a zip, with the zip's other files as its neighbours. Any other description is left as it is."""
    if not (isinstance(description.content, bytes) and is_zip(description.content)):
        return description
    files = _extract(description.content, description.location)
    main = _Member(files, _main_name(files, description.location), description.location)
    found = main.fetch(None)
    return replace(description, content=found.content, location=found.location, neighbour=main.neighbour)


@dataclass(frozen=True, repr=False)
class _Member:
    files: dict[str, bytes]
    name: str
    archive: str

    def fetch(self, previous: Description | None) -> Description:
        return previous or Description(content=self.files[self.name], location=f"{self.name} in {self.archive}")

    def neighbour(self, reference: str) -> "_Member":
        name = _referred(reference, self.name)
        if ":" in reference or name.startswith(("/", "../")):
            raise SourceError(f"{self.archive} is a zip, so it may refer only to the files in it.")
        # On Windows and macOS, where the zip may have been made, a reference works in any case.
        matches = [name] if name in self.files else [other for other in self.files if other.lower() == name.lower()]
        if len(matches) != 1:
            raise SourceError(f"{self.archive} holds no such file.")
        return replace(self, name=matches[0])


def _referred(reference: str, holder: str) -> str:
    """The name in the zip that a reference in the file `holder` stands for."""
    return _normal(posixpath.join(posixpath.dirname(holder), _normal(unquote(reference))))


def _normal(name: str) -> str:
    """Some Windows tools write backslashes, and macOS splits accents from their letters."""
    return posixpath.normpath(unicodedata.normalize("NFC", name).replace("\\", "/"))


# Reading the files.


def _extract(content: bytes, location: str) -> dict[str, bytes]:
    if content.count(_ENTRY) > _MAX_ENTRIES:  # Merely listing a million entries would take long.
        raise SourceError(f"{location} holds more entries than the limit for a zip, {_MAX_ENTRIES:,}.")
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            entries = {_name_of(entry): entry for entry in archive.infolist() if _is_file(entry)}
            entries = {name: entry for name, entry in entries.items() if not _CLUTTER.search(name)}
            _check(list(entries.values()), location)
            return {name: _read(archive, entry) for name, entry in entries.items()}
    except (BadZipFile, zlib.error, EOFError, ValueError, OverflowError, NotImplementedError):
        raise SourceError(f"Cannot read {location}: the zip is damaged or cut short.") from None


def _is_file(entry: ZipInfo) -> bool:
    return not entry.filename.endswith(("/", "\\")) and not stat.S_ISLNK(entry.external_attr >> 16)


def _name_of(entry: ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _NAMED_IN_UTF8:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return _normal(name).lstrip("/")


def _check(entries: list[ZipInfo], location: str) -> None:
    if sum(entry.file_size for entry in entries) > limits.MAX_DESCRIPTION_BYTES:
        raise SourceError(f"{location} unpacks past the size limit of {limits.MAX_DESCRIPTION_BYTES >> 20} MiB.")
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise SourceError(f"{location} is a zip with a password. Unpack it, or zip it again without one.")
    # zipfile can't bound what the other methods unpack to.
    if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
        raise SourceError(f"{location} is a zip that is not compressed with Deflate. Unpack it, or zip it again.")


def _read(archive: ZipFile, entry: ZipInfo) -> bytes:
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)  # Without a size, an entry that understates its own would unpack whole.


# Telling which file is the main one.


def _main_name(files: dict[str, bytes], location: str) -> str:
    names = [name for name in sorted(files) if _may_be_main(name, files[name])]
    if len(names) > 1:
        names = _distinct_roots({name: _data(files[name], f"{name} in {location}") for name in names}) or names
    if len(names) > 1:
        raise SourceError(
            f"{location} holds {len(names)} descriptions: {_listed(names)}. Unpack it, and give the path of one."
        )
    if not names and len(files) != 1:  # For a lone file, its own error says more.
        raise SourceError(
            f'{location} holds no JSON or YAML file with an "openapi" or "swagger" key. '
            f"Its files are: {_listed(sorted(files)) or 'none'}."
        )
    return next(iter(names or files))


def _may_be_main(name: str, content: bytes) -> bool:
    is_data = posixpath.splitext(name)[1].lower() in _SUFFIXES
    return is_data and _VERSION.search(content.replace(b"\0", b"")) is not None  # UTF-16 pads ASCII with zeros.


def _data(content: bytes, location: str) -> dict[str, Any]:
    return {key: whole(value) for key, value in members(parse(content, location, [])).items()}


def _distinct_roots(candidates: dict[str, dict[str, Any]]) -> list[str]:
    """Leaves out files of shared components, files whose paths another includes, and a YAML file's JSON twin."""
    included = {name for holder, data in candidates.items() for name in _included_by(holder, data)}
    roots: dict[str, dict[str, Any]] = {}
    for name, data in candidates.items():
        is_root = data.keys() & {"openapi", "swagger"} and (data.get("paths") or data.get("x-ms-paths"))
        is_twin = any(posixpath.dirname(name) == posixpath.dirname(other) and data == roots[other] for other in roots)
        if is_root and not is_twin and name not in included:
            roots[name] = data
    return list(roots)


def _included_by(holder: str, data: dict[str, Any]) -> set[str]:
    items = [data.get("paths"), *members(data.get("paths")).values()]
    files = (str(members(item).get("$ref", "")).partition("#")[0] for item in items)
    return {_referred(file, holder) for file in files if file} - {holder}


def _listed(names: list[str]) -> str:
    listed = ", ".join(repr(name[:200]) for name in names[:_MAX_LISTED])
    return listed if len(names) <= _MAX_LISTED else f"{listed} and {len(names) - _MAX_LISTED} more"
