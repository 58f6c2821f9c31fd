import asyncio
import json
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.agents.middleware.human_in_the_loop import HITLRequest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import TypeAdapter

from apim_tools import Bearer, FunctionGenerator, Router, SettingsError, context
from langchain_apim import APIMToolkit
from tests.toolset.agents import ASK, THREAD, LangChain, Script, ScriptedChat, outcomes
from tests.toolset.shop import NUMBER, TEXT, operation, sent, shop

ADD = [("addItem", {"sku": "a"})]
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


def paused(source, **options):
    agent = LangChain(**options).agent(APIMToolkit(source, approve="writes"), Script(ADD))
    return agent, agent.invoke(ASK, THREAD)["__interrupt__"]


def decide(agent, *decisions):
    return outcomes(agent.invoke(Command(resume={"decisions": list(decisions)}), THREAD))[0]


def edit(arguments, name="addItem"):
    return {"type": "edit", "edited_action": {"name": name, "args": arguments}}


def test_the_request_has_the_middlewares_format(server):
    _, [pending] = paused(shop(server.url))
    assert TypeAdapter(HITLRequest).validate_python(pending.value) == pending.value
    [action], [review] = pending.value.values()
    assert (action["name"], action["args"]) == ("addItem", {"sku": "a"})
    assert "POST /items" in action["description"]
    assert review == {"action_name": "addItem", "allowed_decisions": ["approve", "edit", "reject"]}


def test_the_reason_for_a_rejection_reaches_the_model(server):
    assert "Not today" in decide(paused(shop(server.url))[0], {"type": "reject", "message": "Not today"}).text


def test_an_edit_is_what_is_sent_and_the_model_is_told(server):
    outcome = decide(paused(shop(server.url))[0], edit({"sku": "b", "count": "2"}))
    assert outcome.ok and '"sku": "b"' in outcome.text
    assert sent(server) == [{"sku": "b", "count": 2}]


@pytest.mark.parametrize(
    "decisions",
    [[edit({"count": "many"})], [edit({}, "listItems")], [], [{"type": "approve"}] * 2, [{"type": "ok"}], ["yes"]],
)
def test_a_bad_edit_or_an_unclear_answer_sends_nothing(server, decisions):
    assert not decide(paused(shop(server.url))[0], *decisions).ok
    assert server.received == []


def test_an_edit_is_refused_where_its_arguments_changed_their_meaning(server):
    document = shop(server.url)
    agent, _ = paused(FunctionGenerator(document, refresh=0))
    document["paths"]["/items"]["post"] = operation("addItem", body={"sku": TEXT}, query={"count": NUMBER})
    assert "changed" in decide(agent, edit({"sku": "a", "count": 2})).text
    assert server.received == []


def test_parallel_calls_can_be_answered_together(server):
    script = Script([("addItem", {"sku": sku}) for sku in "abc"])
    agent = LangChain().agent(APIMToolkit(shop(server.url), approve="writes"), script)
    decisions = {"a": {"type": "approve"}, "b": {"type": "reject"}, "c": edit({"sku": "d"})}
    pending = agent.invoke(ASK, THREAD)["__interrupt__"]
    answers = {each.id: {"decisions": [decisions[each.value["action_requests"][0]["args"]["sku"]]]} for each in pending}
    assert [each.ok for each in outcomes(agent.invoke(Command(resume=answers), THREAD))] == [True, False, True]
    assert sorted(body["sku"] for body in sent(server)) == ["a", "d"]


def test_resuming_the_same_pause_twice_sends_once(server):
    agent, _ = paused(shop(server.url))
    pause = agent.get_state(THREAD).config
    agent.invoke(APPROVE, pause)
    agent.invoke(APPROVE, pause)
    assert sent(server) == [{"sku": "a"}]


