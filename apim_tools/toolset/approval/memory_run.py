"""A run that can't pause or store anything, but whose step the framework may run again in this process."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from apim_tools.toolset.approval.record import Decision, Ledger, Record, StoredQuestion


class MemoryRun:
    """`records` lasts for as long as the step may run again, and `key` names this call among the step's others."""

    id = None
    can_ask = False

    def __init__(self, records: dict[str, Record], key: str) -> None:
        self._records = records
        self._key = key

    @asynccontextmanager
    async def record(self) -> AsyncIterator[Record]:
        yield await self.latest()

    async def latest(self) -> Record:
        return self._records.get(self._key, {})

    async def save(self, record: Record) -> None:
        self._records[self._key] = record

    async def ask(self, question: StoredQuestion) -> Decision:
        raise NotImplementedError("This run can't ask.")

    async def ask_again(self, why: str) -> None:
        """It has asked nothing."""

    async def ledger(self) -> Ledger | None:
        return None
