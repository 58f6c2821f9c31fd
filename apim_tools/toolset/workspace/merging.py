"""A kept page and the pages that follow it, as one list."""

from typing import Any

from msgspec.structs import replace

from apim_tools.call.paging import bookmark_of
from apim_tools.model.content import Content
from apim_tools.model.outcome import Outcome
from apim_tools.reply.decoding import written_data
from apim_tools.reply.paging.items import is_bare_envelope
from apim_tools.reply.paging.shown import as_written, shown_items
from apim_tools.reply.shortening import shorten_text
from apim_tools.storage.entry import About, Source
from apim_tools.toolset.workspace.answers import Answerer
from apim_tools.toolset.workspace.content import json_content, text_content
from apim_tools.toolset.workspace.keeping import keep
from apim_tools.toolset.workspace.preview import about_pages
from apim_tools.toolset.workspace.workspace import Workspace

_FAILURE_CHARS = 200


class MergedPages:
    """A page that holds no list, such as one that `shape` made a total of, counts as one item. Texts are joined."""

    def __init__(self, first: Answerer, source: Source) -> None:
        self._first = first
        self._source = source
        self._changed = first.entry.about.changed
        is_empty = not self._changed and first.entry.about.kind == "json" and is_bare_envelope(first.data)
        self._items = list(first.items or ()) if first.items is not None or is_empty else [first.data]
        self._last: Outcome | None = None
        self._failed: Outcome | None = None

    def add(self, outcome: Outcome) -> bool:
        """False for a page that failed or was withheld, where the list must stop."""
        body = outcome.body
        if outcome.items == [] and body is None:
            self._last = outcome
            return True
        if not outcome.ok or body is None or body.content.withheld:
            self._failed = outcome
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
        first, content, about = self._first, self._content(), self._about()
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
        last, failed = self._last, self._failed
        bookmark: dict[str, Any] | None = bookmark_of(last) if last else self._source.bookmark if failed else None
        more = failed is not None or (last is not None and last.has_more)
        return About(
            changed=self._changed,
            room=self._first.room,
            more=more,
            source=replace(self._source, bookmark=bookmark) if more and bookmark else None,
            failure=shorten_text(" ".join(failed.text.split()), _FAILURE_CHARS) if failed else None,
        )