def test_a_run_that_died_while_sending_does_not_send_again(server):
    class Died(BaseException):
        pass

    def die(call):
        raise Died

    toolkit = APIMToolkit(shop(server.url), approve="writes", router=Router(default=Bearer(die)))
    agent = LangChain().agent(toolkit, Script(ADD))
    agent.invoke(ASK, THREAD)
    with pytest.raises(Died):
        agent.invoke(APPROVE, THREAD)
    assert "may have been applied" in outcomes(agent.invoke(None, THREAD))[0].text


def test_the_threads_history_holds_only_the_graphs_own_states(server):
    agent, _ = paused(shop(server.url))
    agent.invoke(APPROVE, THREAD)
    assert [len(state.values["messages"]) for state in agent.get_state_history(THREAD)] == [4, 3, 2, 1, 0]


def test_a_node_of_the_users_own_may_make_one_call_twice(server):
    add = LangChain().tools(APIMToolkit(shop(server.url), approve="writes"))["addItem"]
    graph = StateGraph(MessagesState).add_node("both", lambda _: {"messages": [add.invoke({"sku": "a"}) for _ in "12"]})
    agent = graph.add_edge(START, "both").compile(checkpointer=InMemorySaver())
    agent.invoke(ASK, THREAD)
    assert "__interrupt__" in agent.invoke(APPROVE, THREAD) and len(sent(server)) == 1
    assert "__interrupt__" not in agent.invoke(APPROVE, THREAD) and len(sent(server)) == 2


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_an_agent_inside_another_graph_pauses_it(server, durability):
    inner = LangChain(saver=None).agent(APIMToolkit(shop(server.url), approve="writes"), Script(ADD))
    outer = StateGraph(MessagesState).add_node("inner", inner).add_edge(START, "inner").compile(InMemorySaver())
    assert "__interrupt__" in outer.invoke(ASK, THREAD, durability=durability)
    assert outcomes(outer.invoke(APPROVE, THREAD, durability=durability))[0].ok
    assert sent(server) == [{"sku": "a"}]


def test_the_middlewares_own_question_is_no_answer_to_ours(server):
    toolkit = APIMToolkit(shop(server.url), approve="writes")
    middleware = [HumanInTheLoopMiddleware({"addItem": True}, interrupt_mode="per_call"), toolkit.middleware()]
    agent = create_agent(ScriptedChat(script=Script(ADD)), middleware=middleware, checkpointer=InMemorySaver())
    [theirs] = agent.invoke(ASK, THREAD)["__interrupt__"]
    for answer in ({"type": "approve"}, {theirs.id: {"type": "approve"}}):
        assert "__interrupt__" in agent.invoke(Command(resume=answer), THREAD) and sent(server) == []
    assert outcomes(agent.invoke(APPROVE, THREAD))[0].ok


async def test_an_async_checkpointer_serves(server, tmp_path):
    async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "runs.db")) as saver:
        agent = LangChain(saver=saver).agent(APIMToolkit(shop(server.url), approve="writes"), Script(ADD), live=True)
        await agent.ainvoke(ASK, THREAD)
        assert outcomes(await agent.ainvoke(APPROVE, THREAD))[0].ok
    assert sent(server) == [{"sku": "a"}]


def run_on_sqlite(folder, script, given):
    router = Router(default=Bearer(lambda call: call.context["token"]))
    toolkit = APIMToolkit(Path(folder, "shop.json"), router=router, approve="writes", artifacts=True)
    with closing(sqlite3.connect(Path(folder, "runs.db"), check_same_thread=False)) as connection:
        agent = LangChain(saver=SqliteSaver(connection)).agent(toolkit, script, live=True)
        return agent.invoke(given, THREAD, context={"token": "very-secret-token"})


