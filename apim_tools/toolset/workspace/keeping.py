"""Stores a reply that is long, binary or one page of several, and tells the model its handle."""

import logging
from dataclasses import replace
from typing import Any

from msgspec import structs

from apim_tools.call.paging import bookmark_of
from apim_tools.call.routes.route import Route
from apim_tools.catalog.function import Call, Function, blueprint_of
from apim_tools.model.content import Content, Download, FullContent
from apim_tools.model.outcome import Outcome
from apim_tools.reply.decoding import CHARSET
from apim_tools.reply.notes import as_sentences
from apim_tools.reply.paging.items import items_path
from apim_tools.reply.paging.shown import path_to_items
from apim_tools.reply.shortening import shorten_json, shorten_text
from apim_tools.request.files import OCTETS
from apim_tools.storage.entry import About, Entry, Source
from apim_tools.toolset.workspace.arguments import as_given
from apim_tools.toolset.workspace.preview import footnote, preview
from apim_tools.toolset.workspace.workspace import Workspace, folder_of

_log = logging.getLogger("apim_tools.workspace")

MAX_BYTES = "max_bytes"

_WRITE_SHARE = 4


class ReplyStore:
    """Keeps one call's reply. Where nothing can be stored, the model reads the reply as it would with no workspace."""

    def __init__(self, workspace: Workspace, call: Call, route: Route) -> None:
        self._workspace = workspace
        self._call = call
        self._max_chars = route.max_reply_chars
        self._max_bytes = route.max_response_bytes
        self._is_read = blueprint_of(call.function).is_read
        preview_chars = workspace.preview_chars if self._is_read else workspace.preview_chars // _WRITE_SHARE
        self._room = min(preview_chars, route.max_reply_chars)

    def needs_a_handle(self, outcome: Outcome, body: FullContent) -> bool:
        kind = body.content.kind
        if not outcome.ok:
            return kind != "binary" and (len(outcome.text) > self._room or outcome.truncated)
        if kind == "json" and self._is_short(outcome, body):
            return outcome.has_more or _is_download_of_json(body)  # A JSON file needs a handle to be copied.
        return kind != "empty"

    def keep(self, outcome: Outcome, body: FullContent) -> Outcome:
        """The outcome with its handle, and with a preview in place of a long text."""
        if body.download is not None:
            return self._keep_download(outcome, body, body.download)
        source = source_of(self._call, outcome, self._max_bytes)
        about = structs.replace(
            _about(outcome, body),
            room=self._max_chars,
            more=outcome.has_more,
            source=source,
            failure=outcome.why_partial,
        )
        try:
            entry = keep(self._workspace, body.content, about, body.raw)
        except OSError as error:
            _warn(error)
            lost = " There was no room to keep it." if body.content.kind == "binary" else ""
            return replace(outcome, text=(outcome.text + lost)[: self._max_chars])
        return self._previewed(outcome, body, entry)

    def _keep_download(self, outcome: Outcome, body: FullContent, download: Download) -> Outcome:
        """The outcome was read from the start of the body. The whole of it is never in memory."""
        about = structs.replace(_about(outcome, body), kind="binary", items=None, room=self._max_chars)
        body = replace(body, content=Content("binary", about.media_type), download=None, raw=None)
        outcome = replace(outcome, data=None, body=body, page=None, has_more=False)
        try:
            entry = folder_of(self._workspace).put(
                download, lambda: structs.replace(about, changed=download.masked or body.incomplete)
            )
        except OSError as error:
            _warn(error)
            text = f"HTTP {outcome.status}: {about.media_type}, {len(download)} bytes. There was no room to keep it."
            return replace(outcome, text=text, truncated=True, body=replace(body, incomplete=True))
        return self._previewed(outcome, body, entry)

    def _is_short(self, outcome: Outcome, body: FullContent) -> bool:
        return body.content.kind != "binary" and len(body.content.text) <= self._room and not outcome.truncated

    def _previewed(self, outcome: Outcome, body: FullContent, entry: Entry) -> Outcome:
        outcome = replace(outcome, handle=entry.handle)
        if not outcome.ok:
            note = f"\n[The whole reply is kept as {entry.handle}, for read_reply.]"
            text = shorten_text(outcome.text, self._room - len(note)) + note
            return replace(outcome, text=text[-self._room :], truncated=True)
        with_footnote = outcome.text + footnote(entry)
        if self._is_short(outcome, body) and len(with_footnote) <= self._max_chars:
            return replace(outcome, text=with_footnote, truncated=False)
        facts = as_sentences({name: value for name, value in outcome.notes.items() if name != "status"})
        if outcome.status != 200 or not self._is_read:
            facts = f"HTTP {outcome.status}.{facts}"
        text = preview(entry, body.content, self._room, facts.strip(), _names_in(self._call.arguments))
        return replace(outcome, text=text, truncated=body.content.kind != "binary")


