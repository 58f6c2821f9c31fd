"""What a model is shown of a tool."""

from typing import Any

from msgspec import Struct
from msgspec.json import decode, encode


class Definition(Struct, frozen=True):
    """What a model is shown of a tool. It holds no part of the description that it came from."""

    name: str
    description: str
    schema: bytes
    metadata: dict[str, Any]
    dialect: str

    @property
    def strict(self) -> bool:
        return self.dialect == "strict"

    @property
    def json_schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = decode(self.schema)
        return schema

    @property
    def sl_tool_metadata(self) -> dict[str, Any]:
        metadata: dict[str, Any] = decode(encode(self.metadata))
        return metadata
