"""What reading a response needs to know of the operation that gave it."""

from collections.abc import Sequence
from typing import Protocol

from apim_tools.model.operation import Operation
from apim_tools.openapi.siblings import Sibling
from apim_tools.reply.paging.scheme import Scheme


class Described(Protocol):
    """A catalog's `Blueprint` is one."""

    @property
    def operation(self) -> Operation: ...

    @property
    def is_read(self) -> bool: ...

    @property
    def siblings(self) -> Sequence[Sibling]: ...

    @property
    def paging(self) -> Scheme: ...

    @property
    def shows_etag(self) -> bool: ...
