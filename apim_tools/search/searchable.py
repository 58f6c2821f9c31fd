"""What the search needs to know of a tool."""

from collections.abc import Mapping
from typing import Any, Protocol

from apim_tools.model.operation import Operation
from apim_tools.request.dialects.translation import Portable
from apim_tools.storage.cache import Cache
from apim_tools.storage.slot import Slot


class Searchable(Protocol):
    """A catalog's `Blueprint` is one. The index refers to it weakly, so its class must allow that."""

    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...

    @property
    def metadata(self) -> Mapping[str, Any]: ...

    @property
    def operation(self) -> Operation: ...

    @property
    def portable(self) -> Portable: ...

    @property
    def is_read(self) -> bool: ...

    @property
    def cache(self) -> Cache | None: ...

    @property
    def slot(self) -> Slot | None: ...
