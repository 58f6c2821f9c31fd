"""All that is known of one call. A `Reply`, a model's text, a script's value and the log are views of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import httpx

from apim_tools.model.content import FullContent
from apim_tools.model.page import Page

Error = Literal[
    "arguments", "no_route", "auth", "denied", "removed", "timeout", "network", "http", "too_large", "failed"
]
"""The kinds of failure. "failed" is a built-in tool's own, or one that was stored without its kind."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Outcome:
    text: str
    """What the model reads."""
    error: Error | None = None
    data: Any = None
    """The whole body, masked but not shaped. For a built-in tool, the value that it gave."""
    truncated: bool = False
    """Whether `text` holds only a part of the body."""

    sent: bool = False
    """Whether a request may have reached the server."""
    may_be_applied: bool = False
    """Whether a write went out, and nothing has shown whether the server applied it."""
    partly_failed: bool = False
    """Whether the reply to a write that worked reports that a part of it did not, as for some rows of a batch."""
    status: int | None = None
    retry_after: float | None = None
    """The seconds for which the server asked not to be called again."""
    headers: httpx.Headers | None = None
    """The response's headers, masked."""
    body: FullContent | None = None
    """None where no response came."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """What the model needs to know beside the content, such as where a created record is."""
    handle: str | None = None
    """The name under which a workspace keeps the body."""

    answer_again: bool = False
    """Whether the database failed before a reviewer's answer was acted on, so that its question is still open."""

    page: Page | None = None
    """None unless the call succeeded."""
    has_more: bool = False
    """Whether the list has, or may have, records that this reply lacks."""
    why_partial: str | None = None
    """Why the list ends here although it may not be whole. None for a whole list, and before its last page."""

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def items(self) -> list[Any] | None:
        return self.page.items if self.page and self.ok else None

    def __repr__(self) -> str:
        return f"Outcome(error={self.error!r}, status={self.status}, text={self.text[:200]!r})"


def failure(text: str) -> Outcome:
    """A built-in tool's own failure."""
    return Outcome(text=text, error="failed")
