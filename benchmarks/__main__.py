"""Measures each row, and prints the table of docs/performance.md. The exit status is 1 if a goal is missed."""

import argparse
import sys

from benchmarks import table
from benchmarks.inputs import Absent
from benchmarks.quality import QUALITY_ROWS
from benchmarks.rows import ROWS

ALL_ROWS = ROWS | QUALITY_ROWS


def main() -> int:
    names = _chosen_names()
    print(table.head(), flush=True)
    missed = []
    for name in names:
        try:
            row = ALL_ROWS[name]()
        except Absent as reason:
            print(table.skipped(name, str(reason)), flush=True)
            continue
        print(table.line(name, row), flush=True)
        if row.missed:
            missed.append(name)
    if missed:
        print(f"\nThese rows missed their goals: {', '.join(missed)}.", file=sys.stderr)
    return 1 if missed else 0


def _chosen_names() -> list[str]:
    choices = f"The rows are {', '.join(ROWS)}. These run only when named: {', '.join(QUALITY_ROWS)}."
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__, epilog=choices)
    parser.add_argument("rows", nargs="*", default=list(ROWS), metavar="ROW", help="measure only these rows")
    names = parser.parse_args().rows
    for name in names:
        if name not in ALL_ROWS:
            parser.error(f"there is no row {name!r}. {choices}")
    return names


if __name__ == "__main__":
    sys.exit(main())
