"""Short calls to the loopback API, one at a time and in bursts."""

import asyncio
import statistics
import time
from collections.abc import Callable
from typing import Any

from benchmarks.probes import shop
from benchmarks.probes.libraries import LIBRARIES, Caller
from benchmarks.probes.meter import Figures, beside_bare

ARGUMENTS = {"sku": "W-101", "limit": 5}
ROUNDS = 41
CALLS_A_ROUND = 50
BURSTS = 11
CALLS_A_BURST = 200


def router(url: str) -> Figures:
    [function], router = _catalog_and_router(url)
    return _beside_httpx(lambda: router.call(function, ARGUMENTS).text, url)


def langchain(url: str) -> Figures:
    from langchain_apim import APIMToolkit

    catalog, router = _catalog_and_router(url)
    [tool] = APIMToolkit(catalog, router=router).get_tools()
    return _beside_httpx(lambda: tool.invoke(ARGUMENTS), url)


def llamaindex(url: str) -> Figures:
    from llamaindex_apim import APIMToolSpec

    catalog, router = _catalog_and_router(url)
    [tool] = APIMToolSpec(catalog, router=router).to_tool_list()
    return _beside_httpx(lambda: tool.call(**ARGUMENTS).content, url)


def burst(library: str, url: str) -> Figures:
    return asyncio.run(_bursts(LIBRARIES[library]().caller(shop.description("getItem", url), url)))


def _catalog_and_router(url: str) -> tuple[Any, Any]:
    from apim_tools import Bearer, FunctionGenerator, Router

    catalog = FunctionGenerator(shop.description("getItem", url), base_url=url).generate()
    return catalog, Router(default=Bearer(shop.TOKEN))


def _beside_httpx(call: Callable[[], str], url: str) -> Figures:
    """`call` gets the item, and gives the reply's text."""
    import httpx

    def bare() -> str:
        return client.get(f"{url}/items/W-101", params={"limit": 5}).text

    with httpx.Client(headers={"Authorization": f"Bearer {shop.TOKEN}"}) as client:
        assert shop.ITEM["name"] in call()
        assert shop.ITEM["name"] in bare()
        return beside_bare(call, bare, ROUNDS, CALLS_A_ROUND)


async def _bursts(call: Caller) -> Figures:
    """Seconds by the clock for a burst, after one that opens the connections."""
    seconds = []
    for _ in range(1 + BURSTS):
        start = time.perf_counter()
        replies = await asyncio.gather(*(call(ARGUMENTS) for _ in range(CALLS_A_BURST)))
        seconds.append(time.perf_counter() - start)
        assert all(reply == shop.ITEM for reply in replies)
    return {"seconds": statistics.median(seconds[1:])}
