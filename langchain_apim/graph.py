"""What a tool can learn of the LangGraph task that it runs in. Plain tools work without LangGraph."""

from typing import Any

from langchain_core.runnables.config import var_child_runnable_config

from apim_tools.base.errors import unsupported_version


def task() -> tuple[Any, str] | None:
    """The thread's id and the task's namespace, or None outside a graph."""
    config = var_child_runnable_config.get() or {}
    configurable = config.get("configurable", {})
    namespace = configurable.get("checkpoint_ns", "")
    # A user's own config may name a namespace too, but only a task's metadata names one.
    in_task = namespace and "langgraph_checkpoint_ns" in config.get("metadata", ())
    return (configurable.get("thread_id"), namespace) if in_task else None


def context() -> Any:
    """The `context=` of the graph's run."""
    if task() is None:
        return None
    from langgraph.runtime import get_runtime

    runtime: Any = get_runtime()
    if runtime is None:  # Falling back on the ambient context could send the call as another user.
        raise unsupported_version("LangGraph", "gives a task no runtime, so the end user is unknown")
    return runtime.context
