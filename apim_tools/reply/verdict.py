"""Decides whether a call worked. A status of 2xx is not enough, since many servers send their refusals with one."""

import re
from functools import lru_cache
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl

import httpx

from apim_tools.model.content import Content
from apim_tools.openapi.responses import declared_types
from apim_tools.reply.described import Described
from apim_tools.reply.envelope import Envelope, envelope_of, is_empty, kind_of
from apim_tools.reply.spelling import plain

_LEVELS = 4
_MOST_MEMBERS = 30  # No refusal has more.
_MOST_TEXT_CHARS = 300
_WRAPPER = re.compile(r".*(response|resp|rsp|envelope)(status|header)?|body|head(er)?|meta|status|messages|ocs|json")
_WORK_DONE = re.compile(
    r".*(created|updated|deleted|inserted|imported|processed|accepted|written|saved|added|sent|succe|applied|affected).*"
)
_WORK_LEFT = re.compile(
    r"(num|total)?(fail(ed|ures?)|unprocessed|rejected|error)(records?|items|entry|entries|put)?(count)?"
)
_REPORTS_ON_WORK = re.compile(
    r"(job|task|run|operation|build|execution|status|health|check|progress|deployment|import|export|ready|readiness"
    r"|liveness)(e?s|z)?\b",
    re.IGNORECASE,
)
_VALIDATES = re.compile(r"\b(validat(e|ion|or)s?|lint)$", re.IGNORECASE)
_HTML_PAGE = re.compile(
    r"\s*+(<\?xml[^>]*+>\s*+)?(<!--.{0,500}?-->\s*+)?<(!doctype html|html|head|body)\b", re.IGNORECASE | re.DOTALL
)
_SIGN_IN = re.compile(
    r"""type\s?=\s?["']?password|name=["']?SAMLRequest|<title>[^<]{0,80}\b(sign|log)[ -]?(in|on)\b""", re.IGNORECASE
)
_ERROR_LINE = re.compile(r"(error|err|fail|failed|failure)\s?(:|\d|$)", re.IGNORECASE)
_ERROR_KEY = re.compile(r"\b(invalid|error|missing|not (found|supported|valid)|unavailable)\b", re.IGNORECASE)

Result = Literal["worked", "partly", "failed"]


class Verdict(NamedTuple):
    result: Result
    why: str = ""
    """For a failure, what belies the status."""
    may_be_applied: bool = False
    """Whether the server may have applied a write, or a part of it, although the call failed."""


_WORKED = Verdict("worked")
_PARTLY = Verdict("partly")
_REFUSED = Verdict("failed", "the server refused the call")
_REFUSED_IN_PART = Verdict("failed", "the server reports a failure beside what it did", may_be_applied=True)


def has_good_status(response: httpx.Response) -> bool:
    return response.is_success or response.status_code == 304


def verdict_on(response: httpx.Response, content: Content, xml: dict[str, Any] | None, tool: Described) -> Verdict:
    """`xml` is the content as plain data, where it is XML."""
    if not has_good_status(response):
        return Verdict("failed")
    verdict = _on_content(content, xml, tool)
    return _WORKED if verdict is _WORKED or _is_file(response) else verdict


def _on_content(content: Content, xml: dict[str, Any] | None, tool: Described) -> Verdict:
    if content.kind == "json":
        return _on_data(content.data, tool, _LEVELS)
    if xml is not None:
        return _on_data(xml, tool, _LEVELS)
    return _on_text(content, tool) if content.kind == "text" else _WORKED


def _is_file(response: httpx.Response) -> bool:
    """A stored file may hold anything, such as a saved error. Some frameworks call every reply "f.txt"."""
    disposition = response.headers.get("content-disposition", "")
    return "attachment" in disposition and "f.txt" not in disposition


def _on_text(content: Content, tool: Described) -> Verdict:
    if "html" in content.media_type or _HTML_PAGE.match(content.text):
        return _on_html(content.text, tool)
    if "urlencoded" in content.media_type:
        return _on_data(dict(parse_qsl(content.text)), tool, _LEVELS)
    is_error_line = len(content.text) <= _MOST_TEXT_CHARS and _ERROR_LINE.match(content.text.strip())
    return _REFUSED if is_error_line and not tool.is_read else _WORKED


