"""The start of a whole gateway behind one toolset, and its restart."""

from pathlib import Path
from zlib import crc32

from apim_tools import Ask, Bearer, Deny, Folder, FunctionGenerator, Router, Toolset
from benchmarks.probes.libraries import NOWHERE
from benchmarks.probes.meter import Figures, peak_bytes, timed

_QUERIES = ("upload a file to a folder", "send a text message", "scale a deployment", "who is in this group", "")


def start(folder: str, cache: str = "") -> Figures:
    """From a project's folder to the answer of the first search. With a used `cache`, this is a restart."""
    path = Path(folder)
    project = Folder(path.parent).project(path.name)
    generator = FunctionGenerator(project, base_url=NOWHERE, refresh=None, cache=cache or None)
    rules = [Deny(methods="DELETE"), Ask(writes=True)]
    toolset = Toolset(generator, router=Router(default=Bearer("a-token")), search=True, code=True, rules=rules)
    seconds, answer = timed(lambda: _search(toolset, "refund a customer's payment"))
    assert "refund" in answer.lower(), answer
    peak = peak_bytes()
    catalog = generator.generate()
    answers = crc32(repr([answer, *(_search(toolset, query) for query in _QUERIES)]).encode())
    for function in catalog:
        answers = crc32(repr([function.description, function.json_schema, function.sl_tool_metadata]).encode(), answers)
    return {"seconds": seconds, "peak": peak, "tools": len(catalog), "answers": answers}


def _search(toolset: Toolset, query: str) -> str:
    return toolset.call("search_tools", {"query": query}).text
