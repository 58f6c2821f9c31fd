"""The tools of one toolset, which follow their sources through refreshes."""

import logging
import operator
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

from apim_tools.base.errors import SettingsError, warn_user
from apim_tools.base.locks import ProcessLock
from apim_tools.base.shared import Shared
from apim_tools.base.sync_async import ASYNC, BLOCKING, Mode, run_now
from apim_tools.call.router import Router
from apim_tools.call.routes.table import verify
from apim_tools.catalog.catalog import Catalog, by_name, index_of
from apim_tools.catalog.function import Function, blueprint_of
from apim_tools.generate.generator import FunctionGenerator, GeneratorSource, live_catalog
from apim_tools.generate.identity import same_operation
from apim_tools.generate.refresh.live import LiveCatalog
from apim_tools.generate.refresh.waiting import current
from apim_tools.model.definition import Definition
from apim_tools.model.outcome import Outcome
from apim_tools.model.page import Position
from apim_tools.toolset import offer
from apim_tools.toolset.approval.attempt import Attempt
from apim_tools.toolset.calling import Operations
from apim_tools.toolset.outline import with_outline
from apim_tools.toolset.settings import Settings
from apim_tools.toolset.steps import order
from apim_tools.toolset.steps.call import ToolCall
from apim_tools.toolset.tool import Caller, Tool

logger = logging.getLogger("apim_tools.live")

ToolSource: TypeAlias = FunctionGenerator | Catalog | GeneratorSource


_MOST_TOOLS = 128


class OperationTool(Tool):
    """`definition` is what the model was shown. A call goes by whatever the source says now.

    The tool holds no `Function`, because that would keep the whole description of its day in memory.
    """

    def __init__(self, registry: "Registry", source: LiveCatalog | Catalog, definition: Definition, since: int) -> None:
        self.registry = registry
        self.settings = registry.settings
        self.source = source
        self.definition = definition
        self.since = since  # When a refresh brought the name, in nanoseconds; 0 if it was there from the start.

    async def _call(self, arguments: Any, caller: Caller) -> Outcome:
        attempt = self.registry.attempt(caller)

        async def work(given: Any) -> Outcome:
            return await order.run(replace(await self.tool_call(given, caller, attempt), for_model=True))

        return await attempt.run(work, arguments)

    async def send(self, arguments: Any, caller: Caller, attempt: Attempt, position: Position | None = None) -> Outcome:
        """Takes one request through the steps, for a caller that wants all of the reply."""
        return await order.run(replace(await self.tool_call(arguments, caller, attempt), position=position))

    async def tool_call(self, arguments: Any, caller: Caller, attempt: Attempt) -> ToolCall:
        latest = await self.latest(caller.mode)
        return self.registry.operations.begin_call(self.definition, latest, arguments, caller, attempt)

    async def latest(self, mode: Mode) -> Function | None:
        """The operation as its service describes it now, or None where it was withdrawn."""
        # A new tag may have taken the operation to another of the toolset's sources.
        known = self.registry.known.get(self.definition.name, self)
        source = known.source if known is self or same_operation(known.definition, self.definition) else self.source
        catalog = source if isinstance(source, Catalog) else (await current([source], mode))[0]
        return by_name(catalog).get(self.definition.name)

    @property
    def withdrawn(self) -> bool:
        snapshot = self.registry.last
        return snapshot is not None and self.definition.name not in snapshot.tools

    def replaces(self, other: "OperationTool") -> bool:
        """Whether an agent that has both should use this one. Between toolsets, the first to have the name keeps it."""
        if other is self:
            return False
        same_rules = other.source is self.source and other.settings.rules == self.settings.rules
        if other.registry is self.registry or same_rules:
            return True
        if self.since == other.since == 0:
            name = self.definition.name
            raise SettingsError(f'two toolkits of this agent have a tool named "{name}". Give one generator a prefix=.')
        if _has_passed(other, to=self) or _has_passed(self, to=other):
            return other.withdrawn
        return self.since < other.since


def _has_passed(tool: OperationTool, to: OperationTool) -> bool:
    """Whether one operation went from one toolkit's filters to another's.

    It never leaves a toolkit that has rules for one with other rules, or a new tag could free it of them.
    """
    guarded = not tool.settings.rules.rules or tool.settings.rules == to.settings.rules
    return guarded and tool.withdrawn and not to.withdrawn and same_operation(tool.definition, to.definition)


Snapshot: TypeAlias = offer.Snapshot[OperationTool]
Offer: TypeAlias = offer.Offer[OperationTool]


class _Merged(NamedTuple):
    catalogs: dict[int, Catalog]
    """By the `id` of the source."""
    snapshot: Snapshot
    operations: Operations


