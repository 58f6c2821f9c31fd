"""`search_tools` and `call_tool`. Their definitions say nothing of the catalog, so a provider's prompt cache holds."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from apim_tools.base.errors import ArgumentError
from apim_tools.base.sync_async import Mode
from apim_tools.catalog.catalog import by_name
from apim_tools.catalog.function import blueprint_of
from apim_tools.model.definition import Definition
from apim_tools.model.outcome import Outcome
from apim_tools.toolset.builtin import BuiltinTool
from apim_tools.toolset.registry import Offer, Registry
from apim_tools.toolset.search.answers import Answers
from apim_tools.toolset.tool import Caller


class SearchTools(BuiltinTool):
    read_only = True

    def __init__(self, registry: Registry) -> None:
        description = (
            "Find the API tools for a task, to run with call_tool. Search before you say that something can't be "
            "done, and if nothing fits, search again in the API's own words. A tool's exact name gives its arguments "
            'and its reply, "name.argument" opens a nested argument, and "" lists the services.'
        )
        query = {"type": "string", "description": 'A step in a few words, such as "list invoices", or a name.'}
        super().__init__(registry, "search_tools", description, {"query": query}, ["query"])

    async def run(self, arguments: dict[str, Any], caller: Caller) -> Outcome:
        offer = await self.registry.offer(caller.context, caller.mode)
        text = await caller.mode.run_blocking(lambda: _answers(self.registry, offer).to(arguments["query"]))
        return Outcome(text=text)


class CallTool(BuiltinTool):
    calls_one_operation = True

    def __init__(self, registry: Registry) -> None:
        properties = {
            "name": {"type": "string", "description": "The tool's exact name."},
            "arguments": {"type": "object", "description": "Its arguments by name, as search_tools showed them."},
        }
        super().__init__(registry, "call_tool", "Call a tool that search_tools found.", properties, ["name"])

    async def _call(self, arguments: Any, caller: Caller) -> Outcome:
        if isinstance(arguments, Mapping) and arguments.get("arguments") == "":  # JSON text for no arguments.
            arguments = {**arguments, "arguments": {}}
        return await super()._call(arguments, caller)

    async def run(self, arguments: dict[str, Any], caller: Caller) -> Outcome:
        name = arguments["name"].strip()
        offer = await self.registry.offer(caller.context, caller.mode)
        if name in self.registry.builtins:
            raise ArgumentError(f"Not sent. {name} is a tool of its own: call it directly.")
        # A withdrawn tool answers for itself, because a resumed call to it may have been sent already.
        if (tool := self.registry.known.get(name)) is None:
            why = await caller.mode.run_blocking(lambda: _answers(self.registry, offer).why_missing(name))
            return await self._refuse(f"Not sent. {why} Find tools with search_tools.", caller)
        given = arguments.get("arguments", {})  # The check has parsed any JSON text.
        if function := by_name(offer.catalog).get(name):
            given = blueprint_of(function).from_plain(given)  # search_tools shows no dialect's forms.
        return await tool.call(given, caller)

    async def _refuse(self, text: str, caller: Caller) -> Outcome:
        """A process that had the tool may have paused this call, or sent it. Then its answer or result is taken up."""

        async def refuse(_: Any) -> NoReturn:
            raise ArgumentError(text)

        return await self.registry.attempt(caller).run(refuse, {})

    async def subject(self, arguments: Any, mode: Mode) -> Definition:
        name = str(arguments.get("name")).strip() if isinstance(arguments, Mapping) else ""
        if name not in self.registry.known:  # A run that resumes here may call a tool that another process found.
            await self.registry.snapshot(mode)
        return self.registry.known.get(name, self).definition


@dataclass(frozen=True)
class _EverOffered:
    known: Container[str]
    hidden: Container[str]

    def __contains__(self, name: object) -> bool:
        return name in self.known and name not in self.hidden


def _answers(registry: Registry, offer: Offer) -> Answers:
    return Answers(
        offer.catalog,
        _EverOffered(registry.known, offer.hidden),
        registry.settings.embeddings,
        "run_python" in registry.builtins,
        offer.hidden,
    )
