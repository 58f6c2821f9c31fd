"""A few rules in the place of a language model. Like one, they know only the conversation and the tools on offer."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from apim_tools.demo.messages import Message, ToolCall
from apim_tools.demo.rules import RULES

_AGENT = re.compile(r"""['"]([^'"]+)['"]: (['"].*?['"])[,}]""")  # LlamaIndex prints its agents as a dict.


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
    try:
        return json.loads(result)
    except ValueError:  # The store's replies are JSON, and a failure is prose.
        raise _Unanswered(f"I am sorry, but {tool} did not succeed: {result}") from None
