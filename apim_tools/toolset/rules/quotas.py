"""A `Limit` as a count that is kept for one user, and what a model is told when that is used up."""

from collections.abc import Iterable
from functools import partial
from math import ceil
from types import CodeType
from typing import Any

from apim_tools.base.digests import digest
from apim_tools.storage.counts import Exceeded, Quota
from apim_tools.toolset.rules.kinds import NAMING, Limit, id_of, seconds_of

_PLAIN = (str, int, float, bool, type(None))


def quotas_of(limits: Iterable[Limit], user: str | None, *, in_database: bool) -> list[Quota]:
    """In a database, a limit is known by what it says, so that all workers share its count, in any order of rules.

    In a process, it is known by its object, so that toolsets share a count only if they share that rule.
    """
    return [
        Quota(digest([_content(limit) if in_database else id_of(limit), user]), limit.calls, seconds_of(limit))
        for limit in limits
    ]


def why_limited(exceeded: Exceeded, count: int = 1) -> str:
    quota = exceeded.quota
    limit = f"the limit of {quota.calls} such calls in {quota.seconds:g} s"
    lead = f"{limit} is reached" if count == 1 else f"these {count} calls would pass {limit}, so none was made"
    if exceeded.wait is None:
        return f"Not sent: {lead}. Make fewer."
    return f"Not sent: {lead}. Try again in {ceil(exceeded.wait)} s."


def _content(limit: Limit) -> list[Any]:
    names = [sorted(getattr(limit, setting) or ()) for setting in NAMING]
    return [limit.calls, seconds_of(limit), names, limit.writes, _outline(limit.users), _outline(limit.when)]


def _outline(value: Any) -> Any:
    """What tells one function from another, and is the same in every process. Its line number is left out."""
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, [_outline(constant) for constant in value.co_consts]]
    if isinstance(value, partial):
        return [_outline(value.func), _plain([*value.args, *value.keywords.values()])]
    if hasattr(value, "__code__"):
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        return [_outline(value.__code__), _plain([*captured, *(value.__defaults__ or ())])]
    if isinstance(value, tuple | frozenset):
        return sorted(map(repr, _plain(value)))
    return type(value).__qualname__


def _plain(values: Iterable[Any]) -> list[Any]:
    return [value for value in values if isinstance(value, _PLAIN)]
