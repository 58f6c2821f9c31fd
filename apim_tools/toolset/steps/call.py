"""The value that the steps pass on, and the interface that they share."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol

from apim_tools.call.routes.table import RouteEntry
from apim_tools.call.sender import NO_ROUTES
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.function import Call, Function, blueprint_of
from apim_tools.http.secrets import Secrets
from apim_tools.model.definition import Definition
from apim_tools.model.outcome import Error, Outcome
from apim_tools.model.page import Position
from apim_tools.toolset.approval.attempt import Attempt
from apim_tools.toolset.approval.question import Preview, Subject
from apim_tools.toolset.approval.record import Decision
from apim_tools.toolset.rules.book import Demands
from apim_tools.toolset.rules.kinds import Rule
from apim_tools.toolset.settings import Settings
from apim_tools.toolset.tool import Caller
from apim_tools.toolset.workspace.workspace import Workspace

Verdict = Literal["allowed", "approved", "edited", "rejected", "denied", "limited", "invalid"]
"""What was decided about a call, in the words of the audit trail."""


class Refusal(NamedTuple):
    error: Error
    text: str


class OtherTools(Protocol):
    """The toolset's other operations, as far as they are on offer to this call's user."""

    def __contains__(self, name: object) -> bool: ...

    def reader_of(self, function: Function) -> Function | None:
        """The `GET` with the same service and path as this operation."""

    async def read(self, function: Function, arguments: Mapping[str, Any], fixed: Mapping[str, Any]) -> Outcome | None:
        """A preview's read, which no limit counts. None where the user may not make it without being asked.

        `fixed` holds the write's fixed values, which take the place of the read's own.
        """


@dataclass(frozen=True, kw_only=True, repr=False)
class ToolCall:
    """One request that a model or a script asks for. A step passes on a copy with what it has found out."""

    id: str
    tool: Definition
    latest: Function | None
    """The operation as its service describes it now. None where it was withdrawn, and the call is then refused."""
    arguments: Any
    """As they were given, until `check_arguments` has passed them."""
    caller: Caller
    settings: Settings
    attempt: Attempt
    """The call's place in a run that may pause, or run again."""
    others: OtherTools
    secrets: Secrets
    position: Position | None = None
    """Which page to ask for. The arguments stay those of the first page."""
    for_model: bool = False
    """Whether a model reads the reply, so that a long one is kept and previewed. A script gets all of it."""
    for_preview: bool = False
    """Whether this is a read that the toolset makes before a write, to check or preview it."""

    route: RouteEntry = NO_ROUTES
    rules: tuple[Rule, ...] = ()
    """Those that name this operation and this user."""
    demands: Demands = field(default_factory=Demands)
    fixed: Mapping[str, Any] | None = None
    """The values of the fixed arguments, where a reviewer is shown them. Otherwise the router works them out."""
    preview: Preview = field(default_factory=Preview)
    warnings: tuple[str, ...] = ()
    """Further lines for the reviewer, which follow the preview's."""
    verdict: Verdict = "allowed"
    refusal: Refusal | None = None

    @property
    def function(self) -> Function:
        assert self.latest is not None
        return self.latest

    @property
    def blueprint(self) -> Blueprint:
        return blueprint_of(self.function)

    @property
    def address(self) -> str | None:
        return self.route.route.base_url or self.blueprint.operation.server

    @property
    def is_write(self) -> bool:
        return self.latest is None or not self.blueprint.is_read

    @property
    def public(self) -> Call:
        """The call as the program's own functions see it."""
        return Call(self.function, self.arguments, self.caller.context)

    @property
    def workspace(self) -> Workspace | None:
        return self.settings.workspace_for(self.caller.user)

    @property
    def answer(self) -> Decision | None:
        """The reviewer's answer, if this request is the one that they were asked about."""
        return None if self.attempt.is_cleared else self.attempt.decision

    @property
    def must_ask(self) -> bool:
        """Whether the rules ask for an approval that this call lacks."""
        is_covered = self.attempt.decision is not None or (self.position is not None and self.attempt.is_cleared)
        return self.demands.approval and not is_covered

    @property
    def subject(self) -> Subject:
        preview = replace(self.preview, lines=[*self.preview.lines, *self.warnings])
        return Subject(self.public, self.caller.user, self.address, self.fixed or {}, preview)

    def refused(self, verdict: Verdict, error: Error, text: str) -> "ToolCall":
        """Pass this on. The remaining checks are skipped, and the refusal is recorded."""
        return replace(self, verdict=verdict, refusal=Refusal(error, text))

    def denied(self, why: object, verdict: Verdict = "denied") -> "ToolCall":
        return self.refused(verdict, "denied", f"Not sent: denied. {why}")


Proceed = Callable[[ToolCall], Awaitable[Outcome]]
"""Runs the steps that come after this one."""
Step = Callable[[ToolCall, Proceed], Awaitable[Outcome]]
"""Awaits `proceed`. It may change or refuse the call before, and change the outcome after."""
