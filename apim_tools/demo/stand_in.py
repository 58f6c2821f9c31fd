"""A few rules that stand in for a language model. Like a model, they see only the conversation and the tools."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import uuid4

Ask = Callable[..., Any]
"""`ask(tool, topic, **arguments)` gives the tool's reply. The topic finds another agent that has the tool."""

Reviewer = Callable[[str], bool]
"""Takes a question, and says whether to approve."""

_WARM_BELOW = 8
_LIGHT_FROM = 22
_WEIGHTS = {"warm": "warm enough", "medium": "the right weight", "light": "light enough"}
_AGENT = re.compile(r"""['"]([^'"]+)['"]: (['"].*?['"])[,}]""")  # LlamaIndex prints its agents as a dict.


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, Any]
    id: str = field(default_factory=lambda: f"call_{uuid4().hex[:12]}")


@dataclass(frozen=True)
class Message:
    """A message in a form that belongs to neither framework."""

    role: str
    """One of system, user, assistant and tool."""
    text: str = ""
    calls: Sequence[ToolCall] = ()
    answers: str | None = None
    """The id of the call whose result this is."""


def respond(messages: Sequence[Message], tools: Mapping[str, str]) -> Message:
    """The next message, given the description of each tool by name."""
    start = max((index for index, message in enumerate(messages) if message.role == "user"), default=0)
    for rule in RULES:
        if messages and (match := re.search(rule.pattern, messages[start].text, re.IGNORECASE)):
            try:
                return Message("assistant", rule.answer(_Turn(messages[start:], tools).ask, match))
            except _Unanswered as unanswered:
                return unanswered.message
    examples = " ".join(f'"{rule.example}"' for rule in RULES)
    return Message("assistant", f"I am a rule-based stand-in, and follow only requests like these: {examples}")


class _Unanswered(Exception):
    """Stops a rule that lacks a reply. It runs again from the top once the reply is in the conversation."""

    def __init__(self, text: str = "", *calls: ToolCall) -> None:
        self.message = Message("assistant", text, calls)


class _Turn:
    """What has happened since the user last spoke."""

    def __init__(self, messages: Sequence[Message], tools: Mapping[str, str]) -> None:
        self._tools = tools
        self._calls = {call.id: call for message in messages for call in message.calls}
        self._results = {self._calls[m.answers].name: m.text for m in messages if m.answers in self._calls}

    def ask(self, tool: str, topic: str, /, **arguments: Any) -> Any:
        if tool in self._results:
            return _parse(tool, self._results[tool])
        if tool in self._tools:
            raise _Unanswered("", ToolCall(tool, arguments))
        if colleague := self._colleague(topic):
            raise _Unanswered("", ToolCall("handoff", {"to_agent": colleague, "reason": f"I have no {topic} tool."}))
        raise _Unanswered(f"I am sorry, but I have no {topic} tool, so I cannot help with that.")

    def _colleague(self, topic: str) -> str | None:
        tried = [call.arguments.get("to_agent") for call in self._calls.values()]
        agents = _AGENT.findall(self._tools.get("handoff", ""))
        return next((name for name, about in agents if topic in about.lower() and name not in tried), None)


def _parse(tool: str, result: str) -> Any:
    # A script's value may be followed by a list of the writes that were refused.
    value = result.partition("\n")[0] if tool == "run_python" else result
    try:
        return json.loads(value)
    except ValueError:  # The store's replies are JSON, and a failure is prose.
        raise _Unanswered(f"I am sorry, but {tool} did not succeed: {result}") from None


class Rule(NamedTuple):
    example: str
    pattern: str
    answer: Callable[[Ask, re.Match[str]], str]


def _recommend(ask: Ask, request: re.Match[str]) -> str:
    weather = ask("getWeather", "weather", city=request["city"].strip())
    degrees = weather["temperature_c"]
    conditions = weather["conditions"]
    warmth = "warm" if degrees < _WARM_BELOW else "medium" if degrees < _LIGHT_FROM else "light"
    wet = conditions in ("rain", "snow")
    department = "women" if "women" in request.string.lower() else "men"
    outfit = _outfit(ask("listItems", "clothes", department=department, warmth=warmth), wet)

    def justify(item: dict[str, Any]) -> str:
        dry = f", and waterproof against the {conditions}" if wet and item["waterproof"] else ""
        return f"- {item['name']} ({item['sku']}, EUR {item['price']}): {_WEIGHTS[warmth]} for {degrees} degrees{dry}."

    verdict = "I recommend:" if outfit else "I am sorry, but nothing in stock suits that."
    opening = f"The weather in {weather['city']}: {conditions}, {degrees} degrees Celsius. {verdict}"
    return "\n".join([opening, *map(justify, outfit)])


def _outfit(items: list[dict[str, Any]], wet: bool) -> list[dict[str, Any]]:
    """At most three items in stock, each of another category, waterproof ones first when it is wet."""
    by_category: dict[str, dict[str, Any]] = {}
    for item in sorted(items, key=lambda item: item["waterproof"] != wet):
        if item["stock"] > 0:
            by_category.setdefault(item["category"], item)
    return list(by_category.values())[:3]


def _restock(ask: Ask, request: re.Match[str]) -> str:
    item = ask("updateItem", "stock", sku=request["sku"], stock=int(request["stock"]))
    return f"Done. The stock of {item['name']} ({item['sku']}) is now {item['stock']}."


_RESTOCK_ALL = """\
items = all_items("listItems", limit=5)
low = [item for item in items if item["stock"] < {least}]
results = call_each("updateItem", [{{"sku": item["sku"], "stock": {stock}}} for item in low])
done = [item for item, result in zip(low, results) if result["ok"]]
worth = sum(({stock} - item["stock"]) * item["price"] for item in done)
{{"items": len(items), "low": len(low), "restocked": [item["sku"] for item in done], "worth": worth}}"""


def _restock_all(ask: Ask, request: re.Match[str]) -> str:
    found = ask("run_python", "Python", code=_RESTOCK_ALL.format(**request.groupdict()))
    opening = f"Of {found['items']} items, {found['low']} had fewer than {request['least']} in stock."
    if not found["restocked"]:
        return f"{opening} None was restocked."
    return f"{opening} I restocked {', '.join(found['restocked'])}. The added stock is worth EUR {found['worth']:,}."


def _size(ask: Ask, request: re.Match[str]) -> str:
    user = ask("getUser", "user", id=int(request["id"]))
    return f"User {user['id']}, in {user['city']}, wears size {user['size']}."


RULES = [
    Rule("Recommend women's clothing for the weather in Paris.", r"weather in (?P<city>[^,.?!]+)", _recommend),
    Rule("Set the stock of W-101 to 20.", r"stock of (?P<sku>\S+) to (?P<stock>-?\d+)", _restock),
    Rule(
        "Restock every item with fewer than 8 in stock to 20.",
        r"fewer than (?P<least>\d+) in stock to (?P<stock>\d+)",
        _restock_all,
    ),
    Rule("What size does user 2 wear?", r"size.*\buser (?P<id>\d+)", _size),
]
