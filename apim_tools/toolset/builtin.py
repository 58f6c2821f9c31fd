"""The base of the tools that the library itself offers, such as `read_reply`."""

from abc import abstractmethod
from typing import Any

from msgspec.json import encode

from apim_tools.base.errors import ArgumentError
from apim_tools.call.telemetry import mark_failed, span
from apim_tools.catalog.function import blueprint_of
from apim_tools.generate.generator import FunctionGenerator
from apim_tools.model.definition import Definition
from apim_tools.model.outcome import Outcome, failure
from apim_tools.toolset.registry import Registry
from apim_tools.toolset.tool import Caller, Tool


class BuiltinTool(Tool):
    """Its arguments are repaired, checked and refused just as an operation's are."""

    read_only = False
    calls_one_operation = False
    """Whether it only hands a call on, whose steps then record any refusal."""

    def __init__(
        self, registry: Registry, name: str, description: str, properties: dict[str, Any], required: list[str]
    ) -> None:
        schema = {"type": "object", "properties": properties, "required": required}
        self.registry = registry
        self.settings = registry.settings
        body = {"required": True, "content": {"application/json": {"schema": schema}}}
        [function] = FunctionGenerator({"openapi": "3.1.0", "paths": {"/": {"post": {"requestBody": body}}}}).generate()
        # A portable check takes every dialect's arguments too, as long as no property is nullable or untyped.
        self.blueprint = blueprint_of(function)
        dialect = registry.dialect
        shown = encode(schema) if dialect == "portable" else self.blueprint.translated(dialect).schema
        self.definition = Definition(name, description, shown, {"tool_type": "builtin"}, dialect)

    async def _call(self, arguments: Any, caller: Caller) -> Outcome:
        if caller.denial and not self.calls_one_operation:
            return Outcome(text=f"Not sent: denied. {caller.denial}", error="denied")
        with span(self.definition, caller.call_id):
            try:
                result = await self.run(self.blueprint.check(arguments), caller)
            except ArgumentError as error:
                result = failure(str(error))
            if not result.ok:
                mark_failed("tool_error")
            return result

    @abstractmethod
    async def run(self, arguments: dict[str, Any], caller: Caller) -> Outcome:
        """Does the work, with valid arguments. It may raise `ArgumentError` to refuse them."""
