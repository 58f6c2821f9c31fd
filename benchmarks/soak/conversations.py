"""What the cluster's users and reviewers do. Each job goes to a worker chosen at random, or to several at once."""

import asyncio
import random
import re
from collections.abc import Awaitable, Callable
from itertools import count
from typing import Any

from benchmarks.soak.verdict import WRITE_ID, Seen
from benchmarks.soak.worker import Job
from benchmarks.soak.workers import COUNT

Reply = dict[str, Any]
Send = Callable[[int, Job], Awaitable[Reply]]

_MOST_ROUNDS = 20
_CONVERSATIONS_A_GROUP = 24  # Then three new users come, so that a limit is reached again and again.


class Conversation:
    """Its number decides who speaks, in what way, and what the reviewers say."""

    def __init__(self, number: int, send: Send, seen: Seen) -> None:
        self._number = number
        self._send = send
        self._seen = seen
        self._random = random.Random(number)
        self._names = count()
        self._user = f"user{number // _CONVERSATIONS_A_GROUP * 3 + self._random.randrange(3)}"
        self._has_agent = number // len(KINDS) % 2 == 1

    async def run(self) -> None:
        await KINDS[self._number % len(KINDS)](self)

    async def read(self) -> None:
        await self._call("read", {"user": self._user})

    async def write(self) -> None:
        await self._write("write")

    async def amend(self) -> None:
        await self._write("amend")

    async def note(self) -> None:
        await self._write("note")

    async def reserve(self) -> None:
        await self._write("reserve")

    async def purge(self) -> None:
        await self._write("purge")

    async def rush_the_limit(self) -> None:
        await asyncio.gather(*(self._write("grab") for _ in range(2 * COUNT)))

    async def script_that_asks_twice(self) -> None:
        lines = [f"print(call_each({tool!r}, [{self._order()}]))" for tool in ("note", "write", "note")]
        await self._call("run_python", {"code": "\n".join([*lines, f"write(**{self._order()})"])})

    async def call_each(self) -> None:
        tool = self._random.choice(["write", "reserve"])
        await self._call("run_python", {"code": f"call_each({tool!r}, {[self._order() for _ in range(3)]})"})

    async def pass_a_handle(self) -> None:
        saved = await self._call("run_python", {"code": f"save({self._user!r}, 'user.txt')"})
        for handle in re.findall(r"ref:\w{16}", saved.get("text", ""))[:1]:
            await self._as_a_stranger({"call": ["read_reply", {"handle": handle}]})
            await self._as_a_stranger({"call": ["note", {**self._order(), "user": handle}]})
            await self._call("write", {**self._order(), "user": handle})

    async def ask_now_and_answer_later(self, asker: int) -> Callable[[], Awaitable[bool]]:
        """The function has the next worker approve a script's write, and gives whether that worked at the first try."""
        order = self._order()
        run = self._new_run()
        asked = await self._job(asker, {**run, "call": ["run_python", {"code": f"write(**{order})"}]})

        async def answer() -> bool:
            self._seen.approved.add(order["id"])
            job = {**run, "question": asked.get("question"), "approved": True}
            await self._job((asker + 1) % COUNT, job)
            return order["id"] in self._seen.confirmed

        return answer

    def _order(self) -> dict[str, str]:
        return {"user": self._user, "id": f"w-{self._number}-{next(self._names)}"}

    def _new_run(self) -> Job:
        return {"user": self._user, "thread": f"{self._number}-{next(self._names)}" if self._has_agent else None}

    async def _write(self, tool: str) -> None:
        order = self._order()
        reply = await self._call(tool, order)
        if reply.get("text", "").startswith(("Not sent", "Not done")) and not _must_be_repeated(reply):
            self._seen.told_not_sent[order["id"]] = reply["text"]

    async def _call(self, tool: str, arguments: dict[str, Any]) -> Reply:
        """Makes a call and answers its questions. A job that is lost is sent again, as a queue would do."""
        run = self._new_run()
        reply = await self._job(self._any_worker(), {**run, "call": [tool, arguments]})
        repeat = run if self._has_agent else None  # A toolset's call, made again, would be a new call.
        for _ in range(_MOST_ROUNDS):
            if "question" in reply:
                repeat = await self._answer_to(reply, run)
            elif not (repeat and _must_be_repeated(reply)):
                return reply
            reply = await self._on_several_workers(repeat)
        self._seen.fault("runs that never ended", f"{run}: {reply}")
        return {}

    async def _answer_to(self, asked: Reply, run: Job) -> Job:
        self._seen.counts["questions"] += 1
        approved = random.Random(asked["text"]).random() < 0.85  # A question that comes again gets the same answer.
        if not self._has_agent and self._random.random() < 0.2:
            await self._as_a_stranger({"question": asked["question"], "approved": True})
        if approved:
            self._seen.approved.update(WRITE_ID.findall(asked["text"]))
        return {**run, "question": asked["question"], "approved": approved}

    async def _on_several_workers(self, job: Job) -> Reply:
        """The reply to go on with: a question if any worker came to one, or else an end if any came to that."""
        # Workers that took up one thread at its model's step would each have the model make a call of its own.
        copies = self._random.choice([1, 2, COUNT]) if "question" in job else 1
        workers = self._random.sample(range(COUNT), copies)
        self._seen.counts["answers given to several workers at once"] += len(workers) > 1
        replies = await asyncio.gather(*(self._job(worker, job) for worker in workers))
        return max(replies, key=lambda reply: ("question" in reply, not _must_be_repeated(reply)))

    async def _as_a_stranger(self, job: Job) -> None:
        self._seen.counts["tries at another user's handle or question"] += 1
        reply = await self._job(self._any_worker(), {**job, "user": "user-1", "thread": None})
        if reply.get("ok") or "question" in reply:
            self._seen.fault("handles and questions that served another user", str(reply))

    async def _job(self, worker: int, job: Job) -> Reply:
        reply = await self._send(worker, {**job, "blocking": self._random.random() < 0.5})
        self._seen.note(job["user"], reply)
        return reply

    def _any_worker(self) -> int:
        return self._random.randrange(COUNT)


def _must_be_repeated(reply: Reply) -> bool:
    return "lost" in reply or "question is still open" in reply.get("text", "")


KINDS = [
    Conversation.read,
    Conversation.write,
    Conversation.rush_the_limit,
    Conversation.script_that_asks_twice,
    Conversation.reserve,
    Conversation.note,
    Conversation.call_each,
    Conversation.amend,
    Conversation.purge,
    Conversation.pass_a_handle,
]
