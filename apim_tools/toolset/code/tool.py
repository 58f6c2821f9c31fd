"""The tool `run_python`."""

from contextlib import suppress
from typing import Any

from apim_tools.base.errors import DatabaseError
from apim_tools.model.content import Content
from apim_tools.model.outcome import Outcome, failure
from apim_tools.toolset.approval.attempt import QuestionStillOpen
from apim_tools.toolset.builtin import BuiltinTool
from apim_tools.toolset.code import report
from apim_tools.toolset.code.manual import DESCRIPTION, about_the_sandbox
from apim_tools.toolset.code.record import ScriptRecord, Unusable
from apim_tools.toolset.code.script import Script
from apim_tools.toolset.registry import Registry
from apim_tools.toolset.script_limits import Code, Stopped
from apim_tools.toolset.tool import Caller
from apim_tools.toolset.workspace.content import text_content
from apim_tools.toolset.workspace.keeping import shown
from apim_tools.toolset.workspace.workspace import Workspace, for_user

_LONGEST_CODE = 200_000


class RunPython(BuiltinTool):
    def __init__(self, registry: Registry, limits: Code, workspace: Workspace) -> None:
        code = {"type": "string", "description": about_the_sandbox(limits)}
        super().__init__(registry, "run_python", DESCRIPTION, {"code": code}, ["code"])
        self._limits = limits
        self._workspace = workspace

    async def run(self, arguments: dict[str, Any], caller: Caller) -> Outcome:
        code = _unfenced(arguments["code"])
        if len(code) > _LONGEST_CODE:
            return failure(f"Not run: the script is longer than {_LONGEST_CODE:,} characters.")
        try:
            async with ScriptRecord(caller.run, self._workspace, self.settings.database, caller) as record:
                return record.result or await record.finish(await self._run(code, record, caller))
        except Unusable as why:
            return failure(str(why))

    async def _run(self, code: str, record: ScriptRecord, caller: Caller) -> Outcome:
        offer = await self.registry.offer(caller.context, caller.mode)
        workspace = for_user(self._workspace, caller.user)
        script = Script(self._limits, record, self.registry, offer, workspace, caller)
        try:
            value = await script.run(code)
        except (Stopped, DatabaseError) as why:
            if isinstance(why, DatabaseError) and record.was_resumed:
                raise await _left_open(why, record) from None
            text = report.after_failure(str(why), code, script.sandbox.line, record, script.sandbox.printed)
            return failure(await self._shown(text_content(text), workspace, caller))
        output = await self._shown(report.output(script.sandbox.printed, value), workspace, caller)
        return Outcome(text="\n".join([output, *report.after_success(record)]), data=value)

    async def _shown(self, content: Content, workspace: Workspace, caller: Caller) -> str:
        """The model chose what the script gives it, so that is shown whole up to the length of a reply."""
        if len(content.text) <= self.settings.max_reply_chars:
            return content.text
        room = min(workspace.preview_chars, self.settings.max_reply_chars)
        return await caller.mode.run_blocking(shown, workspace, content, room)


async def _left_open(error: DatabaseError, record: ScriptRecord) -> QuestionStillOpen:
    """The script goes on when its question is answered again, so the record should have all results so far."""
    with suppress(DatabaseError, Stopped):
        await record.flush()
    still_open = error if isinstance(error, QuestionStillOpen) else QuestionStillOpen.after(error)
    sent = sum("write" in entry and result.sent for entry, result in record.calls())
    return QuestionStillOpen(f"{still_open} Writes that the script has sent so far, and won't repeat: {sent}.")


def _unfenced(code: str) -> str:
    """Models sometimes wrap a script as they would in a message."""
    first, _, rest = code.strip().partition("\n")
    return rest.removesuffix("```") if first.startswith("```") else code
