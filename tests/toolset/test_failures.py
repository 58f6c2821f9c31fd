"""Questions, limits and records stay true where the database fails, or a call is out of the ordinary."""

import json
import sqlite3
from contextlib import ExitStack, closing, contextmanager
from types import MappingProxyType

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware.tool_search import ToolSearchMiddleware
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from sqlalchemy import Engine, event

from apim_tools import Ask, Database, Deny, FunctionGenerator, Limit, Route, Router, Toolset
from langchain_apim import APIMToolkit
from tests.loopback import describe
from tests.toolset.agents import ASK, THREAD, LangChain, Script, ScriptedChat, outcomes
from tests.toolset.code.scripts import paged_shop, run, skus
from tests.toolset.shop import TEXT, operation, sent, shop

ANN = {"user_id": "ann"}
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})
REJECT = Command(resume={"decisions": [{"type": "reject"}]})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agents.db"


@contextmanager
def failing(path, table):
    """No row can be added to this table meanwhile."""
    with closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)) as connection:
        [(name,)] = connection.execute(f"SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE '%{table}'")
        connection.execute(f"CREATE TRIGGER down BEFORE INSERT ON {name} BEGIN SELECT RAISE(FAIL, 'no room'); END")
        yield
        connection.execute("DROP TRIGGER down")


def accounts(server):
    named = [{"name": "name", "in": "path", "required": True, "schema": TEXT}]
    edit = operation("editUser", body={"password": {**TEXT, "minLength": 12}, "city": TEXT})
    item = {"get": {**operation("getUser"), "parameters": named}, "patch": {**edit, "parameters": named}}
    server.default = {"name": "a", "city": "Oslo"}
    return describe({"/users/{name}": item}, server.url)


def test_a_rejection_after_a_database_failure_sends_nothing(server, path):
    toolkit = APIMToolkit(shop(server.url), approve="writes", database=path)
    agent = LangChain().agent(toolkit, Script([("listItems", {})], [("addItem", {"sku": "a"})]))
    agent.invoke(ASK, THREAD)
    with failing(path, "calls"):
        [asked] = agent.invoke(APPROVE, THREAD)["__interrupt__"]
    assert "asked again" in asked.value["action_requests"][0]["description"]
    assert "rejected" in outcomes(agent.invoke(REJECT, THREAD))[-1].text and sent(server) == []


def test_a_question_stays_open_in_a_tool_node_that_handles_errors(server, path):
    toolkit = APIMToolkit(shop(server.url), approve="writes", database=path)
    toolkit.get_tools()[0].invoke({})
    graph = StateGraph(MessagesState).add_node("tools", ToolNode(toolkit.get_tools(), handle_tool_errors=True))
    agent = graph.add_edge(START, "tools").compile(checkpointer=InMemorySaver())
    agent.invoke(
        {"messages": [AIMessage("", tool_calls=[{"id": "1", "name": "addItem", "args": {"sku": "a"}}])]}, THREAD
    )
    with failing(path, "calls"):
        agent.invoke(APPROVE, THREAD)
    agent.invoke(APPROVE, THREAD)
    assert skus(server) == ["a"]


def test_the_reason_in_a_record_holds_no_password(server, path):
    Toolset(accounts(server), database=path).call("editUser", {"name": "a", "password": "hunter2"})
    assert "hunter2" not in json.dumps(list(Database(path).calls()))


def test_the_question_of_all_items_says_that_it_covers_every_page(server):
    toolset = Toolset(paged_shop(server), rules=[Ask("listItems")], code=True)
    one = toolset.call("run_python", {"code": "listItems()"}).question
    every = toolset.call("run_python", {"code": "all_items('listItems')"}).question
    assert toolset.resume(every.id, True).ok and len(server.received) == 3
    assert every.text != one.text


def test_a_call_each_that_cannot_ask_uses_up_no_limit(server):
    rules = [Ask(writes=True, when=lambda call: call.arguments["sku"] != "free"), Limit(2, 3600)]
    run(shop(server.url), "call_each('addItem', [{'sku': 'a'}, {'sku': 'b'}])", rules=rules)
    assert server.received == []
    assert Toolset(shop(server.url), rules=rules).call("addItem", {"sku": "free"}).ok


