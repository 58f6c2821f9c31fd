"""`Toolset`: the tools that a model is given, without a framework. Each front end is a thin shell round it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from apim_tools.base.context import context_or_ambient
from apim_tools.base.errors import DatabaseError, SettingsError
from apim_tools.base.shared import Shared
from apim_tools.base.sync_async import ASYNC, BLOCKING, Mode, run_now
from apim_tools.call.router import Router
from apim_tools.catalog.function import blueprint_of
from apim_tools.search.embedder import Embeddings
from apim_tools.toolset.approval.attempt import QuestionStillOpen
from apim_tools.toolset.approval.claims import DatabaseLedger
from apim_tools.toolset.approval.record import Decision, PausableRun
from apim_tools.toolset.approval.stored_run import Contradicted, NotResumable, StoredRun, Waiting
from apim_tools.toolset.assembly import FullRegistry
from apim_tools.toolset.builtin import BuiltinTool
from apim_tools.toolset.registry import Registry, ToolSource
from apim_tools.toolset.result import AnsweredOtherwise, Question, Result, StillOpen
from apim_tools.toolset.rules.book import Approve, Denied
from apim_tools.toolset.rules.kinds import Ask, Rule
from apim_tools.toolset.script_limits import Code
from apim_tools.toolset.settings import DatabaseSetting, UserFunction, checked_settings
from apim_tools.toolset.tool import Caller
from apim_tools.toolset.workspace.workspace import Workspace


class Toolset(Shared):
    """Tools for every operation of the sources, with their rules. No source is read until tools are first wanted.

    Args:
        sources: Generators, catalogs, or anything that a generator takes, such as a description's URL.
        router: Adds the credentials, and sends the calls. Without one, calls carry no credential.
        approve: "writes", or a predicate of the `Call`: the calls that wait for a person's approval.
        rules: `Allow`, `Deny`, `Ask` and `Limit` rules, in any order.
        user: A function of the context that names its user. By default, that is the context's `user_id`.
        database: A `Database`, or its URL or path. It holds approvals, counts, the workspace and the audit trail.
        workspace: `True` or a `Workspace`. It keeps long replies and files, and adds the tool `read_reply`.
        code: `True` or a `Code`. It adds the tool `run_python`, whose scripts call the others, and a workspace.
        search: Whether the model gets `search_tools` and `call_tool` in place of a tool for each operation.
        embeddings: An embedding model of either framework, with which every search goes by meaning too.

    Example:
        toolset = Toolset("openapi.yaml", rules=[Ask(writes=True)], database="agents.db")
        result = toolset.call("listOrders", {"limit": 5}, context={"user_id": "ann"})
    """

    def __init__(
        self,
        *sources: ToolSource,
        router: Router | None = None,
        approve: Approve = None,
        rules: Iterable[Rule] = (),
        user: UserFunction | None = None,
        database: DatabaseSetting = None,
        workspace: Workspace | bool | None = None,
        code: Code | bool | None = None,
        search: bool = False,
        embeddings: Embeddings | None = None,
    ) -> None:
        settings = checked_settings(
            router=router,
            approve=approve,
            rules=rules,
            user=user,
            database=database,
            workspace=workspace,
            code=code,
            search=search,
            embeddings=embeddings,
        )
        self._registry = FullRegistry(sources, settings)

    @property
    def workspace(self) -> Workspace | None:
        return self._registry.settings.workspace

    def definitions(self, context: Any = None) -> list[dict[str, Any]]:
        """The `name`, `description`, `json_schema` and `read_only` of each tool that this user's model is shown."""
        return run_now(self._definitions(context, BLOCKING))

    async def adefinitions(self, context: Any = None) -> list[dict[str, Any]]:
        return await self._definitions(context, ASYNC)

    def call(self, name: str, arguments: Mapping[str, Any], context: Any = None) -> Result:
        """Makes a model's call. Where it needs approval, nothing is sent, and the result has a `question`."""
        return run_now(self._call(name, arguments, context, BLOCKING))

    async def acall(self, name: str, arguments: Mapping[str, Any], context: Any = None) -> Result:
        return await self._call(name, arguments, context, ASYNC)

    def resume(
        self, question_id: str, approved: bool, *, context: Any = None, reviewer: str | None = None, reason: str = ""
    ) -> Result:
        """Answers a question, in any process. `context` is that of the user who called, not the reviewer's."""
        return run_now(self._resume(question_id, _decision(approved, reviewer, reason), context, BLOCKING))

    async def aresume(
        self, question_id: str, approved: bool, *, context: Any = None, reviewer: str | None = None, reason: str = ""
    ) -> Result:
        return await self._resume(question_id, _decision(approved, reviewer, reason), context, ASYNC)

    async def _definitions(self, context: Any, mode: Mode) -> list[dict[str, Any]]:
        offer = await self._registry.offer(context, mode)
        return [
            {
                "name": name,
                "description": tool.definition.description,
                "json_schema": tool.definition.json_schema,
                "read_only": tool.read_only
                if isinstance(tool, BuiltinTool)
                else blueprint_of(offer.catalog[name]).is_read,
            }
            for name, tool in offer.shown.items()
        ]

    async def _call(self, name: str, arguments: Any, context: Any, mode: Mode) -> Result:
        settings = self._registry.settings
        context = context_or_ambient(context)
        run = None
        if settings.rules.has(Ask):
            try:
                run = StoredRun(DatabaseLedger(settings.database, mode), name, arguments, settings.user_of(context))
            except Denied:
                run = None  # The steps deny the call, and record that.
        return await self._run(name, arguments, context, mode, run)

    async def _resume(self, question_id: str, decision: Decision, context: Any, mode: Mode) -> Result:
        settings = self._registry.settings
        context = context_or_ambient(context)
        store = DatabaseLedger(settings.database, mode)
        try:
            run = await StoredRun.answered(store, str(question_id), decision, settings.user_of(context))
        except Waiting as waiting:
            return _asking(waiting)
        except Contradicted as why:
            return AnsweredOtherwise(ok=False, text=str(why))
        except (NotResumable, Denied) as why:
            return Result(ok=False, text=str(why))
        except DatabaseError as error:
            return StillOpen(ok=False, text=str(QuestionStillOpen.after(error)))
        return await self._run(run.name, run.arguments, context, mode, run)

    async def _run(self, name: str, arguments: Any, context: Any, mode: Mode, run: PausableRun | None) -> Result:
        snapshot = await self._registry.snapshot(mode)
        tool = self._registry.named(name) if isinstance(name, str) else None
        if tool is None:
            return Result(ok=False, text=snapshot.offer(context).no_such_tool(name))
        try:
            caller = Caller(mode=mode, context=context, run=run, how_to_pause="call the tool through a toolset")
            outcome = await tool.call(arguments, caller)
        except Waiting as waiting:
            return _asking(waiting)
        if outcome.answer_again:
            return StillOpen(ok=False, text=outcome.text)
        return Result(ok=outcome.ok, text=outcome.text, data=outcome.data)


