"""A graph that runs a node again repeats no write, and sends none on the strength of another's approval."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call, wrap_tool_call
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, RetryPolicy

from langchain_apim import APIMToolkit
from tests.toolset.agents import ASK, THREAD, LangChain, Script, ScriptedChat, outcomes
from tests.toolset.shop import sent, shop

YES = {"decisions": [{"type": "approve"}]}


def retried(node):
    graph = StateGraph(MessagesState).add_node("node", node, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    return graph.add_edge(START, "node").compile(InMemorySaver())


def approve_all(graph, by_id, asynchronous=False):
    """The arguments that the reviewer was shown."""
    framework, shown = LangChain(asynchronous), []
    state = framework.invoke(graph, ASK)
    while "__interrupt__" in state and len(shown) < 9:
        [asked] = state["__interrupt__"]
        shown.append(asked.value["action_requests"][0]["args"])
        state = framework.invoke(graph, Command(resume={asked.id: YES} if by_id else YES))
    return shown


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("by_id", [False, True])
@pytest.mark.parametrize("asks", [False, True])
@pytest.mark.parametrize(
    ("name", "arguments"), [("addItem", {"sku": "a"}), ("run_python", {"code": "addItem(sku='a')"})]
)
def test_a_retried_node_sends_its_write_once(server, name, arguments, asks, by_id, asynchronous):
    tool = LangChain().tools(APIMToolkit(shop(server.url), approve=lambda call: asks, code=True))[name]
    failures = [ConnectionError(), ConnectionError()]

    def node(state):
        text = tool.invoke(arguments)
        if failures:
            raise failures.pop()
        return {"messages": [text]}

    assert approve_all(retried(node), by_id, asynchronous) == [{"sku": "a"}] * asks
    assert sent(server) == [{"sku": "a"}] and not failures


@pytest.mark.parametrize("by_id", [False, True])
def test_an_agent_in_a_retried_node_asks_about_its_next_write(server, by_id):
    failures = [ConnectionError()]

    @wrap_model_call
    def outage(request, handler):
        if outcomes(request.state) and failures:
            raise failures.pop()
        turns = [[("addItem", {"sku": sku})] for sku in "ab"][len(outcomes(request.state)) :]
        return handler(request.override(model=ScriptedChat(script=Script(*turns))))

    tools = APIMToolkit(shop(server.url), approve="writes").get_tools()
    shown = approve_all(retried(create_agent(ScriptedChat(script=Script()), tools, middleware=[outage])), by_id)
    assert sent(server) == [{"sku": "a"}, {"sku": "b"}] and {"sku": "b"} in shown


def test_call_tool_tells_of_a_sent_write_whose_tool_has_since_gone(server):
    document, saver, failures = shop(server.url), InMemorySaver(), [ConnectionError()]

    @wrap_tool_call
    def failing(request, handler):
        outcome = handler(request)
        if failures:
            raise failures.pop()
        return outcome

    def agent(*turns):
        tools = APIMToolkit(document, approve="writes", search=True).get_tools()
        return create_agent(ScriptedChat(script=Script(*turns)), tools, middleware=[failing], checkpointer=saver)

    with pytest.raises(ConnectionError):
        approve_all(agent([("call_tool", {"name": "addItem", "arguments": {"sku": "a"}})]), by_id=True)
    del document["paths"]["/items"]["post"]
    assert outcomes(agent().invoke(None, THREAD))[0].ok and sent(server) == [{"sku": "a"}]


@pytest.mark.parametrize(
    ("name", "arguments"), [("addItem", {"sku": "a"}), ("run_python", {"code": "addItem(sku='a')"})]
)
def test_a_retried_node_repeats_no_write_in_a_graph_without_a_checkpointer(server, name, arguments):
    tool = LangChain().tools(APIMToolkit(shop(server.url), code=True))[name]
    failures = [ConnectionError()]

    def node(state):
        texts = [tool.invoke(arguments) for _ in range(2)]
        if failures:
            raise failures.pop()
        return {"messages": texts}

    graph = retried(node).builder.compile()
    for runs in (1, 2):
        graph.invoke(ASK)
        assert len(sent(server)) == 2 * runs
