"""Four workers on one PostgreSQL serve users' calls, while workers are killed and the database is restarted.

It starts a PostgreSQL of its own, as the tests do, and exits with 1 on a failure.
"""

import argparse
import asyncio
import random
import sys
import time
from itertools import count
from typing import Any

import httpx

from apim_tools import Database
from benchmarks.soak.api import API, running_api
from benchmarks.soak.conversations import KINDS, Conversation
from benchmarks.soak.verdict import Seen, Verdict, judge
from benchmarks.soak.worker import Job
from benchmarks.soak.workers import COUNT, Workers, running_workers
from tests.real.postgres import Postgres, running_postgres

# Faults follow the count of conversations, not the clock, so a slow machine meets as many as a quick one.
KILL_EVERY = 8
RESTART_EVERY = 30

_AT_ONCE = 8
_SECONDS_TO_END = 240


class _Cluster:
    def __init__(self, workers: Workers, postgres: Postgres, api: API, client: httpx.AsyncClient) -> None:
        self.seen = Seen()
        self._workers = workers
        self._postgres = postgres
        self._api = api
        self._client = client
        self._random = random.Random(0)
        self._numbers = count()
        self._restarting = asyncio.Lock()

    async def converse(self, conversations: int, deadline: float) -> None:
        while (number := next(self._numbers)) < conversations and time.monotonic() < deadline:
            await asyncio.gather(Conversation(number, self._send, self.seen).run(), self._disturb(number))
            self.seen.counts["conversations"] += 1

    async def show_that_work_goes_on(self) -> None:
        """Each worker asks, lives through a restart, and answers another's question, with a toolset and an agent."""
        await asyncio.to_thread(self._api.calm)
        first = next(self._numbers)
        answers = []
        for worker in range(COUNT):
            for way in range(2):
                conversation = Conversation(first + (2 * worker + way) * len(KINDS), self._send, self.seen)
                answers.append(await conversation.ask_now_and_answer_later(worker))
        await self._restart()
        for number, answer in enumerate(answers):
            if not await answer():
                self.seen.fault("workers that did not go on after the last restart", f"answer {number}")

    async def _disturb(self, number: int) -> None:
        await asyncio.sleep(self._random.random() / 5)
        if number % KILL_EVERY == KILL_EVERY - 1:
            self._workers.kill_and_replace(self._random.randrange(COUNT))
            self.seen.counts["workers killed"] += 1
        if number % RESTART_EVERY == RESTART_EVERY - 1:
            await self._restart()

    async def _restart(self) -> None:
        async with self._restarting:
            await asyncio.to_thread(self._postgres.restart)
        self.seen.counts["database restarts"] += 1

    async def _send(self, worker: int, job: Job) -> dict[str, Any]:
        """A job may meet an outage. Its sender then waits for the end of that, so as not to use up its tries."""
        reply = await self._workers.send(self._client, worker, job)
        async with self._restarting:
            return reply


async def _run(workers: Workers, postgres: Postgres, api: API, conversations: int, seconds: float) -> Seen:
    deadline = time.monotonic() + seconds
    async with httpx.AsyncClient(timeout=None, trust_env=False) as client:
        cluster = _Cluster(workers, postgres, api, client)
        try:
            async with asyncio.timeout(seconds + _SECONDS_TO_END):
                await asyncio.gather(*(cluster.converse(conversations, deadline) for _ in range(_AT_ONCE)))
                await cluster.show_that_work_goes_on()
        except TimeoutError:
            cluster.seen.fault("runs that never ended", f"{_SECONDS_TO_END} s after the time was up")
    return cluster.seen


def soak(conversations: int, seconds: float) -> Verdict:
    """No conversation begins after either bound."""
    with running_postgres() as postgres, running_api(stall=2) as api:
        database_url = postgres.new_database()
        with running_workers(api.url, database_url) as workers:
            seen = asyncio.run(_run(workers, postgres, api, conversations, seconds))
        return judge(seen, api.record(), list(Database(database_url).calls()))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak.cluster", description=__doc__)
    parser.add_argument("--conversations", type=int, default=10_000, help="at most this many")
    parser.add_argument("--seconds", type=float, default=180, help="after which no conversation begins")
    options = parser.parse_args()
    if options.conversations < 1 or not options.seconds > 0:
        parser.error("--conversations and --seconds must be above 0")
    verdict = soak(options.conversations, options.seconds)
    for name, number in sorted(verdict.counts.items()):
        print(f"{name}: {number}")
    for name, cases in verdict.checks.items():
        print(f"{name}: {len(cases)}", *(f"\n    {case!r:.1000}" for case in cases[:3]))
    print("FAILED." if verdict.failures else "Passed.")
    return 1 if verdict.failures else 0


if __name__ == "__main__":
    sys.exit(main())
