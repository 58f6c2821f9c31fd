"""A LangGraph run claims each write in its own checkpointer, and no answer or tool gets round a reviewer."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_tool_call
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from apim_tools import Ask, Database, Deny
from langchain_apim import APIMToolkit
from tests.toolset.agents import ASK, THREAD, LangChain, Script, ScriptedChat, outcomes
from tests.toolset.shop import sent, shop

ADD = ("addItem", {"sku": "a"})
INDIRECT = [("run_python", {"code": "addItem(sku='a')"}), ("call_tool", {"name": "addItem", "arguments": {"sku": "a"}})]
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


def agent_for(server, saver, *calls, middleware=(), **settings):
    toolkit = APIMToolkit(shop(server.url), **settings)
    model = ScriptedChat(script=Script(*([call] for call in calls)))
    return create_agent(model, middleware=[toolkit.middleware(), *middleware], checkpointer=saver)


@pytest.mark.parametrize("call", [ADD, *INDIRECT])
def test_a_step_that_runs_again_repeats_no_write_where_nothing_needs_approval(server, call):
    saver = InMemorySaver()
    crash = wrap_tool_call(lambda request, handler: handler(request) and 1 / 0, name="Crash")
    settings = {"code": True, "search": call != ADD}
    with pytest.raises(ZeroDivisionError):
        agent_for(server, saver, call, middleware=[crash], **settings).invoke(ASK, THREAD)
    assert outcomes(agent_for(server, saver, **settings).invoke(None, THREAD))[0].ok and len(sent(server)) == 1


def test_a_model_may_make_one_write_again_in_the_same_run_and_in_the_next(server):
    saver = InMemorySaver()
    for _ in range(2):
        agent_for(server, saver, ADD, ADD).invoke(ASK, THREAD)
    assert len(sent(server)) == 4


def test_an_answer_never_approves_a_call_that_replaced_the_one_shown(server):
    agent = agent_for(server, InMemorySaver(), ADD, approve="writes")
    shown = agent.invoke(ASK, THREAD)["messages"][-1]
    unseen = AIMessage("", id=shown.id, tool_calls=[{**shown.tool_calls[0], "args": {"sku": "unseen"}}])
    agent.update_state(THREAD, {"messages": [unseen]})
    [asked] = agent.invoke(APPROVE, THREAD)["__interrupt__"]
    assert asked.value["action_requests"][0]["args"] == {"sku": "unseen"} and sent(server) == []


@pytest.mark.parametrize(("count", "record"), [(5, ("edited", "ok")), (500, ("denied", "not_sent"))])
def test_rules_are_checked_on_an_edit_and_the_edit_is_recorded(server, tmp_path, count, record):
    rules = [Ask(writes=True), Deny(when=lambda call: call.arguments.get("count", 0) > 100)]
    agent = agent_for(server, InMemorySaver(), ADD, rules=rules, database=tmp_path / "a.db")
    agent.invoke(ASK, THREAD)
    edit = {"type": "edit", "edited_action": {"name": "addItem", "args": {"count": count}}}
    agent.invoke(Command(resume={"decisions": [edit]}), THREAD)
    [stored] = Database(tmp_path / "a.db").calls()
    assert (stored["decision"], stored["outcome"], stored["arguments"]) == (*record, {"count": count})
    assert len(sent(server)) == (count == 5)


def test_a_database_that_fails_leaves_the_question_open(server, tmp_path):
    saver = InMemorySaver()
    (tmp_path / "broken.db").write_text("This is no database. " * 100)
    agent_for(server, saver, ADD, approve="writes").invoke(ASK, THREAD)
    state = agent_for(server, saver, database=tmp_path / "broken.db").invoke(APPROVE, THREAD)
    assert "still open" in str(state["__interrupt__"]) and sent(server) == []
    assert outcomes(agent_for(server, saver, database=tmp_path / "a.db").invoke(APPROVE, THREAD))[0].ok


class LastWriteWins(InMemorySaver):
    """Like Redis's checkpointer."""

    def put_writes(self, config, writes, task_id, task_path=""):
        place = config["configurable"]
        stored = self.writes[place["thread_id"], place.get("checkpoint_ns", ""), place["checkpoint_id"]]
        for index in range(len(writes)):
            stored.pop((task_id, index), None)
        super().put_writes(config, writes, task_id, task_path)


@pytest.mark.parametrize(("database", "told"), [("a.db", '{"ok":true}'), ("other.db", "database=")])
def test_a_checkpointer_that_keeps_the_last_write_leaves_the_claim_to_the_database(server, tmp_path, database, told):
    saver = LastWriteWins()
    agent_for(server, saver, ADD, approve="writes", database=tmp_path / "a.db").invoke(ASK, THREAD)
    state = agent_for(server, saver, database=tmp_path / database).invoke(APPROVE, THREAD)
    assert told in outcomes(state)[0].text and len(sent(server)) == (database == "a.db")


@pytest.mark.parametrize("mode", ["batch", "per_call"])
@pytest.mark.parametrize("call", INDIRECT)
def test_no_built_in_tool_gets_round_langchains_own_reviewer(server, call, mode):
    reviewer = HumanInTheLoopMiddleware({"addItem": True}, **{"interrupt_mode": mode} if mode == "per_call" else {})
    state = agent_for(server, InMemorySaver(), call, middleware=[reviewer], code=True, search=True).invoke(ASK, THREAD)
    assert "approve=" in outcomes(state)[0].text and sent(server) == []


@pytest.mark.parametrize("call", INDIRECT)
@pytest.mark.parametrize("own", [False, True])
def test_such_a_call_is_sent_where_a_reviewer_does_see_it(server, call, own):
    reviewer = HumanInTheLoopMiddleware({"addItem": True} if own else {"addItem": True, call[0]: True})
    settings = {"code": True, "search": True, "approve": "writes" if own else None}
    agent = agent_for(server, InMemorySaver(), call, middleware=[reviewer], **settings)
    assert "__interrupt__" in agent.invoke(ASK, THREAD) and sent(server) == []
    assert outcomes(agent.invoke(APPROVE, THREAD))[0].ok and len(sent(server)) == 1


def test_what_is_stored_grows_in_step_with_a_scripts_approvals(server):
    def stored(count):
        with SqliteSaver.from_conn_string(":memory:") as saver:
            script = Script([("run_python", {"code": f"for n in range({count}): addItem(count=n)"})])
            LangChain(saver=saver).run(
                APIMToolkit(shop(server.url), approve="writes", code=True), script, reviewer=bool
            )
            return sum(map(len, saver.conn.iterdump()))

    assert stored(24) < 5 * stored(6) and len(sent(server)) == 30


async def test_a_sync_call_in_an_async_node_is_sent_beside_an_async_checkpointer(server):
    add = LangChain().tools(APIMToolkit(shop(server.url)))["addItem"]

    async def node(_):
        return {"messages": [add.invoke({"sku": "a"})]}

    async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
        await StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile(saver).ainvoke(ASK, THREAD)
    assert sent(server) == [{"sku": "a"}]
