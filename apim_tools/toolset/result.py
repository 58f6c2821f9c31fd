"""What a `Toolset` gives for a call."""

import json
from dataclasses import dataclass, field
from typing import Any

from apim_tools.base.html import block, code, element, panel, table
from apim_tools.base.terminal import spelled_out

_MOST_ROWS = 300
_LONGEST_CELL = 500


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
        parts = [element("b", f"{self.name} waits for approval"), block(self.text)]
        if self.changes:
            numbered = any("call" in change for change in self.changes)
            headings = ("Call", "Field", "Before", "After")
            rows = [_cells(change) for change in self.changes[:_MOST_ROWS]]
            parts.append(table(headings, rows) if numbered else table(headings[1:], [row[1:] for row in rows]))
        if len(self.changes) > _MOST_ROWS:
            parts.append(element("div", f"The table has the first {_MOST_ROWS} of {len(self.changes):,} changes."))
        return panel(*parts)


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


def _cells(change: dict[str, Any]) -> list[str]:
    name = code(spelled_out(str(change["field"])))
    return [str(change.get("call", "")), name, _value(change.get("before")), _value(change.get("after"))]


def _value(value: Any) -> str:
    if value is None:
        return element("i", "no value")
    text = spelled_out(json.dumps(value, ensure_ascii=False))
    return code(text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…")
