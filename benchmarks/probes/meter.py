"""CPU time and peak memory."""

import re
import resource
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import TypeVar

T = TypeVar("T")
Figures = dict[str, float]


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def beside_bare(work: Callable[[], object], bare: Callable[[], object], rounds: int, calls: int) -> Figures:
    """CPU seconds for one call of each. They are compared within each round, where both meet the same noise."""
    bare_seconds = []
    ratios = []
    for _ in range(rounds):
        bare_seconds.append(_seconds_each(bare, calls))
        ratios.append(_seconds_each(work, calls) / bare_seconds[-1])
    return {"seconds": median(bare_seconds) * median(ratios), "bare": median(bare_seconds)}


def _seconds_each(work: Callable[[], object], calls: int) -> float:
    seconds, _ = timed(lambda: [work() for _ in range(calls)])
    return seconds / calls


def peak_bytes() -> int:
    # Linux's getrusage would report the parent's peak, which a child inherits.
    status = Path("/proc/self/status")
    if status.exists():
        return int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
