"""The runs that a release pauses and stores, and how each framework pauses and resumes one.

Stored runs hold these calls and scripts: add to them, and change none.
"""

import asyncio
import json
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field

from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.workflow import Context, HumanResponseEvent, InputRequiredEvent

import apim_tools
from apim_tools import FunctionGenerator, Workspace
from langchain_apim import APIMToolkit
from llamaindex_apim import APIMToolSpec
from tests.release.shop import DESCRIPTION
from tests.toolset.agents import ASK, THREAD, LlamaIndex, Outcome, Script, ScriptedChat, outcomes

LOOP = """\
import random
import time

stamp = f"{int(time.time())}/{random.randint(0, 10**9)}"
skus = ",".join(item["sku"] for item in all_items("listItems"))
found = any(listItems(page=page) for page in [2, 3])
saved = save(skus, "skus.txt")
done = []
for sku, count in [("first", 1), ("invalid", -1), ("rejected", 1), ("taken", 1), ("paused", 1), ("last", 1)]:
    try:
        done.append(addItem(sku=sku, count=count, owner=stamp)["sku"])
    except RuntimeError:
        done.append("-")
print(stamp, found, load(saved), " ".join(done))
"""
BATCH = """\
results = call_each("addItem", [{"sku": item["sku"]} for item in listItems()] + [{"sku": "invalid", "count": -1}])
print([result["ok"] for result in results])
"""
STRICT_ARGUMENTS = {"sku": "a", "count": None, "owner": None, "note": '"42"'}


@dataclass
class Run:
    """One call by a model. `answers` are the reviewer's, to the questions before the one that is left open."""

    tool: str
    arguments: dict
    options: dict = field(default_factory=dict)
    answers: tuple = ()
    fixed: dict | None = None
    context: dict | None = None
    strict: bool = False

    def toolkit(self, kind, shop, folder):
        options = {"approve": "writes", **self.options}
        if self.tool in ("run_python", "read_reply"):
            options["workspace"] = Workspace(folder / "workspace")
        return kind(FunctionGenerator(DESCRIPTION, fixed=self.fixed), router=shop.router(), **options)

    def model(self, shop, folder):
        arguments = dict(self.arguments)
        if self.tool == "read_reply":
            toolkit = APIMToolkit(DESCRIPTION, router=shop.router(), workspace=Workspace(folder / "workspace"))
            arguments["handle"] = handle_in(tools_of(toolkit)["listItems"].invoke({}))
        return Script([(self.tool, arguments)])


RUNS = {
    "fixed": Run(
        "addItem",
        {"sku": "a"},
        fixed={"count": 3, "owner": lambda call: call.context["user_id"]},
        context={"user_id": "user-7"},
    ),
    "call_tool": Run("call_tool", {"name": "addItem", "arguments": {"sku": "a", "count": 2}}, {"search": True}),
    "all_pages": Run("read_reply", {"all_pages": True}, {"approve": lambda call: True}),
    "strict": Run("addItem", STRICT_ARGUMENTS, strict=True),
    "strict_unasked": Run("addItem", STRICT_ARGUMENTS, {"approve": None}, strict=True),
    "loop": Run("run_python", {"code": LOOP}, {"code": True}, answers=(True, False, True)),
    "failing_loop": Run("run_python", {"code": LOOP + "1 / 0\n"}, {"code": True}, answers=(True, False, True)),
    "call_each": Run("run_python", {"code": BATCH}, {"code": True}),
}


def tools_of(toolkit):
    return {tool.name: tool for tool in toolkit.get_tools()}


def handle_in(text):
    return re.search(r"ref:\w+", text)[0]


@wrap_model_call
def strict_mode(request, handler):
    return handler(request.override(model_settings={"strict": True}))


class LangChainRuns:
    name = "langchain"

    def pause(self, run, shop, folder):
        with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
            agent = self._agent(run, shop, folder, connection, run.model(shop, folder))
            state = agent.invoke(ASK, THREAD, context=run.context)
            for approved in run.answers:
                state = self._answer(agent, run, approved)
            assert agent.get_state(THREAD).next, outcomes(state)
            (folder / "run.sql").write_text("\n".join(connection.iterdump()) + "\n")

    def resume(self, run, shop, folder, questions=1):
        """Approves that many questions, the stored one first, and gives the call's outcome."""
        with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
            connection.executescript((folder / "run.sql").read_text())
            agent = self._agent(run, shop, folder, connection, Script())
            if questions == 0:
                state = agent.invoke(None, THREAD)
            for _ in range(questions):
                state = self._answer(agent, run, True)
        assert "__interrupt__" not in state, "The reviewer was asked once too often."
        [outcome] = outcomes(state)
        return outcome

    def _agent(self, run, shop, folder, connection, script):
        toolkit = run.toolkit(APIMToolkit, shop, folder)
        tools = {"middleware": [strict_mode, toolkit.middleware()]} if run.strict else {"tools": toolkit.get_tools()}
        # A run that asks nobody stops before its call, where only the message tells how to read the arguments.
        stops = [] if run.options.get("approve", True) else ["tools"]
        model = ScriptedChat(script=script)
        return create_agent(model, checkpointer=SqliteSaver(connection), interrupt_before=stops, **tools)

    def _answer(self, agent, run, approved):
        answer = {"decisions": [{"type": "approve" if approved else "reject"}]}
        return agent.invoke(Command(resume=answer), THREAD, context=run.context)


class LlamaIndexRuns:
    name = "llamaindex"

    def pause(self, run, shop, folder):
        with apim_tools.context(run.context):
            asyncio.run(self._pause(run, shop, folder))

    def resume(self, run, shop, folder, questions=1):
        """Approves that many questions, the stored one first, and gives the call's outcome."""
        with apim_tools.context(run.context):
            return asyncio.run(asyncio.wait_for(self._resume(run, shop, folder, questions), 60))

    async def _pause(self, run, shop, folder):
        agent = LlamaIndex().agent(run.toolkit(APIMToolSpec, shop, folder), run.model(shop, folder))
        handler = agent.run(user_msg="Go.")
        answers = list(run.answers)
        async for event in handler.stream_events():
            if not isinstance(event, InputRequiredEvent):
                continue
            if not answers:
                break
            self._answer(handler, event.call_id, answers.pop(0))
        stored = {"call_id": event.call_id, "context": handler.ctx.to_dict()}
        (folder / "run.json").write_text(json.dumps(stored) + "\n")
        await handler.cancel_run()

    async def _resume(self, run, shop, folder, questions):
        stored = json.loads((folder / "run.json").read_text())
        agent = LlamaIndex().agent(run.toolkit(APIMToolSpec, shop, folder), Script())
        ctx = Context.from_dict(agent, stored["context"])
        await ctx.store.set("memory", ChatMemoryBuffer.from_defaults(token_limit=9999))
        handler = agent.run(ctx=ctx)
        answered = {stored["call_id"]}
        self._answer(handler, stored["call_id"], True)
        async for event in handler.stream_events():
            if isinstance(event, InputRequiredEvent) and event.call_id not in answered:
                answered.add(event.call_id)
                self._answer(handler, event.call_id, True)
        [result] = (await handler).tool_calls
        assert len(answered) == questions
        return Outcome(not result.tool_output.is_error, result.tool_output.content)

    def _answer(self, handler, call_id, approved):
        handler.ctx.send_event(HumanResponseEvent(response="yes" if approved else "no", call_id=call_id))


FRAMEWORKS = [LangChainRuns(), LlamaIndexRuns()]
