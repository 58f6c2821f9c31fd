"""One client's call of a tool, and what both generations of the protocol do with its questions."""

from dataclasses import dataclass
from typing import Any

from mcp.types import ElicitResult

from apim_tools.toolset.result import Result
from apim_tools.toolset.toolset import Toolset, refuse_unseen

FORM_WITHOUT_FIELDS: dict[str, Any] = {"type": "object", "properties": {}}


@dataclass(frozen=True, kw_only=True)
class ClientCall:
    toolset: Toolset
    name: str
    arguments: dict[str, Any]
    context: Any
    user: str | None

    async def start(self) -> Result:
        return await self.toolset.acall(self.name, self.arguments, self.context)

    async def answer(self, question_id: str, answer: ElicitResult) -> Result:
        """The client's own user answered, so the caller is the reviewer."""
        approved = answer.action == "accept"
        return await self.toolset.aresume(question_id, approved, context=self.context, reviewer=self.user)

    async def refuse(self, result: Result, reason: str) -> Result:
        """Says no to a question that nobody can be asked, and to any that follow. A script then reports its writes."""
        if result.question is None:
            return result
        while result.question is not None:
            result = await refuse_unseen(self.toolset, result.question.id, reason, self.context)
        text = result.text
        return Result(ok=False, text=text if reason in text else f"{text}\n{reason}")


def sendable(text: str) -> str:
    """The SDK can't write half of a surrogate pair, which JSON from an API may hold."""
    return text.encode(errors="replace").decode()