def _on_html(page: str, tool: Described) -> Verdict:
    declared = declared_types(tool.operation.responses)
    if any(word in declared for word in ("html", "*", "octet-stream")):
        return _WORKED
    if _SIGN_IN.search(page) and (declared or not tool.is_read):
        return Verdict("failed", "a sign-in page came in place of the API's reply, so check the credential")
    if "json" in declared and "text/" not in declared and _HTML_PAGE.match(page):
        return Verdict("failed", "a web page came in place of the declared JSON", may_be_applied=True)
    return _WORKED


def _on_data(data: Any, tool: Described, levels: int) -> Verdict:
    if isinstance(data, list):
        return _on_results(data, tool)
    if not isinstance(data, dict) or len(data) > _MOST_MEMBERS or not levels:
        return _WORKED
    if tool.is_read and not any(map(_may_tell, data)):
        return _WORKED
    envelope = envelope_of(data, tool.paging.noun)
    if _lists_findings(data, envelope, tool):
        return _WORKED
    if _has_key_of_a_refusal(data, envelope, tool):
        return _REFUSED
    verdict = _on_read(envelope, tool) if tool.is_read else _on_write(envelope)
    if verdict is _WORKED and not envelope.has_identity:
        return _on_wrapped(envelope.results, tool, levels - 1)
    return verdict


@lru_cache(maxsize=4096)
def _may_tell(key: str) -> bool:
    name = plain(key)
    return kind_of(name) not in ("result", "identity", "aside") or bool(_WRAPPER.fullmatch(name))


def _lists_findings(data: dict[str, Any], envelope: Envelope, tool: Described) -> bool:
    """Whether the reply's errors are what a validation found, and so are its result."""
    if not envelope.has_errors or envelope.denies or envelope.has_bad_status or envelope.blames_the_call:
        return False
    errors = data.get("errors")
    if not isinstance(errors, list) or not _VALIDATES.search(tool.operation.path):
        return False
    return not any(envelope_of(one if isinstance(one, dict) else {"message": one}).blames_the_call for one in errors)


def _has_key_of_a_refusal(data: dict[str, Any], envelope: Envelope, tool: Described) -> bool:
    """A `key` may name a record, but beside nothing but an error it names the error, or what was asked for."""
    if not envelope.has_identity or envelope.affirms or envelope.has_failed_state:
        return False
    if [name for name in map(plain, data) if kind_of(name) == "identity"] != ["key"]:
        return False
    is_explained = envelope.has_errors or bool(envelope.messages)
    if envelope.denies and is_explained and not _holds_data(envelope):
        return envelope.blames_the_call or not (tool.is_read and _reports_on_work(tool))
    if not is_explained or not all(_is_aside(name) or name == "code" for name in envelope.results):
        return False
    is_of_the_call = envelope.blames_the_call or not _reports_on_work(tool)
    return is_of_the_call and (envelope.tells_of_failure or envelope.has_http_code)


def _on_read(envelope: Envelope, tool: Described) -> Verdict:
    """What is read may itself be a failure, such as a job that failed or a check that didn't pass."""
    if envelope.has_identity or envelope.affirms or _is_record_in_error(envelope):
        return _WORKED
    if envelope.denies and envelope.has_errors and not _holds_data(envelope):
        return _REFUSED
    if (envelope.denies or envelope.has_bad_status) and envelope.results.keys() == {"data"}:
        return _WORKED if _reports_on_work(tool) else _REFUSED
    if not all(map(_is_aside, envelope.results)):
        is_denied = (envelope.denies or envelope.has_bad_status) and bool(envelope.messages or envelope.has_errors)
        is_denied = is_denied or (envelope.has_errors and _holds_only_an_echo(envelope))
        return _REFUSED if is_denied and not (_holds_data(envelope) or _reports_on_work(tool)) else _WORKED
    if envelope.blames_the_call or envelope.has_failure_code:
        return _REFUSED
    if envelope.has_failed_state:
        is_of_the_call = envelope.explains and not (envelope.is_state or _reports_on_work(tool))
        return _REFUSED if is_of_the_call else _WORKED
    if envelope.has_bad_status or (envelope.denies and not envelope.explains):
        return _WORKED if _reports_on_work(tool) else _REFUSED
    return _REFUSED if envelope.tells_of_failure else _WORKED


