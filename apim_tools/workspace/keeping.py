"""The keep step: a reply that is long, binary or one page of several is stored, and the model is told its handle."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import httpx
from msgspec.structs import replace

from apim_tools.call.context import Call
from apim_tools.call.paging.items import at, items_path
from apim_tools.call.paging.loop import bookmark_of, shown_items
from apim_tools.call.reply.decoding import Content, written_data
from apim_tools.call.reply.fitting import is_ok
from apim_tools.call.reply.notes import INCOMPLETE, as_sentences
from apim_tools.call.reply.reply import Reply, Whole, amended, page_of, whole_of, with_sources, with_text
from apim_tools.call.reply.shortening import shorten_json, shorten_text
from apim_tools.call.request.files import OCTETS
from apim_tools.call.routes.route import Route
from apim_tools.function import Function, blueprint_of
from apim_tools.http.secrets import Secrets
from apim_tools.http.spool import spool_of, with_content
from apim_tools.workspace.arguments import as_given
from apim_tools.workspace.content import kind_of_file
from apim_tools.workspace.entry import About, Entry, Source
from apim_tools.workspace.preview import footnote, preview
from apim_tools.workspace.workspace import Workspace, folder_of

_log = logging.getLogger("apim_tools.workspace")

_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]{1,40})""", re.IGNORECASE)
_WRITE_SHARE = 4
_OVERLAP_BYTES = 2**16  # More than any spelling of a secret takes.


