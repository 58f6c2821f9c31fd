import asyncio
import base64
import json
import sys
import threading
import time
import types
from contextlib import suppress

import pytest
from llama_index.core.agent.workflow import ToolCallResult
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.workflow import (
    Context,
    HumanResponseEvent,
    InputRequiredEvent,
    StartEvent,
    StopEvent,
    Workflow,
    step,
)
from workflows.errors import WorkflowCancelledByUser
from workflows.retry_policy import ConstantDelayRetryPolicy

from apim_tools import SettingsError
from llamaindex_apim import APIMToolSpec
from tests.toolset.agents import LlamaIndex, Script, converse
from tests.toolset.shop import sent, shop

pytestmark = [pytest.mark.timeout(60), pytest.mark.filterwarnings("ignore:Skipping serialization")]


def adding(server, *turns):
    script = Script(*([("addItem", {"sku": sku}) for sku in turn] for turn in turns))
    return LlamaIndex().agent(APIMToolSpec(shop(server.url), approve="writes"), script)


async def questions(handler, count):
    found = {}
    async for event in handler.stream_events():
        if isinstance(event, InputRequiredEvent):
            found[event.tool_kwargs["sku"]] = event
        if len(found) == count:
            break
    return found


def skus(server):
    return sorted(body["sku"] for body in sent(server))


async def test_the_event_says_what_is_asked_and_a_reason_reaches_the_model(server):
    handler = adding(server, "a").run(user_msg="Go.")
    [asked] = (await questions(handler, 1)).values()
    assert (asked.tool_name, asked.tool_kwargs) == ("addItem", {"sku": "a"})
    assert "POST /items" in asked.prefix and '"sku": "a"' in asked.prefix
    handler.ctx.send_event(HumanResponseEvent(response="yes, but not today"))
    [result] = (await handler).tool_calls
    assert "denied" in result.tool_output.content and "not today" in result.tool_output.content
    assert server.received == []


async def test_answers_that_name_their_call_come_in_any_order_and_count_once(server):
    handler = adding(server, "abc").run(user_msg="Go.")
    asked = await questions(handler, 3)
    for sku, response in [("c", "yes"), ("c", "yes"), ("a", "no"), ("a", "yes"), ("b", True)]:
        handler.ctx.send_event(HumanResponseEvent(response=response, call_id=asked[sku].call_id))
    assert len((await handler).tool_calls) == 3
    assert skus(server) == ["b", "c"]


async def test_one_bare_yes_approves_only_the_oldest_question(server):
    handler = adding(server, "abc").run(user_msg="Go.")
    asked = await questions(handler, 3)
    for response in ("yes", "no", "no"):
        handler.ctx.send_event(HumanResponseEvent(response=response))
        handler.ctx.to_dict()
        await asyncio.sleep(0.01)
    await handler
    assert skus(server) == [next(iter(asked))]


async def test_one_event_object_can_answer_turn_after_turn(server):
    handler, yes = adding(server, "a", "b").run(user_msg="Go."), HumanResponseEvent(response="yes")
    async for event in handler.stream_events():
        if isinstance(event, InputRequiredEvent):
            handler.ctx.send_event(yes)
    assert skus(server) == ["a", "b"]


async def test_an_approval_does_not_carry_over_to_the_next_run_of_a_context(server):
    agent = adding(server, "a", "", "a")
    ctx = Context(agent)
    assert (await converse(agent, lambda _: True, ctx=ctx))[0].ok
    assert not (await converse(agent, lambda _: False, ctx=ctx))[0].ok
    assert skus(server) == ["a"]


async def test_a_run_that_was_cancelled_while_sending_does_not_send_again(server):
    arrived, released = threading.Event(), threading.Event()
    server.default = lambda _: arrived.set() or (released.wait(60) and {})
    agent = adding(server, "a")
    handler = agent.run(user_msg="Go.")
    await questions(handler, 1)
    handler.ctx.send_event(HumanResponseEvent(response="yes"))
    await asyncio.to_thread(arrived.wait, 60)
    await handler.cancel_run()
    with suppress(WorkflowCancelledByUser):
        await handler
    released.set()
    stored = Context.from_dict(agent, handler.ctx.to_dict())
    await stored.store.set("memory", ChatMemoryBuffer.from_defaults(token_limit=999))
    [result] = (await agent.run(ctx=stored)).tool_calls
    assert "may have been applied" in result.tool_output.content
    assert skus(server) == ["a"]


async def restored(server, turn):
    """Pause a run, store it as JSON, and take it up in a new agent."""
    handler = adding(server, turn).run(user_msg="Go.")
    asked = await questions(handler, len(turn))
    stored = json.dumps(handler.ctx.to_dict())
    await handler.cancel_run()
    agent = adding(server)
    handler = agent.run(ctx=Context.from_dict(agent, json.loads(stored)))
    memory = ChatMemoryBuffer.from_defaults([ChatMessage("Go.")], token_limit=999)
    await handler.ctx.store.set("memory", memory)  # LlamaIndex does not store it.
    return handler, asked


@pytest.mark.parametrize("delay", [None, 0, 0.2])
@pytest.mark.parametrize("named", [False, True])
async def test_a_stored_run_is_approved_later(server, named, delay):
    handler, asked = await restored(server, "a")
    if delay is not None:
        await asyncio.sleep(delay)
    handler.ctx.send_event(HumanResponseEvent(response="yes", **{"call_id": asked["a"].call_id} if named else {}))
    assert len((await handler).tool_calls) == 1
    assert skus(server) == ["a"]


