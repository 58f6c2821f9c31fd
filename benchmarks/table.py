"""A row's result and its goal, and how they are printed as Markdown."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

TIMES = "{:.2f} \N{MULTIPLICATION SIGN}"
PERCENT = "{:.1%}"
SECONDS = "{:.1f} s"
MEGABYTES = "{:,.0f} MB"


@dataclass(frozen=True)
class Row:
    """`figures` tells what `value` was worked out from, and `unit` is the format of the value and of its goal.

    Give a row a goal only where the result stays clear of it from run to run.
    """

    measure: str
    value: float
    figures: str
    unit: str = TIMES
    at_least: float | None = None
    at_most: float | None = None

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        too_high = self.at_most is not None and self.value > self.at_most
        return too_low or too_high


def head() -> str:
    return f"{_machine()}\n\n| Row | Measure | Result | Goal | Figures |\n| --- | --- | --- | --- | --- |"


def line(name: str, row: Row) -> str:
    result = row.unit.format(row.value)
    if row.missed:
        result += " **missed**"
    return f"| `{name}` | {row.measure} | {result} | {_goal(row)} | {row.figures} |"


def skipped(name: str, reason: str) -> str:
    return f"| `{name}` | | skipped | | {reason} |"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.1f} s"
    if seconds >= 0.01:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds * 1000:.2f} ms"


def size(count: float) -> str:
    return f"{count / 1e6:.3g} MB"


def _goal(row: Row) -> str:
    if row.at_least is not None:
        return f"at least {row.unit.format(row.at_least)}"
    if row.at_most is not None:
        return f"at most {row.unit.format(row.at_most)}"
    return ""


def _machine() -> str:
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", details.read_text()) if details.exists() else None
    processor = model[1] if model else platform.machine()
    return f"Measured on {os.cpu_count()} cores ({processor}), {platform.system()}, Python {platform.python_version()}."
