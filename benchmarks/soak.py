"""Many users' agents call a faulty API through one router. Run `python -m benchmarks.soak`; it exits 1 on a failure.

Of every ten users, five have an async LangChain agent, one a blocking one in a thread, and four a LlamaIndex agent.
Each run's last turn is a script, which makes the same two calls and passes a file through the shared workspace.
"""

import argparse
import asyncio
import gc
import multiprocessing
import random
import socket
import struct
import sys
import threading
import time
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import httpx
import psutil
from aiohttp import web

import apim_tools
from apim_tools import Bearer, Call, Catalog, FunctionGenerator, Route, Router
from apim_tools.call.router import sender_of
from apim_tools.model.outcome import Outcome

FAULTS = {"reset": 2, "lost reply": 2, "429": 4, "503": 2, "late 503": 1, "slow": 3, "stall": 0.1, "none": 85.9}
TURNS = 5
CALLS_A_RUN = 2 * TURNS
SAMPLES = 10
MAX_GROWTH = 1.1

Run = Callable[[str], Awaitable[str]]
"""Takes a user's name, and gives what the model read last, which is the output of that user's script."""

SCRIPT = """
handle = save("{user}", "user.txt")
[written] = call_each("write", [{{"user": handle, "id": "{id}"}}])
try:
    seen = read(user=handle)["user"]
except RuntimeError:
    seen = "{user}"
" ".join({{seen, load(handle), written["data"]["user"] if written["ok"] else seen}})
"""

_USER = {"name": "user", "in": "query", "required": True, "schema": {"type": "string"}}
_ORDER = {"content": {"application/json": {"schema": {"type": "object", "properties": {"id": {"type": "string"}}}}}}
DESCRIPTION = {
    "openapi": "3.0.3",
    "info": {"title": "Orders", "version": "v1"},
    "paths": {
        "/orders": {
            "get": {"operationId": "read", "parameters": [_USER]},
            "post": {"operationId": "write", "parameters": [_USER], "requestBody": _ORDER},
        }
    },
}


class FaultyAPI:
    """Runs in a process of its own, and keeps the record that the soak is judged by."""

    def __init__(self, stall: float) -> None:
        self.stall, self.random = stall, random.Random(0)
        self.faults, self.writes, self.wrong_tokens = Counter(), Counter(), 0

    def serve(self, listener: socket.socket) -> None:
        app = web.Application()
        app.add_routes([web.route("*", "/orders", self.orders), web.get("/record", self.record)])
        web.run_app(app, sock=listener, backlog=1024, print=None, access_log=None)

    async def orders(self, request: web.Request) -> web.Response:
        user, order = request.query["user"], await request.json() if request.method == "POST" else {}
        self.wrong_tokens += request.headers.get("Authorization") != f"Bearer token-of-{user}" or bool(request.cookies)
        [fault] = self.random.choices(list(FAULTS), FAULTS.values())
        self.faults[fault] += 1
        if order and fault not in ("reset", "429", "503"):
            self.writes[order["id"]] += 1
        await asyncio.sleep({"slow": 0.3, "stall": self.stall}.get(fault, 0))
        if fault in ("reset", "lost reply") and request.transport:
            connection = request.transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            request.transport.abort()
        status = {"429": 429, "503": 503, "late 503": 503}.get(fault, 200)
        headers = {"Retry-After": "0", "Set-Cookie": f"session={user}"}
        return web.json_response({"user": user}, status=status, headers=headers)

    async def record(self, request: web.Request) -> web.Response:
        return web.json_response({"faults": self.faults, "writes": self.writes, "wrong_tokens": self.wrong_tokens})


