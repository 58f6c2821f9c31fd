"""Sorts the members of a JSON object into those that tell how the call went, and those that are its result."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from apim_tools.reply.spelling import plain

Kind = Literal["flag", "error_code", "error", "status", "message", "identity", "aside", "result"]

_NAMES: dict[Kind, str] = {
    "flag": "(is|was)?(ok|success|successful|succeeded)(flag)?",
    "error_code": "err(or)?(code|no|num|number|id)|ret(code)?",
    "error": "(is|has|user|validation|api|odata|graphql)?errors?(messages?|msg|description|text|response|list|codes"
    "|details?|info|type|summary)?|err|fault(code|string)?|exception",
    "status": "(re(sp(onse)?|sult|turn|quest))?(status|code|statuscode)|stat|state|result|outcome|ack|response"
    "|type|object",
    "message": "(err|ret|return|status|result|resp(onse)?|failure|user|developer)?(messages?|msg|reason|text|desc)"
    "|description|details?|info|note|information",
    "identity": "id|uuid|guid|gid|sid|uid|key|sha|slug|name|email|(job|task|run|build|operation|execution)u?id"
    "|(created|updated|started|finished|completed|ended|enqueued)(at|on|time)?|(start|end)time",
    "aside": "(request|trace|correlation|log|tracking|incident)u?id|rid|time(stamp)?|ts|date|took|(api)?version|jsonrpc"
    "|kind|title|instance|path|method|warnings?|extensions|.*(doc|docs|documentation|help|info)(url|link)|moreinfo"
    "|hint|responsemetadata|retryafter|htmlattributions|links|build|encodingstyle|stack(trace)?|trace(back)?",
}
_KINDS = {kind: re.compile(pattern) for kind, pattern in _NAMES.items()}
_RPC_REPLY = {"id", "result", "error"}
_A_TIME = 10**8
_REFUSAL = re.compile(
    r"err|fail(ure)?|ko|ng|nok|notok|false|fault|.*(error|exception)|(\w*(denied|forbidden|unauthori[sz]ed|unauthenticated))"
    r"|invalid\w+|badrequest|notfound|over\w*limit|\w*limit(ed|exceeded)|throttled"
)
_FAILED_STATE = re.compile("failed|rejected|refused|unsuccessful|invalid")
_SUCCESS_CODE = re.compile(r"0+|2\d\d|20000+|ok|succe\w+|none|noerror|null", re.IGNORECASE)
_SUCCESS_WORDS = re.compile(
    r"^(ok|done|no errors?)\b|\bsuccess|succeeded|成功|\b(created|updated|deleted|saved|added|sent|accepted|queued)\b",
    re.IGNORECASE,
)
_NEGATION = re.compile(r"\b(not|cannot|never|already|fail\w*|unable)\b|n't|不|未", re.IGNORECASE)
_ABOUT_THE_CALL = re.compile(
    r"^(unauthori[sz]ed|forbidden|(access|permission) denied|not authori[sz]ed|too many requests"
    r"|authentication (failed|required)|(api )?rate limit (exceeded|reached)|internal server error"
    r"|(invalid|missing|expired) (api[ _]?key|(access |auth )?token|credentials|parameters?|request|signature))\b",
    re.IGNORECASE,
)


@dataclass
class Envelope:
    """What an object's own members say. Members that are empty say nothing."""

    denies: bool = False
    """A flag says that the call did not work, as `"ok": false` does."""
    affirms: bool = False
    """A flag or a status says that it did."""
    has_errors: bool = False
    has_bad_status: bool = False
    """A status such as "error" or 403, which is said of calls."""
    has_failed_state: bool = False
    """A status such as "failed", which is said of jobs too."""
    is_state: bool = False
    """Whether that is given as a `state`, which only a job or a record has."""
    has_odd_code: bool = False
    """A number that is none of the usual codes of success."""
    has_http_code: bool = False
    """A `code` such as 404, which in a record may as well be an area's."""
    has_identity: bool = False
    messages: list[str] = field(default_factory=list)
    results: dict[str, Any] = field(default_factory=dict)
    """All the other members, by their plain names."""

    @property
    def tells_of_failure(self) -> bool:
        return self.denies or self.has_errors or self.has_bad_status or self.has_failed_state

    @property
    def explains(self) -> bool:
        return self.has_errors or self.has_bad_status or self.has_odd_code or bool(self.messages)

    @property
    def blames_the_call(self) -> bool:
        """Whether a message speaks of the request itself, as "Invalid API key" does."""
        return any(map(_ABOUT_THE_CALL.match, self.messages))

    @property
    def has_failure_code(self) -> bool:
        """APIs disagree on which numbers mean success, so an odd one counts only with a message that isn't glad."""
        is_glad = any(_SUCCESS_WORDS.search(text) and not _NEGATION.search(text) for text in self.messages)
        return (self.has_http_code or (self.has_odd_code and bool(self.messages))) and not is_glad


