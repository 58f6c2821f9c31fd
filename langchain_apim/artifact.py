"""A reply's data in a form that LangGraph's checkpointers can store."""

from typing import Any

_STORABLE_INTEGERS = range(-(2**63), 2**64)
_DEEPEST = 200


def storable(data: Any, depth: int = 0) -> Any:
    """An integer past 64 bits becomes its digits, and nesting too deep to store becomes an ellipsis."""
    if isinstance(data, int):
        return data if data in _STORABLE_INTEGERS else str(data)
    if not isinstance(data, dict | list):
        return data
    if depth == _DEEPEST:
        return "…"
    if isinstance(data, dict):
        return {key: storable(value, depth + 1) for key, value in data.items()}
    return [storable(item, depth + 1) for item in data]
