"""Real agents of both frameworks, driven by a script in place of a model, behind one interface."""

import asyncio
import json
from dataclasses import dataclass, field
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent, ToolCallResult
from llama_index.core.llms import ChatMessage
from llama_index.core.llms.llm import ToolSelection
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.workflow import HumanResponseEvent, InputRequiredEvent

from langchain_apim import APIMToolkit
from llamaindex_apim import APIMToolSpec

THREAD = {"configurable": {"thread_id": "1"}}
ASK = {"messages": [("user", "Go.")]}


@dataclass
class Outcome:
    ok: bool
    text: str


class Script:
    """Each turn is a list of `(tool, arguments)`, or a function that does something and then gives one."""

    def __init__(self, *turns):
        self.turns = list(turns)
        self.shown = []  # For each turn, the properties of each tool by name.
        self.outcomes = []
        self._calls = 0

    def next(self, shown):
        assert len(dict(shown)) == len(shown), "a tool was shown twice"
        self.shown.append(dict(shown))
        turn = self.turns.pop(0) if self.turns else []
        calls = list(enumerate(turn() if callable(turn) else turn, self._calls))
        self._calls += len(calls)
        return [(f"call-{number:03}", name, arguments) for number, (name, arguments) in calls]


class ScriptedChat(BaseChatModel):
    script: Any

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self.bind(tools=[(tool.name, tool.args) for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, tools=(), **kwargs):
        calls = [{"id": id_, "name": name, "args": arguments} for id_, name, arguments in self.script.next(tools)]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("" if calls else "Done.", tool_calls=calls))])


def scripted_llm(script):
    def respond(messages, tools=(), **kwargs):
        shown = [(tool.metadata.name, tool.metadata.get_parameters_dict()["properties"]) for tool in tools]
        calls = [ToolSelection(tool_id=i, tool_name=name, tool_kwargs=args) for i, name, args in script.next(shown)]
        return ChatMessage(role="assistant", content="Done.", additional_kwargs={"tool_calls": calls})

    return MockFunctionCallingLLM(response_generator=respond)


def reasoning_llm(script):
    def respond(messages, **kwargs):
        steps = [f"Action: {name}\nAction Input: {json.dumps(arguments)}" for _, name, arguments in script.next([])]
        return ChatMessage(role="assistant", content="Thought: next.\n" + (steps[0] if steps else "Answer: Done."))

    return MockFunctionCallingLLM(response_generator=respond)


def outcomes(state):
    return [Outcome(m.status == "success", m.text) for m in state["messages"] if isinstance(m, ToolMessage)]


@dataclass
class LangChain:
    """`reviewer` takes a call's arguments, and says whether to approve it."""

    asynchronous: bool = False
    tool_node: bool = False
    saver: Any = field(default_factory=InMemorySaver)
    kit = APIMToolkit

    def tools(self, toolkit):
        return {tool.name: tool for tool in toolkit.get_tools()}

    def call(self, tool, arguments):
        call = {"type": "tool_call", "id": "1", "name": tool.name, "args": arguments}
        return outcomes({"messages": [asyncio.run(tool.ainvoke(call)) if self.asynchronous else tool.invoke(call)]})[0]

    def agent(self, toolkit, script, live=False):
        model = ScriptedChat(script=script)
        if live:
            return create_agent(model, middleware=[toolkit.middleware()], checkpointer=self.saver)
        tools = toolkit.get_tools()
        if not self.tool_node:
            return create_agent(model, tools, checkpointer=self.saver)
        graph = StateGraph(MessagesState)
        graph.add_node("model", lambda state: {"messages": [model.bind_tools(tools).invoke(state["messages"])]})
        graph.add_node("tools", ToolNode(tools))
        graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
        return graph.compile(checkpointer=self.saver)

    def invoke(self, agent, given, config=THREAD, **options):
        if self.asynchronous:
            return asyncio.run(agent.ainvoke(given, config, **options))
        return agent.invoke(given, config, **options)

    def run(self, toolkit, script, live=False, reviewer=None):
        agent = self.agent(toolkit, script, live)
        state = self.invoke(agent, ASK)
        while pending := state.get("__interrupt__"):
            approved = reviewer(pending[-1].value["action_requests"][0]["args"])
            answer = {"decisions": [{"type": "approve" if approved else "reject"}]}
            state = self.invoke(agent, Command(resume={pending[-1].id: answer} if len(pending) > 1 else answer))
        return outcomes(state)


@dataclass
class LlamaIndex:
    asynchronous: bool = True
    shape: str = "function"
    kit = APIMToolSpec

    def tools(self, spec):
        return {tool.metadata.name: tool for tool in spec.to_tool_list()}

    def call(self, tool, arguments):
        output = asyncio.run(tool.acall(**arguments)) if self.asynchronous else tool(**arguments)
        return Outcome(not output.is_error, output.content)

    def agent(self, spec, script, live=False):
        tools = {"tool_retriever": spec.retriever()} if live else {"tools": spec.to_tool_list()}
        if self.shape == "react":
            return ReActAgent(llm=reasoning_llm(script), **tools)
        clerk = FunctionAgent(name="clerk", description="Calls the API.", llm=scripted_llm(script), **tools)
        if self.shape == "function":
            return clerk
        greeting = Script([("handoff", {"to_agent": "clerk", "reason": "It has the tools."})])
        greeter = FunctionAgent(name="greeter", description="Greets.", llm=scripted_llm(greeting))
        return AgentWorkflow([greeter, clerk], root_agent="greeter")

    def run(self, spec, script, live=False, reviewer=None):
        return asyncio.run(converse(self.agent(spec, script, live), reviewer))


async def converse(agent, reviewer=None, message="Go.", ctx=None):
    handler, results = agent.run(user_msg=message, ctx=ctx), []
    async with asyncio.timeout(60):
        async for event in handler.stream_events():
            if isinstance(event, InputRequiredEvent):
                handler.ctx.send_event(HumanResponseEvent(response="yes" if reviewer(event.tool_kwargs) else "no"))
            elif isinstance(event, ToolCallResult) and event.tool_name != "handoff":
                results.append(event)
        await handler
    results.sort(key=lambda event: event.tool_id if event.tool_id.startswith("call-") else "")
    return [Outcome(not event.tool_output.is_error, event.tool_output.content) for event in results]
