"""From a response to an `Outcome`: decode, mask, find the page, shape, add the notes, and fit to a length."""

import codecs
from collections.abc import Collection, Container
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

import httpx

from apim_tools.http.body import UNFINISHED
from apim_tools.http.headers import header_values
from apim_tools.http.retry import retry_after
from apim_tools.http.secrets import Secrets
from apim_tools.http.spool import spool_of, with_content
from apim_tools.model.content import Download, FullContent
from apim_tools.model.outcome import Outcome
from apim_tools.reply.decoding import decode
from apim_tools.reply.described import Described
from apim_tools.reply.fitting import fit_failure, fit_success, hides_a_write
from apim_tools.reply.masking import MaskedDownload, is_masked, mask, mask_headers
from apim_tools.reply.notes import PARTLY, notes_on, status_line
from apim_tools.reply.paging.page import PageReader
from apim_tools.reply.paging.position import PageRequest
from apim_tools.reply.paging.shown import shaped_without
from apim_tools.reply.shaping import Shape, shaped_content
from apim_tools.reply.verdict import has_good_status, verdict_on
from apim_tools.reply.xml_data import xml_data
from apim_tools.request.files import OCTETS


@dataclass(frozen=True, kw_only=True, repr=False)
class Reader:
    """Reads the response to one call."""

    tool: Described
    asked: PageRequest
    secrets: Secrets
    credential_query: Collection[str]
    """The names of the query parameters that carried a credential."""
    maybe_written: bool
    """Whether a write went out that the server did not turn away at once."""
    shape: Shape | None
    max_chars: int
    offered: Container[str] | None
    """The tools that the notes may name. None means all those of the tool's catalog."""

    def read(self, response: httpx.Response) -> Outcome:
        spool = spool_of(response)
        if spool is None:
            return self._outcome(response)
        if self._is_download(response):
            return self._outcome(response, MaskedDownload(spool, self.secrets))
        return self._outcome(with_content(response, spool[:]))

    def _is_download(self, response: httpx.Response) -> bool:
        """Whether a large body is a file, which is passed on without being read into memory."""
        content_type = response.headers.get("content-type", "")
        is_untyped = content_type.startswith(OCTETS) and self.shape is None
        return has_good_status(response) and (is_untyped or kind_of_file(response.content, content_type) == "binary")

    def _outcome(self, response: httpx.Response, download: Download | None = None) -> Outcome:
        masked_headers = mask_headers(response.headers, self.secrets)
        headers = header_values(masked_headers)
        decoded = decode(response.content, headers.get("content-type", ""))
        content = mask(decoded, self.secrets)
        was_masked = content is not decoded
        shown = content
        page = None
        shape_without = None
        notes: dict[str, str] = {}
        xml = xml_data(content)
        verdict = verdict_on(response, content, xml, self.tool)
        failed = verdict.result == "failed"
        may_be_applied = failed and self.maybe_written and (verdict.may_be_applied or hides_a_write(response))
        if not failed:
            page = PageReader(
                self.tool.paging, self.asked, response.status_code, headers, content.data, xml, self.credential_query
            )
            if was_masked or (masked_headers is not response.headers and is_masked(masked_headers)):
                page.read_unmasked(header_values(response.headers), decoded.data, xml_data(decoded), self.secrets)
            if self.shape:
                shown = shaped_content(content, self.shape, status_line(response))
                shape_without = partial(shaped_without, content, page.path or (), self.shape)
            notes = notes_on(response, headers, shown, page, self.tool, self.offered)
            if verdict.result == "partly":
                notes[PARTLY] = "the reply reports errors beside its results, so only a part may have been done"
            text, truncated = fit_success(shown, response, headers, notes, page, self.max_chars)
        else:
            text, truncated = fit_failure(
                content, response, headers, self.max_chars, verdict.why, may_be_applied=may_be_applied
            )
        body = FullContent(
            content=shown,
            raw=response.content if shown is decoded else None,
            headers=headers,
            masked=was_masked,
            shaped=shown is not content,
            incomplete=UNFINISHED in response.extensions,
            download=None if shown.withheld else download,
            max_chars=self.max_chars,
        )
        return Outcome(
            text=text,
            error=None if page else "http",
            data=content.data,
            truncated=truncated,
            sent=True,
            may_be_applied=may_be_applied,
            partly_failed=verdict.result == "partly",
            status=response.status_code,
            retry_after=None if page else retry_after(response),
            headers=masked_headers,
            body=body,
            notes=notes,
            page=page.page(shape_without) if page else None,
            has_more=page.has_more if page else False,
            why_partial=page.why_partial if page else None,
        )


def kind_of_file(head: bytes, content_type: str) -> Literal["text", "binary"]:
    """Whether a file that starts so is text. The head may end in the middle of a character."""
    with suppress(UnicodeDecodeError):
        head = codecs.getincrementaldecoder("utf-8")().decode(head).encode()
    return "binary" if decode(head, content_type).kind == "binary" else "text"
