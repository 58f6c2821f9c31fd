"""The tool `run_python`: its definition, and what the model reads when a script ends."""

import json
from typing import Any

from apim_tools.model.content import Content
from apim_tools.model.outcome import Outcome, failure
from apim_tools.toolset.approval import StoredResult
from apim_tools.toolset.builtin import BuiltinTool
from apim_tools.toolset.code.record import ScriptRecord, Unusable
from apim_tools.toolset.code.script import Script
from apim_tools.toolset.registry import Registry
from apim_tools.toolset.script_limits import Code, Stopped
from apim_tools.toolset.tool import Caller
from apim_tools.toolset.workspace.content import json_content, text_content
from apim_tools.toolset.workspace.keeping import shown
from apim_tools.toolset.workspace.workspace import Workspace

_LONGEST_CODE = 200_000
_LONGEST_LINE = 200
_DESCRIPTION = """\
Run a Python script that calls the API's tools. Use it to count, sum, join or filter, and for many calls; for one \
look-up, call the tool. You read only what it prints and its last expression: keep that short. In a script:
- toolName(arg=value): the whole parsed reply (a handle if binary); RuntimeError on failure. Write _ for - in a name.
- all_items("toolName", **args): the items of every page, as one list.
- call_each("toolName", [args, ...]): parallel calls, with one approval; use it for several writes. Gives for each \
{"ok": True, "data": ...} or {"ok": False, "error": ...}: check them.
- load(handle): its data, str or bytes. save(value, filename): a handle, to pass as a file."""
_SANDBOX = """\
A subset of Python. Modules: json, re, math, datetime, time, random, collections, itertools, functools, statistics, \
decimal, csv, base64, hashlib, dataclasses. No others, and no files, network, environment, del, yield, await or \
exception classes. Nothing is kept between runs. Generator expressions are eager, so make writes in a for loop or \
call_each. No tool calls in map(), filter() or key=. Fields may be missing or None. Limits: {seconds:g} s, \
{max_calls} calls. Tool names that are Python builtins or helpers end in _."""


class RunPython(BuiltinTool):
    def __init__(self, registry: Registry, limits: Code, workspace: Workspace) -> None:
        code = {"type": "string", "description": _SANDBOX.format(seconds=limits.seconds, max_calls=limits.max_calls)}
        super().__init__(registry, "run_python", _DESCRIPTION, {"code": code}, ["code"])
        self._limits, self._workspace = limits, workspace

    async def run(self, arguments: dict[str, Any], caller: Caller) -> Outcome:
        if len(code := _unfenced(arguments["code"])) > _LONGEST_CODE:
            return failure(f"Not run: the script is longer than {_LONGEST_CODE:,} characters.")
        try:
            async with ScriptRecord(await caller.find_run(), self._workspace, caller.mode) as record:
                return record.result or await record.finish(await self._run(code, record, caller))
        except Unusable as why:
            return failure(str(why))

    async def _run(self, code: str, record: ScriptRecord, caller: Caller) -> Outcome:
        offer = await self.registry.offer(caller.context, caller.mode)
        script = Script(self._limits, record, self.registry, offer, self._workspace, caller)
        try:
            value = await script.run(code)
        except Stopped as why:
            report = _failure(str(why), code, script.sandbox.line, record, script.sandbox.printed)
            return failure(await self._shown(text_content(report), caller))
        return Outcome(text=await self._shown(_output(script.sandbox.printed, value), caller), data=value)

    async def _shown(self, content: Content, caller: Caller) -> str:
        if len(content.text) <= self._workspace.preview_chars:
            return content.text
        return await caller.mode.run_blocking(shown, self._workspace, content)


def _unfenced(code: str) -> str:
    """Models sometimes wrap a script as they would in a message."""
    first, _, rest = code.strip().partition("\n")
    return rest.removesuffix("```") if first.startswith("```") else code


def _output(printed: str, value: Any) -> Content:
    """A value alone stays JSON, so that `read_reply` can pick its fields."""
    if value is None:
        return text_content(printed.removesuffix("\n") or "The script ended, and printed nothing.")
    text = value if isinstance(value, str) and value else _json(value)
    if printed:
        return text_content(printed.removesuffix("\n") + f"\n{text}")
    return text_content(text) if isinstance(value, str) else json_content(value)


def _failure(why: str, code: str, line: int | None, record: ScriptRecord, printed: str) -> str:
    """The cause comes first, because the preview of a long text keeps its head and its tail."""
    lines = code.split("\n")
    place = f" at line {line}: {lines[line - 1].strip():.{_LONGEST_LINE}}" if line and line <= len(lines) else "."
    parts = [f"The script failed{place}", why]
    if writes := [_write(*write) for write in record.writes()]:
        parts += [f"Writes already sent ({len(writes)}); don't repeat those that succeeded:", *writes]
    else:
        parts.append("No write was sent.")
    return "\n".join(parts + ["Printed:", printed.removesuffix("\n")] * bool(printed))


def _write(name: str, arguments: Any, result: StoredResult) -> str:
    outcome = "" if result.ok else f" -> {' '.join(result.text.split()):.{_LONGEST_LINE}}"
    return f"- {name} {_json(arguments)}{outcome}"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
