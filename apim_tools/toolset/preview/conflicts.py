"""Notices that a record changed while a reviewer decided, from what was stored with the question.

Questions are kept in checkpointers and contexts, so every name and value of the record is stored as a salted digest.
"""

import secrets
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, Literal, NotRequired, TypedDict

from msgspec.json import Encoder

from apim_tools.toolset.preview.compare import Comparison
from apim_tools.toolset.preview.fields import ABSENT, Field, Missing

VERSION = 1

_MOST_OUTLINED = 200
_encode = Encoder(order="sorted", enc_hook=repr).encode

FirstRead = Literal["worked", "not_found", "failed"]


class Outline(TypedDict):
    digest: str
    members: NotRequired[dict[str, "Outline"]]


class Before(TypedDict):
    version: int
    salt: str
    address: str  # Which record was read. A reviewer's edit may name another.
    read: FirstRead
    fields: dict[str, str]  # The value of each field that the write touches.
    outline: Outline  # The record's upper levels, for the other fields that an edit may touch.


def remember(comparison: Comparison, address: Any, read: FirstRead) -> Before:
    salt = secrets.token_hex(16)
    return Before(
        version=VERSION,
        salt=salt,
        address=_digest(salt, address),
        read=read,
        fields={key: _digest(salt, [key, field.before]) for key, field in _keyed(salt, comparison.fields)},
        outline=_outline(salt, comparison.record),
    )


def is_same_record(before: Before, address: Any) -> bool:
    return before["address"] == _digest(before["salt"], address)


def conflicts(before: Before, now: Comparison) -> list[Field]:
    """The fields that the write touches, and that have changed other than to the value being written."""
    salt = before["salt"]
    outline = _OutlineCheck(before, now.record)
    found = []
    for key, field in _keyed(salt, now.fields):
        is_done = field.before is ABSENT and field.after is Missing.REMOVED
        if is_done or field.before is Missing.NEW_ITEM or not (field.is_change or field.is_premise):
            continue
        then = before["fields"].get(key)
        if outline.may_have_changed(field) if then is None else then != _digest(salt, [key, field.before]):
            found.append(field)
    return found


def has_lost_fields(before: Before, now: Comparison) -> bool:
    return not before["fields"].keys() <= dict(_keyed(before["salt"], now.fields)).keys()


class _OutlineCheck:
    """For a field that the write did not touch at the first read. Where the outline ends, all beneath counts as one."""

    def __init__(self, before: Before, record: Any) -> None:
        self._salt = before["salt"]
        self._outline = before["outline"]
        self._record = record
        self._digests: dict[int, str] = {}

    def may_have_changed(self, field: Field) -> bool:
        outline = self._outline
        value = self._record
        for part in field.path:
            if "members" not in outline or not isinstance(value, dict):
                break
            member = outline["members"].get(_digest(self._salt, part))
            if member is None:
                return field.before is not ABSENT
            outline = member
            value = value.get(part, ABSENT)
        if id(value) not in self._digests:
            self._digests[id(value)] = _digest(self._salt, value)
        return outline["digest"] != self._digests[id(value)]


def _outline(salt: str, record: Any) -> Outline:
    root = Outline(digest=_digest(salt, record))
    pending = [(root, record)]
    for outline, value in pending:
        if isinstance(value, dict) and len(pending) + len(value) <= _MOST_OUTLINED:
            members = {_digest(salt, name): Outline(digest=_digest(salt, item)) for name, item in value.items()}
            outline["members"] = members
            pending += zip(members.values(), value.values(), strict=True)
    return root


def _keyed(salt: str, fields: list[Field]) -> Iterator[tuple[str, Field]]:
    """A JSON Patch may come to one path several times."""
    seen: Counter[Any] = Counter()
    for field in fields:
        seen[field.path] += 1
        yield _digest(salt, [field.path, seen[field.path]]), field


def _digest(salt: str, value: Any) -> str:
    return sha256(salt.encode() + _encode(value)).hexdigest()[:16]
