"""The workspace, as a program holds it."""

import os
import shutil
import tempfile
import weakref
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from apim_tools.base.errors import SettingsError
from apim_tools.base.shared import Shared
from apim_tools.http.upload import chunks_of
from apim_tools.reply.reading import kind_of_file
from apim_tools.request.files import guessed_type, plain_name
from apim_tools.storage.entry import About, Entry
from apim_tools.storage.folder import Folder

_LEAST_PREVIEW_CHARS = 200


class Workspace(Shared):
    """Keeps long replies and files, so that a model can work with a handle in place of their content.

    Args:
        path: A folder, which processes can share and which survives a restart. By default, a temporary one.
        preview_chars: A longer reply is kept, and previewed in this many characters; a write's in a quarter of them.
        max_bytes: Past this size the oldest entries are evicted, and the files that the program added last.
        keep_seconds: How long an entry lasts.

    Example:
        workspace = Workspace(".kept")
        toolkit = APIMToolkit(generator, workspace=workspace)
        question = f"Attach {workspace.add('cup.png')} to order 7."
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        preview_chars: int = 4_000,
        max_bytes: int = 2**30,
        keep_seconds: float = 86_400,
    ) -> None:
        _check(path, preview_chars, max_bytes, keep_seconds)
        self.preview_chars = preview_chars
        self._temporary = path is None
        if path is None:
            path = tempfile.mkdtemp(prefix="apim-workspace-")
            weakref.finalize(self, _delete, path, os.getpid())
        self._folder = Folder(Path(path).expanduser().absolute(), max_bytes, keep_seconds)
        try:
            self._folder.prepare()
        except OSError as error:
            raise SettingsError(f"Workspace: {path} can't be used as a folder ({error.strerror}).") from None

    def add(self, path_or_bytes: str | os.PathLike[str] | bytes, filename: str | None = None) -> str:
        """Keeps a copy of a file that the end user supplied, and returns its handle. Raises `OSError`."""
        if isinstance(path_or_bytes, bytes | bytearray | memoryview):
            return self._add(BytesIO(path_or_bytes), filename)
        if not isinstance(path_or_bytes, str | os.PathLike):
            raise SettingsError(f"workspace.add takes a path or bytes, not {type(path_or_bytes).__name__}.")
        with Path(path_or_bytes).open("rb") as file:
            return self._add(file, filename or Path(path_or_bytes).name)

    def get(self, handle: str) -> Entry:
        """What the handle holds. Raises a `LookupError`, which is also an `APIMError`, if it is unknown or expired."""
        return self._folder.get(handle)

    def _add(self, file: BinaryIO, filename: str | None) -> str:
        name = plain_name(filename)
        head = next(chunks := chunks_of(file), b"")
        about = About(kind=kind_of_file(head, guessed_type(name)), media_type=guessed_type(name), filename=name)
        return self._folder.put(chain([head], chunks), lambda: about, added=True).handle

    def __repr__(self) -> str:
        return f"Workspace({str(self._folder.root)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        folder = self._folder
        settings = {"max_bytes": folder.max_bytes, "keep_seconds": folder.keep_seconds}
        return _reopened, (folder.root, self._temporary, {"preview_chars": self.preview_chars, **settings})


def folder_of(workspace: Workspace) -> Folder:
    return workspace._folder  # noqa: SLF001


def chosen_workspace(setting: Workspace | bool | None) -> Workspace | None:
    """A toolkit's `workspace=` as an object."""
    if not isinstance(setting, Workspace | bool | None):
        raise SettingsError(f"workspace= takes True or a Workspace(path), not {type(setting).__name__}.")
    return Workspace() if setting is True else setting or None


def _reopened(root: Path, temporary: bool, settings: dict[str, Any]) -> Workspace:
    """A copy shares a temporary folder for as long as its original lives."""
    return Workspace(None if temporary and not root.is_dir() else root, **settings)


def _delete(path: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked worker's exit must leave its parent's folder alone.
        shutil.rmtree(path, ignore_errors=True)


def _check(path: object, preview_chars: object, max_bytes: object, keep_seconds: object) -> None:
    if not isinstance(path, str | os.PathLike | None) or path == "":
        raise SettingsError("Workspace: path must name a folder, or be None for a temporary one.")
    if type(preview_chars) is not int or preview_chars < _LEAST_PREVIEW_CHARS:
        raise SettingsError(f"Workspace: preview_chars must be a whole number, {_LEAST_PREVIEW_CHARS} or more.")
    if type(max_bytes) is not int or max_bytes < 1:
        raise SettingsError("Workspace: max_bytes must be a whole number, 1 or more.")
    if isinstance(keep_seconds, bool) or not isinstance(keep_seconds, int | float) or not keep_seconds > 0:
        raise SettingsError("Workspace: keep_seconds must be a number of seconds above 0.")
