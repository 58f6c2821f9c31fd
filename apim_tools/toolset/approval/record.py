"""What is stored of a call that may pause or run again, and what a framework must provide to store it."""

import json
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple, NotRequired, Protocol, TypedDict

from apim_tools.base.terminal import spelled_out
from apim_tools.model.outcome import Error, Outcome

RECORD_VERSION = 2


class StoredResult(NamedTuple):
    """As much of an outcome as a framework shows. Version 1 stored the first three."""

    ok: bool
    text: str
    data: Any = None
    sent: bool = True
    status: int | None = None
    may_be_applied: bool = False

    @classmethod
    def of(cls, outcome: Outcome) -> "StoredResult":
        return cls(outcome.ok, outcome.text, outcome.data, outcome.sent, outcome.status, outcome.may_be_applied)

    def outcome(self) -> Outcome:
        error: Error | None = None if self.ok else "failed"
        return Outcome(
            text=self.text,
            error=error,
            data=self.data,
            sent=self.sent,
            status=self.status,
            may_be_applied=self.may_be_applied,
        )


class Binding(TypedDict):
    """What an approval holds for, beside the request. All but the user are salted digests."""

    user: str | None
    salt: str
    address: str
    fixed: str


class StoredQuestion(TypedDict):
    """Plain data, since it outlives the process that asked. It holds no credential and no secret fixed value."""

    name: str
    arguments: dict[str, Any]
    text: str
    request: str  # A digest of the request, to notice an operation that changed during the pause.
    signature: str  # A digest of the schema, to notice that edited arguments would mean something else.
    binding: NotRequired[Binding]  # Version 1 had none.
    changes: NotRequired[list[dict[str, Any]]]  # What the reviewer is shown of the record's before and after.
    before: NotRequired[dict[str, Any]]  # What the preview keeps of its read, to notice a change during the pause.
    step: NotRequired[int]  # Which step of a script asks. A script may ask many questions, and takes no edit.
    exact: NotRequired[str]  # The arguments as JSON text, if a number in them has more digits than a float holds.


class Record(TypedDict, total=False):
    """The stored state of one call."""

    version: int  # A record without one is version 1.
    id: str  # Random, so that two copies of one paused run can be told from two runs.
    question: StoredQuestion
    in_database: bool  # Whether the question was entered in a database, where its answer must then be claimed.
    result: StoredResult
    may_retry: bool  # Whether the write needed no approval and surely had no effect, so a repeated step tries again.
    round: int  # How many such tries came before this result. Each has a claim and an audit record of its own.
    script: str  # The name of a script's own record, in the workspace.
    script_bytes: int  # That record's size at the latest pause, to notice one that has lost its end.
    answers: dict[str, tuple[bool, str, str | None]]  # For LlamaIndex: a script's latest answer, reason and reviewer.
    took_bare_answer: bool  # For LangGraph: a script's question was answered without its interrupt's id.


@dataclass(frozen=True)
class Decision:
    approved: bool
    reason: str = ""
    reviewer: str | None = None
    unseen: bool = False
    """Whether this is a no that nobody gave, because the question could not be put. `reason` says why."""
    edited: Mapping[str, Any] | None = None


class Ledger(Protocol):
    """A store that all workers share, in which the first value of a key stays."""

    async def add(self, key: str, value: bytes) -> bytes:
        """The value that the key has now, which is another's if they came first."""

    async def get(self, key: str) -> bytes | None: ...


class PausableRun(Protocol):
    """One call's place in an agent's run. Each adapter implements it with its framework's own way to pause."""

    @property
    def id(self) -> str | None:
        """The same in every worker that comes to this call, and in no other call. None where there is no such name."""

    @property
    def can_ask(self) -> bool:
        """False where the run can't pause. Its record then only keeps a write from being repeated."""

    def record(self) -> AbstractAsyncContextManager[Record]:
        """What earlier attempts saved. No other attempt in this process works on the record until the block ends."""

    async def latest(self) -> Record:
        """The record as it is now, which another process may have changed."""

    async def save(self, record: Record) -> None: ...

    async def ask(self, question: StoredQuestion) -> Decision:
        """Raises the framework's own signal to pause, until there is an answer."""

    async def ask_again(self, why: str) -> None:
        """Pauses for a fresh answer to the latest question. It returns where the old question still takes one."""

    async def ledger(self) -> Ledger | None:
        """The framework's own store, if it can hold a claim. Otherwise claims go to the database."""


def asked_arguments(question: StoredQuestion) -> dict[str, Any] | str:
    """The arguments that the reviewer was shown, with every digit of their numbers."""
    return question.get("exact", question["arguments"])


def asked_again(question: StoredQuestion, why: str) -> StoredQuestion:
    """A framework keeps an answer that it has delivered, so only a new question lets the reviewer answer afresh."""
    return {**question, "text": f"{question['text']}\n{spelled_out(f'This is asked again. {why}')}"}


def encoded(value: Any) -> bytes:
    """JSON, with null in place of what JSON can't hold, such as a binary reply."""
    return json.dumps(value, default=lambda other: dict(other) if isinstance(other, Mapping) else None).encode()