def test_a_call_each_whose_records_changed_uses_up_no_limit(server):
    toolset = Toolset(accounts(server), rules=[Ask(writes=True), Limit(2, 3600)], code=True)
    code = "call_each('editUser', [{'name': name, 'city': 'Rome'} for name in 'ab'])"
    question = toolset.call("run_python", {"code": code}).question
    server.default = {"name": "a", "city": "Bern"}
    toolset.resume(question.id, True)
    assert sent(server) == []
    assert toolset.call("getUser", {"name": "a"}).ok


def test_a_call_without_a_record_uses_up_no_limit(server, path):
    toolset = Toolset(shop(server.url), rules=[Limit(2, 3600, writes=True)], database=path)
    toolset.call("listItems", {})
    with failing(path, "calls"):
        assert not any(toolset.call("addItem", {}).ok for _ in range(2))
    assert toolset.call("addItem", {}).ok


def test_a_limit_holds_when_a_variable_of_its_function_changes(server, path):
    looked_at = 0

    def is_large(call):
        nonlocal looked_at
        looked_at += 1
        return call.arguments["count"] > 10

    toolset = Toolset(shop(server.url), rules=[Limit(2, 3600, writes=True, when=is_large)], database=path)
    assert sum(toolset.call("addItem", {"count": 50}).ok for _ in range(6)) == 2


def test_limits_for_different_lists_have_different_counts(server, path):
    def limit(names):
        return Limit(1, 3600, writes=True, when=lambda call: call.arguments["sku"] in names)

    toolset = Toolset(shop(server.url), rules=[limit(["a"]), limit(["b"])], database=path)
    assert [toolset.call("addItem", {"sku": sku}).ok for sku in "ab"] == [True, True]


def test_a_call_whose_user_function_raises_is_recorded(server, path):
    toolset = Toolset(shop(server.url), user=lambda context: context["sub"], database=path)
    toolset.call("listItems", {}, {"sub": "ann"})
    assert "denied" in toolset.call("addItem", {}, ANN).text
    assert [call["decision"] for call in Database(path).calls()] == ["allowed", "denied"]


def test_a_retriever_over_all_tools_finds_no_hidden_one(server):
    toolkit = APIMToolkit(shop(server.url), rules=[Deny("addItem")])
    search = ToolSearchMiddleware(searchable_tools=toolkit.get_tools(), retriever=toolkit.retriever())
    script = Script([(search.tools[0].name, {"query": "add an item"})])
    agent = create_agent(ScriptedChat(script=script), middleware=[search, toolkit.middleware()])
    [found] = outcomes(agent.invoke(ASK, context=ANN))
    assert found.ok and "addItem" not in found.text


def test_a_misspelt_call_reveals_no_hidden_tool(server):
    toolkit = APIMToolkit(shop(server.url), rules=[Deny("addItem")])
    model = ScriptedChat(script=Script([("lstItems", {})]))
    agent = create_agent(model, toolkit.get_tools(), middleware=[toolkit.middleware()])
    [refused] = outcomes(agent.invoke(ASK, context=ANN))
    assert "addItem" not in refused.text


def test_a_question_about_any_mapping_can_be_answered(server):
    toolset = Toolset(shop(server.url), approve="writes", search=True)
    question = toolset.call("call_tool", MappingProxyType({"name": "addItem", "arguments": {"sku": "a"}})).question
    assert toolset.resume(question.id, True).ok


def test_a_record_has_the_fixed_values_that_were_sent(server, path):
    generator = FunctionGenerator(shop(server.url), fixed={"sku": lambda call: call.context["tenant"]})
    assert Toolset(generator, database=path).call("addItem", {"count": 1}, {"tenant": "acme"}).ok
    assert skus(server) == ["acme"]
    assert "acme" in json.dumps(list(Database(path).calls()))


