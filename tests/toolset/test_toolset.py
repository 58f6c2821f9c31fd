"""A toolset without a framework: its calls, its questions and its audit trail."""

import asyncio
import pickle
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import event
from sqlalchemy.engine import Engine

from apim_tools import (
    Ask,
    Bearer,
    Database,
    Deny,
    FunctionGenerator,
    Limit,
    Question,
    Route,
    Router,
    SettingsError,
    Toolset,
)
from tests.toolset.code.scripts import paged_shop, skus
from tests.toolset.shop import TEXT, operation, sent, shop

ANN = {"user_id": "ann"}
BOB = {"user_id": "bob"}
TWO_WRITES = {"code": "addItem(sku='a')\naddItem(sku='b')\n6 * 7"}


@pytest.fixture
def database(tmp_path):
    return Database(tmp_path / "agents.db")


def trail(database, *keys):
    return [tuple(record[key] for key in keys) for record in database.calls()]


def test_definitions_say_which_tools_only_read(server):
    toolset = Toolset(shop(server.url), code=True)
    assert toolset.definitions() == asyncio.run(toolset.adefinitions())
    assert {each["name"]: each["read_only"] for each in toolset.definitions()} == {
        "listItems": True,
        "addItem": False,
        "getWeather": True,
        "read_reply": True,
        "run_python": False,
    }


def test_a_call_gives_text_and_data_and_an_unknown_tool_a_hint(server):
    toolset = pickle.loads(pickle.dumps(Toolset(shop(server.url), rules=[Limit(9, 60)])))
    result = toolset.call("listItems", {})
    assert (result.ok, result.text, result.data, result.question) == (True, '{"ok":true}', {"ok": True}, None)
    assert "Did you mean listItems" in toolset.call("listItem", {}).text


@pytest.mark.parametrize("approved", [True, False])
def test_only_the_callers_first_answer_counts(server, approved):
    asking, answering = (Toolset(shop(server.url), approve="writes") for _ in range(2))
    question = asking.call("addItem", {"count": "3"}, ANN).question
    assert (question.name, question.arguments) == ("addItem", {"count": 3}) and "for ann" in question.text
    for question_id, user in [("unknown", ANN), (question.id, BOB), (question.id, None)]:
        assert "no such question" in answering.resume(question_id, not approved, context=user).text
    first, other, again = (
        answering.resume(question.id, each, context=ANN) for each in (approved, not approved, approved)
    )
    assert first == again and first.ok == approved and "already" in other.text
    assert sent(server) == [{"count": 3}] * approved


def test_an_answer_that_is_no_bool_raises(server):
    toolset = Toolset(shop(server.url), approve="writes")
    with pytest.raises(SettingsError, match="True or False"):
        toolset.resume(toolset.call("addItem", {}).question.id, "no")


async def test_a_script_asks_again_and_an_old_answer_gives_its_first_result(server):
    toolset = Toolset(shop(server.url), approve="writes", code=True)
    first = (await toolset.acall("run_python", TWO_WRITES)).question
    second = (await toolset.aresume(first.id, True)).question
    assert second.arguments == {"sku": "b"} and (await toolset.aresume(second.id, True)).data == 42
    assert (await toolset.aresume(first.id, True)).question == second
    assert (await toolset.aresume(second.id, True)).text == "42" and skus(server) == ["a", "b"]


def test_workers_that_share_only_a_database_run_a_script_once(server, tmp_path):
    workers = [Toolset(shop(server.url), approve="writes", code=True, database=tmp_path / "a.db") for _ in range(4)]
    first = workers[0].call("run_python", TWO_WRITES).question
    with ThreadPoolExecutor(4) as pool:
        [second] = set(pool.map(lambda worker: worker.resume(first.id, True).question.id, workers))
        assert set(pool.map(lambda worker: worker.resume(second, True).text, workers)) == {"42"}
    assert skus(server) == ["a", "b"]


def test_each_call_has_one_record(server, database):
    rules = [Ask(writes=True), Deny("getWeather", reason="Private."), Limit(1, 3600, "listItems")]
    toolset = Toolset(shop(server.url), rules=rules, database=database)
    for approved in (False, True, True):
        question = toolset.call("addItem", {"count": "1"}, ANN).question
        for _ in range(2):
            toolset.resume(question.id, approved, context=ANN, reviewer="rita", reason="Checked.")
        server.default = (lambda _: None) if approved else server.default
    server.default = (404, {})
    for name, arguments in [("getWeather", {}), ("listItems", {"limit": 99}), ("listItems", {}), ("listItems", {})]:
        toolset.call(name, arguments, BOB)
    assert trail(database, "user", "decision", "reviewer", "outcome", "status") == [
        ("ann", "rejected", "rita", "not_sent", None),
        ("ann", "approved", "rita", "ok", 200),
        ("ann", "approved", "rita", "unknown", None),
        ("bob", "denied", None, "not_sent", None),
        ("bob", "invalid", None, "not_sent", None),
        ("bob", "allowed", None, "failed", 404),
        ("bob", "limited", None, "not_sent", None),
    ]
    assert trail(database, "tool", "service", "method", "path", "arguments", "reason")[0] == (
        ("addItem", "Shop", "POST", "/items", {"count": 1}, "Checked.")
    )


def test_each_page_and_each_call_of_a_script_has_a_record(server, database):
    toolset = Toolset(paged_shop(server), approve="writes", code=True, database=database)
    code = "all_items('listItems')\ncall_each('addItem', [{'sku': 'a'}, {'size': 1}])"
    assert toolset.resume(toolset.call("run_python", {"code": code}).question.id, True).ok
    assert sorted(trail(database, "tool", "decision", "outcome")) == [
        ("addItem", "approved", "ok"),
        ("addItem", "invalid", "not_sent"),
        *[("listItems", "allowed", "ok")] * 3,
    ]