def _on_write(envelope: Envelope) -> Verdict:
    if envelope.has_identity:  # The record was made, whatever its state, unless its id is all that came back.
        return _REFUSED if envelope.denies and envelope.explains and not envelope.results else _WORKED
    if envelope.has_failed_state and "finding" in envelope.results and not envelope.denies:
        return _WORKED
    did_work = any(_WORK_DONE.fullmatch(name) for name in envelope.results if not _WORK_LEFT.fullmatch(name))
    if envelope.denies or envelope.has_bad_status or (envelope.has_failed_state and envelope.explains):
        if envelope.affirms and not envelope.denies:
            return _WORKED
        return _REFUSED_IN_PART if did_work or _has_good_result(envelope) else _REFUSED
    if envelope.has_errors and "finding" not in envelope.results:
        is_partial = did_work or envelope.affirms or _holds_data(envelope)
        return _PARTLY if is_partial else _REFUSED
    if not envelope.results and not envelope.affirms:
        is_refusal = envelope.has_failed_state or envelope.has_failure_code or envelope.blames_the_call
        return _REFUSED if is_refusal else _WORKED
    return _PARTLY if any(map(_WORK_LEFT.fullmatch, envelope.results)) else _WORKED


def _on_wrapped(results: dict[str, Any], tool: Described, levels: int) -> Verdict:
    """Looks inside a lone member such as `response` or `meta`. A read's `data` is a record, and is left alone."""
    if len(results) != 1:
        return _WORKED
    [(name, inner)] = results.items()
    if _WRAPPER.fullmatch(name) and isinstance(inner, dict):
        return _on_data(inner, tool, levels)
    if tool.is_read:
        return _WORKED
    if isinstance(inner, list) or name in ("result", "d"):
        return _on_data(inner, tool, levels)
    # A GraphQL mutation gives its errors in its own result, beside a record that is null.
    payloads = list(inner.values()) if name == "data" and isinstance(inner, dict) else []
    return _on_results(payloads, tool) if all(isinstance(one, dict) for one in payloads) else _WORKED


def _on_results(results: list[Any], tool: Described) -> Verdict:
    """A batch has a result for each of its parts. The members of a list that is read are records."""
    if tool.is_read:
        is_lone_error = len(results) == 1 and isinstance(results[0], dict) and _is_bare_error(results[0])
        return _REFUSED if is_lone_error else _WORKED
    refused = sum(map(_is_refused_part, results))
    if not refused:
        return _WORKED
    return _REFUSED if refused == len(results) else _PARTLY


def _is_bare_error(result: dict[str, Any]) -> bool:
    if result.keys() == {"message"} and isinstance(result["message"], list):
        notices = [one for one in result["message"] if isinstance(one, dict)]
        return any(_ERROR_KEY.search(str(one.get("key"))) for one in notices)
    return isinstance(result.get("error"), dict) and (len(result) == 1 or "jsonrpc" in result)


def _is_refused_part(result: Any) -> bool:
    if not isinstance(result, dict) or len(result) > _MOST_MEMBERS:
        return False
    envelope = envelope_of(result)
    is_plain = envelope.denies or not envelope.results
    return is_plain and envelope.tells_of_failure and envelope.explains and _on_write(envelope) is _REFUSED


def _has_good_result(envelope: Envelope) -> bool:
    lists = (value for value in envelope.results.values() if isinstance(value, list))
    parts = (envelope_of(part) for parts in lists for part in parts if isinstance(part, dict))
    return any((part.affirms or part.has_identity) and not part.tells_of_failure for part in parts)


def _holds_data(envelope: Envelope) -> bool:
    """Whether there is more than an echo of the request, such as records or what a check found."""
    return any(
        name == "finding" or (isinstance(value, list | dict) and not is_empty(value) and not _is_aside(name))
        for name, value in envelope.results.items()
    )


def _is_record_in_error(envelope: Envelope) -> bool:
    """A refusal may repeat the id that was asked for. A record with an id such as `payment_id` has more to say."""
    if envelope.denies or envelope.blames_the_call:
        return False
    fields = [name for name in envelope.results if not _is_aside(name)]
    return len(fields) > 1 and any(name.endswith("id") for name in fields)


def _holds_only_an_echo(envelope: Envelope) -> bool:
    """An error may name what was asked for, or the host that answered. A record has a state, or more to say."""
    (name, value), *others = envelope.results.items()
    return isinstance(value, str) and not (others or envelope.has_failed_state or kind_of(name) == "status")


def _is_aside(name: str) -> bool:
    return name == "messages" or name.startswith(("meta", "param", "request", "header", "pag", "resultinfo"))


def _reports_on_work(tool: Described) -> bool:
    return bool(_REPORTS_ON_WORK.search(tool.operation.path)) and not tool.paging.slots
