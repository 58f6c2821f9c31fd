"""`all_pages` and `all_items` judge a list as `router.pages` does, and limits bind what they gather."""

import re

import pytest

from apim_tools import Catalog, Route, Workspace
from langchain_apim import APIMToolkit
from tests.reply.paging.lists import ROWS, WHOLE, Api, listing, query

OFFSET = listing(query(offset=WHOLE))


def tools(api, **settings):
    toolkit = APIMToolkit(Catalog([OFFSET]), router=api.router, **settings)
    return {tool.name: tool for tool in toolkit.get_tools()}


def all_pages(api, workspace=True):
    offered = tools(api, workspace=workspace)
    handle = re.search(r"ref:\w+", offered["list"].invoke({}))[0]
    return offered["read_reply"].invoke({"handle": handle, "all_pages": True, "fields": ["id"]})


@pytest.mark.parametrize("reachable", [10, 20])
def test_pages_that_end_below_the_total_are_told_as_partial(reachable):
    api = Api(lambda asked: {"items": ROWS[:reachable][int(asked.get("offset", 0)) :][:10], "total": 35})
    why = f"{reachable} records came, but the server's total is 35"
    assert why in all_pages(api)
    assert why in tools(api, code=True)["run_python"].invoke({"code": "len(all_items('list'))"})


def test_pages_that_overlap_give_each_record_once():
    text = all_pages(Api(lambda asked: ROWS[max(int(asked.get("offset", 0)) - 3, 0) :][:10]))
    assert "That is all pages" in text and re.findall(r"\br\d+\b", text) == [row["id"] for row in ROWS]


@pytest.mark.parametrize(("route_bytes", "workspace_bytes"), [(50_000, 2**30), (2**20, 100_000)])
def test_the_route_s_and_the_workspace_s_limits_bind_all_pages_together(route_bytes, workspace_bytes):
    def endless(asked):
        return [{"id": int(asked.get("offset", 0)) + n, "text": "x" * 1000} for n in range(10)]

    api = Api(endless, Route(max_response_bytes=route_bytes))
    text = all_pages(api, Workspace(max_bytes=workspace_bytes))
    assert "pass the limit of 50000 bytes" in text and len(api.requests) <= 6
