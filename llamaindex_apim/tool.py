"""A tool of the core as a FunctionTool."""

import inspect
import keyword
from base64 import b64encode
from collections.abc import Callable
from typing import Any

from llama_index.core.instrumentation import get_dispatcher  # type: ignore[attr-defined]
from llama_index.core.instrumentation.dispatcher import active_instrument_tags, instrument_tags  # type: ignore[attr-defined]
from llama_index.core.tools import FunctionTool, ToolMetadata, ToolOutput
from llama_index.core.tools.types import DefaultToolFnSchema
from pydantic_core import SchemaSerializer, core_schema
from workflows import Context
from workflows.context.state_store import DictState
from workflows.errors import WorkflowRuntimeError

from apim_tools.base.sync_async import ASYNC, BLOCKING, Mode, run_now
from apim_tools.model.outcome import Outcome
from apim_tools.schema.portable import description_of
from apim_tools.toolset.approval.record import PausableRun
from apim_tools.toolset.tool import Caller, Tool
from llamaindex_apim.metadata import APIMToolMetadata

_PYTHON_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}
_HOW_TO_PAUSE = "let an agent or a workflow's step await the tool"


class APIMTool(FunctionTool):
    """Takes no `Context` parameter, which would break a direct call and hide an argument of the same name."""

    requires_context = False
    ctx_param_name = None

    def __init__(self, tool: Tool, reworded: ToolMetadata | None = None) -> None:
        # FunctionTool's own constructor only inspects a Python function's signature, slowly.
        definition = tool.definition
        self._tool = tool
        self.partial_params = {}
        self._metadata = APIMToolMetadata(definition.description, definition.name, definition)
        if reworded is not None:
            schema = None if reworded.fn_schema is DefaultToolFnSchema else reworded.fn_schema
            name = reworded.name or definition.name
            self._metadata = APIMToolMetadata(reworded.description, name, definition, schema, reworded.return_direct)

    @property
    def metadata(self) -> ToolMetadata:
        return self._metadata

    def __repr__(self) -> str:
        return f"<FunctionTool {self._metadata.name}>"

    @property
    def sl_tool_metadata(self) -> dict[str, Any]:
        return self._tool.definition.sl_tool_metadata

    @property
    def fn(self) -> Callable[..., Any]:
        return self.call

    @property
    def async_fn(self) -> Callable[..., Any]:
        return self.acall

    @property
    def real_fn(self) -> Callable[..., Any]:
        """`call` with the tool's own name, signature and docstring, which are all that a CodeActAgent shows."""

        def function(*args: Any, **kwargs: Any) -> ToolOutput:
            return self.call(*args, **kwargs)

        function.__name__ = function.__qualname__ = _identifier(self._metadata.get_name())
        function.__doc__, vars(function)["__signature__"] = _python_interface(self._metadata)
        return function

    def __call__(self, /, *args: Any, **kwargs: Any) -> ToolOutput:
        return self.call(*args, **kwargs)

    def call(self, /, *args: Any, **kwargs: Any) -> ToolOutput:
        return run_now(self._call(self._arguments(args, kwargs), BLOCKING))

    async def acall(self, /, *args: Any, **kwargs: Any) -> ToolOutput:
        return await self._call(self._arguments(args, kwargs), ASYNC)

    async def _call(self, arguments: dict[str, Any], mode: Mode) -> ToolOutput:
        name = self._metadata.get_name()

        caller = Caller(
            mode=mode, context=None, run=await _workflow_run(name, arguments, mode), how_to_pause=_HOW_TO_PAUSE
        )
        subject = await self._tool.subject(arguments, mode)
        if subject is self._tool.definition:
            result = await self._tool.call(arguments, caller)
        else:
            with instrument_tags({**active_instrument_tags.get(), "sl_tool_metadata": subject.sl_tool_metadata}):
                result = await self._call_operation(arguments, caller)
        return ToolOutput(
            tool_name=name,
            content=result.text,
            raw_input={"args": (), "kwargs": arguments},
            raw_output=_StorableBytes(result.data) if isinstance(result.data, bytes) else result.data,
            is_error=not result.ok,
        )

    @get_dispatcher(__name__).span
    async def _call_operation(self, arguments: dict[str, Any], caller: Caller) -> Outcome:
        """A span's tags are fixed when it begins, so the operation's go on a span inside that of `call_tool`."""
        return await self._tool.call(arguments, caller)

    def _arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        match args:
            case ():
                return {**self.partial_params, **kwargs}
            case (dict() as given,):
                return {**self.partial_params, **given, **kwargs}
        raise TypeError(f"{self._metadata.name} takes its arguments by name, or as one dict.")


async def _workflow_run(name: str, arguments: Any, mode: Mode) -> PausableRun | None:
    """This call's place in the running workflow, if there is one."""
    try:
        ctx = Context.get_step_context()
    except WorkflowRuntimeError:
        return None
    # It uses private parts, which a direct call does without.
    from llamaindex_apim.pause import WorkflowRun, run_in_memory

    if mode.blocking or not isinstance(await ctx.store.get_state(), DictState):
        return run_in_memory(ctx, name, arguments)
    return WorkflowRun(ctx, name, arguments)


class _StorableBytes(bytes):
    """Bytes that pydantic stores as base64. It reads plain bytes as UTF-8, so a paused run could not be stored."""

    __pydantic_serializer__ = SchemaSerializer(
        core_schema.any_schema(
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda value, info: b64encode(value).decode() if info.mode_is_json() else bytes(value), info_arg=True
            )
        )
    )


def _identifier(name: str) -> str:
    return name.replace("-", "_") + "_" * keyword.iskeyword(name)


def _python_interface(metadata: ToolMetadata) -> tuple[str, inspect.Signature]:
    """A docstring and a signature. An argument whose name is a Python keyword goes in `**others`."""
    schema = metadata.get_parameters_dict()
    lines = [metadata.description, ""]
    parameters = []
    others = []
    for name, argument in schema.get("properties", {}).items():
        lines.append(f"{name}: {description_of(argument)}".removesuffix(": "))
        if not name.isidentifier() or keyword.iskeyword(name) or name == "others":
            others = [inspect.Parameter("others", inspect.Parameter.VAR_KEYWORD)]
            continue
        kind = _PYTHON_TYPES.get(str(argument.get("type")), inspect.Parameter.empty)
        default = inspect.Parameter.empty if name in schema.get("required", ()) else None
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind))
    lines += [
        "",
        "Returns a ToolOutput: `raw_output` is the parsed reply, and `is_error` says whether the call failed.",
    ]
    return "\n".join(lines), inspect.Signature(parameters + others)
