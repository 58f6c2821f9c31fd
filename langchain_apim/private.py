"""Every use of a private part of LangChain or LangGraph. Check this file when raising either's version.

Where such a part has gone, a call raises or is refused. It is never sent without its approval or its end user.
"""

import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

from langchain_core.runnables import ensure_config
from langchain_core.tools import StructuredTool

from apim_tools.base.errors import unsupported_version


class WholeArgumentsTool(StructuredTool):
    """Passes `_run` the arguments as one dict. As keywords, LangChain would drop `config` and `run_manager`."""

    def _filter_injected_args(self, tool_input: dict[str, Any]) -> dict[str, Any]:
        return dict(tool_input)  # Nothing is injected, so a trace shows every argument.

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (tool_input, tool_call_id), {}


def checkpointer() -> Any:
    """The checkpointer of the running graph, or None where it has none."""
    return _setting("__pregel_checkpointer") or None


def task_execution() -> tuple[Any, Any]:
    """Objects that all the calls in a task share: one lives as long as the task, and one is new at each retry."""
    scratchpad = _setting("__pregel_scratchpad")
    return scratchpad.get_null_resume, scratchpad.interrupt_counter


def has_bare_answer() -> bool:
    """Whether this run of the graph, or of one around it, was given a `Command(resume=...)` that names no interrupt."""
    return any(
        getattr(loop.input, "resume", None) is not None and "__pregel_resume_map" not in loop.config["configurable"]
        for loop in _loops()
    )


def reviewed_by_middleware() -> dict[str, Any]:
    """The `interrupt_on` of each `HumanInTheLoopMiddleware` in the running agent."""
    module = sys.modules.get("langchain.agents.middleware.human_in_the_loop")
    reviewed: dict[str, Any] = {}
    if module is None:  # A program that has not imported it has none.
        return reviewed
    for loop in islice(_loops(), 1):
        for node in loop.nodes.values():
            owner = getattr(getattr(node.bound, "func", None), "__self__", None)
            if isinstance(owner, module.HumanInTheLoopMiddleware):
                reviewed |= owner.interrupt_on
    return reviewed


def _loops() -> Iterator[Any]:
    """The loop that runs this graph, and then those of the graphs around it."""
    call = _setting("__pregel_call")
    while call is not None:
        loop = getattr(getattr(call, "keywords", {}).get("schedule_task"), "__self__", None)
        if not all(hasattr(loop, part) for part in ("input", "config", "nodes")):
            raise unsupported_version("LangGraph", "does not show a task the run that it belongs to")
        yield loop
        call = loop.config["configurable"].get("__pregel_call")  # type: ignore[union-attr]


def drop_bare_answer() -> None:
    _setting("__pregel_scratchpad").get_null_resume(True)


def drop_repeated_answer() -> None:
    """LangGraph gives an answer that names a task's first interrupt to the task's open one too, whichever that is."""
    settings = ensure_config()["configurable"]
    answers = _setting("__pregel_scratchpad").resume
    by_id = settings.get("__pregel_resume_map")
    if not by_id or len(answers) < 2:
        return
    try:
        from langgraph.types import _interrupt_id
    except ImportError:
        raise unsupported_version("LangGraph", "does not show which interrupt an answer is for") from None
    first, last = (_interrupt_id(settings["checkpoint_ns"], place) for place in (0, len(answers) - 1))
    if last not in by_id and answers[-1] is by_id.get(first):
        answers.pop()


def graph_is_async() -> bool:
    """Whether the graph runs on an event loop. A running loop does not tell: a notebook always has one."""
    return "loop" in getattr(_setting("__pregel_call"), "keywords", ())


def format_forces_strict(request: Any) -> bool:
    """Whether `create_agent` will bind the tools as strict, as OpenAI's chat completions need beside a format."""
    from langchain.agents.factory import _is_openai_compatible_model, _supports_provider_strategy
    from langchain.agents.structured_output import ProviderStrategy, ToolStrategy

    model = request.model
    strategy = request.response_format
    if isinstance(strategy, ToolStrategy) or getattr(model, "use_responses_api", False):
        return False
    is_native = isinstance(strategy, ProviderStrategy) or _supports_provider_strategy(model, request.tools)
    return is_native and _is_openai_compatible_model(model)


def _setting(key: str) -> Any:
    configurable = ensure_config()["configurable"]
    if key not in configurable:
        raise unsupported_version("LangGraph", f"gives a task no {key}")
    return configurable[key]
