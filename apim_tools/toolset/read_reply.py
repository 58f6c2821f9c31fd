"""The tool `read_reply`, with which a model reads what a workspace holds, and fetches a list's other pages."""

from contextlib import aclosing, suppress
from typing import Any

from apim_tools.base.errors import ArgumentError
from apim_tools.call.paging import pages
from apim_tools.catalog.function import blueprint_of
from apim_tools.model.content import Content
from apim_tools.model.outcome import Outcome, failure
from apim_tools.model.page import Position
from apim_tools.request.arguments.problems import refusal
from apim_tools.storage.entry import Entry, HandleError, Source
from apim_tools.toolset.approval.attempt import Attempt
from apim_tools.toolset.builtin import BuiltinTool
from apim_tools.toolset.registry import OperationTool, Registry
from apim_tools.toolset.tool import Caller
from apim_tools.toolset.workspace.answers import Answerer, Query, query_of
from apim_tools.toolset.workspace.content import content_of
from apim_tools.toolset.workspace.keeping import operation_of
from apim_tools.toolset.workspace.merging import MergedPages
from apim_tools.toolset.workspace.workspace import Workspace, folder_of, for_user

READ_REPLY = "read_reply"

_DESCRIPTION = (
    "Reads a kept reply or file by its handle (ref:...). Ask only for what you need. "
    "To upload or copy, don't read it: give the handle as the whole value of another tool's file, "
    "base64 or string argument. Its content is sent, base64-encoded for you where needed."
)
_ARGUMENTS = {
    "handle": {"type": "string"},
    "fields": {
        "type": "array",
        "items": {"type": "string"},
        "description": 'Dotted paths in each item or the object, such as ["id", "owner.name"]. Repeats are counted.',
    },
    "find": {
        "type": "string",
        "description": "Only the items, or lines of text, with all these words, in any field. Ignores case.",
    },
    "offset": {"type": "integer", "minimum": 0, "description": "The first item, or character of text."},
    "all_pages": {"type": "boolean", "description": "Fetch the list's remaining pages first, as for a count."},
}
_MOST_PAGES = 100
_SCOPE = f"This one approval covers all the remaining pages of that list, up to {_MOST_PAGES}."


class ReadReply(BuiltinTool):
    read_only = True

    def __init__(self, registry: Registry, workspace: Workspace) -> None:
        super().__init__(registry, READ_REPLY, _DESCRIPTION, _ARGUMENTS, ["handle"])
        self._workspace = workspace

    async def run(self, arguments: dict[str, Any], caller: Caller) -> Outcome:
        query = query_of(arguments)
        all_pages = arguments.get("all_pages", False)
        workspace = for_user(self._workspace, caller.user)
        try:
            given = entry = await caller.mode.run_blocking(workspace.get, arguments["handle"].strip())
            if all_pages or query.offset:
                entry = await caller.mode.run_blocking(_longest, workspace, given)
            reading = await caller.mode.run_blocking(self._answerer, workspace, entry)
        except HandleError as error:
            raise refusal([("handle", str(error))]) from None
        try:
            if all_pages and entry.about.source and not (query.offset and entry is not given):
                await caller.mode.run_blocking(reading.check_fields, query.fields)
                return await self._with_all_pages(reading, entry.about.source, query, caller)
            return Outcome(text=await caller.mode.run_blocking(reading.answer, query))
        except ArgumentError as error:
            return failure(str(error)[: reading.room])
        except RecursionError:
            return failure(f"{entry.handle} is nested too deeply for that. Leave fields out, or use find.")

    def owns(self, arguments: Any) -> bool:
        """Whether this toolkit can serve the call in full, where an agent has several with a `read_reply`.

        It waits for a disk or a database, so call it off an event loop.
        """
        try:
            source = self._workspace.get(arguments.get("handle")).about.source
        except HandleError:
            return False
        return source is None or source.tool in self.registry.known

    def _answerer(self, workspace: Workspace, entry: Entry) -> Answerer:
        binary = entry.about.kind == "binary"  # It may be too large for memory, and can only be described.
        content = Content("binary", entry.media_type) if binary else content_of(entry)
        return Answerer(workspace, entry, content, entry.about.room or self.settings.max_reply_chars)

    async def _with_all_pages(self, first: Answerer, source: Source, query: Query, caller: Caller) -> Outcome:
        """Asks for approval as the operation itself would, once for all the pages."""

        attempt = self.registry.attempt(caller, _SCOPE)

        async def work(_: Any) -> Outcome:
            tool = await self._tool(source, caller)
            if tool is None:
                why = f"{source.tool} was removed or changed, or is in another toolkit"
                return Outcome(text=f"Not sent: {why}. If you have it, call it for each page.", error="removed")
            merged = await self._fetch(first, source, tool, caller, attempt)
            return await caller.mode.run_blocking(
                self._answer, for_user(self._workspace, caller.user), first, merged, query
            )

        return await attempt.run(work, source.arguments)

    async def _tool(self, source: Source, caller: Caller) -> OperationTool | None:
        tool = (await self.registry.snapshot(caller.mode)).tools.get(source.tool)
        function = await tool.latest(caller.mode) if tool else None
        same = function is not None and operation_of(function) == source.operation and blueprint_of(function).is_read
        return tool if same else None

    async def _fetch(
        self, first: Answerer, source: Source, tool: OperationTool, caller: Caller, attempt: Attempt
    ) -> MergedPages:
        async def send(position: Position | None) -> Outcome:
            return await tool.send(source.arguments, caller, attempt, position)

        merged = MergedPages(self._workspace, first, source)
        async with aclosing(pages(send, _MOST_PAGES, after=source.bookmark)) as replies:
            async for reply in replies:
                if not merged.add(reply):
                    break
        return merged

    def _answer(self, workspace: Workspace, first: Answerer, merged: MergedPages, query: Query) -> Outcome:
        if (refused := merged.refusal) is not None:
            return refused
        reading, lead = merged.kept(workspace)
        if reading.entry is not first.entry:
            with suppress(OSError):
                folder_of(workspace).link(first.entry.handle, reading.entry.handle)
        try:
            return Outcome(text=reading.answer(query, lead))
        except ArgumentError as error:
            return Outcome(
                text=f"{error}\nThe pages are kept as {reading.entry.handle}."[: first.room], error="arguments"
            )


def _longest(workspace: Workspace, entry: Entry) -> Entry:
    """The entry, or the longer list that `all_pages` has made of it."""
    while longer := folder_of(workspace).linked(entry.handle):
        entry = longer
    return entry
