"""Lets a stateless call that starts again join the equal call that waits, in any process on the same database.

A waiting call is named by its first question's id. The table of values has these keys, each under `mcp/1/CALL/`, where
1 is the format's version and CALL a digest of the user, the tool and its arguments:

- `latest/SERVICES`: the first question of the latest such call to these services, and when it was asked.
- `after/ID`: the same for the call that took that one's place. Only one of the calls that race for it does.
- `answered/ID`: when one of the call's questions was last answered.
- `ended/ID`: the call takes no more joins.
- `reporter/ID`: the ticket of the one call that may report the success.
"""

import json
import time
from typing import NamedTuple

from apim_tools.toolset.approval.claims import DatabaseLedger
from apim_tools.toolset.approval.record import encoded
from apim_tools.toolset.result import Question

VERSION = 1

_UNANSWERED_SECONDS = 24 * 3600
# A call that joins a script after an answer doesn't repeat its earlier writes. That is right only for a restart.
_ANSWERED_SECONDS = 3600


class FirstQuestion(NamedTuple):
    id: str
    text: str
    asked_at: float


class Joins:
    """The calls that are equal to one call."""

    def __init__(self, store: DatabaseLedger, call_digest: str) -> None:
        self._store = store
        self._prefix = f"mcp/{VERSION}/{call_digest}"

    async def waiting(self, services: str) -> FirstQuestion | None:
        stored = await self._store.get(f"{self._prefix}/latest/{services}")
        if stored is None:
            return None
        first = FirstQuestion(*json.loads(stored))
        return first if await self._waits(first) else None

    async def begin(self, services: str, question: Question) -> FirstQuestion:
        """Enters a call that has asked. Gives its question, or that of an equal call which came just before it."""
        latest = f"{self._prefix}/latest/{services}"
        mine = FirstQuestion(question.id, question.text, time.time())
        found = first = await self._add(latest, mine)
        while first.id != mine.id and not await self._waits(first):
            first = await self._add(f"{self._prefix}/after/{first.id}", mine)
        if first != found:
            await self._store.put(latest, encoded(first))
        return first

    async def note_answer(self, first_id: str) -> None:
        await self._store.put(f"{self._prefix}/answered/{first_id}", encoded(time.time()))

    async def end(self, first_id: str) -> None:
        await self._store.add(f"{self._prefix}/ended/{first_id}", b"1")

    async def may_report(self, first_id: str, ticket: str) -> bool:
        return await self._store.add(f"{self._prefix}/reporter/{first_id}", ticket.encode()) == ticket.encode()

    async def _add(self, key: str, first: FirstQuestion) -> FirstQuestion:
        return FirstQuestion(*json.loads(await self._store.add(key, encoded(first))))

    async def _waits(self, first: FirstQuestion) -> bool:
        if await self._store.get(f"{self._prefix}/ended/{first.id}") is not None:
            return False
        answered_at = await self._store.get(f"{self._prefix}/answered/{first.id}")
        if answered_at is None:
            return time.time() - first.asked_at < _UNANSWERED_SECONDS
        return time.time() - float(answered_at) < _ANSWERED_SECONDS
