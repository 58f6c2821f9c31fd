"""Shows portable tools in the strict dialect, on a model turn where LangChain will turn strict mode on.

LangChain would make every argument required, and the model would invent a value for each.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool
from msgspec.json import decode

from apim_tools.catalog.catalog import by_name
from apim_tools.catalog.function import blueprint_of
from apim_tools.toolset.builtin import BuiltinTool
from apim_tools.toolset.registry import OperationTool
from apim_tools.toolset.tool import Tool, ToolCache
from langchain_apim import private
from langchain_apim.schema import args_schema
from langchain_apim.tool import shown_as_strict, tool_of

# The mark is stored with the model's message, so that a run which resumes elsewhere reads its calls the same way.
_MARK = "apim_dialect"
_STRICT = "strict/1"


def applies(request: ModelRequest[Any]) -> bool:
    if request.model_settings.get("strict"):
        return True
    return request.response_format is not None and private.format_forces_strict(request)


class StrictTools:
    """Keeps each tool's strict schema from one turn to the next."""

    def __init__(self) -> None:
        self._schemas = ToolCache(_strict_schema)

    def shown(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        return request.override(tools=list(map(self._shown, request.tools)))

    def _shown(self, given: BaseTool | dict[str, Any]) -> BaseTool | dict[str, Any]:
        tool = tool_of(given)
        if isinstance(given, dict) or tool is None or tool.definition.dialect != "portable":
            return given
        if given.args_schema != args_schema(tool.definition):
            return given  # A schema that the user changed is theirs.
        return given.model_copy(update={"args_schema": decode(self._schemas.one(tool))})


def marked(response: ModelResponse[Any]) -> ModelResponse[Any]:
    """Notes that the response's calls are in the strict dialect."""
    for message in response.result:
        if isinstance(message, AIMessage) and message.tool_calls:
            message.response_metadata[_MARK] = _STRICT
    return response


@contextmanager
def reading(request: ToolCallRequest) -> Iterator[None]:
    """Has the tool itself convert a marked call, so that an edit by a later middleware's reviewer is converted too."""
    token = shown_as_strict.set(tool_of(request.tool) is not None and _is_marked(request))
    try:
        yield
    finally:
        shown_as_strict.reset(token)


def _is_marked(request: ToolCallRequest) -> bool:
    state = request.state
    call_id = request.tool_call["id"]
    for message in reversed(state.get("messages", ()) if isinstance(state, dict) else ()):
        if isinstance(message, AIMessage) and any(call["id"] == call_id for call in message.tool_calls):
            return message.response_metadata.get(_MARK) == _STRICT
    return False


def _strict_schema(tool: Tool) -> bytes:
    if isinstance(tool, BuiltinTool):
        return tool.blueprint.translated("strict").schema
    snapshot = tool.registry.last if isinstance(tool, OperationTool) else None
    function = by_name(snapshot.catalog).get(tool.definition.name) if snapshot else None
    return blueprint_of(function).translated("strict").schema if function else tool.definition.schema
