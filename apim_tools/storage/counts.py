"""Counts calls against limits, over a sliding window. `sql/counts.py` keeps the same counts in a database."""

import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import islice
from math import inf
from typing import NamedTuple, Protocol

from apim_tools.base.locks import ProcessLock

_SWEEP_SECONDS = 60


class Quota(NamedTuple):
    """At most `calls` in any `seconds`. The key names the limit, with its window, and the user."""

    key: str
    calls: int
    seconds: float


class Exceeded(NamedTuple):
    quota: Quota
    wait: float | None
    """The seconds until the calls would fit, or None where they are more than the quota ever allows."""


class Counts(Protocol):
    def spend(self, calls: Mapping[str, Sequence[Quota]], *, dry_run: bool = False) -> Exceeded | None:
        """Counts each call, by its id, under each of its quotas. If one quota is exceeded, nothing is counted.

        A call that a key's window already holds is neither counted nor refused again.
        """

    def refund(self, call_id: str) -> None:
        """Forgets a call that was counted and then not sent."""


def by_quota(calls: Mapping[str, Sequence[Quota]]) -> dict[Quota, set[str]]:
    """The ids of each quota's calls."""
    grouped = defaultdict(set)
    for call_id, quotas in calls.items():
        for quota in quotas:
            grouped[quota].add(call_id)
    return grouped


def longest_wait(
    new_calls: Mapping[Quota, Collection[str]], now: float, time_of: Callable[[str, int], float | None]
) -> Exceeded | None:
    """The quota that holds the calls up longest. `time_of(key, n)` is when the call before the latest n was counted."""
    exceeded = []
    for quota, call_ids in new_calls.items():
        room_for_others = quota.calls - len(call_ids)
        if room_for_others < 0:
            return Exceeded(quota, None)
        in_the_way = time_of(quota.key, room_for_others) if call_ids else None
        if in_the_way is not None and in_the_way > now - quota.seconds:
            exceeded.append(Exceeded(quota, in_the_way + quota.seconds - now))
    return max(exceeded, key=lambda each: each.wait or 0, default=None)


class _Counted(NamedTuple):
    time: float
    expires: float


class ProcessCounts:
    """Counts in this process's memory."""

    def __init__(self) -> None:
        self._lock = ProcessLock()
        self._counted: dict[str, OrderedDict[str, _Counted]] = {}
        """For each key, its calls by id, oldest first."""
        self._next_sweep = -inf

    def spend(self, calls: Mapping[str, Sequence[Quota]], *, dry_run: bool = False) -> Exceeded | None:
        with self._lock:
            now = time.time()
            self._sweep(now)
            new_calls = {
                quota: [call_id for call_id in call_ids if not self._holds(quota.key, call_id, now)]
                for quota, call_ids in by_quota(calls).items()
            }
            exceeded = longest_wait(new_calls, now, self._time_of)
            if exceeded is None and not dry_run:
                self._count(new_calls, now)
            return exceeded

    def refund(self, call_id: str) -> None:
        with self._lock:
            for counted in self._counted.values():
                counted.pop(call_id, None)

    def _holds(self, key: str, call_id: str, now: float) -> bool:
        counted = self._counted.get(key)
        return counted is not None and call_id in counted and counted[call_id].expires > now

    def _time_of(self, key: str, later_calls: int) -> float | None:
        counted = self._counted.get(key)
        if counted is None or len(counted) <= later_calls:
            return None
        return next(islice(counted.values(), len(counted) - later_calls - 1, None)).time

    def _count(self, new_calls: Mapping[Quota, Collection[str]], now: float) -> None:
        for quota in sorted(new_calls, key=lambda quota: quota.seconds):  # Of one key's windows, the longest stays.
            counted = self._counted.setdefault(quota.key, OrderedDict())
            for call_id in new_calls[quota]:
                counted[call_id] = _Counted(now, now + quota.seconds)
                counted.move_to_end(call_id)

    def _sweep(self, now: float) -> None:
        if now < self._next_sweep:
            return
        self._next_sweep = now + _SWEEP_SECONDS
        for key, counted in list(self._counted.items()):
            while counted and next(iter(counted.values())).expires <= now:
                counted.popitem(last=False)
            if not counted:
                del self._counted[key]
