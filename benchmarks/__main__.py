"""Measures the goals, then the peers, and prints each figure as it comes."""

import argparse
from collections.abc import Iterable, Iterator

from benchmarks import peers, report
from benchmarks.goals import GOALS
from benchmarks.inputs import Absent

PARTS = [*GOALS, "peers"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"measure only these: {', '.join(PARTS)}")
    parser.add_argument("--write", action="store_true", help="put the figures and the chart in docs/performance.md")
    options = parser.parse_args()
    parts = options.parts or PARTS
    if unknown := set(parts).difference(PARTS):
        parser.error(f"there is no part {unknown.pop()}; the parts are: {', '.join(PARTS)}")
    goals = [part for part in GOALS if part in parts]
    if options.write and 0 < len(goals) < len(GOALS):
        parser.error("--write replaces a whole table: name no part, or only `peers`")
    if goals:
        _section("goals", _goal_lines(goals), options.write)
    if "peers" in parts:
        _section("peers", _peer_lines(options.write), options.write)


def _section(name: str, lines: Iterable[str], write: bool) -> None:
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
