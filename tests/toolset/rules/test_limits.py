"""A limit counts the calls that are sent for each user, in the process or in the database."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from apim_tools import Ask, Bearer, Limit, Route, Router, Toolset
from tests.toolset.code.scripts import paged_shop
from tests.toolset.shop import shop

ANN = {"user_id": "ann"}
BOB = {"user_id": "bob"}


def writes(server):
    return sum(received.method == "POST" for received in server.received)


@pytest.fixture(params=["process", "database"])
def database(request, tmp_path):
    return tmp_path / "agents.db" if request.param == "database" else None


def test_each_user_has_a_count_and_is_told_when_to_try_again(server, database):
    toolset = Toolset(shop(server.url), rules=[Limit(2, 3600, writes=True)], database=database)
    assert not toolset.call("addItem", {"count": "many"}, ANN).ok and toolset.call("listItems", {}, ANN).ok
    results = [toolset.call("addItem", {}, user) for user in (ANN, ANN, BOB, None, ANN)]
    assert [each.ok for each in results] == [True, True, True, True, False]
    assert "Try again in 3" in results[-1].text and writes(server) == 4


def test_a_limit_ends(server, database):
    toolset = Toolset(shop(server.url), rules=[Limit(1, 0.5)], database=database)
    assert toolset.call("listItems", {}).ok
    time.sleep(0.6)
    assert toolset.call("listItems", {}).ok


def test_calls_at_once_never_pass_it(server, database):
    toolset = Toolset(shop(server.url), rules=[Limit(5, 3600)], database=database)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: toolset.call("addItem", {}).ok, range(24)))
    assert sum(results) == writes(server) == 5


def test_each_page_counts(server, database):
    toolset = Toolset(paged_shop(server), rules=[Limit(2, 3600)], code=True, database=database)
    result = toolset.call("run_python", {"code": "all_items('listItems')"})
    assert "incomplete" in result.text and "limit" in result.text and len(server.received) == 2


def test_a_retry_and_a_call_that_was_never_sent_do_not_count(server, database, quick_retries):
    statuses = iter([503, 200])
    server.default = lambda _: (next(statuses), {})
    router = Router(default=Route(auth=Bearer(lambda call: call.context.get("token"))))
    toolset = Toolset(shop(server.url), router=router, rules=[Limit(1, 3600)], database=database)
    assert "Not sent" in toolset.call("listItems", {}, ANN).text
    assert toolset.call("listItems", {}, ANN | {"token": "token-of-ann"}).ok and len(server.received) == 2


@pytest.mark.parametrize("asks", [[], [Ask(writes=True)]])
def test_a_call_each_that_would_pass_it_asks_nobody_and_sends_nothing(server, database, asks):
    toolset = Toolset(shop(server.url), rules=[Limit(3, 3600), *asks], code=True, database=database)
    refused = toolset.call("run_python", {"code": "call_each('addItem', [{}] * 4)"})
    assert "4 calls would pass" in refused.text and refused.question is None and writes(server) == 0
    result = toolset.call("run_python", {"code": "call_each('addItem', [{}] * 3)"})
    assert (toolset.resume(result.question.id, True) if asks else result).ok and writes(server) == 3


def test_a_call_each_is_counted_again_after_its_pause(server, database):
    rules = [Limit(3, 3600), Ask(when=lambda call: "count" in call.arguments)]
    toolset = Toolset(shop(server.url), rules=rules, code=True, database=database)
    question = toolset.call("run_python", {"code": "call_each('addItem', [{'count': 1}] * 3)"}).question
    assert toolset.call("addItem", {}).ok
    assert "would pass" in toolset.resume(question.id, True).text and writes(server) == 1


def test_workers_share_a_count_in_any_order_of_rules(server, tmp_path):
    def rules():
        return [
            Limit(1, 3600, when=lambda call: call.arguments == {}),
            Limit(1, 3600, when=lambda call: call.arguments),
        ]

    first, second = (Toolset(shop(server.url), rules=rules()[::order], database=tmp_path / "a.db") for order in (1, -1))
    assert first.call("addItem", {}).ok and not second.call("addItem", {}).ok
    assert second.call("addItem", {"count": 1}).ok


def test_toolsets_without_a_database_share_a_count_where_they_share_the_rule(server):
    limit = Limit(1, 3600)
    calls = [Toolset(shop(server.url), rules=[rule]).call("addItem", {}) for rule in (limit, limit, Limit(1, 3600))]
    assert [each.ok for each in calls] == [True, False, True]


def test_call_each_stops_when_the_server_says_to_wait_long(server):
    server.default = (429, {}, {"Retry-After": "3600"})
    result = Toolset(shop(server.url), code=True).call("run_python", {"code": "len(call_each('addItem', [{}] * 60))"})
    assert len(server.received) <= 10 and "wait 3600 s" in result.text