@contextmanager
def failing_statement(number, *, and_later=False):
    """Gives a list, which has an item once that statement has failed."""
    count = iter(range(1, 10_000))
    failed = []

    def fail(connection, cursor, statement, *_):
        if not statement.startswith(("BEGIN", "PRAGMA")) and (next(count) == number or (and_later and failed)):
            failed.append(statement)
            raise sqlite3.OperationalError("disk I/O error")

    event.listen(Engine, "before_cursor_execute", fail)
    try:
        yield failed
    finally:
        event.remove(Engine, "before_cursor_execute", fail)


CALLS = {
    "plain": ("addItem", {"sku": "a"}),
    "script": ("run_python", {"code": "addItem(sku='a')"}),
    "call_each": ("run_python", {"code": "call_each('addItem', [{'sku': 'a'}, {'sku': 'b'}])"}),
}


@pytest.mark.parametrize("kind", CALLS)
def test_an_approved_write_survives_one_failed_statement(server, path, kind):
    toolset = Toolset(shop(server.url), approve="writes", code=True, database=path)
    lost = []
    for number in range(1, 26):
        server.received.clear()
        question = toolset.call(*CALLS[kind]).question
        with failing_statement(number):
            toolset.resume(question.id, True)
        again = toolset.resume(question.id, True)
        if sorted(skus(server)) != (["a", "b"] if kind == "call_each" else ["a"]):
            lost.append((number, again.text[:90]))
    assert lost == []


def test_a_call_each_that_sent_a_write_never_says_that_it_sent_none(server, path):
    toolset = Toolset(shop(server.url), approve="writes", code=True, database=path)
    for number in range(10, 26):
        server.received.clear()
        question = toolset.call(*CALLS["call_each"]).question
        with failing_statement(number):
            result = toolset.resume(question.id, True)
        assert not (skus(server) and "not sent" in result.text.lower()), number


def test_a_write_that_a_script_never_sent_is_recorded_so(server, path):
    toolset = Toolset(shop(server.url), rules=[Ask("getWeather")], code=True, database=path)
    toolset.call("listItems", {})
    for number in range(1, 8):
        server.received.clear()
        with failing_statement(number):
            toolset.call(*CALLS["script"], {"user_id": number})
        recorded = [call["outcome"] for call in Database(path).calls(user=str(number))]
        assert server.received or recorded in ([], ["not_sent"]), number


@pytest.mark.parametrize("kind", CALLS)
@pytest.mark.parametrize("approved", [True, False])
def test_an_agent_asks_again_until_a_record_can_be_written(parallel_agent, server, path, kind, approved):
    kit = parallel_agent.kit(shop(server.url), approve="writes", code=True, database=path)
    asked = []
    with ExitStack() as outage:

        def reviewer(arguments):
            asked.append(arguments)
            if len(asked) == 1:
                outage.enter_context(failing(path, "calls"))
            if len(asked) < 3:
                return True
            outage.close()
            return approved

        parallel_agent.run(kit, Script([("listItems", {})], [CALLS[kind]]), reviewer=reviewer)
    assert len(asked) == 3 and sorted(skus(server)) == (["a", "b"] if kind == "call_each" else ["a"]) * approved


def test_a_put_that_erases_a_hidden_field_warns_its_reviewer_unless_it_writes_a_shaped_record_back(server, path):
    named = [{"name": "name", "in": "path", "required": True, "schema": TEXT}]
    put = operation("putUser", body={"city": TEXT, "salary": TEXT})
    item = {"get": {**operation("getUser"), "parameters": named}, "put": {**put, "parameters": named}}
    server.default = {"name": "a", "city": "Oslo", "salary": "90000"}
    router = Router(default=Route(shape=lambda user: {"name": user["name"], "city": user["city"]}))
    toolset = Toolset(describe({"/users/{name}": item}, server.url), router=router, approve="writes", database=path)
    for _ in range(2):
        text = toolset.call("putUser", {"name": "a", "city": "Rome"}).question.text
        assert "salary: (hidden by the route's shape) → left out" in text and "90000" not in text
    toolset.call("getUser", {"name": "a"})
    refused = toolset.call("putUser", {"name": "a", "city": "Rome"})
    assert refused.question is None and "would erase it" in refused.text