def keep(workspace: Workspace, content: Content, about: About, body: bytes | None = None) -> Entry:
    """Stores `body`, the bytes as they arrived, or else the content itself. Raises `OSError`."""
    rewritten = body is None and content.kind != "binary"
    kind = "text" if content.kind == "empty" else content.kind
    about = structs.replace(about, kind=kind, media_type=content.media_type or OCTETS, rewritten=rewritten)
    if rewritten:
        about = structs.replace(about, charset=None)
        body = content.text.encode(errors="replace")
    return folder_of(workspace).put([content.data if body is None else body], lambda: about)


def keep_reply(workspace: Workspace, outcome: Outcome) -> str:
    """The handle of a binary reply, which a script is given in place of the bytes. Raises `OSError`."""
    assert outcome.body
    return (
        outcome.handle or keep(workspace, outcome.body.content, _about(outcome, outcome.body), outcome.body.raw).handle
    )


def shown(workspace: Workspace, content: Content, room: int | None = None) -> str:
    """What a model reads of a content that is no API's reply: all of it, or a preview with a handle."""
    room = room or workspace.preview_chars
    if content.kind != "binary" and len(content.text) <= room:
        return content.text
    try:
        path = items_path(content.data) if content.kind == "json" else None
        return preview(keep(workspace, content, About(items=path)), content, room)
    except OSError as error:
        _warn(error)
    if content.kind == "binary":
        return f"{len(content.data)} bytes of binary data. There was no room to keep it."
    return (content.kind == "json" and shorten_json(content.data, room)) or shorten_text(content.text, room)


def source_of(call: Call, outcome: Outcome, max_bytes: int) -> Source | None:
    """None where there is no next page to ask for. `max_bytes` is the route's limit, which binds all pages together."""
    bookmark = bookmark_of(outcome)
    if bookmark is None:
        return None
    return Source(
        call.function.name, operation_of(call.function), as_given(call.arguments), bookmark | {MAX_BYTES: max_bytes}
    )


def operation_of(function: Function) -> list[str]:
    blueprint = blueprint_of(function)
    return [blueprint.metadata["service_name"], blueprint.operation.method, blueprint.operation.path]


def _about(outcome: Outcome, body: FullContent) -> About:
    charset = CHARSET.search(body.headers.get("content-type", ""))
    return About(
        media_type=body.content.media_type or OCTETS,
        filename=body.filename,
        charset=charset[1] if charset else None,
        changed=body.altered or body.incomplete,
        items=path_to_items(outcome),
    )


def _is_download_of_json(body: FullContent) -> bool:
    """A name on a JSON media type proves nothing: some frameworks call every reply "f.txt", to protect browsers."""
    return "json" not in body.content.media_type and body.filename is not None


def _names_in(arguments: Any) -> set[str]:
    """The arguments' names, and those one level down, where the grouped layout has them."""
    return {*arguments, *(name for group in arguments.values() if isinstance(group, dict) for name in group)}


def _warn(error: OSError) -> None:
    _log.warning("A reply could not be kept in the workspace, so the model reads it cut: %s", error.strerror or error)
