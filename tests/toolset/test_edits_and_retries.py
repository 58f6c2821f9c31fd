"""Writes that are retried, sent side by side or edited, and what the preview and the record say of them."""

import asyncio
import re
import threading
import time

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, RetryPolicy

from apim_tools import Ask, Bearer, Database, FunctionGenerator, Router, Toolset
from apim_tools.cli import main
from langchain_apim import APIMToolkit
from tests.loopback import describe
from tests.making import body, parameter
from tests.toolset.agents import ASK, THREAD, LangChain, Script, outcomes
from tests.toolset.preview.items import ID, ITEM, ask, changes, generator, toolset, writes
from tests.toolset.shop import sent, shop


def graph_of(node, saver, **options):
    graph = StateGraph(MessagesState)
    graph.add_node("tools", node, **options)
    return graph.add_edge(START, "tools").compile(checkpointer=saver)


def edited(server, first, then, meanwhile=lambda: None, **described):
    toolkit = APIMToolkit(generator(server, **described), approve="writes")
    agent = LangChain().agent(toolkit, Script([("write", first)]))
    agent.invoke(ASK, THREAD)
    meanwhile()
    decision = {"type": "edit", "edited_action": {"name": "write", "args": then}}
    return outcomes(agent.invoke(Command(resume={"decisions": [decision]}), THREAD))[0]


@pytest.mark.parametrize("saver", [lambda: None, InMemorySaver], ids=["no checkpointer", "checkpointer"])
def test_a_retried_node_sends_a_write_that_never_left(server, saver):
    tries = []

    def token():
        tries.append(None)
        if len(tries) == 1:
            raise RuntimeError("The vault is down.")
        return "a-long-enough-token"

    tool = LangChain().tools(APIMToolkit(shop(server.url), router=Router(default=Bearer(token))))["addItem"]

    def node(state):
        message = tool.invoke({"type": "tool_call", "id": "1", "name": "addItem", "args": {"sku": "a"}})
        if message.status == "error":
            raise ConnectionError(message.text)

    graph_of(node, saver(), retry_policy=RetryPolicy(initial_interval=0.001, jitter=False)).invoke(ASK, THREAD)
    assert sent(server) == [{"sku": "a"}]


@pytest.mark.parametrize("asynchronous", [False, True])
def test_writes_that_need_no_approval_are_parallel_in_a_tool_node(server, asynchronous):
    both = threading.Barrier(2, timeout=60)
    server.default = lambda received: {"place": both.wait()}
    calls = [{"id": sku, "name": "addItem", "args": {"sku": sku}} for sku in "ab"]
    graph = graph_of(ToolNode(APIMToolkit(shop(server.url)).get_tools()), InMemorySaver())
    state = LangChain(asynchronous).invoke(graph, {"messages": [AIMessage("", tool_calls=calls)]})
    assert [outcome.ok for outcome in outcomes(state)] == [True, True]


def test_an_edit_of_the_api_version_still_notices_a_conflict(server):
    stored = server.default = {"id": "7", "price": 89}
    first = {**ID, "api_version": "1", "price": 79}
    version = parameter("api-version", required=True)
    edited(server, first, {**first, "api_version": "2"}, lambda: stored.update(price=5), parameters=[version])
    assert not writes(server)


def test_an_edit_to_another_branch_is_not_called_a_change_of_the_record(server):
    server.default = lambda received: {"id": "7", "price": {"main": 1, "dev": 2}[dict(received.query)["branch"]]}
    first = {**ID, "branch": "main", "price": 79}
    outcome = edited(server, first, {**first, "branch": "dev"}, parameters=[parameter("branch")])
    assert "The record changed" not in outcome.text


def test_the_read_takes_a_fixed_path_parameter_of_the_write(server):
    tools = toolset(server, {"id": "7", "price": 1}, fixed={"id": "7"})
    assert changes(ask(tools, {"price": 2})) == {"price": (1, 2)}


def test_the_read_takes_the_fixed_value_that_the_write_sends(server):
    fixed = {"branch": lambda call: "main" if call.function.name == "read" else "drafts"}
    tools = toolset(server, {"id": "7", "price": 1}, parameters=[parameter("branch")], fixed=fixed)
    ask(tools, {**ID, "price": 2})
    assert server.received[0].query == [("branch", "drafts")]


