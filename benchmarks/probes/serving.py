"""Each library's MCP server as a process, and one bare client over its standard input and output."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.probes import shop
from benchmarks.probes.libraries import NOWHERE, Json, load
from benchmarks.probes.meter import Figures

WARM_UP_CALLS = 20
CALLS = 300
HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"elicitation": {}},
    "clientInfo": {"name": "benchmark", "version": "1"},
}


def launch(library: str, description: str) -> Figures:
    start = time.perf_counter()
    with _connected(library, description, NOWHERE) as request:
        tools = request("tools/list", {})["tools"]
        return {"seconds": time.perf_counter() - start, "tools": len(tools)}


def call(library: str, url: str) -> Figures:
    seconds = []
    with TemporaryDirectory() as folder:
        description = Path(folder, "shop.json")
        description.write_text(json.dumps(shop.description("getItem", url)))
        with _connected(library, str(description), url) as request:
            for _ in range(WARM_UP_CALLS + CALLS):
                start = time.perf_counter()
                result = request("tools/call", {"name": "getItem", "arguments": {"sku": "W-101", "limit": 5}})
                seconds.append(time.perf_counter() - start)
                assert shop.ITEM["name"] in result["content"][0]["text"]
    return {"seconds": statistics.median(seconds[WARM_UP_CALLS:])}


def fastmcp_server(description: str, url: str) -> None:
    import httpx2
    from fastmcp import FastMCP

    FastMCP.from_openapi(load(description), client=httpx2.AsyncClient(base_url=url)).run(show_banner=False)


@contextmanager
def _connected(library: str, description: str, url: str) -> Iterator[Callable[[str, Json], Json]]:
    """Gives a function from a request's method and parameters to its result."""
    arguments = {
        "apim-tools": ["apim_tools", "serve", description, "--base-url", url],
        "FastMCP": ["benchmarks.probes", "serving.fastmcp_server", description, url],
    }
    numbers = count()

    def send(**message: object) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

    def request(method: str, params: Json) -> Json:
        send(id=next(numbers), method=method, params=params)
        return json.loads(process.stdout.readline())["result"]

    command = [sys.executable, "-m", *arguments[library]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        request("initialize", HELLO)
        send(method="notifications/initialized")
        yield request
        process.communicate()
