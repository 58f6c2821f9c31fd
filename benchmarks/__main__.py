"""Measures the goals, the peers and coverage, and prints each figure as it comes."""

import argparse
from collections.abc import Iterable, Iterator

from benchmarks import peers, report
from benchmarks.goals import GOALS
from benchmarks.inputs import Absent

TABLES = ["goals", "peers", "coverage"]


def main() -> None:
    parts, write = _options()
    if goals := [goal for goal in GOALS if goal in parts or "goals" in parts]:
        _table("goals", _goal_lines(goals), write)
    if "peers" in parts:
        _table("peers", _peer_lines(write), write)
    if "coverage" in parts:
        try:
            _table("coverage", [report.PEERS_HEAD, *map(report.peer_line, peers.coverage())], write)
        except Absent as reason:
            print(f"Coverage is skipped: {reason}.")


def _options() -> tuple[list[str], bool]:
    choices = f"a table ({', '.join(TABLES)}) or one goal ({', '.join(GOALS)})"
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", default=TABLES, metavar="PART", help=f"measure only this: {choices}")
    parser.add_argument("--write", action="store_true", help="put the tables and the chart in docs/performance.md")
    options = parser.parse_args()
    for part in set(options.parts).difference(TABLES):
        if part not in GOALS:
            parser.error(f"{part} is not {choices}")
        if options.write:
            parser.error(f"--write replaces whole tables: name goals, not {part}")
    return options.parts, options.write


def _table(name: str, lines: Iterable[str], write: bool) -> None:
    shown = []
    for line in lines:
        print(line, flush=True)
        shown.append(line)
    print()
    if write:
        report.write_section(name, shown)


def _goal_lines(goals: list[str]) -> Iterator[str]:
    yield from (report.machine(), "", report.GOALS_HEAD)
    for goal in goals:
        try:
            yield from map(report.goal_line, GOALS[goal]())
        except Absent as reason:
            yield f"| {goal} | skipped | | {reason} |"


def _peer_lines(write: bool) -> Iterator[str]:
    yield report.PEERS_HEAD
    generated = peers.generation()
    if write:
        report.write_chart({library: figures["seconds"] for library, figures in generated.items()})
    yield from map(report.peer_line, peers.comparison(generated))


main()
