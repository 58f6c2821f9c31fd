"""How the readers say that a text cannot be read."""

from apim_tools.base.limits import MAX_NESTING


class Unreadable(Exception):
    """A file can't be parsed. The message gives the cause and line, and the caller adds the file's name."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(f"line {line}: {cause}" if line else cause)


class PastLimit(Unreadable):
    """A file is past a safety limit, so no other reader is tried."""


def too_deep(line: int | None = None) -> PastLimit:
    return PastLimit(f"it is nested past the limit of {MAX_NESTING} levels", line)
