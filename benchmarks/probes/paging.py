"""How the time of paging grows, and for how many published operations a way to page is found."""

import re
import warnings
from pathlib import Path
from typing import Any

import httpx

from apim_tools import FunctionGenerator, Router
from apim_tools.catalog.function import blueprint_of
from benchmarks.probes.meter import Figures, timed

PAGE = {"name": "page", "in": "query", "schema": {"type": "integer"}}
DESCRIPTION = {"openapi": "3.0.3", "paths": {"/items": {"get": {"operationId": "list", "parameters": [PAGE]}}}}
# These are written apart from the library's own rules, which must not choose the cases that they are judged on.
SIZE_NAME = re.compile(r"\$?(limit|top|size|count|per.?page|page.?size|max.?(results|items))", re.IGNORECASE)
SIZE_PROSE = re.compile(r"per page|page size|number of \w+ to (be )?(return|retriev|fetch)", re.IGNORECASE)


def growth() -> Figures:
    """The least CPU time of five runs, for 100 pages and for 1,000. Every page is a guess, which is the slow way."""
    runs = [(_seconds(100), _seconds(1000)) for _ in range(5)]
    return {"few": min(few for few, _ in runs), "many": min(many for _, many in runs)}


def _seconds(pages: int) -> float:
    def serve(request: httpx.Request) -> httpx.Response:
        page = int(request.url.params.get("page", 0))
        return httpx.Response(
            200, json=[{"id": page * 50 + n, "name": "Wool coat"} for n in range(50 * (page < pages))]
        )

    [function] = FunctionGenerator(DESCRIPTION, base_url="http://127.0.0.1").generate()
    replies = Router(transport=httpx.MockTransport(serve)).pages(function, {}, max_pages=pages)
    seconds, count = timed(lambda: sum(len(reply.items) for reply in replies))
    assert count == pages * 50
    return seconds


def recognised(folder: str) -> Figures:
    """A GET counts as recognised where an argument that turns its page is found. Nothing is sent."""
    warnings.simplefilter("ignore")
    files = [path for path in sorted(Path(folder).iterdir()) if path.suffix in (".json", ".yaml")]
    tools = [blueprint_of(f) for path in files for f in FunctionGenerator(path, base_url="http://127.0.0.1").generate()]
    sized = [tool for tool in tools if tool.operation.method == "GET" and _has_page_size(tool)]
    return {"sized": len(sized), "recognised": sum(bool(tool.paging.slots) for tool in sized)}


def _has_page_size(tool: Any) -> bool:
    schemas = {p.name: tool.table[p.schema] for p in tool.operation.parameters if p.location == "query"}
    return any(
        SIZE_NAME.fullmatch(name) or SIZE_PROSE.search(schema.get("description", ""))
        for name, schema in schemas.items()
        if schema.get("type") != "boolean"
    )
