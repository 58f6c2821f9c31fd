"""The value that the steps pass on, and the interface that they share."""

from collections.abc import Awaitable, Callable, Container
from dataclasses import dataclass
from typing import Any

from apim_tools.call.routes.table import RouteEntry
from apim_tools.call.sender import NO_ROUTES, refusal
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.function import Call, Function, blueprint_of
from apim_tools.model.outcome import Error, Outcome
from apim_tools.model.page import Position
from apim_tools.toolset.approval import Attempt
from apim_tools.toolset.settings import Settings
from apim_tools.toolset.tool import Caller


@dataclass(frozen=True, kw_only=True, repr=False)
class ToolCall:
    """One call of an operation, as a model or a script made it. A step passes on a copy with what it has found out."""

    function: Function
    arguments: Any
    """As they were given, until the step `arguments` has checked them."""
    caller: Caller
    settings: Settings
    attempt: Attempt
    """The call's place in a run that may pause, or run again."""
    offered: Container[str]
    """The tools that a reply may name to this user."""
    position: Position | None = None
    """Which page to ask for. The arguments stay those of the first page."""
    previews: bool = False
    """Whether a model reads the reply, so that a long one is kept and previewed. A script gets all of it."""
    route: RouteEntry = NO_ROUTES

    @property
    def blueprint(self) -> Blueprint:
        return blueprint_of(self.function)

    @property
    def public(self) -> Call:
        """The call as the program's own functions see it."""
        return Call(self.function, self.arguments, self.caller.context)

    def refused(self, error: Error, text: str) -> Outcome:
        return refusal(self.blueprint, error, text, self.route)


Proceed = Callable[[ToolCall], Awaitable[Outcome]]
"""Runs the steps that come after this one."""
Step = Callable[[ToolCall, Proceed], Awaitable[Outcome]]
"""Refuses the call with an outcome of its own, or proceeds. It may change the call before, and the outcome after."""
