"""A call's outcome, as a program sees it."""

import json
from dataclasses import dataclass, field
from typing import Any

import httpx
from msgspec.json import format as format_json

from apim_tools.base.html import BAD, GOOD, block, element, panel
from apim_tools.model.outcome import Error, Outcome

_SHOWN = 200


@dataclass(frozen=True, kw_only=True, repr=False)
class Reply:
    """The outcome of a call, whether it succeeded or not.

    Args:
        text: What the model reads.
        error: The kind of failure, such as "http" or "timeout"; `None` for a success.
        status: The response's status; `None` where no response came.
        headers: The response's headers, without `Set-Cookie`.
        data: The whole body: parsed JSON, `str`, `bytes` or `None`.
        truncated: Whether `text` holds only a part of the body.
        items: This page's records, unshaped like `data`. `None` for a failure or a single record, even one with a list.
        has_more: Whether there is, or may be, another page.

    Example:
        reply = router.call(catalog["listOrders"], {"limit": 50})
        if reply.ok:
            print(len(reply.items), "orders, and more" if reply.has_more else "orders")
    """

    text: str
    error: Error | None = None
    status: int | None = None
    headers: httpx.Headers = field(default_factory=httpx.Headers)
    data: Any = None
    truncated: bool = False
    items: list[Any] | None = field(default=None, compare=False)
    has_more: bool = field(default=False, compare=False)

    @property
    def ok(self) -> bool:
        return self.error is None

    def __repr__(self) -> str:
        text = self.text if len(self.text) <= _SHOWN else self.text[:_SHOWN] + "…"
        return f"Reply(ok={self.ok}, status={self.status}, error={self.error!r}, text={text!r})"

    def _repr_html_(self) -> str:
        verdict = "OK" if self.ok else f"Failed: {self.error}"
        notes = [f"HTTP {self.status}" if self.status else "no response"]
        if self.truncated:
            notes.append("cut to fit")
        heading = element("b", verdict, style=f"color:{GOOD if self.ok else BAD}")
        return panel(element("div", heading, f" ({', '.join(notes)})"), block(_indented(self.text)))


def as_reply(outcome: Outcome) -> Reply:
    return Reply(
        text=outcome.text,
        error=outcome.error,
        status=outcome.status,
        headers=httpx.Headers() if outcome.headers is None else outcome.headers,
        data=outcome.data,
        truncated=outcome.truncated,
        items=outcome.items,
        has_more=outcome.has_more,
    )


def _indented(text: str) -> str:
    """Indents the JSON that a reply begins with. Any note after it, and any other reply, stays as it is."""
    try:
        end = json.JSONDecoder().raw_decode(text)[1]
        return format_json(text[:end], indent=2) + text[end:]
    except (ValueError, RecursionError):
        return text