def test_an_optional_parameter_that_the_read_refuses_costs_no_preview(server):
    def taking(*views):
        return [parameter("id", "path", required=True), parameter("view", schema={"type": "string", "enum": views})]

    item = {
        "get": {"operationId": "read", "parameters": taking("basic", "full")},
        "patch": {"operationId": "write", "parameters": taking("none", "full"), **body(ITEM)},
    }
    server.default = {"id": "7", "price": 1}
    tools = Toolset(FunctionGenerator(describe({"/items/{id}": item}, server.url)), approve="writes")
    assert changes(ask(tools, {**ID, "view": "none", "price": 2})) == {"price": (1, 2)}


@pytest.mark.parametrize("now", [{"id": "7", "name": None}, {}])
def test_a_delete_is_refused_where_what_identified_the_record_is_gone(server, now):
    stored = {"id": "7", "name": "Parka"}
    tools = toolset(server, stored, "delete")
    question = ask(tools, ID)
    stored.clear()
    stored.update(now)
    tools.resume(question.id, True)
    assert not writes(server)


def test_each_page_that_an_approval_covers_is_recorded_as_approved(server, tmp_path):
    def page(received):
        number = int(dict(received.query).get("page", 1))
        link = {"Link": f'<{server.url}/items?page={number + 1}>; rel="next"'} if number < 3 else {}
        return 200, [{"id": number * 1000 + index, "note": "x" * 300} for index in range(100)], link

    server.default = page
    listing = {"operationId": "list", "parameters": [parameter("page", schema={"type": "integer"})]}
    database = Database(tmp_path / "agents.db")
    described = describe({"/items": {"get": listing}}, server.url)
    tools = Toolset(described, rules=[Ask("list")], workspace=True, database=database)
    first = tools.resume(tools.call("list", {}).question.id, True, reviewer="bo")
    rest = tools.call("read_reply", {"handle": re.search(r"ref:\w+", first.text)[0], "all_pages": True})
    tools.resume(rest.question.id, True, reviewer="bo")
    assert [(call["decision"], call["reviewer"]) for call in database.calls()] == [("approved", "bo")] * 3


def test_the_model_hears_that_invalid_arguments_were_the_reviewers(server):
    outcome = edited(server, {**ID, "price": 79}, {**ID, "price": "cheap"})
    assert "reviewer" in outcome.text


def test_the_audit_table_does_not_show_a_left_out_field_as_set_to_null(server, tmp_path, capsys):
    path = tmp_path / "agents.db"
    tools = toolset(server, {"id": "7", "price": 1, "note": "n"}, "put", settings={"database": path})
    tools.resume(ask(tools, {**ID, "price": 2}).id, True)
    main(["audit", str(path), "--writes"])
    assert 'note: "n" → (none)' in capsys.readouterr().out


def test_no_preview_is_made_from_a_read_that_is_fixed_to_another_record(server):
    read = {"get": {"operationId": "read", "parameters": [parameter("own", "path", required=True)]}}
    write = {"patch": {"operationId": "write", "parameters": [parameter("id", "path", required=True)], **body(ITEM)}}
    described = describe({"/items/{own}": read, "/items/{id}": write}, server.url)
    tools = Toolset(FunctionGenerator(described, fixed={"own": "1"}), approve="writes")
    assert changes(ask(tools, {**ID, "price": 2})) == {}
    assert not server.received


def test_a_pause_waits_for_a_write_that_is_under_way(server):
    def slowly(received):
        time.sleep(0.3)
        return {"sku": "a"}

    server.default = slowly
    toolkit = APIMToolkit(shop(server.url), rules=[Ask("addItem", when=lambda call: call.arguments["sku"] == "b")])
    calls = [{"id": sku, "name": "addItem", "args": {"sku": sku}} for sku in "ab"]
    graph = graph_of(ToolNode(toolkit.get_tools()), InMemorySaver())
    asyncio.run(graph.ainvoke({"messages": [AIMessage("", tool_calls=calls)]}, THREAD))
    state = asyncio.run(graph.ainvoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD))
    assert [outcome.ok for outcome in outcomes(state)] == [True, True]
    assert sent(server) == [{"sku": "a"}, {"sku": "b"}]
