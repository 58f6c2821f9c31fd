"""The parts of a function that only a call or a manual needs. From the cache, they are decoded at their first use."""

from functools import cached_property

from msgspec import Struct, json, msgpack

from apim_tools.model.operation import Node, SchemaTable
from apim_tools.request.dialects.translation import Portable
from apim_tools.schema.layout import Layout


class BuiltDetails(Struct, frozen=True, gc=False):
    portable: Portable
    layout: Layout
    table: SchemaTable


class StoredTable:
    """A service's schemas as JSON, which unlike MessagePack holds a bound of any size."""

    def __init__(self, text: bytes) -> None:
        self._text = text

    @cached_property
    def nodes(self) -> SchemaTable:
        return json.decode(self._text, type=SchemaTable)


class StoredDetails(Struct, frozen=True, dict=True):
    """It holds its own bytes, so nothing that happens to the cache later can reach it."""

    arguments: bytes
    """The portable schema's root and the layout, as MessagePack."""
    schema: bytes
    max_bytes: int
    stored_table: StoredTable

    @cached_property
    def _decoded(self) -> tuple[Portable, Layout]:
        root, layout = msgpack.decode(self.arguments, type=tuple[Node, Layout])
        return Portable(root, self.schema, self.max_bytes), layout

    @property
    def portable(self) -> Portable:
        return self._decoded[0]

    @property
    def layout(self) -> Layout:
        return self._decoded[1]

    @property
    def table(self) -> SchemaTable:
        return self.stored_table.nodes
