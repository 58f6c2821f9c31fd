"""The workspace, as a program holds it."""

import os
import shutil
import tempfile
import weakref
from functools import partial
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from apim_tools.base.errors import SettingsError
from apim_tools.base.shared import Shared
from apim_tools.http.upload import chunks_of
from apim_tools.reply.reading import kind_of_file
from apim_tools.request.files import guessed_type, plain_name
from apim_tools.storage.database import Database, client_of
from apim_tools.storage.digests import user_digest
from apim_tools.storage.entry import About, Entry, Reader
from apim_tools.storage.folder import Folder
from apim_tools.storage.handles import Handles, Store
from apim_tools.storage.logs import FileLogs, Logs

_LEAST_PREVIEW_CHARS = 200


class Workspace(Shared):
    """Keeps long replies and files, so that a model can work with a handle in place of their content.

    Args:
        path: A folder or a `Database`, which workers can share and which survives a restart. By default, a
            temporary folder.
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
        path: str | os.PathLike[str] | Database | None = None,
        *,
        preview_chars: int = 4_000,
        max_bytes: int = 2**30,
        keep_seconds: float = 86_400,
    ) -> None:
        _check(path, preview_chars, max_bytes, keep_seconds)
        self.preview_chars = preview_chars
        self._max_bytes = max_bytes
        self._keep_seconds = keep_seconds
        self._temporary = path is None
        if path is None:
            path = tempfile.mkdtemp(prefix="apim-workspace-")
            weakref.finalize(self, _delete, path, os.getpid())
        self._place = path if isinstance(path, Database) else _prepared_folder(path, max_bytes, keep_seconds)

    def add(
        self, path_or_bytes: str | os.PathLike[str] | bytes, filename: str | None = None, *, user: str | None = None
    ) -> str:
        """Keeps a copy of a file that the end user supplied, and returns its handle. Raises `OSError`.

        With `user`, the handle is unknown to every other user's calls. Without, it is anyone's.
        """
        if isinstance(path_or_bytes, bytes | bytearray | memoryview):
            return self._add(BytesIO(path_or_bytes), filename, user)
        if not isinstance(path_or_bytes, str | os.PathLike):
            raise SettingsError(f"workspace.add takes a path or bytes, not {type(path_or_bytes).__name__}.")
        with Path(path_or_bytes).open("rb") as file:
            return self._add(file, filename or Path(path_or_bytes).name, user)

    def get(self, handle: str, *, user: str | None = None) -> Entry:
        """What the handle holds. Raises a `LookupError`, which is also an `APIMError`, if it is unknown or expired.

        With `user`, another user's handle is unknown. Without, any handle is read.
        """
        return self._handles(user).get(handle)

    def _add(self, file: BinaryIO, filename: str | None, user: str | None) -> str:
        name = plain_name(filename)
        chunks = chunks_of(file)
        head = next(chunks, b"")
        about = About(kind=kind_of_file(head, guessed_type(name)), media_type=guessed_type(name), filename=name)
        return self._handles(user).put(chain([head], chunks), lambda: about, added=True).handle

    def _handles(self, user: str | None) -> Handles:
        return Handles(self._store(), Reader(user_digest(user), reads_any=user is None))

    def _store(self) -> Store:
        if isinstance(self._place, Folder):
            return self._place
        from apim_tools.storage.sql.entries import DatabaseEntries

        return DatabaseEntries(client_of(self._place), self._max_bytes, self._keep_seconds)

    def __repr__(self) -> str:
        place = str(self._place.root) if isinstance(self._place, Folder) else self._place
        return f"Workspace({place!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        settings: dict[str, Any] = {
            "preview_chars": self.preview_chars,
            "max_bytes": self._max_bytes,
            "keep_seconds": self._keep_seconds,
        }
        if isinstance(self._place, Database):
            return partial(Workspace, **settings), (self._place,)
        return _reopened, (self._place.root, self._temporary, settings)


class _UserView(Workspace):
    """The same entries, as one user's calls see them."""

    def __init__(self, workspace: Workspace, user: str | None) -> None:
        vars(self).update(vars(workspace))
        self._original = workspace  # A temporary folder lasts only as long as this does.
        self._user = user

    def _handles(self, user: str | None) -> Handles:
        return Handles(self._store(), Reader(user_digest(self._user), reads_any=False))

    def __reduce__(self) -> tuple[Any, ...]:
        return _UserView, (self._original, self._user)


def max_bytes_of(workspace: Workspace) -> int:
    return workspace._max_bytes  # noqa: SLF001


def for_user(workspace: Workspace, user: str | None) -> Workspace:
    """A view for a model's call. What it keeps is this user's, and no other user's handle is known to it."""
    return _UserView(workspace, user)


def folder_of(workspace: Workspace) -> Handles:
    return workspace._handles(None)  # noqa: SLF001


def spool_folder(workspace: Workspace) -> Path:
    """Where a large reply waits, in a private file without a name, until it is kept."""
    place = workspace._place  # noqa: SLF001
    return place.entries if isinstance(place, Folder) else Path(tempfile.gettempdir())


def script_logs(workspace: Workspace) -> Logs:
    place = workspace._place  # noqa: SLF001
    if isinstance(place, Folder):
        return FileLogs(place.records)
    from apim_tools.storage.sql.logs import DatabaseLogs

    return DatabaseLogs(client_of(place))


def chosen_workspace(setting: Workspace | bool | None, database: Database | None = None) -> Workspace | None:
    """A toolset's `workspace=` as an object."""
    if not isinstance(setting, Workspace | bool | None):
        raise SettingsError(f"workspace= takes True or a Workspace(path), not {type(setting).__name__}.")
    return Workspace(database) if setting is True else setting or None


def _prepared_folder(path: str | os.PathLike[str], max_bytes: int, keep_seconds: float) -> Folder:
    folder = Folder(Path(path).expanduser().absolute(), max_bytes, keep_seconds)
    try:
        folder.prepare()
    except OSError as error:
        raise SettingsError(f"Workspace: {path} can't be used as a folder ({error.strerror}).") from None
    return folder


def _reopened(root: Path, temporary: bool, settings: dict[str, Any]) -> Workspace:
    """A copy shares a temporary folder for as long as its original lives."""
    return Workspace(None if temporary and not root.is_dir() else root, **settings)


def _delete(path: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked worker's exit must leave its parent's folder alone.
        shutil.rmtree(path, ignore_errors=True)


def _check(path: object, preview_chars: object, max_bytes: object, keep_seconds: object) -> None:
    if not isinstance(path, str | os.PathLike | Database | None) or path == "":
        raise SettingsError("Workspace: path must name a folder, or be a Database, or None for a temporary folder.")
    if isinstance(path, str) and "://" in path:
        raise SettingsError("Workspace: path is a URL, not a folder. For a database, use Workspace(Database(url)).")
    if type(preview_chars) is not int or preview_chars < _LEAST_PREVIEW_CHARS:
        raise SettingsError(f"Workspace: preview_chars must be a whole number, {_LEAST_PREVIEW_CHARS} or more.")
    if type(max_bytes) is not int or max_bytes < 1:
        raise SettingsError("Workspace: max_bytes must be a whole number, 1 or more.")
    if isinstance(keep_seconds, bool) or not isinstance(keep_seconds, int | float) or not keep_seconds > 0:
        raise SettingsError("Workspace: keep_seconds must be a number of seconds above 0.")
