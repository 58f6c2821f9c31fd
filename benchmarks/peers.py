"""The same work done by each library."""

import csv
from collections.abc import Iterator

from benchmarks import api, github, inputs
from benchmarks.probes.meter import Figures
from benchmarks.processes import OURS, PEERS, medians, run

LIBRARIES = [OURS, *PEERS]
ASYNC_LIBRARIES = [OURS, "FastMCP", "Google ADK"]

Line = tuple[str, dict[str, str]]


def generation() -> dict[str, Figures]:
    probes = [("generation.definitions", library, github.description()) for library in LIBRARIES]
    return dict(zip(LIBRARIES, medians(*probes, repeats=3), strict=True))


def comparison(generated: dict[str, Figures]) -> Iterator[Line]:
    """Each measure, with every library's figure as text."""
    for measure, show in {
        "GitHub: tools": "{tools:,}".format,
        "GitHub: arguments": "{arguments:,}".format,
        "GitHub: CPU time": "{seconds:.2f} s".format,
        "GitHub: peak memory": lambda peak, **_: f"{peak / 1e6:.0f} MB",
        "GitHub: size of the definitions": lambda **figures: f"{figures['bytes'] / 1e6:.2f} MB",
    }.items():
        yield measure, {library: show(**figures) for library, figures in generated.items()}
    yield _burst()


def _burst() -> Line:
    with api.running(github.description()) as url:
        bursts = {each: run("calls.burst", each, inputs.one_operation(), f"{url}/slow") for each in ASYNC_LIBRARIES}
    return "200 concurrent 50 ms calls, wall time", {each: f"{bursts[each]['seconds']:.2f} s" for each in bursts}


def coverage() -> Iterator[Line]:
    index = inputs.shared("specs/SOURCES.tsv")
    rows = csv.DictReader(index.read_text(encoding="utf-8").splitlines(), delimiter="\t")
    operations = {str(index.parent / row["file"]): int(row["operations"]) for row in rows}
    made = {library: run("generation.coverage", library, *operations) for library in LIBRARIES}
    tools = {each: [min(made[each][path], count) for path, count in operations.items()] for each in LIBRARIES}
    whole = {each: sum(made[each][path] >= count for path, count in operations.items()) for each in LIBRARIES}
    yield (
        f"Of {len(operations)} published descriptions, those converted whole",
        {each: str(whole[each]) for each in whole},
    )
    yield f"Of their {sum(operations.values()):,} operations, tools", {each: f"{sum(tools[each]):,}" for each in tools}
