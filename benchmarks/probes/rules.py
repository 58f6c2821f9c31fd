"""What rules and the audit trail add to a call and to a search."""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from apim_tools import Allow, Ask, Bearer, Database, Deny, Folder, FunctionGenerator, Limit, Router, Toolset
from benchmarks.probes import shop
from benchmarks.probes.libraries import NOWHERE
from benchmarks.probes.meter import Figures, beside_bare

ROUNDS = 21
CALLS_A_ROUND = 20
USER = {"user_id": "ann", "role": "clerk"}
QUERIES = [
    *("refund a customer's payment", "delete a file", "list the members of a group"),
    *("send a text message", "scale a deployment", "create a webhook"),
]


def call(url: str, database: str) -> Figures:
    """Seconds by the clock, since much of the cost is waiting for the disk and for the database's server."""
    catalog = FunctionGenerator(shop.description("getItem", url), base_url=url).generate()
    router = Router(default=Bearer(shop.TOKEN))
    rules = [Deny(users=_has_role("guest")), Ask(writes=True), Limit(10**6, per=3600)]
    ruled = Toolset(catalog, router=router, rules=rules, database=database)
    plain = Toolset(catalog, router=router)

    def get_item(toolset: Toolset) -> None:
        assert toolset.call("getItem", {"sku": "W-101"}, USER).data == shop.ITEM

    rounds = [(_elapsed(lambda: get_item(ruled)), _elapsed(lambda: get_item(plain))) for _ in range(ROUNDS)]
    assert [record["outcome"] for record in Database(database).calls()] == ["ok"] * ROUNDS * CALLS_A_ROUND
    seconds, bare = map(median, zip(*rounds, strict=True))
    return {"seconds": seconds, "bare": bare}


def search(folder: str) -> Figures:
    """One user's searches of a project, under 20 rules and under none. The rules hide much of it from that user."""
    project = Path(folder)
    catalog = FunctionGenerator(Folder(project.parent).project(project.name), base_url=NOWHERE).generate()
    services = sorted({function.sl_tool_metadata["service_name"] for function in catalog})
    rules = [
        Allow(writes=False),
        Allow(writes=True, users=_has_role("clerk")),
        Deny(methods="DELETE", users=_has_role("clerk")),
        Deny(writes=True, when=lambda call: "force" in call.arguments),
        Ask(writes=True),
        Limit(200, per=3600, writes=True),
        *(Deny(services=services[n::14], users=_has_role("clerk" if n % 3 == 0 else "guest")) for n in range(14)),
    ]
    ruled = Toolset(catalog, rules=rules, search=True)
    plain = Toolset(catalog, search=True)

    def answers(toolset: Toolset) -> list[str]:
        results = [toolset.call("search_tools", {"query": query}, USER) for query in QUERIES]
        assert all(result.ok for result in results)
        return [result.text for result in results]

    assert answers(ruled) != answers(plain)  # This builds the index too.
    figures = beside_bare(lambda: answers(ruled), lambda: answers(plain), rounds=11, calls=1)
    each = {name: seconds / len(QUERIES) for name, seconds in figures.items()}
    return {**each, "tools": len(catalog), "rules": len(rules)}


def _has_role(role: str) -> Callable[[dict[str, str]], bool]:
    return lambda user: user["role"] == role


def _elapsed(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    for _ in range(CALLS_A_ROUND):
        work()
    return (time.perf_counter() - start) / CALLS_A_ROUND