class Keeper:
    """Keeps one call's reply. Without `previews`, as in a script, it keeps only a download too large for memory."""

    def __init__(self, workspace: Workspace, call: Call, route: Route, *, previews: bool) -> None:
        self._workspace, self._call, self._route = workspace, call, route
        self.spool_folder = folder_of(workspace).entries
        self._previews, self._is_read = previews, blueprint_of(call.function).is_read
        self._room = min(workspace.preview_chars // (1 if self._is_read else _WRITE_SHARE), route.max_reply_chars)

    def reply(self, response: httpx.Response, read: Callable[[httpx.Response], Reply], secrets: Secrets) -> Reply:
        """`read` decodes, masks, shapes and fits. Where nothing can be stored, the model gets what that gives."""
        if (spool := spool_of(response)) is not None:
            if self._is_download(response) and (reply := self._download(read(response), _Masked(spool, secrets))):
                return reply
            response = with_content(response, spool[:])
        reply = read(response)
        whole = whole_of(reply)
        if whole is None or not self._previews or self._needs_no_handle(reply, whole):
            return reply
        try:
            return self._previewed(reply, whole, keep(self._workspace, whole.content, self._about(reply), whole.body))
        except OSError as error:
            _warn(error)
            lost = " There was no room to keep it." * (whole.content.kind == "binary")
            return with_text(reply, (reply.text + lost)[: self._route.max_reply_chars], truncated=reply.truncated)

    def _is_short(self, reply: Reply, whole: Whole) -> bool:
        return whole.content.kind != "binary" and len(whole.content.text) <= self._room and not reply.truncated

    def _needs_no_handle(self, reply: Reply, whole: Whole) -> bool:
        if not reply.ok:
            return whole.content.kind == "binary" or (len(reply.text) <= self._room and not reply.truncated)
        if whole.content.kind == "json" and self._is_short(reply, whole):
            # A JSON file, which has a name, needs a handle to be copied.
            return not (reply.has_more or ("content-disposition" in whole.headers and _is_download_of_json(whole)))
        return whole.content.kind == "empty"

    def _previewed(self, reply: Reply, whole: Whole, entry: Entry) -> Reply:
        if not reply.ok:
            note = f"\n[The whole reply is kept as {entry.handle}, for read_reply.]"
            return with_text(
                reply, (shorten_text(reply.text, self._room - len(note)) + note)[-self._room :], truncated=True
            )
        if self._is_short(reply, whole) and len(text := reply.text + footnote(entry)) <= self._route.max_reply_chars:
            return with_text(reply, text, truncated=False)
        notes = {name: value for name, value in whole.notes.items() if name != "status"}
        facts = f"HTTP {reply.status}." * (reply.status != 200 or not self._is_read) + as_sentences(notes)
        text = preview(entry, whole.content, self._room, facts.strip(), _names_in(self._call.arguments))
        return with_text(reply, text, truncated=whole.content.kind != "binary")

    def _about(self, reply: Reply) -> About:
        source = source_of(self._call, reply) if reply.has_more else None
        return replace(_about(reply), room=self._route.max_reply_chars, more=reply.has_more, source=source)

    def _is_download(self, response: httpx.Response) -> bool:
        content_type = response.headers.get("content-type", "")
        untyped = content_type.startswith(OCTETS) and self._route.shape is None
        return is_ok(response) and (untyped or kind_of_file(response.content, content_type) == "binary")

    def _download(self, head: Reply, masked: "_Masked") -> Reply | None:
        """`head` was read from the start of the body. Its entry stands in for the bytes, which never are in memory."""
        whole = whole_of(head)
        assert whole
        if self._route.shape and whole.content.kind != "binary":  # The shape withheld it.
            return head
        about = replace(_about(head), kind="binary", items=None, room=self._route.max_reply_chars)
        cut_short = INCOMPLETE in whole.notes
        try:
            entry = folder_of(self._workspace).put(masked, lambda: replace(about, changed=masked.changed or cut_short))
        except OSError:
            return None
        whole = whole._replace(content=Content("binary", about.media_type, entry))
        return self._previewed(with_sources(amended(head, data=None), whole, None), whole, entry)


class _Masked:
    """A body without its secrets, chunk by chunk. The end of each is held back, as a secret may lie across two."""

    def __init__(self, chunks: Iterable[bytes], secrets: Secrets) -> None:
        self._chunks, self._secrets, self.changed = chunks, secrets, False

    def __iter__(self) -> Iterator[bytes]:
        held = b""
        for chunk in self._chunks:
            masked = self._secrets.mask_bytes(plain := held + chunk)
            self.changed |= masked != plain
            held = masked[-_OVERLAP_BYTES:]
            yield masked[:-_OVERLAP_BYTES]
        yield held


def keep(workspace: Workspace, content: Content, about: About, body: bytes | None = None) -> Entry:
    """Stores `body`, the bytes as they arrived, or else the content itself. Raises `OSError`."""
    rewritten = body is None and content.kind != "binary"
    kind = "text" if content.kind == "empty" else content.kind
    about = replace(about, kind=kind, media_type=content.media_type or OCTETS, rewritten=rewritten)
    if rewritten:
        about, body = replace(about, charset=None), content.text.encode(errors="replace")
    return folder_of(workspace).put_reply(content.data if body is None else body, about)


def keep_reply(workspace: Workspace, reply: Reply) -> Entry:
    """For a script, which is given a handle in place of binary data. Raises `OSError`."""
    whole = whole_of(reply)
    assert whole
    if isinstance(whole.content.data, Entry):
        return whole.content.data
    return keep(workspace, whole.content, _about(reply), whole.body)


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


def source_of(call: Call, reply: Reply) -> Source | None:
    """None where there is no next page to ask for."""
    if (bookmark := bookmark_of(reply)) is None:
        return None
    return Source(call.function.name, operation_of(call.function), as_given(call.arguments), bookmark)


def operation_of(function: Function) -> list[str]:
    blueprint = blueprint_of(function)
    return [blueprint.metadata["service_name"], blueprint.operation.method, blueprint.operation.path]


def path_to_items(reply: Reply) -> tuple[str, ...] | None:
    """Where a page's list is, after `shape`."""
    whole, page = whole_of(reply), page_of(reply)
    if whole is None or page is None or whole.content.kind != "json" or shown_items(reply) is None:
        return None
    data = whole.content.data
    return page.path if page.path is not None and isinstance(at(data, page.path), list) else items_path(data)


def as_written(reply: Reply, items: list[Any]) -> list[Any]:
    """A page's items with the server's own digits. Paging may have dropped a first one that repeats the page before."""
    whole, path = whole_of(reply), path_to_items(reply)
    return at(written_data(whole.content), path)[-len(items) :] if items and whole and path is not None else items


def _about(reply: Reply) -> About:
    whole = whole_of(reply)
    assert whole
    charset = _CHARSET.search(whole.headers.get("content-type", ""))
    return About(
        media_type=whole.content.media_type or OCTETS,
        filename=whole.filename if "content-disposition" in whole.headers else None,
        charset=charset[1] if charset else None,
        changed=whole.altered or INCOMPLETE in whole.notes,
        items=path_to_items(reply),
    )


def _is_download_of_json(whole: Whole) -> bool:
    """A name on a JSON media type proves nothing: some frameworks call every reply "f.txt", to protect browsers."""
    return whole.filename is not None and "json" not in whole.content.media_type


def _names_in(arguments: Any) -> set[str]:
    """The arguments' names, and those one level down, where the grouped layout has them."""
    return {*arguments, *(name for group in arguments.values() if isinstance(group, dict) for name in group)}


def _warn(error: OSError) -> None:
    _log.warning("A reply could not be kept in the workspace, so the model reads it cut: %s", error.strerror or error)