@dataclass
class Result:
    outcomes: Counter[str] = field(default_factory=Counter)
    exceptions: Counter[str] = field(default_factory=Counter)
    confirmed: set[str] = field(default_factory=set)
    wrong_replies: int = 0
    scripts: int = 0
    wrong_scripts: int = 0
    megabytes: list[int] = field(default_factory=list)
    sockets: list[int] = field(default_factory=list)
    sockets_after_close: int = 0
    record: dict[str, Any] = field(default_factory=dict)

    def counts_that_must_be_zero(self) -> dict[str, int]:
        writes = self.record["writes"]
        return {
            "calls with another user's token or cookie": self.record["wrong_tokens"],
            "replies meant for another user": self.wrong_replies,
            "scripts that failed, or saw another user's handle or reply": self.wrong_scripts,
            "repeated writes": sum(count > 1 for count in writes.values()),
            "confirmed writes that never arrived": len(self.confirmed - writes.keys()),
            "exceptions in an agent": self.exceptions.total(),
            "sockets open after close": self.sockets_after_close,
        }

    def is_flat(self, users: int) -> bool:
        """Memory settles in the first half, as caches fill. Sockets come and go, but a user never needs over two."""
        half = len(self.megabytes) // 2
        return max(self.megabytes[half:]) <= MAX_GROWTH * max(self.megabytes[:half]) and max(self.sockets) <= 2 * users


class CountingRouter(Router):
    def __init__(self, result: Result, timeout: float) -> None:
        super().__init__({"orders": Route(auth=Bearer(lambda call: f"token-of-{call.context}"), timeout=timeout)})
        self.result, self.lock = result, threading.Lock()
        sender = sender_of(self)  # Tools and direct calls both go through it.
        self._send = sender.send
        sender.send = self._send_and_count

    async def _send_and_count(self, route: Any, call: Call, *rest: Any) -> Outcome:
        return self._count(await self._send(route, call, *rest), call.arguments)

    def _count(self, reply: Outcome, arguments: Any) -> Outcome:
        with self.lock:
            self.result.outcomes[reply.error or "ok"] += 1
            if reply.status is not None and not arguments["user"].startswith("ref:"):  # A script checks its own.
                self.result.wrong_replies += reply.data != {"user": arguments["user"]}
            if reply.ok and "id" in arguments:
                self.result.confirmed.add(arguments["id"])
        return reply


def next_calls(user: str, turns_done: int) -> list[tuple[str, str, dict[str, str]]]:
    """What the scripted models ask for: a read beside a write, until the run has had its turns."""
    calls = [("read", {"user": user}), ("write", {"user": user, "id": uuid.uuid4().hex})]
    if turns_done == TURNS - 1:
        calls = [("run_python", {"code": SCRIPT.format(user=user, id=uuid.uuid4().hex)})]
    return [(uuid.uuid4().hex, *call) for call in calls] if turns_done < TURNS else []


def langchain_agent(catalog: Catalog, router: Router) -> Any:
    from langchain.agents import create_agent
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    from langchain_apim import APIMToolkit

    class Scripted(BaseChatModel):
        _llm_type = property(lambda _: "scripted")

        def bind_tools(self, tools: object, **_: object) -> BaseChatModel:
            return self

        def _generate(self, messages: list[Any], *_: object, **__: object) -> ChatResult:
            calls = next_calls(messages[0].text, sum(message.type == "ai" for message in messages))
            tool_calls = [dict(zip(("id", "name", "args"), call, strict=True)) for call in calls]
            message = AIMessage("" if calls else messages[-1].text, tool_calls=tool_calls)
            return ChatResult(generations=[ChatGeneration(message=message)])

    return create_agent(Scripted(), APIMToolkit(catalog, router=router, code=True).get_tools())


def llamaindex_agent(catalog: Catalog, router: Router) -> Any:
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.core.llms import ChatMessage
    from llama_index.core.llms.llm import ToolSelection
    from llama_index.core.llms.mock import MockFunctionCallingLLM

    from llamaindex_apim import APIMToolSpec

    def respond(messages: list[Any], **_: object) -> ChatMessage:
        calls = next_calls(messages[0].content, sum(message.role == "assistant" for message in messages))
        selections = [ToolSelection(tool_id=id_, tool_name=name, tool_kwargs=given) for id_, name, given in calls]
        text = "Next." if calls else messages[-1].content
        return ChatMessage(role="assistant", content=text, additional_kwargs={"tool_calls": selections})

    tools = APIMToolSpec(catalog, router=router, code=True).to_tool_list()
    return FunctionAgent(llm=MockFunctionCallingLLM(response_generator=respond), tools=tools, streaming=False)


