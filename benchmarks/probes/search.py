"""How quickly and how well a catalog is searched."""

import json
import statistics
from pathlib import Path

from apim_tools import Function, FunctionGenerator
from benchmarks.probes.libraries import NOWHERE
from benchmarks.probes.meter import Figures, timed


def tasks(path: str, tasks_path: str) -> Figures:
    """A task has a `query`, and as its `solution` the operations that it needs, each as "METHOD /path"."""
    catalog = FunctionGenerator(path, base_url=NOWHERE).generate()
    indexing, _ = timed(lambda: catalog.search("list"))
    seconds, recalls = [], []
    for task in json.loads(Path(tasks_path).read_bytes()):
        spent, hits = timed(lambda query=task["query"]: catalog.search(query, k=10))
        needed = {step.strip() for step in task["solution"]}
        seconds.append(spent)
        recalls.append(len(needed.intersection(map(_operation, hits))) / len(needed))
    return {
        "indexing": indexing,
        "seconds": statistics.mean(seconds),
        "recall": statistics.mean(recalls),
        "tasks": len(recalls),
    }


def _operation(function: Function) -> str:
    metadata = function.sl_tool_metadata
    return f"{metadata['method']} {metadata['url'].removeprefix(NOWHERE)}"