def test_the_record_comes_first_and_holds_no_secret(server, database):
    during = []
    server.default = lambda _: during.extend(trail(database, "outcome")) or {}
    document = shop(server.url)
    document["paths"]["/users"] = {"post": operation("addUser", body={"note": TEXT, "newPassword": TEXT})}
    router = Router(default=Bearer(lambda call: "token-of-the-user"))
    toolset = Toolset(document, router=router, database=database)
    assert toolset.call("addUser", {"note": "Use token-of-the-user", "newPassword": "hunter2"}).ok
    assert during == [("unknown",)] and trail(database, "arguments") == [({"note": "Use ***", "newPassword": "***"},)]


def test_a_withdrawn_tools_call_is_recorded(server, database):
    document = shop(server.url)
    toolset = Toolset(FunctionGenerator(document, refresh=0), database=database)
    toolset.definitions()
    del document["paths"]["/items"]["post"]
    assert "removed" in toolset.call("addItem", {}).text
    assert trail(database, "tool", "outcome") == [("addItem", "not_sent")]


@pytest.mark.parametrize("call", [("addItem", {"sku": "a"}), ("run_python", {"code": "addItem(sku='a')"})])
def test_where_no_record_can_be_written_nothing_is_sent_and_the_question_stays_open(server, tmp_path, call):
    toolset = Toolset(shop(server.url), approve="writes", code=True, database=tmp_path / "a.db")
    question = toolset.call(*call).question
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as connection:
        [(table,)] = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE '%calls'")
        connection.execute(f"CREATE TRIGGER down BEFORE INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'no room'); END")
        assert "Not sent" in toolset.call("listItems", {}).text
        assert "still open" in toolset.resume(question.id, True).text and server.received == []
        connection.execute("DROP TRIGGER down")
    assert toolset.resume(question.id, True).ok and skus(server) == ["a"]


async def test_an_async_call_never_uses_the_database_on_its_event_loop(server, database):
    threads = set()

    def note(*_):
        threads.add(threading.current_thread())

    server.routes["/weather"] = "Rain. " * 2000
    rules = [Ask(writes=True, when=lambda call: True), Limit(9, 60)]
    toolset = Toolset(shop(server.url), rules=rules, code=True, database=database)
    event.listen(Engine, "before_cursor_execute", note)
    try:
        handle = (await toolset.acall("getWeather", {})).text.split()[2].rstrip(":")
        assert (await toolset.acall("read_reply", {"handle": handle})).ok
        code = f"load('{handle}')\ncall_each('addItem', [{{'sku': save('b', 'b.txt')}}])"
        for call in [("addItem", {"sku": handle}), ("run_python", {"code": code})]:
            assert (await toolset.aresume((await toolset.acall(*call)).question.id, True)).ok
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    assert threads and threading.current_thread() not in threads


def test_a_user_function_that_raises_denies_the_call(server):
    toolset = Toolset(shop(server.url), user=lambda context: context["sub"], router=Router(default=Route()))
    assert "user= raised KeyError" in toolset.call("listItems", {}, ANN).text and server.received == []


def test_a_question_shows_its_changes_as_a_table_in_which_text_stays_text():
    change = {"field": "<i>name", "before": "<script>", "after": "a\u202eb"}
    page = Question(id="1", text="<img src=x>", name="edit", arguments={}, changes=[change])._repr_html_()
    assert "<table" in page and "&lt;script&gt;" in page and "a\\u202eb" in page
    assert not any(markup in page for markup in ("<img", "<script", "<i>name"))


def test_a_script_is_told_of_a_batch_that_was_applied_only_in_part(server):
    server.default = {"errors": True, "items": [{"id": 1, "status": 201}, {"id": 2, "status": 409, "error": "taken"}]}
    result = Toolset(shop(server.url), code=True).call("run_python", {"code": "addItem(sku='a')\n6 * 7"})
    assert result.text.startswith("42\nWrites that the server applied only in part (1):") and "taken" in result.text


def test_a_user_function_is_asked_also_where_there_is_no_context(server, database):
    for user in (lambda context: "ann", lambda context: context["sub"]):
        assert Toolset(shop(server.url), user=user, database=database).call("listItems", {}).ok
    assert trail(database, "user") == [("ann",), (None,)]


def test_a_rule_that_needs_a_user_says_so_where_there_is_no_context(server):
    toolset = Toolset(shop(server.url), rules=[Deny(users=lambda user: user["role"] != "admin")])
    assert "gave this call no context" in toolset.call("listItems", {}).text


def test_a_question_warns_where_a_limit_is_used_up(server):
    toolset = Toolset(shop(server.url), rules=[Ask(writes=True), Limit(1, 3600)])
    first = toolset.call("addItem", {"sku": "a"}).question
    assert "limit" not in first.text and toolset.resume(first.id, True).ok
    assert "the limit of 1 such calls" in toolset.call("addItem", {"sku": "b"}).question.text


def test_the_record_of_a_call_without_a_credential_has_the_cause(server, database):
    router = Router(default=Bearer(lambda call: call.context["token"]))
    Toolset(shop(server.url), router=router, database=database).call("listItems", {}, ANN)
    [(outcome, reason)] = trail(database, "outcome", "reason")
    assert outcome == "not_sent" and "Bearer raised KeyError" in reason