@pytest.mark.parametrize("delay", [None, 0.2])
@pytest.mark.parametrize("turn", ["ab", "abcdef"])
async def test_a_stored_runs_parallel_calls_each_get_their_own_answer(server, turn, delay):
    handler, asked = await restored(server, turn)
    if delay is not None:
        await asyncio.sleep(delay)
    for sku, event in asked.items():
        handler.ctx.send_event(HumanResponseEvent(response=sku in "bdf", call_id=event.call_id))
    async with asyncio.timeout(10):
        results = [event async for event in handler.stream_events() if isinstance(event, ToolCallResult)]
        await handler
    assert sorted(result.tool_kwargs["sku"] for result in results) == list(turn)
    assert skus(server) == list(turn[1::2])


async def test_a_step_of_the_users_own_may_make_one_call_twice(server):
    add = LlamaIndex().tools(APIMToolSpec(shop(server.url), approve="writes"))["addItem"]

    class Twice(Workflow):
        @step
        async def both(self, event: StartEvent) -> StopEvent:
            return StopEvent([(await add.acall(sku="a")).is_error for _ in range(2)])

    handler, asked = Twice().run(), 0
    async for event in handler.stream_events():
        if isinstance(event, InputRequiredEvent):
            asked += 1
            handler.ctx.send_event(HumanResponseEvent(response="yes"))
    assert (await handler, asked, skus(server)) == ([False, False], 2, ["a", "a"])


async def test_two_copies_of_a_stored_run_send_once(server):
    handler = adding(server, "a").run(user_msg="Go.")
    await questions(handler, 1)
    stored = json.dumps(handler.ctx.to_dict())
    await handler.cancel_run()
    results = []
    for _ in range(2):
        agent = adding(server)
        ctx = Context.from_dict(agent, json.loads(stored))
        await ctx.store.set("memory", ChatMemoryBuffer.from_defaults(token_limit=999))
        handler = agent.run(ctx=ctx)
        handler.ctx.send_event(HumanResponseEvent(response="yes"))
        results += (await handler).tool_calls
    assert skus(server) == ["a"]
    assert [(each.tool_output.is_error, each.tool_output.content) for each in results] == [(False, '{"ok":true}')] * 2


async def test_a_run_with_a_binary_reply_can_be_stored(server):
    picture = b"\x89PNG\xff\x00"
    server.routes["/weather"] = (200, picture, {"Content-Type": "image/png"})
    script = Script([("getWeather", {})], [("addItem", {"sku": "a"})])
    handler = LlamaIndex().agent(APIMToolSpec(shop(server.url), approve="writes"), script).run(user_msg="Go.")
    await questions(handler, 1)
    assert base64.b64encode(picture).decode() in json.dumps(handler.ctx.to_dict())
    handler.ctx.send_event(HumanResponseEvent(response="yes"))
    assert (await handler).tool_calls[0].tool_output.raw_output == picture


async def test_only_a_call_in_a_workflow_needs_the_private_parts_of_workflows(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "workflows.runtime.types.results", types.ModuleType("renamed"))
    for module in ("pause", "private"):
        monkeypatch.delitem(sys.modules, f"llamaindex_apim.{module}", raising=False)
        monkeypatch.delattr(f"llamaindex_apim.{module}", raising=False)
    plain, guarded = (LlamaIndex().tools(APIMToolSpec(shop(server.url), approve=rule)) for rule in (None, "writes"))
    assert not (await plain["getWeather"].acall()).is_error

    class Adding(Workflow):
        @step
        async def add(self, event: StartEvent) -> StopEvent:
            return StopEvent(await guarded["addItem"].acall(sku="a"))

    with pytest.raises(SettingsError, match="this version of llama-index-workflows"):
        await Adding().run()
    assert sent(server) == []


async def test_calls_that_a_step_gathers_each_give_their_reply(server):
    server.default = lambda received: time.sleep(0.2) or received.json()
    add = LlamaIndex().tools(APIMToolSpec(shop(server.url), approve="writes"))["addItem"]

    class Gathering(Workflow):
        @step
        async def add_all(self, event: StartEvent) -> StopEvent:
            return StopEvent(result=await asyncio.gather(*(add.acall(sku=sku) for sku in "abc")))

    handler = Gathering().run()
    async for event in handler.stream_events():
        if isinstance(event, InputRequiredEvent):
            handler.ctx.send_event(HumanResponseEvent(response="yes", call_id=event.call_id))
    assert [json.loads(output.content)["sku"] for output in await handler] == skus(server) == ["a", "b", "c"]


@pytest.mark.parametrize("is_sync", [False, True])
async def test_a_step_that_is_retried_repeats_no_write_where_nothing_needs_approval(server, is_sync):
    add = LlamaIndex().tools(APIMToolSpec(shop(server.url)))["addItem"]
    failures = [ConnectionError()]

    class Retried(Workflow):
        @step(retry_policy=ConstantDelayRetryPolicy(maximum_attempts=2, delay=0))
        async def add_one(self, event: StartEvent) -> StopEvent:
            output = add.call(sku="a") if is_sync else await add.acall(sku="a")
            if failures:
                raise failures.pop()
            return StopEvent(output.content)

    assert await Retried().run() == '{"ok":true}' and skus(server) == ["a"]


async def test_a_later_run_with_the_same_context_may_make_the_same_write(server):
    call = [("addItem", {"sku": "a"})]
    agent = LlamaIndex().agent(APIMToolSpec(shop(server.url)), Script(call, [], call, [], call))
    ctx = Context(agent)
    for _ in range(2):
        await agent.run(user_msg="Go.", ctx=ctx)
    await agent.run(user_msg="Go.", ctx=Context.from_dict(agent, ctx.to_dict()))
    assert skus(server) == ["a"] * 3
