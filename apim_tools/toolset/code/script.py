"""One run of a script: the sandbox asks, and is answered from the record, the tools or the workspace."""

import datetime
import hashlib
from typing import Any

import msgspec

from apim_tools.base.digests import digest
from apim_tools.base.errors import ArgumentError, nearest
from apim_tools.model import numbers
from apim_tools.model.outcome import Outcome
from apim_tools.toolset.code.calls import Calls
from apim_tools.toolset.code.digits import Digits
from apim_tools.toolset.code.names import HELPERS, script_name
from apim_tools.toolset.code.record import ScriptRecord
from apim_tools.toolset.code.results import value_of
from apim_tools.toolset.code.sandbox import Request, Sandbox
from apim_tools.toolset.registry import Offer, OperationTool, Registry
from apim_tools.toolset.script_limits import Allowance, Code, Stopped
from apim_tools.toolset.tool import Caller
from apim_tools.toolset.workspace.content import content_of
from apim_tools.toolset.workspace.workspace import Workspace

_LEAST_BYTES_A_FILE = 2**12  # What a disk gives even an empty one.
_USAGE = {
    "all_items": 'all_items("toolName", **arguments)',
    "call_each": 'call_each("toolName", [arguments, ...]), where each `arguments` is a dict',
    "load": "load(handle)",
    "save": "save(value, filename)",
}
_DIVERGED = (
    "The script was resumed, and took another path than before its pause, so it was stopped. Nothing more was sent."
)


