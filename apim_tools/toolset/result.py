"""What a `Toolset` gives for a call."""

import json
from dataclasses import dataclass, field
from typing import Any

from apim_tools.base.html import Html, block, code, element, panel, table
from apim_tools.base.terminal import spelled_out

_MOST_ROWS = 300
_LONGEST_CELL = 500
_LONGEST_CALL = 60


@dataclass(frozen=True, kw_only=True)
class Question:
    """A call that waits for a person's approval. In Jupyter, it shows its changes as a table.

    Args:
        id: What `toolset.resume` takes.
        text: All that the reviewer should read. It is plain text, so escape it for a page.
        name: The operation's tool.
        arguments: Its arguments, repaired. For a `call_each`, they are `{"calls": [...]}`.
        changes: Each change's `field`, `before` and `after`; in a `call_each` also `call`, the call's index.

    Example:
        question = toolset.call("updateItem", {"sku": "W-101", "price": 79}).question
        result = toolset.resume(question.id, input(question.text) == "yes")
    """

    id: str
    text: str
    name: str
    arguments: dict[str, Any]
    changes: list[dict[str, Any]] = field(default_factory=list)

    def _repr_html_(self) -> str:
        parts = [element("b", f"{self.name} waits for approval")]
        if self.changes:
            parts.append(self._table())
        if len(self.changes) > _MOST_ROWS:
            parts.append(element("div", f"The table has the first {_MOST_ROWS} of {len(self.changes):,} changes."))
        # Only the text has the user, the fixed values and the read that the changes rest on, so it is never folded.
        return panel(*parts, block(self.text))

    def _table(self) -> Html:
        headings = ("Field", "Before", "After")
        shown = self.changes[:_MOST_ROWS]
        calls = self._call_labels()
        if not calls:
            return table(headings, [_cells(change) for change in shown])
        return table(("Call", *headings), [[calls[change["call"]], *_cells(change)] for change in shown])

    def _call_labels(self) -> dict[int, str]:
        """Each call of a `call_each` by its index: its arguments where they can be told, and otherwise that index.

        An index also counts the calls that need no approval, which `arguments` leaves out. So the two can be paired
        only where every call in `arguments` has a change.
        """
        indexes = sorted({change["call"] for change in self.changes if "call" in change})
        calls = self.arguments.get("calls")
        if indexes and isinstance(calls, list) and len(calls) == len(indexes):
            return {index: _value(call, _LONGEST_CALL) for index, call in zip(indexes, calls, strict=True)}
        return {index: str(index) for index in indexes}


@dataclass(frozen=True, kw_only=True)
class Result:
    """What came of a toolset's call, or the question that it waits for.

    Args:
        ok: Whether the call worked. It is false while the call waits.
        text: What the model reads.
        data: The whole reply, or a script's last value.
        question: While the call waits, what a person must answer.

    Example:
        result = toolset.call("listOrders", {"limit": 5})
        print(result.question.text if result.question else result.text)
    """

    ok: bool
    text: str
    data: Any = field(default=None, repr=False)
    question: Question | None = None


class StillOpen(Result):
    """The database failed before the answer was acted on. The same answer may be given again."""


class AnsweredOtherwise(Result):
    """The question already has the opposite answer."""


def _cells(change: dict[str, Any]) -> list[str]:
    name = code(spelled_out(str(change["field"])))
    return [name, _value(change.get("before")), _value(change.get("after"))]


def _value(value: Any, longest: int = _LONGEST_CELL) -> str:
    if value is None:
        return element("i", "no value")
    text = spelled_out(json.dumps(value, ensure_ascii=False))
    shown = code(text if len(text) <= longest else f"{text[:longest]}…")
    # A long value would otherwise push the "After" column out of view.
    return element("div", shown, style="max-width:min(40ch,20vw);overflow-wrap:break-word")
