"""What LlamaIndex shows a model of a tool."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from llama_index.core.tools import ToolMetadata
from pydantic import BaseModel, ConfigDict, create_model

from apim_tools.model.definition import Definition
from apim_tools.schema.dialects.schemas import parts_of
from apim_tools.schema.portable import NULL, Schema


@dataclass(init=False, repr=False)
class APIMToolMetadata(ToolMetadata):
    """A class costs a millisecond to make, so `fn_schema` is made only for a caller that asks for it."""

    _definition: Definition = None  # type: ignore[assignment]  # A field, so that dataclasses.replace keeps it.

    def __init__(
        self,
        description: str,
        name: str | None,
        _definition: Definition,
        fn_schema: type[BaseModel] | None = None,
        return_direct: bool = False,
    ) -> None:
        self.description = description
        self.name = name
        self.return_direct = return_direct
        self._definition = _definition
        if fn_schema is not None:
            self.fn_schema = fn_schema

    def __repr__(self) -> str:
        return f"ToolMetadata(name={self.name!r}, description={self.description!r})"

    def __getstate__(self) -> dict[str, Any]:
        """Without a class of our making, which cannot be pickled and is made again when wanted."""
        return {key: value for key, value in vars(self).items() if key != "fn_schema" or self._has_users_schema()}

    @cached_property
    def sl_tool_metadata(self) -> dict[str, Any]:
        return self._definition.sl_tool_metadata

    @cached_property  # type: ignore[misc]
    def fn_schema(self) -> type[BaseModel] | None:  # type: ignore[override]
        return _model(self._definition)

    def get_parameters_dict(self) -> dict[str, Any]:
        return super().get_parameters_dict() if self._has_users_schema() else self._definition.json_schema

    def to_openai_tool(self, skip_length_check: bool = False) -> dict[str, Any]:
        """Always with `strict`: where it is missing, OpenAI's Responses API makes every argument required."""
        tool = super().to_openai_tool(skip_length_check)
        tool["function"]["strict"] = self._definition.strict and not self._has_users_schema()
        return tool

    def _has_users_schema(self) -> bool:
        schema = vars(self).get("fn_schema")
        return schema is not None and not issubclass(schema, _Arguments)


class _Arguments(BaseModel):
    """Carries a JSON schema, and checks no value: the function does that."""

    model_config = ConfigDict(extra="allow", protected_namespaces=())
    __definition__: ClassVar[Definition]

    @classmethod
    def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
        schema = cls.__definition__.json_schema
        if cls.__definition__.dialect == "gemini":
            _move_null_into_branches(schema)
        return schema


def _move_null_into_branches(schema: Schema) -> None:
    """Google's client would write a union's null as `nullable` beside `anyOf`, where Vertex AI refuses any keyword."""
    for part in list(parts_of(schema)):
        if len(part.get("anyOf", ())) > 2 and NULL in part["anyOf"]:
            part["anyOf"].remove(NULL)
            for branch in part["anyOf"]:
                branch["nullable"] = True


def _model(definition: Definition) -> type[BaseModel]:
    schema = definition.json_schema
    required = schema.get("required", ())
    # A name that pydantic keeps for itself passes as an extra.
    names = [
        name for name in schema["properties"] if not (name[0] == "_" or name == "Config" or hasattr(BaseModel, name))
    ]
    fields: dict[str, Any] = {name: (Any, ... if name in required else None) for name in names}
    model = create_model(definition.name, __base__=_Arguments, **fields)
    model.__definition__ = definition
    return model
