"""Objects that a copy must share."""

from typing import Any, Self


class Shared:
    """Frameworks deep-copy their tools, and the copies must go on sharing connections, tokens and catalogs."""

    __slots__ = ()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self
