"""Runs the calls of a `call_each` side by side, in threads for a sync caller and in tasks for an async one."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

from apim_tools.base.sync_async import Mode, in_thread, run_now

_AT_A_TIME = 10


async def side_by_side(jobs: list[Callable[[], Awaitable[bool]]], mode: Mode) -> None:
    """After a job gives False, the rest run one at a time. After one raises, no more are started."""
    pending = iter(jobs)
    workers = range(min(len(jobs), _AT_A_TIME))
    errors: list[Exception] = []
    may_overlap = True

    async def work() -> None:
        nonlocal may_overlap
        try:
            while may_overlap and (job := next(pending, None)):
                if not await job():
                    may_overlap = False
        except Exception as error:
            errors.append(error)
            deque(pending, maxlen=0)

    try:
        if mode.blocking:
            for future in [in_thread(run_now, work()) for _ in workers]:
                future.result()
        else:
            await asyncio.gather(*(work() for _ in workers))
        for job in pending:
            await job()
    finally:
        deque(pending, maxlen=0)
    if errors:
        raise errors[0]
