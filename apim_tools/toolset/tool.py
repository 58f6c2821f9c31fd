"""A tool as an adapter sees it: a definition and a way to call it."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from apim_tools.base.context import context_or_ambient
from apim_tools.base.shared import Shared
from apim_tools.base.sync_async import Mode
from apim_tools.model.definition import Definition
from apim_tools.model.outcome import Outcome
from apim_tools.toolset.approval import PausableRun

FrameworkTool = TypeVar("FrameworkTool")


@dataclass(slots=True, repr=False)
class Caller:
    """What an adapter knows of the place that a tool is called from."""

    mode: Mode
    context: Any
    """The end user's context, from the framework or else from `apim_tools.context`."""
    find_run: Callable[[], Awaitable[PausableRun | None]]
    """The call's place in a run that can pause, if there is one. Ask at most once, and only for approval."""
    how_to_pause: str
    """Advice for the programmer whose run can't pause."""

    def __post_init__(self) -> None:
        self.context = context_or_ambient(self.context)


class Tool(Shared, ABC):
    definition: Definition

    @abstractmethod
    async def call(self, arguments: Any, caller: Caller) -> Outcome:
        """Waits only through `caller.mode`. A refusal or a failure is a result, never an exception."""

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
