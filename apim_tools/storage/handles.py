"""Turns handles into entries, for one user or for the program itself."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from apim_tools.storage.entry import HANDLE, About, Absence, Entry, HandleError, Reader, gone
from apim_tools.storage.folder import open_folders


class Store(Protocol):
    """Where entries are kept: a `Folder`, or `DatabaseEntries`. A name is a handle's 16 letters and digits."""

    def put(self, content: Iterable[bytes], about: Callable[[], About], *, added: bool, owner: str | None) -> Entry: ...

    def find(self, name: str, reader: Reader) -> Entry | Absence: ...

    def link(self, name: str, other: str) -> None: ...

    def linked(self, name: str) -> str | None: ...


@dataclass(frozen=True)
class Handles:
    """What is put belongs to the reader's user. Without one, it is anyone's."""

    store: Store
    reader: Reader

    def put(self, content: Iterable[bytes], about: Callable[[], About], *, added: bool = False) -> Entry:
        """Raises `OSError`, and leaves nothing behind. `about` is asked once the last of the content is written."""
        return self.store.put(content, about, added=added, owner=self.reader.owner)

    def get(self, handle: object) -> Entry:
        """Raises `HandleError`. Another user's handle gives the same error as one that never existed."""
        name = _name_in(handle)
        found = self.store.find(name, self.reader)
        if isinstance(found, Entry):
            return found
        if found == "gone":
            raise gone(f"ref:{name}")
        if any(isinstance(folder.find(name, self.reader), Entry) for folder in open_folders()):
            raise HandleError(
                f"{handle} is an unknown handle here: it is in another toolkit's workspace, and repeating the read "
                "won't help. Tell the user that the program must give its toolkits the same Workspace."
            )
        raise HandleError(f"{handle} is an unknown handle. Copy it exactly, or repeat the read that gave it.")

    def link(self, handle: str, other: str) -> None:
        """Notes that the entry `other` continues the entry `handle`. The note goes when that entry does."""
        self.store.link(_name_in(handle), other)

    def linked(self, handle: str) -> Entry | None:
        other = self.store.linked(_name_in(handle))
        with suppress(HandleError):
            return self.get(other) if other else None
        return None


def _name_in(handle: object) -> str:
    """Only these 16 letters and digits ever become part of a path."""
    found = HANDLE.fullmatch(handle) if isinstance(handle, str) else None
    if not found:
        raise HandleError(f'{handle!r:.80} is not a handle. A handle is "ref:" and 16 letters or digits.')
    return found[1]
