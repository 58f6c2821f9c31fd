"""The start of a whole gateway behind one toolkit."""

from pathlib import Path

from apim_tools import Folder, FunctionGenerator
from benchmarks.probes.libraries import NOWHERE
from benchmarks.probes.meter import Figures, peak_bytes, timed
from langchain_apim import APIMToolkit


def start(folder: str) -> Figures:
    """From a project's folder to the answer of the first search."""
    project = Path(folder)
    generator = FunctionGenerator(Folder(project.parent).project(project.name), base_url=NOWHERE, refresh=None)
    seconds, answer = timed(lambda: _first_search(generator))
    assert "refund" in answer.lower(), answer
    return {"seconds": seconds, "peak": peak_bytes(), "tools": len(generator.generate())}


def _first_search(generator: FunctionGenerator) -> str:
    [tool] = [tool for tool in APIMToolkit(generator, search=True).get_tools() if tool.name == "search_tools"]
    return tool.invoke({"query": "refund a customer's payment"})
