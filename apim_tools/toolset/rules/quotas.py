"""A `Limit` as a count that is kept for one user, and what a model is told when that is used up."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from math import ceil
from types import CodeType
from typing import Any

from apim_tools.base.digests import digest
from apim_tools.storage.counts import Exceeded, Quota
from apim_tools.toolset.rules.kinds import NAMING, Limit, seconds_of

_PLAIN = (str, int, float, bool, type(None))
_DEEPEST = 4


def quotas_of(limits: Iterable[Limit], user: str | None, name_of: Callable[[Limit], str]) -> list[Quota]:
    return [Quota(digest([name_of(limit), user]), limit.calls, seconds_of(limit)) for limit in limits]


def shared_names(limits: Sequence[Limit]) -> dict[Limit, str]:
    """In a database, a limit is known by what it says, so that all workers share its count, in any order of rules.

    The variables that its functions use may differ between workers, so they count only where two limits have the
    same code, as when one function makes both.
    """
    names = {limit: digest(_content(limit)) for limit in limits}
    twins = Counter(names.values())
    return {
        limit: name if twins[name] == 1 else digest([name, _variables(limit.users), _variables(limit.when)])
        for limit, name in names.items()
    }


def why_limited(exceeded: Exceeded, count: int = 1) -> str:
    quota = exceeded.quota
    limit = f"the limit of {quota.calls} such calls in {quota.seconds:g} s"
    lead = f"{limit} is reached" if count == 1 else f"these {count} calls would pass {limit}, so none was made"
    if exceeded.wait is None:
        return f"Not sent: {lead}. Make fewer."
    advice = "" if count == 1 else " Fewer may fit now."
    return f"Not sent: {lead}. Try again in {ceil(exceeded.wait)} s.{advice}"


def _content(limit: Limit) -> list[Any]:
    names = [sorted(getattr(limit, setting) or ()) for setting in NAMING]
    return [limit.calls, seconds_of(limit), names, limit.writes, _code(limit.users), _code(limit.when)]


def _code(function: Any) -> Any:
    """What tells one function from another, and is the same in every process. Its line number is left out."""
    if isinstance(function, partial):
        return _code(function.func)
    return _outline(getattr(function, "__code__", function))


def _variables(function: Any) -> Any:
    if isinstance(function, partial):
        return _outline([function.args, function.keywords])
    values = list(getattr(function, "__defaults__", None) or ())
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # The variable has no value yet.
            values.append(cell.cell_contents)
    return _outline(values)


def _outline(value: Any, depth: int = 0) -> Any:
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, _outline(value.co_consts, depth)]
    if depth < _DEEPEST and isinstance(value, list | tuple):
        return [_outline(item, depth + 1) for item in value]
    if depth < _DEEPEST and isinstance(value, set | frozenset | dict):
        items = value.items() if isinstance(value, dict) else value
        return sorted(repr(_outline(item, depth + 1)) for item in items)
    return type(value).__qualname__