@pytest.mark.slow
def test_a_second_process_approves_what_the_first_paused(server, tmp_path):
    server.default = lambda received: {"echo": received.headers["Authorization"]}
    (tmp_path / "shop.json").write_text(json.dumps(shop(server.url)))
    assert "__interrupt__" in run_on_sqlite(tmp_path, Script(ADD), ASK) and sent(server) == []
    program = f"from {__name__} import *; run_on_sqlite({str(tmp_path)!r}, Script(), APPROVE)"
    subprocess.run([sys.executable, "-c", program], check=True, cwd=Path(__file__).parents[2])
    assert sent(server) == [{"sku": "a"}]
    assert server.received[0].headers["Authorization"] == "Bearer very-secret-token"
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("runs.db*"))
    assert b"echo" in stored and b"very-secret" not in stored


async def test_two_async_resumes_at_once_send_once(server):
    async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
        agent = LangChain(saver=saver).agent(APIMToolkit(shop(server.url), approve="writes"), Script(ADD))
        [asked] = (await agent.ainvoke(ASK, THREAD))["__interrupt__"]
        yes = Command(resume={asked.id: APPROVE.resume})
        states = await asyncio.gather(*(agent.ainvoke(yes, THREAD) for _ in range(2)))
    assert sent(server) == [{"sku": "a"}]
    assert [outcomes(state)[0].ok for state in states] == [True, True]


def test_resumes_from_several_threads_send_once(server):
    agent, [asked] = paused(shop(server.url))
    pause, yes = agent.get_state(THREAD).config, Command(resume={asked.id: APPROVE.resume})
    server.default = lambda _: time.sleep(0.1) or {}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: agent.invoke(yes, pause), range(4)))
    assert sent(server) == [{"sku": "a"}]


def test_a_record_from_a_newer_release_is_not_sent(server, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr("apim_tools.toolset.approval.attempt.RECORD_VERSION", 99)
        agent, _ = paused(shop(server.url))
    assert "newer release" in outcomes(agent.invoke(APPROVE, THREAD))[0].text
    assert server.received == []


@pytest.mark.parametrize("reviewer_first", [False, True])
@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_reviewer_of_the_middleware_may_edit_a_call_into_another_tool(server, asynchronous, reviewer_first):
    toolkit, reviewer = APIMToolkit(shop(server.url)), HumanInTheLoopMiddleware({"addItem": True})
    middleware = [reviewer, toolkit.middleware()] if reviewer_first else [toolkit.middleware(), reviewer]
    tools = toolkit.get_tools() if reviewer_first else []
    agent = create_agent(ScriptedChat(script=Script(ADD)), tools, middleware=middleware, checkpointer=InMemorySaver())
    framework = LangChain(asynchronous=asynchronous)
    framework.invoke(agent, ASK)
    state = framework.invoke(agent, Command(resume={"decisions": [edit({"limit": 2}, "listItems")]}))
    assert outcomes(state)[0].ok
    assert [received.target for received in server.received] == ["/items?limit=2"]


@pytest.mark.parametrize("key", ["__pregel_runtime", "__pregel_checkpointer", "__pregel_scratchpad"])
def test_a_langgraph_that_lacks_a_part_raises_and_sends_nothing(server, key):
    router = Router(default=Bearer(lambda call: call.context["token"]))
    tool = LangChain().tools(APIMToolkit(shop(server.url), router=router, approve="writes"))["listItems"]

    def node(state, config):
        tool.invoke(
            {}, {"configurable": {name: value for name, value in config["configurable"].items() if name != key}}
        )

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile(checkpointer=InMemorySaver())
    with context({"token": "of-another-user"}), pytest.raises(SettingsError, match="this version of LangGraph"):
        graph.invoke(ASK, THREAD, context={"token": "of-this-user"})
    assert server.received == []


def test_an_edit_of_the_same_arguments_outlives_a_new_wording(server):
    document = shop(server.url)
    agent, _ = paused(FunctionGenerator(document, refresh=0))
    document["paths"]["/items"]["post"] = operation("addItem", body={"sku": {**TEXT, "description": "Its code."}})
    assert decide(agent, edit({"sku": "b"})).ok and sent(server) == [{"sku": "b"}]
