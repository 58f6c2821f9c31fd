"""One attempt at a call. A framework makes another at each resume, and whenever it runs a step again."""

import logging
import secrets
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any, NoReturn

from apim_tools.base.errors import DatabaseError
from apim_tools.base.sync_async import Mode
from apim_tools.model.outcome import Outcome, failure
from apim_tools.storage.database import Database
from apim_tools.toolset.approval.claims import ALREADY_STARTED, Claim, claim_for
from apim_tools.toolset.approval.record import (
    RECORD_VERSION,
    Decision,
    PausableRun,
    Record,
    StoredQuestion,
    StoredResult,
    asked_arguments,
)

logger = logging.getLogger("apim_tools.approval")

TOO_NEW = "Not sent: a newer release of apim-tools paused this call. Resume it with that release."


class QuestionStillOpen(DatabaseError):
    """The database failed before an answer was acted on. The front end then takes the answer again."""

    @classmethod
    def after(cls, error: DatabaseError) -> "QuestionStillOpen":
        return cls(f"{error} The answer could not be acted on, and its question is still open: answer it again later.")


class _AnsweredAtOnce(Exception):
    """The framework had the answer already, and did not pause."""


class Attempt:
    """It may cover several requests, where a list's pages are fetched. The first one's approval covers the others."""

    def __init__(
        self,
        run: PausableRun | None,
        mode: Mode,
        database: Database | None = None,
        *,
        scope: str = "",
        call_id: str | None = None,
    ) -> None:
        """`call_id` is given for a script's call, which the script's lock guards in place of a claim."""
        self._run = run
        self._mode = mode
        self._database = database
        self._call_id = call_id
        self._record = Record()
        self._holding_record = AsyncExitStack()
        self._claim: Claim | None = None
        self._round = 0
        self.has_stored_result = False
        """Whether the run's record has a result, which until the reply comes says that the call was started."""
        self.can_pause = run is not None and run.can_ask
        self.scope = scope
        """Tells the reviewer what a yes covers, where that is more than the one request."""
        self.decision: Decision | None = None
        """The reviewer's answer, where an earlier attempt asked."""
        self.is_cleared = False
        """Whether the first request has been let through."""
        self.lost_claim = False
        """Whether another worker carries out this call."""

    @property
    def question(self) -> StoredQuestion:
        """The question that `decision` answers."""
        return self._record["question"]

    def next_call_id(self, *, is_write: bool) -> str:
        """Names the next request in the counts and the audit trail. Workers that race to send it get the same name."""
        shared = self._shared_id if is_write or self.decision else None
        return (None if self.is_cleared else self._call_id or shared) or secrets.token_hex(16)

    async def run(self, work: Callable[[Any], Awaitable[Outcome]], arguments: Any) -> Outcome:
        """Gives an earlier attempt's result, or does the work. After a question, the arguments are the question's."""
        async with self._holding_record:
            if self._run is not None:
                self._record = await self._holding_record.enter_async_context(self._run.record())
            if self._record.get("version", 1) > RECORD_VERSION:
                return failure(TOO_NEW)
            if self._record.get("may_retry"):
                self._round = self._record["round"] + 1
            elif "result" in self._record:
                return StoredResult(*self._record["result"]).outcome()
            if self._run is not None and "question" in self._record:  # The answer holds, whatever today's rules are.
                self.decision = await self._run.ask(self.question)
            outcome = await self._work(work, arguments)
            if self.has_stored_result:
                await self._keep(StoredResult.of(outcome))
            return outcome

    async def ask(self, question: StoredQuestion) -> NoReturn:
        """Pauses the run. The next attempt finds the answer."""
        assert self._run is not None
        self._record = {**self._record, "id": secrets.token_hex(16)}
        claim = await self._find_claim()
        if claim is not None and claim.in_database:
            await claim.enter()
        await self._save({"question": question, "in_database": claim is not None and claim.in_database})
        self.decision = await self._run.ask(question)
        raise _AnsweredAtOnce

    async def is_known_here(self) -> bool:
        """False where the question was entered in another database than this worker's."""
        claim = await self._find_claim() if self._record.get("in_database") else None
        return claim is None or await claim.was_entered()

    async def claim(self, *, is_write: bool) -> Outcome | None:
        """None where this attempt is to carry the call out. Otherwise another has, and this is what came of it."""
        if self.is_cleared:
            return None
        if self._run is None or not (is_write or self.decision):
            self.is_cleared = True
            await self._holding_record.aclose()  # A read may be repeated, so other calls need not wait for it.
            return None
        claim = await self._find_claim()
        if claim is not None and not await claim.take():
            self.lost_claim = True
            return (await claim.winners_result()).outcome()
        try:
            # This is what a resume finds if the process dies while sending.
            await self._save({"result": ALREADY_STARTED, "may_retry": False, "round": self._round})
        except DatabaseError:
            if claim is None:  # A claim can't be given back, and is guard enough.
                raise
        self.is_cleared = True
        self.has_stored_result = True
        return None

    @property
    def _shared_id(self) -> str | None:
        shared = (self._run.id or self._record.get("id")) if self._run else None
        return f"{shared}#{self._round}" if shared and self._round else shared

    async def _find_claim(self) -> Claim | None:
        """None for a call that no other worker can come to, or that a script's lock guards."""
        is_in_script = self._call_id is not None
        if self._claim is None and self._run is not None and self._shared_id and not is_in_script:
            self._claim = await claim_for(self._run, self._shared_id, self._database, self._mode)
        return self._claim

    async def _work(self, work: Callable[[Any], Awaitable[Outcome]], arguments: Any) -> Outcome:
        if self.decision is not None:
            arguments = asked_arguments(self.question)
        try:
            return await work(arguments)
        except _AnsweredAtOnce:
            return await self._work(work, arguments)
        except DatabaseError as error:
            if self.decision is not None and not self.has_stored_result:
                raise QuestionStillOpen.after(error) from None
            return failure(f"Not sent: {error}")

    async def _keep(self, result: StoredResult) -> None:
        """The model must hear of the result, even where it can't be stored."""
        was_turned_away = not (result.ok or result.may_be_applied) and (not result.sent or result.status == 429)
        may_retry = was_turned_away and self.decision is None and self._call_id is None
        try:
            if self._claim is not None:
                await self._claim.settle(result)
            await self._save({"result": result, "may_retry": may_retry, "round": self._round})
        except DatabaseError as error:
            logger.warning("A call's result could not be stored, so a resume will call it unknown: %s", error)

    async def _save(self, changes: Record) -> None:
        assert self._run is not None
        self._record = {**self._record, **changes, "version": RECORD_VERSION}
        await self._run.save(self._record)
