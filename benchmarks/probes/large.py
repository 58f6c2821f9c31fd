"""The time for a large reply, and the memory for a large file."""

import json
import random
import tempfile

import httpx

from apim_tools import Bearer, Catalog, FunctionGenerator, Route, Router
from benchmarks.probes import shop
from benchmarks.probes.meter import Figures, beside_bare, peak_bytes
from langchain_apim import APIMToolkit

FILE_BYTES = shop.FILE_MEGABYTES * 10**6


def reply(url: str) -> Figures:
    [function] = _catalog("listItems", url)
    router = _router()

    def call() -> None:
        reply = router.call(function, {})
        assert len(reply.data) == shop.REPLY_RECORDS
        assert shop.ITEM["name"] in reply.text

    def bare() -> None:
        assert len(json.loads(client.get(f"{url}/items").content)) == shop.REPLY_RECORDS

    with httpx.Client(timeout=300) as client:
        return beside_bare(call, bare, rounds=5, calls=1)


def download(url: str) -> Figures:
    toolkit = APIMToolkit(_catalog("download", url), router=_router(), workspace=True)
    [tool] = [tool for tool in toolkit.get_tools() if tool.name == "download"]
    before = peak_bytes()
    text = tool.invoke({})
    assert str(FILE_BYTES) in text.replace(",", ""), text
    return {"growth": peak_bytes() - before}


def upload(url: str) -> Figures:
    toolkit = APIMToolkit(_catalog("upload", url), router=_router(), workspace=True)
    [tool] = [tool for tool in toolkit.get_tools() if tool.name == "upload"]
    with tempfile.NamedTemporaryFile() as file:
        file.writelines([random.Random(0).randbytes(10**6)] * shop.FILE_MEGABYTES)
        file.flush()
        before = peak_bytes()
        received = tool.invoke({"file": toolkit.workspace.add(file.name)})
    assert int(received) >= FILE_BYTES, received
    return {"growth": peak_bytes() - before}


def _catalog(operation: str, url: str) -> Catalog:
    return FunctionGenerator(shop.description(operation, url), base_url=url).generate()


def _router() -> Router:
    return Router(default=Route(auth=Bearer(shop.TOKEN), max_response_bytes=2**30, timeout=300))
