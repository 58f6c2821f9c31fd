"""What a tool can learn of the LangGraph task that it runs in, without importing LangGraph.

LangGraph's private configuration keys appear here and nowhere else.
"""

from typing import Any

from langchain_core.runnables.config import var_child_runnable_config


def setting(key: str) -> Any:
    config = var_child_runnable_config.get()
    return config.get("configurable", {}).get(key) if config else None


def context() -> Any:
    return getattr(setting("__pregel_runtime"), "context", None)


def checkpointer() -> Any:
    return setting("__pregel_checkpointer") or None


def execution() -> Any:
    """An object that lives as long as this execution of the task, and is shared by all the calls in it."""
    return setting("__pregel_scratchpad").get_null_resume


def is_async() -> bool:
    """Whether the graph runs on an event loop. A running loop does not tell: a notebook always has one."""
    return "loop" in getattr(setting("__pregel_call"), "keywords", ())
