"""The table's rows. To add one, write a function that runs a probe and returns a `Row`, and name it in `ROWS`."""

from collections.abc import Callable
from functools import cache
from tempfile import TemporaryDirectory

from benchmarks import api, github, inputs
from benchmarks.probes.meter import Figures
from benchmarks.processes import OURS, PEERS, medians, run
from benchmarks.table import MEGABYTES, PERCENT, SECONDS, Row, duration, size
from tests.real.postgres import running_postgres


def generation() -> Row:
    seconds = _generated("seconds")
    measure = f"Speed from GitHub's description to {_generated('tools')[OURS]:,} tools, against FastMCP"
    return Row(measure, seconds["FastMCP"] / seconds[OURS], _beside_peers(seconds, duration), at_least=15)


def memory() -> Row:
    peaks = _generated("peak")
    measure = "Peak memory for those tools, against FastMCP"
    return Row(measure, peaks[OURS] / peaks["FastMCP"], _beside_peers(peaks, size), at_most=0.5)


def definitions() -> Row:
    sizes = _generated("bytes")
    measure = "Size of their definitions, against FastMCP"
    return Row(measure, sizes[OURS] / sizes["FastMCP"], _beside_peers(sizes, size), at_most=0.9)


def call() -> Row:
    return _call_row("`router.call`", "calls.router", at_most=1.35)


def langchain() -> Row:
    return _call_row("LangChain's `tool.invoke`", "calls.langchain")


def llamaindex() -> Row:
    return _call_row("LlamaIndex's `tool.call`", "calls.llamaindex")


def burst() -> Row:
    with api.running() as url:
        ours, theirs = medians(("calls.burst", OURS, f"{url}/slow"), ("calls.burst", "FastMCP", f"{url}/slow"))
    return _time_row("200 concurrent 50 ms calls, by the clock, against FastMCP", ours["seconds"], theirs["seconds"], 1)


def large_reply() -> Row:
    with api.running() as url:
        figures = run("large.reply", url)
    return _time_row("A 30 MB JSON reply, against httpx and `json.loads`", figures["seconds"], figures["bare"], 3)


def large_file() -> Row:
    with api.running() as url:
        down = run("large.download", url)["growth"]
        up = run("large.upload", url)["growth"]
    figures = f"{size(down)} to download, {size(up)} to upload"
    return Row("Memory added by a 200 MB file", max(down, up) / 1e6, figures, MEGABYTES, at_most=50)


def start() -> Row:
    figures = _starts()[0]
    measure = f"Start of {inputs.SERVICES} services with {figures['tools']:,} operations, to the first search"
    return Row(measure, figures["seconds"], f"{duration(figures['seconds'] / inputs.SERVICES)} a service", SECONDS)


def start_memory() -> Row:
    figures = _starts()[0]
    each = f"{figures['peak'] / figures['tools'] / 1000:.0f} kB an operation"
    return Row("Peak memory of that start", figures["peak"] / 1e6, each, MEGABYTES, at_most=1350)


def restart() -> Row:
    first, second = _starts()
    if second["answers"] != first["answers"]:
        raise SystemExit("The restart gave other answers than the first start.")
    measure = "A restart of those services with `cache=`, against their first start"
    figures = f"{duration(second['seconds'])}, against {duration(first['seconds'])}"
    return Row(measure, second["seconds"] / first["seconds"], figures, at_most=0.2)


def restart_memory() -> Row:
    first, second = _starts()
    figures = f"{size(second['peak'])}, against {size(first['peak'])}"
    return Row("Peak memory of that restart", second["peak"] / first["peak"], figures, at_most=1)


def search() -> Row:
    [found] = medians(("search.tasks", github.description(), inputs.GITHUB_TASKS))
    figures = f"{duration(found['seconds'])}, after {duration(found['indexing'])} to build the index"
    measure = "A search of GitHub's tools, against building the index"
    return Row(measure, found["seconds"] / found["indexing"], figures, PERCENT, at_most=0.02)


def record_sqlite() -> Row:
    with TemporaryDirectory() as folder:
        return _record_row("SQLite", f"{folder}/agents.db")


def record_postgres() -> Row:
    with running_postgres() as server:
        return _record_row("PostgreSQL", server.new_database())


def search_rules() -> Row:
    with inputs.project(inputs.SERVICES) as folder:
        figures = run("rules.search", folder)
    measure = f"One user's search of {figures['tools']:,} operations with {figures['rules']} rules, against none"
    return _time_row(measure, figures["seconds"], figures["bare"], 3)


def mcp_launch() -> Row:
    description = inputs.shared("specs/box.json")
    ours, theirs = medians(*(("serving.launch", library, description) for library in (OURS, "FastMCP")))
    measure = "An MCP server for Box's description, from launch to the first list of tools, against FastMCP"
    return _time_row(measure, ours["seconds"], theirs["seconds"], 0.5)


def mcp_call() -> Row:
    with api.running() as url:
        ours, theirs = medians(*(("serving.call", library, url) for library in (OURS, "FastMCP")))
    return _time_row("A call through an MCP server, against FastMCP", ours["seconds"], theirs["seconds"], 1.2)


ROWS = {
    "generation": generation,
    "memory": memory,
    "definitions": definitions,
    "call": call,
    "langchain": langchain,
    "llamaindex": llamaindex,
    "burst": burst,
    "large-reply": large_reply,
    "large-file": large_file,
    "start": start,
    "start-memory": start_memory,
    "restart": restart,
    "restart-memory": restart_memory,
    "search": search,
    "search-rules": search_rules,
    "record-sqlite": record_sqlite,
    "record-postgres": record_postgres,
    "mcp-launch": mcp_launch,
    "mcp-call": mcp_call,
}


def _time_row(measure: str, seconds: float, base: float, at_most: float | None = None) -> Row:
    return Row(measure, seconds / base, f"{duration(seconds)} against {duration(base)}", at_most=at_most)


def _call_row(way: str, probe: str, at_most: float | None = None) -> Row:
    with api.running() as url:
        figures = run(probe, url)
    return _time_row(f"{way}, against a bare httpx request", figures["seconds"], figures["bare"], at_most)


def _beside_peers(values: dict[str, float], show: Callable[[float], str]) -> str:
    return "; ".join([show(values[OURS]), *(f"{peer} {show(values[peer])}" for peer in PEERS)])


def _generated(figure: str) -> dict[str, float]:
    return {library: figures[figure] for library, figures in _generations().items()}


@cache
def _generations() -> dict[str, Figures]:
    libraries = [OURS, *PEERS]
    probes = [("generation.definitions", library, github.description()) for library in libraries]
    return dict(zip(libraries, medians(*probes), strict=True))


def _record_row(name: str, database: str) -> Row:
    with api.running() as url:
        figures = run("rules.call", url, database)
    measure = f"A call with rules, a limit and a record in {name}, by the clock, against one with none"
    return _time_row(measure, figures["seconds"], figures["bare"])


@cache
def _starts() -> list[Figures]:
    """A gateway's first start and its restart, each in a new process."""
    with inputs.project(inputs.SERVICES) as folder:
        return [run("gateway.start", folder, folder.parent / ".apim") for _ in range(2)]
