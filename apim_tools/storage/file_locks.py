"""Locks on open files, which exclude other threads and processes, and which the system frees when a process dies."""

import os
import sys
from typing import BinaryIO


def private(path: str, flags: int) -> int:
    """An `opener` that makes a file which only its owner can read."""
    return os.open(path, flags, 0o600)


if sys.platform == "win32":
    import msvcrt

    def try_to_lock(file: BinaryIO) -> bool:
        file.seek(0)
        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

    def unlock_and_close(file: BinaryIO) -> None:
        file.close()

else:
    import fcntl

    def try_to_lock(file: BinaryIO) -> bool:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def unlock_and_close(file: BinaryIO) -> None:
        if not file.closed:
            with file:
                fcntl.flock(file, fcntl.LOCK_UN)  # A forked child would go on holding the lock.
