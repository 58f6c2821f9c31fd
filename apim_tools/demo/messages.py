"""A conversation in a form that belongs to neither framework."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, Any]
    id: str = field(default_factory=lambda: f"call_{uuid4().hex[:12]}")


@dataclass(frozen=True)
class Message:
    role: str
    """One of system, user, assistant and tool."""
    text: str = ""
    calls: Sequence[ToolCall] = ()
    answers: str | None = None
    """The id of the call whose result this is."""