class Registry(Shared):
    """A name stays with the source that had it first, so that no refresh points a tool at another service."""

    def __init__(self, sources: Sequence[ToolSource | LiveCatalog], settings: Settings) -> None:
        if not sources:
            raise SettingsError("no source was given. Pass a generator, a catalog, or a description's path or URL.")
        self.sources = list(map(_catalog_source, sources))
        self.settings = settings
        self.dialect = _dialect_of(self.sources)
        self.lives = [source for source in self.sources if isinstance(source, LiveCatalog)]
        self.builtins: dict[str, Tool] = {}
        self.known: dict[str, OperationTool] = {}  # Withdrawn names stay, to be refused as such.
        self._merged: _Merged | None = None
        self._merging = ProcessLock()

    async def offer(self, context: Any, mode: Mode) -> Offer:
        """The tools on offer now to the user with this context."""
        return (await self.snapshot(mode)).offer(context)

    def attempt(self, caller: Caller, scope: str = "") -> Attempt:
        return Attempt(caller.run, caller.mode, self.settings.database, scope=scope)

    def current(self) -> Snapshot:
        return run_now(self.snapshot(BLOCKING))

    async def acurrent(self) -> Snapshot:
        return await self.snapshot(ASYNC)

    async def snapshot(self, mode: Mode) -> Snapshot:
        fresh = await current(self.lives, mode)
        merged = self._merged
        if merged and all(merged.catalogs[id(live)] is each for live, each in zip(self.lives, fresh, strict=True)):
            return merged.snapshot
        return await mode.run_blocking(self._merge)

    @property
    def last(self) -> Snapshot | None:
        """The snapshot as it was when the sources were last asked."""
        return self._merged.snapshot if self._merged else None

    @property
    def operations(self) -> Operations:
        return self._merged.operations if self._merged else Operations(Catalog(), self.settings)

    def _merge(self) -> Snapshot:
        """Makes the snapshot of the sources' latest catalogs. A large one takes too long for an event loop."""
        with self._merging:
            last = self._merged
            catalogs = {id(source): _latest(source) for source in self.sources}
            if last is None:
                # Only the first catalogs can show a programmer's mistake. Later ones are the service's doing.
                first, *others = (catalogs[id(source)] for source in self.sources)
                self._verify(sum(others, first))
            elif all(map(operator.is_, catalogs.values(), last.catalogs.values())):
                return last.snapshot
            tools = self._tools(catalogs, last)
            offered = self.builtins if self.settings.search else {**tools, **self.builtins}
            snapshot = offer.Snapshot(_catalog_of(tools, catalogs), tools, offered, self.settings.rules)
            self._merged = _Merged(catalogs, snapshot, Operations(snapshot.catalog, self.settings))
        if self.settings.search and last is None:
            index_of(snapshot.catalog).prepare(self.settings.embeddings)
        return snapshot

    def named(self, name: str) -> Tool | None:
        """A built-in tool, or an operation that is on offer or once was."""
        return self.builtins.get(name) or self.known.get(name)

    def _verify(self, catalog: Catalog) -> None:
        verify(self.settings.sender.table, list(catalog))
        self.settings.rules.check_names(list(map(blueprint_of, catalog)))
        for name in self.builtins.keys() & by_name(catalog).keys():
            raise SettingsError(f'an operation is named "{name}", like a built-in tool. Give its generator a prefix=.')

    def _definition(self, function: Function) -> Definition:
        if self.settings.code and not self.settings.search:
            return with_outline(function, self.settings.sender.table)
        return blueprint_of(function).definition

    def _tools(self, catalogs: dict[int, Catalog], last: _Merged | None) -> dict[str, OperationTool]:
        tools = {}
        since = time.monotonic_ns() if last else 0
        for source in self.sources:
            before, kept = (by_name(last.catalogs[id(source)]), last.snapshot.tools) if last else ({}, {})
            for name, function in by_name(catalogs[id(source)]).items():
                if before.get(name) is function and name in kept and kept[name].source is source:
                    tools[name] = kept[name]
                elif tool := self._tool(source, self._definition(function), catalogs, since):
                    tools[name] = tool
        return tools

    def _tool(
        self, source: LiveCatalog | Catalog, definition: Definition, catalogs: dict[int, Catalog], since: int
    ) -> OperationTool | None:
        name = definition.name
        if name in self.builtins:
            logger.warning("A refresh added %s, the name of a built-in tool. Pass prefix= to offer it.", name)
            return None
        known = self.known.get(name) or self.known.setdefault(name, OperationTool(self, source, definition, since))
        if known.source is not source and (
            name in by_name(catalogs[id(known.source)]) or not same_operation(known.definition, definition)
        ):
            logger.warning("A refresh added %s, a name that another source has. Pass prefix= to offer it.", name)
            return None
        if known.source is not source or known.definition != definition:
            known = self.known[name] = OperationTool(self, source, definition, known.since)
        return known


def _catalog_of(tools: Mapping[str, OperationTool], catalogs: dict[int, Catalog]) -> Catalog:
    first, *others = catalogs.values()
    if not others and len(first) == len(tools):
        return first  # It may have its search index already.
    return Catalog(by_name(catalogs[id(tool.source)])[name] for name, tool in tools.items())


def _latest(source: LiveCatalog | Catalog) -> Catalog:
    if isinstance(source, Catalog):
        return source
    return source.first() if source.last is None else source.last


def _catalog_source(source: Any) -> LiveCatalog | Catalog:
    if isinstance(source, Router):
        raise SettingsError("a Router is not a source. Pass it by name, as router=.")
    if isinstance(source, list | tuple):
        raise SettingsError("each source is an argument of its own. Unpack the list, as *sources.")
    if isinstance(source, Catalog | LiveCatalog):
        return source
    return live_catalog(source if isinstance(source, FunctionGenerator) else FunctionGenerator(source))


def _dialect_of(sources: Sequence[LiveCatalog | Catalog]) -> str:
    """For the built-in tools: the first dialect that a source asks for."""
    for source in sources:
        chosen = (
            [source.settings.dialect] if isinstance(source, LiveCatalog) else [blueprint_of(f).dialect for f in source]
        )
        if dialect := next((each for each in chosen if each != "portable"), None):
            return dialect
    return "portable"


def warn_if_too_many(count: int, search: str) -> None:
    if count > _MOST_TOOLS:
        warn_user(
            f"{count} tools would be shown to the model, and some providers refuse more than {_MOST_TOOLS}. "
            f"Filter the generator, or use tool search: {search}."
        )
