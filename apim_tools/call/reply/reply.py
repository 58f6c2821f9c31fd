"""What came of a call."""

from dataclasses import dataclass, field, fields
from email.message import Message
from email.utils import collapse_rfc2231_value
from functools import cached_property
from typing import Any, Literal, NamedTuple

import httpx

from apim_tools.call.paging.items import items_of
from apim_tools.call.paging.page import Page
from apim_tools.call.reply.decoding import Content
from apim_tools.http.headers import HeaderValues

Error = Literal["arguments", "no_route", "auth", "denied", "removed", "timeout", "network", "http", "too_large"]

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

    @property
    def ok(self) -> bool:
        return self.error is None

    @cached_property
    def items(self) -> list[Any] | None:
        """This page's records, unshaped like `data`. None for a failure, or a single record, even one with a list."""
        if not self.ok:
            return None
        return page.items if (page := page_of(self)) else items_of(self.data)

    @cached_property
    def has_more(self) -> bool:
        """Whether there is, or may be, another page."""
        return page.next.has_more if (page := page_of(self)) else False

    def __getstate__(self) -> dict[str, Any]:
        """A copy keeps the answers about paging, but not the request or the cursor that they came from."""
        return {name: getattr(self, name) for name in (*(one.name for one in fields(self)), "items", "has_more")}

    def __repr__(self) -> str:
        text = self.text if len(self.text) <= _SHOWN else self.text[:_SHOWN] + "…"
        return f"Reply(ok={self.ok}, status={self.status}, error={self.error!r}, text={text!r})"

    def _repr_html_(self) -> str:
        from apim_tools.notebook.display import reply_html

        return reply_html(self)


class Whole(NamedTuple):
    """A response's content, masked and shaped but not cut."""

    content: Content
    body: bytes | None
    """The bytes as they arrived. None where masking or shaping changed them."""
    headers: HeaderValues
    notes: dict[str, str]
    """What the model needs to know beside the content, such as where a created thing is."""

    @property
    def altered(self) -> bool:
        return self.body is None

    @property
    def filename(self) -> str | None:
        """The name that the server suggests, without any folder."""
        message = Message()
        message["Content-Disposition"] = self.headers.get("content-disposition", "")
        # Of `filename` and `filename*`, the second is the exact one, and is parsed as a tuple.
        given = [value for name, value in message.get_params([], "Content-Disposition") if name == "filename"]
        name = collapse_rfc2231_value(max(given, key=lambda value: isinstance(value, tuple), default=""))
        name = "".join(filter(str.isprintable, name)).replace("\\", "/").rpartition("/")[2]
        return name[-255:] if name.strip(". ") else None


# The rest is kept beside a reply's fields, so that comparing, printing or storing a reply never meets it.


def with_sources(reply: Reply, whole: Whole, page: Page | None) -> Reply:
    vars(reply).update(_whole=whole, _page=page)
    return reply


def whole_of(reply: Reply) -> Whole | None:
    """None where no response came."""
    return vars(reply).get("_whole")


def page_of(reply: Reply) -> Page | None:
    """None unless the call succeeded."""
    return vars(reply).get("_page")


def amended(reply: Reply, **changes: Any) -> Reply:
    """Like `dataclasses.replace`, but the copy is still the same page."""
    copy = object.__new__(Reply)
    vars(copy).update(vars(reply), **changes)
    vars(copy).pop("items", None)  # It follows from the fields, which may have changed.
    return copy


def with_text(reply: Reply, text: str, *, truncated: bool) -> Reply:
    return amended(reply, text=text, truncated=truncated)


def settle_has_more(reply: Reply, *, has_more: bool) -> Reply:
    """Records what asking for the next page has shown."""
    vars(reply)["has_more"] = has_more
    return reply
