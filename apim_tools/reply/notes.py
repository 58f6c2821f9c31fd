"""What a model needs from a response's status and headers, and how the body gains it without changing form."""

import re
from collections.abc import Container, Iterator, Mapping

import httpx

from apim_tools.http.body import UNFINISHED
from apim_tools.http.headers import HeaderValues
from apim_tools.model.content import Content
from apim_tools.openapi.siblings import reader_of
from apim_tools.reply.decoding import compact
from apim_tools.reply.described import Described
from apim_tools.reply.paging.page import PageReader
from apim_tools.reply.paging.signals import links_in, total_in

INCOMPLETE = "incomplete"
READER = "read_with"
PARTLY = "warning"
UNDONE = "work"

_CURSOR = re.compile(
    r"next-?(page|cursor|token|link|url|offset|range|key|id)|continuation|cursor|(?<!delete-)marker|page-?token"
)
_DISPENSABLE = re.compile(r"prev|first|last|total")
_ADDRESSES = ("operation-location", "azure-asyncoperation", "location", "odata-entityid", "content-location")
_NEW_ID = re.compile(r"(entity|resource|object|record|job|task|operation|message|restli)-?id$")
_TRACING = re.compile(r"request|trace|correlation|span|session|transaction|client|debug|activity")
_LEFT_FOR_BODY = 60


def notes_on(
    response: httpx.Response,
    headers: HeaderValues,
    content: Content,
    page: PageReader,
    tool: Described,
    offered: Container[str] | None,
) -> dict[str, str]:
    """Empty for an ordinary reply. `headers` are masked. `offered` limits the tools that may be named."""
    notes: dict[str, str] = {}
    if response.status_code in (201, 202) or not tool.is_read:
        notes |= _whereabouts(response, headers, content, tool, offered)
    if response.status_code == 202:
        notes = {"status": status_line(response), **notes, UNDONE: "not done yet"}
    elif content.text == "null" and not tool.is_read:
        notes = {"status": status_line(response), **notes}
    if "etag" in headers and tool.shows_etag:
        notes["etag"] = headers["etag"]
    if (total := total_in(headers)) is not None and _differs(total, content, page):
        notes["total"] = str(total)
    if UNFINISHED in response.extensions:
        notes[INCOMPLETE] = "the stream was still open when the time ran out, so this is only its start"
    return notes


def status_line(response: httpx.Response) -> str:
    return f"HTTP {response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()


def _whereabouts(
    response: httpx.Response, headers: HeaderValues, content: Content, tool: Described, offered: Container[str] | None
) -> Iterator[tuple[str, str]]:
    """Where the new thing or the job is, and the tool that reads it."""
    names = _ADDRESSES if response.status_code in (201, 202) else _ADDRESSES[:-1]
    addresses = {headers[name]: name for name in reversed(names) if headers.get(name)}
    is_job = response.status_code == 202
    for address, name in reversed(addresses.items()):
        if is_job or address not in content.text:
            yield name, address
    if not addresses and response.status_code in (201, 202, 204):
        yield from (pair for pair in headers.items() if _is_new_id(pair[0], tool) and pair[1] not in content.text)
    if is_job and "retry-after" in headers:
        yield "retry-after", headers["retry-after"]
    for address in reversed(addresses) if is_job or not tool.is_read else ():
        reader = reader_of(tool.siblings, address, response.request.url, tool.operation)
        if reader and (offered is None or reader in offered) and (is_job or address not in content.text):
            yield READER, reader
            return


def _is_new_id(header: str, tool: Described) -> bool:
    if not header.endswith("id") or _TRACING.search(header):
        return False
    return bool(_NEW_ID.search(header)) or header in tool.operation.responses.headers()


def _differs(total: int, content: Content, page: PageReader) -> bool:
    if page.items is not None:
        return total != len(page.items)
    return content.kind != "json" and total > 0


def as_sentences(notes: Mapping[str, str]) -> str:
    """For a reply that has no body to show."""
    labels = {READER: "Read it with", "etag": "ETag:"}
    facts = (f" {labels.get(name, name.title() + ':')} {value}" for name, value in notes.items() if name != UNDONE)
    return (" The work is not done yet." if UNDONE in notes else "") + "".join(facts)


def addition(notes: dict[str, str], headers: HeaderValues, content: Content, room: int) -> str:
    """What to add to the body, in the form that its kind takes. A value is given whole or not at all."""
    if not notes and not _paging(headers):
        return ""
    others = {name: value for name, value in notes.items() if name != "total"}
    while others and len(worded("response", others, content)) > room - _LEFT_FOR_BODY:
        del others[max(others, key=lambda name: (name not in (INCOMPLETE, UNDONE, PARTLY), len(others[name])))]
    note = worded("response", others, content) if others else ""
    return _paging_note(headers, content, notes.get("total"), room - len(note)) + note


def with_addition(text: str, note: str) -> str:
    """An object stays an object and an array an array, so a body has one form on every page."""
    if not note.startswith(","):
        return text + note
    return text[:-1] + (note[1:] if text in ("[]", "{}") else note) + text[-1] if text[-1:] in ("]", "}") else text


def _paging_note(headers: HeaderValues, content: Content, total: str | None, room: int) -> str:
    found = _paging(headers)
    if len(content.text) <= room and all(link in content.text for link in found.values() if "/" in link):
        found = {name: value for name, value in found.items() if "/" not in value}
    onward = {name: value for name, value in found.items() if not _DISPENSABLE.search(name)}
    if total := total or (headers.get("x-total-count") if found else None):
        found["total"] = total
    for links, limit in ((found, room // 2), (onward, room - _LEFT_FOR_BODY)):
        if links and len(note := worded("paging", links, content)) <= limit:
            return note
    return ""


def worded(topic: str, facts: dict[str, str], content: Content) -> str:
    if content.kind == "json" and isinstance(content.data, dict):
        return f',"_{topic}":{compact(facts)}'
    listed = " ".join(f"{name}=<{value}>" for name, value in facts.items())
    if content.kind == "json" and isinstance(content.data, list):
        return "," + compact(f"… {topic}: {listed}")
    return f"\n{topic.title()}: {listed}"


def _paging(headers: HeaderValues) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in headers.items():
        if name == "link":
            found |= links_in(value)
        elif value and _CURSOR.search(name):
            found[name] = value
    return found
