"""Many users' agents call a faulty API through one router. It exits with 1 on a failure.

Of every ten users, five have an async LangChain agent, one a blocking one in a thread, and four a LlamaIndex agent.
Each run's last turn is a script, which makes the same two calls and passes a file through the shared workspace.
"""

import argparse
import asyncio
import gc
import logging
import re
import sys
import time
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import psutil

import apim_tools
from apim_tools import Bearer, Catalog, FunctionGenerator, Route, Router
from benchmarks.soak.api import API, CONFIRMATION, DESCRIPTION, running_api

TURNS = 5
CALLS_A_RUN = 2 * TURNS
SAMPLES = 10
MAX_GROWTH = 1.1

Run = Callable[[str], Awaitable[str]]
"""Takes a user's name, and gives all that the model read."""

SCRIPT = """
handle = save("{user}", "user.txt")
[written] = call_each("write", [{{"user": handle, "id": "{id}"}}])
try:
    seen = read(user=handle)["user"]
except RuntimeError:
    seen = "{user}"
print(written.get("data"))
"The script saw " + " ".join({{seen, load(handle), written["data"]["user"] if written["ok"] else seen}})
"""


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

    def note_run(self, user: str, text: str) -> None:
        self.confirmed.update(CONFIRMATION.findall(text))
        self.wrong_replies += sum(name != user for name in re.findall(r"user\d+", text))
        self.scripts += 1
        self.wrong_scripts += f"The script saw {user}" not in text.splitlines()

    def counts_that_must_be_zero(self) -> dict[str, int]:
        writes = Counter(write["id"] for write in self.record["writes"])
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


class _OutcomeCounter(logging.Handler):
    def __init__(self, outcomes: Counter[str]) -> None:
        super().__init__()
        self._outcomes = outcomes

    def emit(self, record: Any) -> None:
        self._outcomes[record.error or "ok"] += 1


@contextmanager
def counting(outcomes: Counter[str]) -> Iterator[None]:
    """Counts each call's line in the log."""
    logger = logging.getLogger("apim_tools.calls")
    level = logger.level
    handler = _OutcomeCounter(outcomes)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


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
            read = "\n".join(message.text for message in messages if message.type == "tool")
            message = AIMessage("" if calls else read, tool_calls=tool_calls)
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
        text = "Next." if calls else "\n".join(message.content for message in messages if message.role == "tool")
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


async def run_users(api: API, calls: int, users: int, timeout: float) -> Result:
    result, runs = Result(), calls // CALLS_A_RUN
    numbers = iter(range(1, runs + 1))

    async def use(run: Run, user: str) -> None:
        for number in numbers:
            try:
                result.note_run(user, await run(user))
            except Exception as error:
                result.exceptions[repr(error)] += 1
            if number % max(runs // SAMPLES, 1) == 0:
                gc.collect()
                result.megabytes.append(psutil.Process().memory_info().rss // 2**20)
                result.sockets.append(open_sockets(api.port))

    catalog = FunctionGenerator(DESCRIPTION, base_url=api.url).generate()
    route = Route(auth=Bearer(lambda call: f"token-of-{call.context}"), timeout=timeout)
    with counting(result.outcomes), Router(default=route) as router, ThreadPoolExecutor(users) as threads:
        ways = ways_to_run(catalog, router, threads)
        await asyncio.gather(*(use(ways[number % len(ways)], f"user{number}") for number in range(users)))
    result.sockets_after_close = open_sockets(api.port)
    return result


def soak(calls: int, users: int, timeout: float) -> Result:
    with running_api(stall=timeout + 1) as api:
        result = asyncio.run(run_users(api, calls, users, timeout))
        result.record = api.record()
    return result


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak.agents", description=__doc__)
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
