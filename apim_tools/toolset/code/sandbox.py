"""One script in a worker process of pydantic-monty. It runs until it wants something, and waits for the answer.

Only Monty's blocking API is used, from a thread where the caller is async: with `AsyncMonty`, a process that exits soon
afterwards can abort. And only `feed_start`: under `feed_run`, a script's `except` would swallow a framework's pause.
"""

import math
import os
import signal
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

import pydantic_monty as monty

from apim_tools.base.errors import SettingsError
from apim_tools.base.locks import ProcessLock
from apim_tools.base.sync_async import Mode, in_thread, settle
from apim_tools.toolset.code.advice import with_advice
from apim_tools.toolset.code.rewriting.nodes import Refused
from apim_tools.toolset.code.rewriting.program import Program, program_for
from apim_tools.toolset.code.values import Converter
from apim_tools.toolset.script_limits import Code, Stopped

T = TypeVar("T")

_MOST_WORKERS = 64  # A script keeps its worker while it waits for a call, so one for each CPU would be too few.
_MOST_PRINTED = 1_000_000
_GRACE_SECONDS = 0.5
_SCRIPT_FILE = "<python-input-1>"  # The prelude is the first input.
_ANSWERED = {"time.time", "datetime.now", "date.today", "time.sleep", "asyncio.sleep"}

_pools: dict[int, monty.Monty] = {}
_pool_lock = ProcessLock()


class Request(NamedTuple):
    """A call of a function that the script did not define. The arguments are JSON data, but for what `save` saves."""

    name: str
    args: list[Any]
    kwargs: dict[str, Any]


class Finished(NamedTuple):
    value: Any


