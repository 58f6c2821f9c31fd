"""The run of a `Toolset.call`, which has no framework to pause it, and so waits in the database.

Nothing is stored until the call asks. Then the table of values has these keys, each with JSON:
`run/ID` (the call and its record), and for each question `question/ID`, `answer/ID` and `next/ID` (the question that a
script came to after that answer).
"""

import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple, Self

from apim_tools.base.digests import digest
from apim_tools.toolset.approval.claims import DatabaseLedger
from apim_tools.toolset.approval.record import Decision, Ledger, Record, StoredQuestion, encoded

VERSION = 1


class Waiting(Exception):
    """The call waits for the answer to this question."""

    def __init__(self, question_id: str, question: StoredQuestion) -> None:
        super().__init__(question_id)
        self.id = question_id
        self.question = question


class NotResumable(Exception):
    """The answer can't be taken, and nothing was changed. The text says why."""


class Contradicted(NotResumable):
    """The question already has the opposite answer."""


class _Resumed(NamedTuple):
    key: str
    record: Record
    question_id: str


class StoredRun:
    id = None  # Until it asks, no other worker can come to this call.
    can_ask = True

    def __init__(
        self, store: DatabaseLedger, name: str, arguments: Any, user: str | None, resumed: _Resumed | None = None
    ) -> None:
        self._store = store
        self._key = resumed.key if resumed else f"run/{secrets.token_hex(16)}"
        self._record = resumed.record if resumed else Record()
        self._answered = resumed.question_id if resumed else None
        self._is_stored = resumed is not None
        self.name = name
        self.arguments = arguments
        self.user = user

    @classmethod
    async def answered(cls, store: DatabaseLedger, question_id: str, decision: Decision, user: str | None) -> Self:
        """Stores the answer, and gives the run to go on with. Raises `Waiting` where that has asked again since."""
        asked = await _load(store, f"question/{question_id}")
        stored = asked and await _load(store, asked["run"])
        if not stored or stored["user"] != user:
            raise NotResumable(
                "Not sent: this user has no such question here. Resume with the context of the user who called, "
                "and give all workers the same database=."
            )
        if stored["version"] > VERSION:
            raise NotResumable("Not sent: a newer release of apim-tools asked this question. Resume it with that one.")
        given = encoded([decision.approved, decision.reason, decision.reviewer, decision.unseen])
        first = Decision(*json.loads(await store.add(f"answer/{question_id}", given)))
        if first.approved != decision.approved:
            raise Contradicted(f"This question was already {'approved' if first.approved else 'rejected'}.")
        following = await _load(store, f"next/{question_id}")
        if following:
            raise await _waiting_for(store, following)
        return cls(
            store, stored["name"], stored["arguments"], user, _Resumed(asked["run"], stored["record"], question_id)
        )

    @asynccontextmanager
    async def record(self) -> AsyncIterator[Record]:
        yield self._record

    async def latest(self) -> Record:
        stored = await _load(self._store, self._key) if self._is_stored else None
        return stored["record"] if stored else self._record

    async def save(self, record: Record) -> None:
        self._record = record
        if self._is_stored:
            await self._put()

    async def ask(self, question: StoredQuestion) -> Decision:
        question_id = digest([self._key, question.get("step")])
        answer = await _load(self._store, f"answer/{question_id}") if self._is_stored else None
        if answer:
            return Decision(*answer)
        if not self._is_stored:
            await self._put()
            self._is_stored = True
        await self._store.add(f"question/{question_id}", encoded({"run": self._key, "question": question}))
        if self._answered is not None:
            question_id = json.loads(await self._store.add(f"next/{self._answered}", encoded(question_id)))
        raise await _waiting_for(self._store, question_id)

    async def ask_again(self, why: str) -> None:
        """`Toolset.resume` takes the same answer again."""

    async def ledger(self) -> Ledger | None:
        return None

    async def _put(self) -> None:
        stored = {
            "version": VERSION,
            "name": self.name,
            "arguments": self.arguments,
            "user": self.user,
            "record": self._record,
        }
        await self._store.put(self._key, encoded(stored))


async def _waiting_for(store: DatabaseLedger, question_id: str) -> Waiting:
    return Waiting(question_id, (await _load(store, f"question/{question_id}"))["question"])


async def _load(store: DatabaseLedger, key: str) -> Any:
    stored = await store.get(key)
    return None if stored is None else json.loads(stored)
