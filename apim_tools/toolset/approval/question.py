"""What a reviewer is asked, and whether a call is still the one that they were asked about."""

import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import SecretStr

from apim_tools.base.digests import digest
from apim_tools.base.terminal import spelled_out
from apim_tools.catalog.function import Call, blueprint_of
from apim_tools.http.secrets import secrets_in_setting
from apim_tools.http.upload import outline_of_body
from apim_tools.model import numbers
from apim_tools.toolset.approval.record import Binding, StoredQuestion
from apim_tools.toolset.workspace.arguments import as_given, notes_on, to_check_again


@dataclass(frozen=True)
class Preview:
    """What a write will change, as a question shows and keeps it."""

    lines: Sequence[str] = ()
    """For the question's text. Each is escaped there."""
    changes: list[dict[str, Any]] = field(default_factory=list)
    """`field`, `before` and `after`, as plain JSON, masked and shaped."""
    before: dict[str, Any] | None = None
    """Plain JSON that is stored with the question, to compare the record with after a yes."""


@dataclass(frozen=True, repr=False)
class Subject:
    """All that an approval holds for. A credential is no part of it, because tokens rotate."""

    call: Call
    user: str | None
    address: str | None
    fixed: Mapping[str, Any]
    preview: Preview = field(default_factory=Preview)


def question_about(subject: Subject, scope: str = "") -> StoredQuestion:
    call = subject.call
    given = as_given(call.arguments)
    asking = f"Approve {_named(subject)} with {shown_arguments(call)}?"
    lines = [asking, *_fixed_lines(subject), *notes_on(call.arguments), *subject.preview.lines, scope]
    question = StoredQuestion(
        name=call.function.name,
        arguments=numbers.as_plain(given),
        text=_text(lines),
        request=_request_digest(call),
        signature=_signature(call),
        binding=_binding(subject, secrets.token_hex(16)),
        changes=subject.preview.changes,
    )
    if subject.preview.before is not None:
        question["before"] = subject.preview.before
    exact = to_check_again(call.arguments)
    if question["arguments"] != exact:
        question["exact"] = numbers.encode(exact).decode()
    return question


def question_about_all(subjects: Mapping[int, Subject]) -> StoredQuestion:
    """One question for the calls of a `call_each`, by their places in it. Each still has a question of its own."""
    listed = list(subjects.values())
    count = "1 call" if len(listed) == 1 else f"{len(listed)} calls"
    arguments = ", ".join(shown_arguments(subject.call) for subject in listed)
    lines = [f"Approve {count} of {_named(listed[0])} with [{arguments}]?"]
    same_fixed = all(_fixed_lines(subject) == _fixed_lines(listed[0]) for subject in listed)
    if same_fixed:
        lines += _fixed_lines(listed[0])
    for subject in listed:
        if not same_fixed:
            lines += [f"For {shown_arguments(subject.call)}:", *_fixed_lines(subject)]
        lines += [*notes_on(subject.call.arguments), *subject.preview.lines]
    return StoredQuestion(
        name=listed[0].call.function.name,
        arguments={"calls": [numbers.as_plain(as_given(subject.call.arguments)) for subject in listed]},
        text=_text(lines),
        request="",
        signature="",
        changes=[{**change, "call": place} for place, each in subjects.items() for change in each.preview.changes],
    )


def what_differs(question: StoredQuestion, subject: Subject, edited: Mapping[str, Any] | None) -> str | None:
    """Why the answer to this question does not hold for this call. None where it does."""
    # If the request is unchanged, the approved arguments still mean the same. An edit may add arguments that the
    # request doesn't show, so then the schema must be unchanged too.
    adds_arguments = edited is not None and not edited.keys() <= question["arguments"].keys()
    if _request_digest(subject.call) != question["request"]:
        return "The operation changed while it awaited approval."
    if adds_arguments and _signature(subject.call) != question["signature"]:
        return "The operation changed while it awaited approval."
    if "binding" not in question:
        return None
    then = question["binding"]
    now = _binding(subject, then["salt"])
    if now["user"] != then["user"]:
        return "The approval was given for another user: the program must resume with the context that it began with."
    if now["address"] != then["address"]:
        return "The approval was given for another address."
    if now["fixed"] != then["fixed"]:
        return "The approval was given for other fixed values: the program must resume with the same ones."
    return None


def shown_arguments(call: Call) -> str:
    return _json(as_given(call.arguments))


def shown_fixed(fixed: Mapping[str, Any]) -> dict[str, Any]:
    """The fixed values that are no secret."""
    return {name: value for name, value in fixed.items() if not _is_secret(name, value)}


def _text(lines: Sequence[str]) -> str:
    return "\n".join(spelled_out(line) for line in lines if line)


def _named(subject: Subject) -> str:
    tool = blueprint_of(subject.call.function)
    named = f"{tool.name} ({tool.operation.method} {tool.operation.path} of {tool.metadata['service_name']})"
    return named if subject.user is None else f"{named} for {subject.user},"


def _fixed_lines(subject: Subject) -> list[str]:
    shown = [f"{name} = {_json(value)}" for name, value in shown_fixed(subject.fixed).items()]
    return [f"Fixed: {', '.join(shown)}"] if shown else []


def _is_secret(name: str, value: Any) -> bool:
    if isinstance(value, SecretStr):
        return True
    return any(secrets_in_setting(name, value if isinstance(value, str) else _json(value)))


def _binding(subject: Subject, salt: str) -> Binding:
    fixed = json.dumps([subject.fixed[name] for name in sorted(subject.fixed)], default=_revealed)
    return Binding(
        user=subject.user,
        salt=salt,
        address=digest([salt, subject.address]),
        fixed=digest([salt, sorted(subject.fixed), fixed]),
    )


def _revealed(value: Any) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _signature(call: Call) -> str:
    tool = blueprint_of(call.function)
    return digest([tool.json_schema, [(each.name, each.location) for each in tool.operation.parameters]])


def _request_digest(call: Call) -> str:
    """The fixed values and the route's address are left out here, because the question's `Binding` covers them."""
    tool = blueprint_of(call.function)
    address = tool.operation.server or "http://routed.invalid"
    request = tool.builder.request(address, call.arguments, dict.fromkeys(tool.fixed, "fixed"), ())
    content_type, _, boundary = request.headers.get("Content-Type", "").partition("; boundary=")
    headers = {**request.headers, "content-type": content_type}
    return digest([request.method, str(request.url), headers, outline_of_body(request).replace(boundary.encode(), b"")])
