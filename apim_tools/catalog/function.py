"""One operation, as a model sees it and as it is called."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import httpx

from apim_tools.base.context import context_or_ambient
from apim_tools.base.shared import Shared
from apim_tools.base.sync_async import BLOCKING, run_now
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.display import function_html


class Function(Shared):
    """A tool's definition, and the request that its arguments give. Made by a `FunctionGenerator`; immutable.

    Example:
        function = generator.generate()["getOrder"]
        print(function.json_schema, function.request({"id": 7}).url)
    """

    __slots__ = ("__weakref__", "_blueprint")

    def __init__(self, _blueprint: Blueprint, /) -> None:
        self._blueprint = _blueprint

    @property
    def name(self) -> str:
        return self._blueprint.name

    @property
    def description(self) -> str:
        return self._blueprint.description

    @property
    def json_schema(self) -> dict[str, Any]:
        """The schema of the arguments: a new dict each time."""
        return self._blueprint.json_schema

    @property
    def sl_tool_metadata(self) -> dict[str, Any]:
        """SnapLogic's eleven keys: a new dict each time."""
        return self._blueprint.sl_tool_metadata

    def request(self, arguments: Mapping[str, Any], context: Any = None) -> httpx.Request:
        """The request that these arguments give, without credentials and unsent. Raises `ArgumentError`."""
        call = Call(self, self._blueprint.check(arguments), context_or_ambient(context))

        async def evaluate(function: Callable[[Call], Any], what: str) -> Any:
            return await BLOCKING.resolve(function(call), f"the function for {what}")

        return self._blueprint.request(call.arguments, run_now(self._blueprint.fixed_values(evaluate)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Function):
            return NotImplemented
        mine = self._blueprint
        theirs = blueprint_of(other)
        return mine is theirs or (mine.metadata == theirs.metadata and mine.behaviour() == theirs.behaviour())

    def __hash__(self) -> int:
        return hash((self.name, self.description))

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self._blueprint,)

    def __repr__(self) -> str:
        return f"<Function {self.name}: {self._blueprint.operation.method} {self._blueprint.operation.path}>"

    def _repr_html_(self) -> str:
        return function_html(self._blueprint)


@dataclass(frozen=True, slots=True)
class Call:
    """One call, as a credential's function, a fixed argument or an `approve` predicate sees it.

    Args:
        function: The function that is called.
        arguments: Its arguments, repaired and valid.
        context: Whatever the program knows of the end user. The model never sees it.

    Example:
        def is_costly(call: Call) -> bool:
            return call.arguments.get("price", 0) > call.context["limit"]
    """

    function: Function
    arguments: Mapping[str, Any]
    context: Any = field(default=None, repr=False)  # It often holds a token.


def blueprint_of(function: Function) -> Blueprint:
    return function._blueprint  # noqa: SLF001