def ways_to_run(catalog: Catalog, router: Router, threads: ThreadPoolExecutor) -> list[Run]:
    """Functions from a user's name to one run of that user's agent."""
    graph, workflow = langchain_agent(catalog, router), llamaindex_agent(catalog, router)

    async def awaited(user: str) -> str:
        return (await graph.ainvoke({"messages": [("user", user)]}, context=user))["messages"][-1].text

    async def blocking(user: str) -> str:
        run = partial(graph.invoke, {"messages": [("user", user)]}, context=user)
        return (await asyncio.get_running_loop().run_in_executor(threads, run))["messages"][-1].text

    async def llamaindex(user: str) -> str:
        with apim_tools.context(user):
            return str(await workflow.run(user_msg=user))

    return [awaited, llamaindex] * 4 + [awaited, blocking]


def open_sockets(port: int) -> int:
    return sum(1 for one in psutil.Process().net_connections() if one.raddr and one.raddr.port == port)


async def run_users(port: int, calls: int, users: int, timeout: float) -> Result:
    result, runs = Result(), calls // CALLS_A_RUN
    numbers = iter(range(1, runs + 1))

    async def use(run: Run, user: str) -> None:
        for number in numbers:
            try:
                crossed = await run(user) != user
                result.scripts += 1
                result.wrong_scripts += crossed
            except Exception as error:
                result.exceptions[repr(error)] += 1
            if number % max(runs // SAMPLES, 1) == 0:
                gc.collect()
                result.megabytes.append(psutil.Process().memory_info().rss // 2**20)
                result.sockets.append(open_sockets(port))

    catalog = FunctionGenerator(DESCRIPTION, base_url=f"http://127.0.0.1:{port}").generate()
    with CountingRouter(result, timeout) as router, ThreadPoolExecutor(users) as threads:
        ways = ways_to_run(catalog, router, threads)
        await asyncio.gather(*(use(ways[number % len(ways)], f"user{number}") for number in range(users)))
    result.sockets_after_close = open_sockets(port)
    return result


def soak(calls: int, users: int, timeout: float) -> Result:
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        port = listener.getsockname()[1]
        api = multiprocessing.get_context("spawn").Process(target=FaultyAPI(timeout + 1).serve, args=(listener,))
        api.start()
        read_record = partial(httpx.get, f"http://127.0.0.1:{port}/record", timeout=120, trust_env=False)
        try:
            read_record()
            result = asyncio.run(run_users(port, calls, users, timeout))
            result.record = read_record().json()
        finally:
            api.kill()
            api.join()
    return result


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--calls", type=int, default=20_000)
    parser.add_argument("--users", type=int, default=200)
    parser.add_argument("--timeout", type=float, default=15, help="of each call, in seconds")
    options, started = parser.parse_args(), time.monotonic()
    if options.calls < SAMPLES * CALLS_A_RUN or options.users < 1:
        parser.error(f"it takes at least {SAMPLES * CALLS_A_RUN} calls and one user")
    result = soak(options.calls, options.users, options.timeout)
    print(f"{result.outcomes.total()} calls from {options.users} users in {time.monotonic() - started:.0f} s")
    print(f"scripts: {result.scripts}")
    counts = result.counts_that_must_be_zero()
    series = {"memory in MiB, at each tenth": result.megabytes, "open sockets, at each tenth": result.sockets}
    seen = {"injected": result.record["faults"], "outcomes": dict(result.outcomes), **result.exceptions}
    for label, value in (seen | counts | series).items():
        print(f"{label}: {value}")
    complete = result.outcomes.total() > options.calls - CALLS_A_RUN
    passed = complete and not any(counts.values()) and result.is_flat(options.users)
    print("Passed." if passed else "FAILED.")
    return not passed


if __name__ == "__main__":
    sys.exit(main())
