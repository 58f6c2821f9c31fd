"""Over generated servers, a list is exactly right or is called partial, and an honest server's is called whole.

Each fault that is generated leaves some trace in the replies. One that leaves none can't be noticed by any client.
"""

import asyncio
import json
from dataclasses import dataclass, field, replace
from random import Random

import httpx
import pytest

from apim_tools.base.sync_async import ASYNC
from apim_tools.call.paging import bookmark_of, pages
from apim_tools.call.router import sender_of
from tests.reply.paging.lists import WHOLE, Api, listing, query

TOOLS = {
    "offset": listing(query("state", offset=WHOLE, limit=WHOLE)),
    "page": listing(query("state", page=WHOLE, limit=WHOLE)),
    "cursor": listing(query("state", "cursor", limit=WHOLE)),
    "link": listing(query("state", "marker", limit=WHOLE)),
    "id": listing(query("state", after_id=WHOLE, limit=WHOLE)),
}
FAULTS = ["error", "refusal", "sign-in", "window", "stuck", "deleted", "inserted", "reordered", "timed out"]


@dataclass
class Server:
    style: str
    rows: list
    cap: int
    limit: int | None
    base: int
    """Where its offsets and page numbers begin."""
    total: str | None
    """Where it gives a total."""
    has_flag: bool
    is_inclusive: bool
    hidden: set = field(default_factory=set)
    fault: str | None = None
    fault_after: int = 1
    served: int = 0

    @property
    def size(self):
        return min(self.cap, self.limit or self.cap)

    def __call__(self, asked):
        assert asked["state"] == "open"
        self.served += 1
        fault = self.fault if self.served > self.fault_after else None
        if fault in ("error", "refusal", "sign-in"):
            return broken(fault)
        rows = self.changed(fault)
        start = self.start(asked, rows)
        if fault == "stuck":
            start = min(start, (self.fault_after - 1) * self.size)
        end = min(len(rows), self.fault_after * self.size) if self.fault == "window" else len(rows)
        window = rows[start : min(start + self.size, end)]
        return self.reply(window, start, start + self.size < end, len(rows), fault)

    def changed(self, fault):
        changes = {"deleted": self.rows[1:], "inserted": [{"id": 1}, *self.rows], "reordered": self.rows[::-1]}
        return changes.get(fault, self.rows)

    def start(self, asked, rows):
        if self.style == "id":
            bound = int(asked.get("after_id", 0))
            return sum(row["id"] < bound + (not self.is_inclusive) for row in rows)
        if self.style in ("offset", "page"):
            number = max(int(asked.get(self.style, 0)) - self.base, 0)
            return number * self.size if self.style == "page" else number
        return int(asked.get("offset") or asked.get("cursor", "c0")[1:])

    def reply(self, window, start, has_more, total, fault):
        body = {"items": [row for row in window if row["id"] not in self.hidden]}
        headers = {"X-Total-Count": total} if self.total == "header" else {}
        body |= {"total": total} if self.total == "body" else {}
        body |= {"has_more": has_more} if self.has_flag else {}
        body |= {"timed_out": True} if fault == "timed out" else {}
        if self.style == "cursor":
            body["next_cursor"] = f"c{start + self.size}" if has_more else None
        if self.style == "link" and has_more:
            headers["Link"] = f'</things?offset={start + self.size}>; rel="next"'
        if fault == "timed out":
            body["items"] = body["items"][1:]
        return body, headers


def broken(fault):
    if fault == "sign-in":
        return httpx.Response(200, html="<html><title>Sign in</title></html>")
    return httpx.Response(500) if fault == "error" else {"success": False, "message": "Slow down", "items": []}


def honest_server(random):
    return Server(
        style=random.choice(list(TOOLS)),
        rows=[{"id": 1000 + 3 * n} for n in range(random.choice([0, 1, 10, 20, *range(2, 45, 3)]))],
        cap=random.choice([4, 7, 10, 100]),
        limit=random.choice([None, 5, 10, 50]),
        base=random.choice([0, 1]),
        total=random.choice([None, "body", "header"]),
        has_flag=random.random() < 0.3,
        is_inclusive=random.random() < 0.3,
    )


def hiding(server, random):
    """It hides rows after it has paged them, but never a whole page of them."""
    hidden = {row["id"] for index, row in enumerate(server.rows) if index % 3 and random.random() < 0.5}
    return replace(server, hidden=hidden)


def faulty(server, random):
    fault = random.choice(FAULTS)
    needs_a_total = fault in ("window", "deleted", "stuck", "reordered")
    return replace(
        server, fault=fault, fault_after=random.choice([1, 2]), total="body" if needs_a_total else server.total
    )


async def read(server, *, resumed=False):
    """The ids and the last outcome. A list that is `resumed` goes on from a stored bookmark after each two pages."""
    sender = sender_of(Api(server).router)
    arguments = {"state": "open"} | ({"limit": server.limit} if server.limit else {})

    def send(position):
        return sender.call(TOOLS[server.style], arguments, None, ASYNC, position)

    outcomes = [outcome async for outcome in pages(send, 2 if resumed else 100)]
    while resumed and (bookmark := bookmark_of(outcomes[-1])):
        later = [outcome async for outcome in pages(send, 2, json.loads(json.dumps(bookmark)))]
        outcomes += later or [replace(outcomes[-1], has_more=False, page=None)]
    assert server.served < 100
    return [row["id"] for outcome in outcomes for row in outcome.items or ()], outcomes[-1]


def visible(server):
    return [row["id"] for row in server.rows if row["id"] not in server.hidden]


def cases(seed):
    random = Random(seed)
    return [(honest_server(random), random) for _ in range(60)]


@pytest.mark.parametrize("resumed", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_an_honest_server_s_list_is_whole(seed, resumed):
    for server, _ in cases(seed):
        ids, last = asyncio.run(read(server, resumed=resumed))
        assert (ids, last.ok, last.why_partial, last.has_more) == (visible(server), True, None, False), server


@pytest.mark.parametrize("seed", range(3))
def test_hidden_rows_neither_repeat_nor_lose_a_record(seed):
    for honest, random in cases(seed):
        server = hiding(honest, random)
        ids, last = asyncio.run(read(server))
        assert ids == visible(server) or (last.has_more and len(set(ids)) == len(ids)), server
        assert not last.has_more or server.total or server.has_flag, (last.why_partial, server)


@pytest.mark.parametrize("resumed", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_faulty_server_s_list_is_right_or_is_said_to_be_partial(seed, resumed):
    for honest, random in cases(seed):
        server = faulty(honest, random)
        ids, last = asyncio.run(read(server, resumed=resumed))
        assert len(set(ids)) == len(ids), server
        if last.ok and last.has_more:
            assert last.why_partial in last.text, server
        elif last.ok:
            lasting = set(visible(server)[1:] if server.fault == "deleted" else visible(server))
            assert lasting <= set(ids), server