def registry_of(toolset: Toolset) -> Registry:
    return toolset._registry  # noqa: SLF001


async def refuse_unseen(toolset: Toolset, question_id: str, reason: str, context: Any) -> Result:
    """For a front end that can't put the question to anyone."""
    return await toolset._resume(question_id, Decision(False, reason, unseen=True), context, ASYNC)  # noqa: SLF001


def registry_for(sources: Sequence[ToolSource | Toolset], **settings: Any) -> Registry:
    """For an adapter, which takes either a toolset or what a toolset takes."""
    others = [source for source in sources if not isinstance(source, Toolset)]
    if len(others) == len(sources):
        return registry_of(Toolset(*others, **settings))
    given = [f"{name}=" for name, value in settings.items() if value not in (None, False, (), [])]
    if given or len(sources) > 1:
        raise SettingsError(f"a Toolset stands alone. Give {', '.join(given) or 'all the sources'} to the Toolset.")
    return next(registry_of(source) for source in sources if isinstance(source, Toolset))


def _decision(approved: object, reviewer: object, reason: object) -> Decision:
    if not isinstance(approved, bool):  # The string "no" would be true.
        raise SettingsError(f"resume takes True or False as its answer, not {approved!r:.40}.")
    return Decision(approved, str(reason or ""), None if reviewer is None else str(reviewer))


def _asking(waiting: Waiting) -> Result:
    stored = waiting.question
    question = Question(
        id=waiting.id,
        text=stored["text"],
        name=stored["name"],
        arguments=stored["arguments"],
        changes=stored.get("changes", []),
    )
    return Result(ok=False, text=f"Not sent yet: {question.name} waits for a person's approval.", question=question)
