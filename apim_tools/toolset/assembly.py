"""Puts a toolset together: the operations of its sources, and the built-in tools that its settings ask for."""

from collections.abc import Sequence
from typing import Any

from apim_tools.base.errors import needs_extra
from apim_tools.generate.refresh.live import LiveCatalog
from apim_tools.toolset.read_reply import ReadReply
from apim_tools.toolset.registry import Registry, ToolSource
from apim_tools.toolset.search.tools import CallTool, SearchTools
from apim_tools.toolset.settings import Settings
from apim_tools.toolset.tool import Tool


class FullRegistry(Registry):
    """A registry with its built-in tools, which need the registry themselves."""

    def __init__(self, sources: Sequence[ToolSource | LiveCatalog], settings: Settings) -> None:
        super().__init__(sources, settings)
        tools: list[Tool] = []
        if settings.search:
            tools += [SearchTools(self), CallTool(self)]
        if settings.workspace:
            tools.append(ReadReply(self, settings.workspace))
        if settings.code and settings.workspace:
            with needs_extra("code=", "code", "pydantic_monty"):
                from apim_tools.toolset.code.tool import RunPython
            tools.append(RunPython(self, settings.code, settings.workspace))
        self.builtins.update({tool.definition.name: tool for tool in tools})

    def __reduce__(self) -> tuple[Any, ...]:
        return FullRegistry, (self.sources, self.settings)
