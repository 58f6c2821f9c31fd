"""One tool, tied to the source that it came from and the router that sends it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from apim_tools.catalog import Catalog
from apim_tools.function import Function
from apim_tools.generation import live
from apim_tools.routing.reply import Error, Reply

if TYPE_CHECKING:
    from apim_tools.toolset.toolset import Origin, Toolset


class Binding:
    """`function` is what the model was shown. A call goes by whatever the source says now."""

    __slots__ = ("function", "since", "source", "toolset")

    def __init__(self, toolset: "Toolset", source: "Origin", function: Function, since: int) -> None:
        self.toolset = toolset
        self.source = source
        self.function = function
        self.since = since  # When a refresh brought the name; 0 where it was there from the start.

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<{self.function.name}>"

    def latest(self) -> Function | None:
        catalog = self.source if isinstance(self.source, Catalog) else live.current([self.source._live])[0]
        return catalog._by_name.get(self.function.name)

    async def alatest(self) -> Function | None:
        catalog = self.source if isinstance(self.source, Catalog) else (await live.acurrent([self.source._live]))[0]
        return catalog._by_name.get(self.function.name)

    def call(self, arguments: Mapping[str, Any], context: Any) -> Reply:
        function = self.latest()
        return self.removed() if function is None else self.toolset.router.call(function, arguments, context)

    async def acall(self, arguments: Mapping[str, Any], context: Any) -> Reply:
        function = await self.alatest()
        return self.removed() if function is None else await self.toolset.router.acall(function, arguments, context)

    def removed(self) -> Reply:
        return self.refuse("removed", f"Not sent. {self.function.name} was removed from the tools on offer.")

    def refuse(self, error: Error, text: str) -> Reply:
        return self.toolset.router._refuse(self.function, error, text)
