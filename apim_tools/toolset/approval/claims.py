"""One atomic claim comes before a write, so that it is sent once however many workers take its answer."""

import json
import secrets

from apim_tools.base.sync_async import Mode
from apim_tools.storage.database import Database, default_database, values_of
from apim_tools.toolset.approval.record import Ledger, PausableRun, StoredResult, encoded

ALREADY_STARTED = StoredResult(
    ok=False,
    text="This call was already started, and its reply is not known. It may have been applied: check.",
    may_be_applied=True,
)


class DatabaseLedger:
    """Without a database, it is a private file in the user's state folder."""

    def __init__(self, database: Database | None, mode: Mode) -> None:
        self._database = database or default_database()
        self._mode = mode

    async def add(self, key: str, value: bytes) -> bytes:
        return await self._mode.run_blocking(lambda: values_of(self._database).add(key, value))

    async def get(self, key: str) -> bytes | None:
        return await self._mode.run_blocking(lambda: values_of(self._database).get(key))

    async def put(self, key: str, value: bytes) -> None:
        await self._mode.run_blocking(lambda: values_of(self._database).put(key, value))


class Claim:
    """The right to carry out one call."""

    def __init__(self, ledger: Ledger, call_id: str) -> None:
        self._ledger = ledger
        self._id = call_id

    @property
    def in_database(self) -> bool:
        return isinstance(self._ledger, DatabaseLedger)

    async def enter(self) -> None:
        """Notes that a question was asked here. A worker with another database can then tell that it must not send."""
        await self._ledger.add(f"asked/{self._id}", b"1")

    async def was_entered(self) -> bool:
        return await self._ledger.get(f"asked/{self._id}") is not None

    async def take(self) -> bool:
        mine = secrets.token_bytes(16)
        return await self._ledger.add(f"claim/{self._id}", mine) == mine

    async def settle(self, result: StoredResult) -> None:
        """Leaves the result for those who lost the claim. A reply's data is left out, since it may be large."""
        await self._ledger.add(f"result/{self._id}", encoded(result._replace(data=None)))

    async def winners_result(self) -> StoredResult:
        stored = await self._ledger.get(f"result/{self._id}")
        return ALREADY_STARTED if stored is None else StoredResult(*json.loads(stored))


async def claim_for(run: PausableRun, call_id: str, database: Database | None, mode: Mode) -> Claim:
    return Claim(await run.ledger() or DatabaseLedger(database, mode), call_id)
