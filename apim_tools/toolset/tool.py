"""A tool as an adapter sees it: a definition and a way to call it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from apim_tools.base.context import context_or_ambient
from apim_tools.base.errors import DatabaseError
from apim_tools.base.shared import Shared
from apim_tools.base.sync_async import Mode
from apim_tools.model.definition import Definition
from apim_tools.model.outcome import Outcome, failure
from apim_tools.toolset.approval.attempt import QuestionStillOpen
from apim_tools.toolset.approval.record import PausableRun
from apim_tools.toolset.rules.book import Denied
from apim_tools.toolset.settings import Settings

FrameworkTool = TypeVar("FrameworkTool")


@dataclass(frozen=True, kw_only=True, repr=False)
class Caller:
    """What a front end knows of the place that a tool is called from."""

    mode: Mode
    context: Any
    """The end user's context, where the framework passes one."""
    run: PausableRun | None
    """The call's place in a run that can pause or run again, if there is one."""
    how_to_pause: str
    """Advice for the programmer whose run can't pause."""
    call_id: str | None = None
    """The model's own id for this call, for the span."""
    reviewed_elsewhere: Container[str] = ()
    """The operations that the framework's own approval guards, but can't see when this tool calls them."""
    user: str | None = None
    """`Tool.call` works it out from the context."""
    denial: str | None = None
    """Why the user could not be told, and so every call is denied."""


class Tool(Shared, ABC):
    definition: Definition
    settings: Settings

    async def call(self, arguments: Any, caller: Caller) -> Outcome:
        """Waits only through `caller.mode`. A refusal or a failure is an outcome. A pause is the framework's signal."""
        caller = replace(caller, context=context_or_ambient(caller.context))
        try:
            caller = replace(caller, user=self.settings.user_of(caller.context))
        except Denied as why:
            caller = replace(caller, denial=str(why))
        try:
            return await self._call(arguments, caller)
        except QuestionStillOpen as error:
            if caller.run is not None:
                await caller.run.ask_again(str(error))
            return Outcome(text=str(error), error="failed", answer_again=True)
        except DatabaseError as error:
            return failure(f"Not sent: {error}")

    @abstractmethod
    async def _call(self, arguments: Any, caller: Caller) -> Outcome: ...

    async def subject(self, arguments: Any, mode: Mode) -> Definition:
        """The tool that a trace of this call is about. For `call_tool`, it is the operation that is called."""
        return self.definition

    def __repr__(self) -> str:
        return f"<{self.definition.name}>"


class ToolCache(Generic[FrameworkTool]):
    """Builds a framework's tool object when it is first wanted, and again only once its definition has changed."""

    def __init__(self, build: Callable[[Tool], FrameworkTool]) -> None:
        self._build = build
        self._built: dict[str, tuple[Tool, FrameworkTool]] = {}

    def one(self, tool: Tool) -> FrameworkTool:
        built = self._built.get(tool.definition.name)
        if built is None or built[0] is not tool:
            built = self._built[tool.definition.name] = tool, self._build(tool)
        return built[1]

    def each(self, tools: Iterable[Tool]) -> list[FrameworkTool]:
        return list(map(self.one, tools))
