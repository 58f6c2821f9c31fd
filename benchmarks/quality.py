"""Rows that count what is found or converted. No machine changes them and some are slow, so they run only by name."""

import csv
from pathlib import Path

from benchmarks import github, inputs
from benchmarks.processes import OURS, PEERS, run
from benchmarks.table import PERCENT, Row


def recall_tmdb() -> Row:
    found = run("search.tasks", inputs.shared("restbench/tmdb_oas.json"), inputs.shared("restbench/tmdb.json"))
    return Row("Recall on RestBench's TMDB", found["recall"], f"{found['tasks']} tasks", PERCENT, at_least=0.82)


def recall_github() -> Row:
    found = run("search.tasks", github.description(), inputs.GITHUB_TASKS)
    return Row("Recall on GitHub", found["recall"], f"{found['tasks']} tasks", PERCENT)


def recall_workflows() -> Row:
    return _with_minilm("workflows, each in its own API", [inputs.WORKFLOWS])


def recall_plain() -> Row:
    return _with_minilm("plain requests, among 14 APIs", [inputs.REQUESTS, inputs.shared("checks/everyday.tsv")])


def recall_everyday() -> Row:
    everyday = inputs.shared("checks/everyday.tsv")
    return _with_minilm("everyday requests, among 14 APIs", [everyday, everyday], at_least=0.35)


def coverage() -> Row:
    index = inputs.shared("specs/SOURCES.tsv")
    sources = csv.DictReader(index.read_text(encoding="utf-8").splitlines(), delimiter="\t")
    operations = {str(index.parent / source["file"]): int(source["operations"]) for source in sources}
    tools = {library: _tool_count(library, operations) for library in [OURS, *PEERS]}
    total = sum(operations.values())
    measure = f"Tools from the {total:,} operations of {len(operations)} published descriptions"
    figures = "; ".join(f"{library} {count:,}" for library, count in tools.items())
    return Row(measure, tools[OURS] / total, figures, PERCENT, at_least=1)


QUALITY_ROWS = {
    "recall-tmdb": recall_tmdb,
    "recall-github": recall_github,
    "recall-workflows": recall_workflows,
    "recall-plain": recall_plain,
    "recall-everyday": recall_everyday,
    "coverage": coverage,
}


def _with_minilm(tasks: str, tables: list[Path], at_least: float | None = None) -> Row:
    found = run("search.labelled", inputs.shared("specs"), *tables)
    figures = f"{found['tasks']} tasks; {found['keywords']:.1%} by keywords alone"
    return Row(f"Recall with MiniLM on {tasks}", found["MiniLM"], figures, PERCENT, at_least=at_least)


def _tool_count(library: str, operations: dict[str, int]) -> float:
    made = run("generation.coverage", library, *operations)
    return sum(min(made[path], count) for path, count in operations.items())
