"""One worker of the cluster: a web server round a toolset and a LangGraph agent, as a platform team would write it."""

import asyncio
import json
import logging
import socket
from typing import Any

import psycopg
from aiohttp import web
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.errors import EmptyInputError
from langgraph.types import Command

from apim_tools import Ask, Bearer, Code, DatabaseError, Deny, FunctionGenerator, Limit, Route, Router, Toolset
from benchmarks.soak.api import DESCRIPTION
from langchain_apim import APIMToolkit

ASKED = ["write", "amend", "reserve"]
LIMITED = ["reserve", "grab"]
LIMIT = 5
RULES = [
    Deny("purge", users=lambda context: not is_admin(context["user_id"]), reason="Only admins may purge."),
    Ask(ASKED),
    Limit(LIMIT, per=86_400, operations=LIMITED),
]

Job = dict[str, Any]
"""A `user`, whether to work `blocking`, and a `thread` for the agent or None for the toolset. Then a `call` to begin
with, or a `question` and whether it is `approved`, or neither, which takes up an agent's thread where it stopped."""


def is_admin(user: str) -> bool:
    return user.endswith("0")


class _OneCall(BaseChatModel):
    """Makes the call that the first message names, and then ends."""

    _llm_type = property(lambda _: "scripted")

    def bind_tools(self, tools: object, **_: object) -> BaseChatModel:
        return self

    def _generate(self, messages: list[Any], *_: object, **__: object) -> ChatResult:
        name, arguments = json.loads(messages[0].text)
        calls = [{"id": "call", "name": name, "args": arguments}] if len(messages) == 1 else []
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])


class _Worker:
    def __init__(self, api_url: str, database_url: str) -> None:
        route = Route(auth=Bearer(lambda call: f"token-of-{call.context['user_id']}"), timeout=60)
        self._database_url = database_url
        self._toolset = Toolset(
            FunctionGenerator(DESCRIPTION, base_url=api_url),
            router=Router(default=route),
            rules=RULES,
            code=Code(seconds=120),
            database=database_url,
        )
        self._agent = create_agent(_OneCall(), middleware=[APIMToolkit(self._toolset).middleware()])

    async def handle(self, request: web.Request) -> web.Response:
        job = await request.json()
        try:
            reply = await (self._with_agent(job) if job["thread"] else self._with_toolset(job))
        except EmptyInputError:
            reply = {"ok": False, "text": "The thread was lost before its first checkpoint."}
        except Exception as error:
            # An agent's run raises where its database is down. A toolset gives a failed result.
            is_expected = job["thread"] and isinstance(error, psycopg.OperationalError | DatabaseError)
            reply = {"lost": True} if is_expected else {"exception": repr(error)}
        return web.json_response(reply)

    async def _with_toolset(self, job: Job) -> dict[str, Any]:
        toolset = self._toolset
        if "call" in job:
            blocking, awaited, arguments = toolset.call, toolset.acall, job["call"]
        else:
            blocking, awaited, arguments = toolset.resume, toolset.aresume, (job["question"], job["approved"])
        context = {"user_id": job["user"]}
        if job["blocking"]:
            result = await asyncio.to_thread(blocking, *arguments, context=context)
        else:
            result = await awaited(*arguments, context=context)
        if result.question:
            return {"question": result.question.id, "text": result.question.text}
        return {"ok": result.ok, "text": result.text}

    async def _with_agent(self, job: Job) -> dict[str, Any]:
        options = {
            "input": _input_for(job),
            "config": {"configurable": {"thread_id": job["thread"]}},
            "context": {"user_id": job["user"]},
            "durability": "sync",
        }
        state = await (asyncio.to_thread(self._invoke, options) if job["blocking"] else self._ainvoke(options))
        if "__interrupt__" in state:
            pause = state["__interrupt__"][-1]
            return {"question": pause.id, "text": pause.value["action_requests"][0]["description"]}
        [message] = [message for message in state["messages"] if message.type == "tool"]
        return {"ok": message.status == "success", "text": message.text}

    def _invoke(self, options: dict[str, Any]) -> dict[str, Any]:
        with PostgresSaver.from_conn_string(self._database_url) as saver:
            return self._agent.copy({"checkpointer": saver}).invoke(**options)

    async def _ainvoke(self, options: dict[str, Any]) -> dict[str, Any]:
        async with AsyncPostgresSaver.from_conn_string(self._database_url) as saver:
            return await self._agent.copy({"checkpointer": saver}).ainvoke(**options)


def _input_for(job: Job) -> Any:
    if "call" in job:
        return {"messages": [("user", json.dumps(job["call"]))]}
    if "question" in job:
        return Command(resume={job["question"]: {"decisions": [{"type": "approve" if job["approved"] else "reject"}]}})
    return None


def create_checkpoint_tables(database_url: str) -> None:
    with PostgresSaver.from_conn_string(database_url) as saver:
        saver.setup()


def serve(listener: socket.socket, api_url: str, database_url: str) -> None:
    logging.disable()  # Each fault that the soak injects would be logged.
    app = web.Application()
    app.router.add_post("/", _Worker(api_url, database_url).handle)
    web.run_app(app, sock=listener, print=None, access_log=None)