class Sandbox:
    """`start` and `answer` give what the script wants next. They raise `Stopped` where it fails."""

    def __init__(self, limits: Code, seed: int, is_defined: Callable[[str], bool], mode: Mode) -> None:
        self._limits = limits
        self._seed = seed
        self._is_defined = is_defined
        self._mode = mode
        self._session = ExitStack()
        self._worker: int | None = None
        self._running: Future[Request | Finished] | None = None
        self._steps: SimpleQueue[tuple[Future[Request | Finished], Callable[[], Any]] | None] = SimpleQueue()
        self._why_killed: str | None = None
        self._program: Program
        self._suspended: Any = None
        self._deadline = 0.0
        self._printed: list[str] = []
        self._printed_chars = 0
        self.line: int | None = None
        """The line of the latest request, or of the error."""

    @property
    def printed(self) -> str:
        return "".join(self._printed)[:_MOST_PRINTED]

    async def start(self, code: str) -> Request | Finished:
        return await self._run(lambda: self._begin(code))

    async def answer(self, value: Any) -> Request | Finished:
        """An exception is raised inside the script."""
        result = {"exception": value} if isinstance(value, Exception) else {"return_value": value}
        return await self._run(lambda: self._suspended.resume(result))

    async def off_the_clock(self, waiting: Awaitable[T], *, at_most: float = math.inf) -> T:
        """With `at_most`, a loop of very short sleeps is charged for the time that each takes beyond its length."""
        started = time.monotonic()
        try:
            return await waiting
        finally:
            self._deadline += min(time.monotonic() - started, at_most)

    def close(self) -> None:
        self._steps.put(None)
        if self._running is None or self._running.done():
            self._worker = None
            self._session.close()
        else:
            self._kill("The run was cancelled.")
            self._running.add_done_callback(lambda _: self._session.close())

    async def _run(self, resume: Callable[[], Any]) -> Request | Finished:
        if self._mode.blocking:
            return self._advance(resume)
        if self._running is None:
            in_thread(self._take_steps)
        self._running = Future()
        self._steps.put((self._running, resume))
        await self._mode.wait(self._running)
        return self._running.result()

    def _take_steps(self) -> None:
        """One thread serves the whole script, because starting one for each step would slow every call."""
        while step := self._steps.get():
            future, resume = step
            settle(future, self._advance, resume)

    def _begin(self, code: str) -> Any:
        try:
            self._program = program_for(code, self._is_defined)
        except Refused as refusal:
            self.line = refusal.line
            raise Stopped(str(refusal)) from None
        session = self._session.enter_context(
            _pool().checkout(
                limits={
                    "max_feed_duration_secs": self._limits.seconds,
                    "max_memory": self._limits.memory_mb * 2**20,
                    "max_suspensions": 2**31,  # Calls are counted elsewhere, and the rest by their time.
                },
                assert_message_annotations=False,
                os_policy={"datetime": "call_host", "sleep": "call_host", "random_start": {"seed": self._seed}},
            )
        )
        self._worker = session.worker_pid
        self._deadline = time.monotonic() + self._limits.seconds
        if self._why_killed:
            raise Stopped(self._why_killed)
        session.feed_run(self._program.prelude or "pass")
        return session.feed_start(self._program.source, print_callback=self._print)

    def _advance(self, resume: Callable[[], Any]) -> Request | Finished:
        try:
            while True:
                with self._within_the_time():
                    self._suspended = resume()
                if not callable(wanted := self._wanted(self._suspended)):
                    return wanted
                resume = wanted
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            frames = [frame for frame in error.traceback() if frame.filename == _SCRIPT_FILE]
            self.line = self._program.line_at(frames[-1].line, frames[-1].column) if frames else None
            raise Stopped(self._explain(error)) from None
        except monty.MontyError as error:
            self.line = None
            timed_out = isinstance(error, monty.MontyCrashedError) and error.timed_out
            crashed = self._too_slow if timed_out else f"The sandbox crashed: {error}"
            raise Stopped(self._why_killed or crashed) from None

    def _wanted(self, suspended: Any) -> Request | Finished | Callable[[], Any]:
        """What the caller must answer, or else the way to resume the script at once."""
        max_bytes = self._limits.memory_mb * 2**20
        if self._why_killed:
            raise Stopped(self._why_killed)
        if isinstance(suspended, monty.MontyComplete):
            self.line = None
            return Finished(Converter(max_bytes, strict=False).plain(suspended.output))
        if isinstance(suspended, monty.NameLookupSnapshot):
            name = suspended.variable_name
            return (lambda: suspended.resume(value=_function(name))) if self._is_defined(name) else suspended.resume
        position = suspended.position
        self.line = self._program.line_at_byte(position.start) if position.filename == _SCRIPT_FILE else None
        name = suspended.function_name
        args = list(suspended.args)
        if suspended.is_os_function:
            return Request(name, args, {}) if name in _ANSWERED else suspended.resume_not_handled
        plain = Converter(max_bytes, strict=True).plain

        def argument(value: Any) -> Any:
            return value if name == "save" and isinstance(value, bytes) else plain(value)

        try:
            return Request(name, list(map(argument, args)), {k: argument(v) for k, v in suspended.kwargs.items()})
        except TypeError as error:
            refusal = {"exception": TypeError(f"{name}: {error}")}
            return lambda: suspended.resume(refusal)

    @contextmanager
    def _within_the_time(self) -> Iterator[None]:
        """Monty times only the script's own work. Once the host has used up some of the time, a timer takes over."""
        left = self._deadline - time.monotonic() if self._deadline else self._limits.seconds
        if left <= 0:
            raise Stopped(self._too_slow)
        if left > self._limits.seconds - _GRACE_SECONDS:
            yield
            return
        timer = threading.Timer(left, self._kill, [self._too_slow])
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _print(self, _stream: str, text: str) -> None:
        if self._printed_chars <= _MOST_PRINTED:
            self._printed.append(text)
            self._printed_chars += len(text)
        if self._printed_chars > _MOST_PRINTED:  # An exception from here could be caught, and the printing go on.
            self._kill(f"It printed more than {_MOST_PRINTED:,} characters. Print less, or use save().")

    def _kill(self, why: str) -> None:
        self._why_killed = self._why_killed or why
        worker = self._worker
        self._worker = None
        if worker is not None:
            with suppress(OSError):
                os.kill(worker, getattr(signal, "SIGKILL", signal.SIGTERM))

    def _explain(self, error: monty.MontyRuntimeError | monty.MontySyntaxError) -> str:
        text = error.display("type-msg")
        if text.startswith("TimeoutError: feed time limit"):
            return self._too_slow
        if text.startswith("MemoryError: memory limit"):
            return f"MemoryError: the script needed more than its {self._limits.memory_mb} MB of memory."
        return with_advice(text)

    @property
    def _too_slow(self) -> str:
        return f"TimeoutError: the script's work passed its time limit of {self._limits.seconds:g} seconds."


def _function(name: str) -> Callable[[], None]:
    """For a script that uses a tool as a value. The sandbox takes only the name, and calls come back under it."""

    def function() -> None: ...

    function.__name__ = name
    return function


def _pool() -> monty.Monty:
    """The process's workers. They end with it, when their input closes."""
    with _pool_lock:
        if not _pools:
            _pools[os.getpid()] = monty.Monty(max_processes=_MOST_WORKERS).__enter__()
    if os.getpid() not in _pools:  # Monty's threads don't survive a fork, and the script would hang.
        raise SettingsError(
            "run_python can't work in a process that was forked after its parent had run a script. "
            'Fork before the first script, or start processes with "spawn".'
        )
    return _pools[os.getpid()]