def envelope_of(node: dict[str, Any], subject: str = "") -> Envelope:
    """`subject` is what the operation lists. Where that is "errors", they are its result."""
    envelope = Envelope()
    for key, value in node.items():
        name = plain(key)
        kind = "result" if name == subject and isinstance(value, list) else kind_of(name)
        if kind == "flag" and not isinstance(value, list | dict):
            _add_flag(envelope, value)
        elif name == "failed" and value is True:
            envelope.has_failed_state = True
        elif kind == "status" and isinstance(value, str | int):
            _add_status(envelope, name, value)
        elif kind in ("error", "error_code"):
            _add_error(envelope, name, value)
        elif isinstance(value, bool) and name.endswith(("valid", "passed", "healthy", "verified")):
            envelope.results["finding"] = value
        elif is_empty(value) or kind == "aside":
            continue
        elif kind == "message" and (isinstance(value, str) or name in ("detail", "details", "message")):
            envelope.messages.append(str(value)[:200])
            envelope.has_bad_status |= value == "NOTOK"
        elif name == "name" and str(value).endswith(("Error", "Exception")) and node.keys() & {"message", "error"}:
            envelope.has_bad_status = True
        elif kind == "identity" and isinstance(value, str | int) and not _is_count(name, value):
            envelope.has_identity |= "jsonrpc" not in node and node.keys() != _RPC_REPLY
        else:
            envelope.results[name] = value
    return envelope


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind:
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(name)), "result")


def is_empty(value: Any, levels: int = 3) -> bool:
    """An object whose members are all empty is empty too, as is the `data` of a GraphQL call that failed."""
    if isinstance(value, dict) and levels:
        return all(is_empty(member, levels - 1) for member in value.values())
    return value is None or value in ("", [], 0)


def _is_count(name: str, value: str | int) -> bool:
    """`created` is a record's time, or the number of records that a batch made."""
    return name in ("created", "updated") and isinstance(value, int) and value < _A_TIME


def _add_flag(envelope: Envelope, value: Any) -> None:
    word = str(value).lower()
    envelope.denies |= word in ("false", "0", "0.0", "no")
    envelope.affirms |= word in ("true", "yes")
    if type(value) is int and value > 0:  # It may count the records that were written.
        envelope.results["succeeded"] = value


def _add_status(envelope: Envelope, name: str, value: str | int) -> None:
    word = plain(str(value).rpartition("#")[2])
    if name in ("type", "object"):
        envelope.has_bad_status |= word == "error" or word.endswith("exception")
    elif isinstance(value, bool):
        envelope.has_failed_state |= not value
    elif _SUCCESS_CODE.fullmatch(word):
        envelope.affirms |= word.startswith(("ok", "succe"))
    elif word.isdecimal() and name not in ("state", "result", "response"):
        is_http_error = len(word) == 3 and word[0] in "45"
        envelope.has_bad_status |= is_http_error and name != "code"
        envelope.has_http_code |= is_http_error
        envelope.has_odd_code |= "code" in name or len(word) > 2 or str(value).startswith("-")
    elif _FAILED_STATE.fullmatch(word) or (name == "state" and _REFUSAL.fullmatch(word)):
        envelope.has_failed_state = True
        envelope.is_state = name == "state"
    elif _REFUSAL.fullmatch(word) and " " not in str(value):
        envelope.has_bad_status = True
    elif _ABOUT_THE_CALL.match(str(value)):
        envelope.messages.append(str(value))
    elif word:
        envelope.results[name] = value


def _add_error(envelope: Envelope, name: str, value: Any) -> None:
    code = value.get("code") if isinstance(value, dict) else value
    if is_empty(value) or (isinstance(code, str | int) and _SUCCESS_CODE.fullmatch(plain(str(code)))):
        return
    if name == "errors" and type(value) is int:
        envelope.results["failed"] = value
    elif value != "false":
        envelope.has_errors = True
