"""A kept page and the pages that follow it, as one list."""

from msgspec.structs import replace

from apim_tools.call.paging import bookmark_of
from apim_tools.call.routes.route import Route
from apim_tools.model.content import Content
from apim_tools.model.outcome import Outcome
from apim_tools.reply.decoding import written_data
from apim_tools.reply.paging.items import is_bare_envelope
from apim_tools.reply.paging.shown import as_written, shown_items
from apim_tools.reply.shortening import shorten_text
from apim_tools.storage.entry import About, Source
from apim_tools.toolset.workspace.answers import Answerer
from apim_tools.toolset.workspace.content import json_content, text_content
from apim_tools.toolset.workspace.keeping import MAX_BYTES, keep
from apim_tools.toolset.workspace.preview import about_pages
from apim_tools.toolset.workspace.workspace import Workspace, max_bytes_of

_FAILURE_CHARS = 200
_WORKSPACE_SHARE = 2  # The list is stored beside its first page, and should not evict all else.


class MergedPages:
    """A page that holds no list, such as one that `shape` made a total of, counts as one item. Texts are joined."""

    def __init__(self, workspace: Workspace, first: Answerer, source: Source) -> None:
        self._first = first
        self._source = source
        self._changed = first.entry.about.changed
        is_empty = not self._changed and first.entry.about.kind == "json" and is_bare_envelope(first.data)
        self._items = list(first.items or ()) if first.items is not None or is_empty else [first.data]
        self._last: Outcome | None = None
        self._failed: Outcome | None = None
        self._bytes = first.entry.size
        self._route_bytes: int = source.bookmark.get(MAX_BYTES) or Route().max_response_bytes
        self._max_bytes = min(self._route_bytes, max_bytes_of(workspace) // _WORKSPACE_SHARE)

    def add(self, outcome: Outcome) -> bool:
        """False for a page that failed, was withheld or passes the limit on bytes, where the list must stop."""
        body = outcome.body
        if outcome.items == [] and body is None:
            self._last = outcome
            return True
        if not outcome.ok or body is None or body.content.withheld:
            self._failed = outcome
            return False
        self._bytes += len(body.content.text.encode(errors="replace"))
        if self._bytes > self._max_bytes:
            return False
        self._last = outcome
        self._changed |= body.altered
        if (items := shown_items(outcome)) is not None:
            self._items += as_written(outcome, items)
        elif body.content.kind == "json":
            self._items.append(written_data(body.content))
        elif body.content.kind == "text":
            self._items.append(body.content.text)
        return True

    @property
    def refusal(self) -> Outcome | None:
        """The reply that says why no page was asked for at all, as after a reviewer's no."""
        unsent = self._failed and self._last is None and self._failed.error in ("denied", "arguments", "no_route")
        return self._failed if unsent else None

    def kept(self, workspace: Workspace) -> tuple[Answerer, str]:
        """The whole list under a new handle, and what the model must know of it."""
        first = self._first
        content = self._content()
        about = self._about()
        pages = about_pages(about) or "That is all pages."
        try:
            entry = keep(workspace, content, about)
        except OSError:
            lead = f"{pages} There was no room to keep them, so repeat all_pages=true with any offset."
            return Answerer(workspace, first.entry, content, first.room, about), lead
        return Answerer(workspace, entry, content, first.room), pages

    def _content(self) -> Content:
        if self._first.entry.about.kind == "text":
            return text_content("".join(text if text.endswith("\n") else f"{text}\n" for text in map(str, self._items)))
        return json_content(self._items)

    def _about(self) -> About:
        about = About(changed=self._changed, room=self._first.room)
        if self._bytes > self._max_bytes:
            why = f"its pages pass the limit of {self._max_bytes} bytes, so call the tool with a filter or fewer fields"
            return replace(about, more=True, failure=why)
        if self._failed is not None:
            failure = shorten_text(" ".join(self._failed.text.split()), _FAILURE_CHARS)
            return replace(about, more=True, source=self._rest(), failure=failure)
        if self._last is None or not self._last.has_more:
            return about
        rest = self._rest()
        return replace(about, more=True, source=rest, failure=None if rest else self._last.why_partial)

    def _rest(self) -> Source | None:
        """Where a further `all_pages` goes on."""
        if self._last is None:
            return self._source
        bookmark = bookmark_of(self._last)
        return replace(self._source, bookmark=bookmark | {MAX_BYTES: self._route_bytes}) if bookmark else None