class Script:
    """A step is a call of a tool, of `all_items`, of `call_each` or of `save`."""

    def __init__(
        self,
        limits: Code,
        record: ScriptRecord,
        registry: Registry,
        offer: Offer,
        workspace: Workspace,
        caller: Caller,
    ) -> None:
        self._record = record
        self._tools = registry.known  # A withdrawn tool answers for itself.
        self._offer = offer
        self._workspace = workspace
        self._mode = caller.mode
        self._allowance = Allowance(limits)
        self._calls = Calls(record, self._allowance, caller, workspace)
        self.sandbox = Sandbox(limits, record.seed, self._is_defined, caller.mode)
        self._digits = Digits()
        self._steps = 0

    async def run(self, code: str) -> Any:
        """The value of the last expression. Raises `Stopped`, or the framework's signal to pause."""
        try:
            wanted = await self.sandbox.start(code)
            while isinstance(wanted, Request):
                try:
                    answer = await self._answer(wanted)
                except _Raised as raised:
                    answer = raised.args[0]
                wanted = await self.sandbox.answer(answer)
        finally:
            self.sandbox.close()
        if self._is_replaying:
            raise Stopped(_DIVERGED)
        return wanted.value

    @property
    def _is_replaying(self) -> bool:
        return str(self._steps) in self._record.entries

    async def _answer(self, request: Request) -> Any:
        match request:
            case ("time.sleep" | "asyncio.sleep", [seconds, *_], _):
                return await self._sleep(seconds)
            case ("time.time", _, _):
                return self._record.now()
            case ("date.today", _, _):
                return datetime.datetime.fromtimestamp(self._record.now(), datetime.UTC).date()
            case ("datetime.now", [zone], _):
                now = datetime.datetime.fromtimestamp(self._record.now(), zone or datetime.UTC)
                return now if zone else now.replace(tzinfo=None)
            case ("load", args, kwargs):
                return await self._load(*_bound("load", args, kwargs, "handle"))
            case ("save", args, kwargs):
                return await self._save(*_bound("save", args, kwargs, "value", "filename"))
        return await self._call(request)

    async def _sleep(self, seconds: float) -> None:
        """A sleep that a resume skips still counts, so that a resumed script has no more time than a new one."""
        self._allowance.spend_sleep(seconds)
        if not self._is_replaying:
            await self.sandbox.off_the_clock(self._mode.sleep(seconds), at_most=seconds)

    async def _call(self, request: Request) -> Any:
        """Only a call itself is untimed. Finding its tool, or a hint for a misspelt one, is the script's own work."""
        untimed = self.sandbox.off_the_clock
        match request:
            case ("all_items", [str(name)], given) | ("all_items", [str(name), dict(given)], _) if _once(request):
                tool = self._tool(name)
                arguments = self._with_digits(given)
                items = _data(await untimed(self._calls.all_items(self._step(request), tool, arguments)))
                return list(map(self._digits.unpacked, items))
            case ("call_each", [str(name), list(many)], kwargs) if not kwargs:
                tool = self._tool(name)
                # None would be sent, as "no arguments".
                many = self._with_digits([[] if each is None else each for each in many])
                return list(map(self._entry, await untimed(self._calls.each(self._step(request), tool, many))))
            case (name, _, _) if name in HELPERS:
                raise _misused(name)
            case (name, [], given) | (name, [dict(given)], _) if _once(request):
                tool = self._tool(name)
                arguments = self._with_digits(given)
                return self._digits.unpacked(
                    _data(await untimed(self._calls.one(self._step(request), tool, arguments)))
                )
        self._tool(request.name)
        raise _Raised(TypeError(f"{request.name} takes keyword arguments only, as in {request.name}(name=value)."))

    def _with_digits(self, value: Any) -> Any:
        try:
            return self._digits.restored(value)
        except ValueError as error:
            raise Stopped(str(error)) from None

    def _entry(self, result: Outcome) -> dict[str, Any]:
        if not result.ok:
            return {"ok": False, "error": result.text}
        return {"ok": True, "data": self._digits.unpacked(result.data)}

    def _step(self, request: object) -> int:
        """The number of this step, which must be what the record has there."""
        step, wanted = self._steps, digest(request) if self._record.can_pause else ""  # Only a resume compares them.
        if not self._is_replaying:
            self._record.note(str(step), request=wanted)
        elif self._record.entries[str(step)]["request"] != wanted:
            raise Stopped(_DIVERGED)
        self._steps += 1
        return step

    def _find(self, name: str) -> OperationTool | None:
        found = self._tools.get(name)
        if found or "_" not in name:
            return found
        return next((tool for own, tool in list(self._tools.items()) if script_name(own) == name), None)

    def _is_defined(self, name: str) -> bool:
        return name in HELPERS or self._find(name) is not None

    def _tool(self, name: str) -> OperationTool:
        if tool := self._find(name):
            return tool
        offered = map(script_name, self._offer.tools)
        close = " or ".join(nearest(name, [*offered, *HELPERS]))
        hint = f" Did you mean {close}?" if close else ""
        raise _Raised(NameError(f"name {name!r} is not defined.{hint}"))

    async def _load(self, handle: Any) -> Any:
        try:
            entry = await self._mode.run_blocking(self._workspace.get, handle)
            if entry.size > self._allowance.max_bytes:
                raise _Raised(RuntimeError(f"{handle} holds {entry.size:,} bytes, too many for a script's memory."))
            if entry.about.changed and entry.about.kind == "binary":
                raise _Raised(RuntimeError(f"{handle} was masked or cut short, so a copy of it would be damaged."))
            content = await self._mode.run_blocking(content_of, entry)
        except ArgumentError as error:
            raise _Raised(RuntimeError(str(error))) from None
        return self._digits.unpacked(value_of(content))

    async def _save(self, value: Any, filename: Any) -> str:
        if not isinstance(filename, str):
            raise _misused("save")
        content = _as_file(self._with_digits(value))
        self._allowance.bytes += max(len(content), _LEAST_BYTES_A_FILE)
        self._allowance.check_bytes()
        key = str(self._step([filename, hashlib.sha256(content).hexdigest()]))
        if "handle" not in self._record.entries[key]:  # An approved call may name it, so a resume needs the same.
            try:
                self._record.note(key, handle=await self._mode.run_blocking(self._workspace.add, content, filename))
            except OSError as error:
                raise Stopped(f"{filename} could not be saved: {error.strerror}.") from None
        return str(self._record.entries[key]["handle"])


class _Raised(Exception):
    """Carries an exception for the script, so that no exception of the program's own is ever taken for one."""


def _once(request: Request) -> bool:
    """Whether the arguments are given in one way: as keywords, or as a dict."""
    return not (request.kwargs and request.args and isinstance(request.args[-1], dict))


def _bound(helper: str, args: list[Any], kwargs: dict[str, Any], *names: str) -> list[Any]:
    if len(args) > len(names) or kwargs.keys() != set(names[len(args) :]):
        raise _misused(helper)
    return [*args, *(kwargs[name] for name in names[len(args) :])]


def _misused(helper: str) -> _Raised:
    return _Raised(TypeError(f"write {_USAGE[helper]}."))


def _data(result: Outcome) -> Any:
    if not result.ok:
        raise _Raised(RuntimeError(result.text))
    return result.data


def _as_file(value: Any) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return value.encode(errors="replace")
    return msgspec.json.format(numbers.encode(value), indent=0)
