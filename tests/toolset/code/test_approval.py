import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from langchain.agents.middleware.human_in_the_loop import HITLRequest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from llama_index.core.agent.workflow import ToolCallResult
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.workflow import Context, HumanResponseEvent, InputRequiredEvent
from pydantic import TypeAdapter

from apim_tools import Bearer, Code, FunctionGenerator, Router, Workspace
from apim_tools.toolset.registry import OperationTool
from langchain_apim import APIMToolkit
from llamaindex_apim import APIMToolSpec
from tests.toolset.agents import ASK, THREAD, LangChain, LlamaIndex, Script, outcomes
from tests.toolset.code.scripts import output, paged_shop, run, skus, turn
from tests.toolset.shop import TEXT, operation, sent, shop

pytestmark = [pytest.mark.timeout(60), pytest.mark.filterwarnings("ignore:Skipping serialization")]

APPROVE = Command(resume={"decisions": [{"type": "approve"}]})
ONE_BY_ONE = """
done = []
for sku in {!r}:
    try:
        addItem(sku=sku)
        done.append(sku)
    except Exception as error:
        assert "denied" in str(error)
"".join(done)
"""


def converse(agent, source, *scripts, reviewer=lambda _: True, **settings):
    kit = agent.kit(source, **{"code": True, "approve": "writes", **settings})
    return agent.run(kit, Script(turn(*scripts)), reviewer=reviewer)


def paused(source, code, **settings):
    agent = LangChain().agent(
        APIMToolkit(source, **{"code": True, "approve": "writes", **settings}), Script(turn(code))
    )
    return agent, agent.invoke(ASK, THREAD)["__interrupt__"][0]


def test_each_write_is_asked_about_and_only_those_approved_are_sent_once(agent, server):
    asked = []

    def reviewer(arguments):
        asked.append((arguments["sku"], "".join(skus(server))))
        return arguments["sku"] != "b"

    [outcome] = converse(agent, shop(server.url), ONE_BY_ONE.format("abcaa"), reviewer=reviewer)
    value, heading, refused = outcome.text.splitlines()
    assert outcome.ok and (value, heading) == ("acaa", "Writes that failed or were refused (1):")
    assert refused.startswith('- addItem {"sku":"b"} -> Not sent: denied. The reviewer rejected')
    assert asked == [("a", ""), ("b", "a"), ("c", "a"), ("a", "ac"), ("a", "aca")] and skus(server) == list("acaa")


def test_parallel_scripts_and_plain_calls_each_get_their_own_answers(parallel_agent, server):
    asked = []
    kit = parallel_agent.kit(shop(server.url), code=True, approve="writes")
    calls = [*turn(*map(ONE_BY_ONE.format, ["abc", "def", "abc"])), ("addItem", {"sku": "g"})]
    results = parallel_agent.run(kit, Script(calls), reviewer=lambda a: asked.append(a["sku"]) or a["sku"] not in "bd")
    assert [output(each.text) for each in results[:3]] == ["ac", "ef", "ac"]
    assert (sorted(asked), sorted(skus(server))) == (list("aabbccdefg"), list("aaccefg"))


@pytest.mark.parametrize("approved", [True, False])
def test_call_each_asks_once_and_shows_every_valid_call(agent, server, approved):
    asked = []
    code = "[each['ok'] for each in call_each('addItem', [{'count': '1'}, {'count': 'many'}, {'count': 20}])]"
    [outcome] = converse(
        agent,
        shop(server.url),
        code,
        approve=lambda call: call.arguments["count"] > 10,
        reviewer=lambda arguments: asked.append(arguments) or approved,
    )
    assert asked == [{"calls": [{"count": 1}, {"count": 20}]}]
    assert json.loads(output(outcome.text)) == [approved, False, approved]
    assert sorted(body["count"] for body in sent(server)) == [1, 20] * approved


def test_a_resume_repeats_no_read_no_unasked_write_and_takes_the_same_path(agent, server):
    server.default = lambda _: {"seen": len(server.received)}
    code = """
import datetime, os, random, time
first = listItems()["seen"]
call_each("addItem", [{"sku": "free"}])
addItem(sku="free")
for _ in range(2):
    sku = str([first, random.random(), time.time(), datetime.datetime.now(), {"x", "y", "z"}, save("a", "a.txt")])
    addItem(sku=sku, count=1)
"""
    asked = []
    settings = {"approve": lambda call: "count" in call.arguments, "reviewer": lambda a: not asked.append(a["sku"])}
    assert converse(agent, shop(server.url), code, **settings)[0].ok
    assert skus(server) == ["free", "free", *asked] and len(server.received) == 5


def test_a_script_without_approval_is_not_repeated_when_its_neighbour_resumes(server):
    agent, weather = LangChain(tool_node=True), FunctionGenerator(shop(server.url), operations=["getWeather"])
    adding = FunctionGenerator(shop(server.url), operations=["addItem"])
    tools = [*APIMToolkit(adding, code=True).get_tools(), *APIMToolkit(weather, approve=lambda _: True).get_tools()]
    both = type("Both", (), {"get_tools": lambda _: tools})()
    results = agent.run(both, Script([*turn("addItem(sku='a')"), ("getWeather", {})]), reviewer=lambda _: True)
    assert [each.ok for each in results] == [True, True] and skus(server) == ["a"]


def test_one_approval_covers_all_the_pages_of_a_read(agent, server):
    asked = []
    settings = {"approve": lambda _: True, "reviewer": lambda arguments: not asked.append(arguments)}
    assert converse(agent, paged_shop(server), "len(all_items('listItems'))", **settings)[0].text == "7"
    assert asked == [{}] and len(server.received) == 3


def test_where_it_cannot_pause_a_write_is_refused(framework, server):
    code = "print(call_each('addItem', [{}])[0]['error'], listItems())\naddItem()"
    outcome = run(shop(server.url), code, framework, approve="writes")
    assert not outcome.ok and outcome.text.count("cannot pause") == 4 and sent(server) == []


def test_the_question_has_the_released_format_and_an_edit_is_refused(server):
    agent, asked = paused(shop(server.url), "addItem(sku='a')")
    assert TypeAdapter(HITLRequest).validate_python(asked.value) == asked.value
    assert asked.value["review_configs"] == [{"action_name": "addItem", "allowed_decisions": ["approve", "reject"]}]
    edit = {"type": "edit", "edited_action": {"name": "addItem", "args": {"sku": "b"}}}
    [outcome] = outcomes(agent.invoke(Command(resume={"decisions": [edit]}), THREAD))
    assert "edit is not possible" in outcome.text and sent(server) == []


@pytest.mark.parametrize("code", ["addItem(sku='a')", "call_each('addItem', [{'sku': 'a'}])"])
def test_an_approval_does_not_cover_an_operation_that_changed_meanwhile(server, code):
    document = shop(server.url)
    agent, _ = paused(FunctionGenerator(document, refresh=0), code)
    document["paths"]["/items"]["post"] = operation("addItem", query={"sku": TEXT})
    assert "changed" in outcomes(agent.invoke(APPROVE, THREAD))[0].text and server.received == []


@pytest.mark.parametrize("otherwise", ["'other'", "None"])
def test_a_resume_that_takes_another_path_sends_nothing(server, tmp_path, otherwise):
    workspace = Workspace(tmp_path)
    handle = workspace.add(b"a", "a.txt")
    code = f"""
addItem(sku="first")
try: sku = load("{handle}")
except RuntimeError: sku = {otherwise}
if sku: addItem(sku=sku)
"""
    agent, _ = paused(shop(server.url), code, workspace=workspace)
    agent.invoke(APPROVE, THREAD)
    for file in list(tmp_path.rglob(f"{handle[4:]}*")):
        file.unlink()
    [outcome] = outcomes(agent.invoke(APPROVE, THREAD))
    assert not outcome.ok and "another path" in outcome.text and '{"sku":"first"}' in outcome.text
    assert skus(server) == ["first"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda file: file.unlink(), "missing"),
        (lambda file: file.write_bytes(b"?\n"), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:90]), "damaged"),
        (lambda file: file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:3])), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes().replace(b'"version":2', b'"version":3')), "newer release"),
    ],
)
def test_a_script_whose_record_cannot_be_used_is_never_started_again(server, tmp_path, change, words):
    agent, _ = paused(shop(server.url), ONE_BY_ONE.format("ab"), workspace=Workspace(tmp_path))
    agent.invoke(APPROVE, THREAD)
    change(*tmp_path.rglob("*.jsonl"))
    assert words in outcomes(agent.invoke(APPROVE, THREAD))[0].text and skus(server) == ["a"]


def test_the_record_holds_no_credential_outlasts_eviction_and_goes_with_the_script(server, tmp_path):
    server.default = lambda received: {"echo": received.headers["Authorization"]}
    workspace, router = Workspace(tmp_path, max_bytes=100), Router(default=Bearer("very-secret-token"))
    agent, _ = paused(shop(server.url), "listItems()\naddItem(sku='a')", workspace=workspace, router=router)
    for _ in range(3):
        workspace.add(b"x" * 90)
    [file] = tmp_path.rglob("*.jsonl")
    assert b"echo" in file.read_bytes() and b"very-secret" not in file.read_bytes()
    file.write_bytes(file.read_bytes() + b'{"key":"half a li')
    assert outcomes(agent.invoke(APPROVE, THREAD))[0].ok and not file.exists()


@pytest.mark.parametrize("missed", [1, 2, 3])
def test_a_tool_that_comes_back_during_a_call_each_still_needs_approval(server, monkeypatch, missed):
    latest, looks = OperationTool.latest, count(1)

    async def briefly_removed(tool, mode):
        return None if next(looks) == missed else await latest(tool, mode)

    monkeypatch.setattr(OperationTool, "latest", briefly_removed)
    converse(LangChain(), shop(server.url), "call_each('addItem', [{'sku': 'a'}])", reviewer=lambda _: False)
    assert sent(server) == []


def test_max_calls_counts_across_pauses(server):
    [outcome] = converse(LangChain(), shop(server.url), ONE_BY_ONE.format("abc"), code=Code(max_calls=2))
    assert "max_calls" in outcome.text and skus(server) == ["a", "b"]


def test_resumes_at_once_send_once_and_answer_no_later_question(server):
    agent, asked = paused(shop(server.url), "call_each('addItem', [{'sku': 'a'}, {'sku': 'b'}])\naddItem(sku='c')")
    pause, yes = agent.get_state(THREAD).config, Command(resume={asked.id: APPROVE.resume})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: agent.invoke(yes, pause), range(4)))
    assert sorted(skus(server)) == ["a", "b"]


def in_one_task(server, calls, asynchronous, nested):
    """A graph whose ToolNode asks all the questions, alone or inside another graph."""
    framework = LangChain(asynchronous, tool_node=True, saver=None if nested else InMemorySaver())
    agent = framework.agent(APIMToolkit(shop(server.url), code=True, approve="writes"), Script(calls))
    if nested:
        agent = StateGraph(MessagesState).add_node("inner", agent).add_edge(START, "inner").compile(InMemorySaver())
    return framework, agent


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("calls", [turn(ONE_BY_ONE.format("abc")), [("addItem", {"sku": sku}) for sku in "abc"]])
def test_an_answer_without_an_id_approves_no_later_question(server, calls, asynchronous, nested):
    framework, agent = in_one_task(server, calls, asynchronous, nested)
    framework.invoke(agent, ASK)
    framework.invoke(agent, APPROVE)
    [asked] = framework.invoke(agent, None)["__interrupt__"]
    assert len(sent(server)) <= 1  # An approved call may wait for its neighbour's question.
    assert "__interrupt__" in framework.invoke(agent, Command(resume={asked.id: APPROVE.resume}))
    assert len(sent(server)) <= 2
    assert "__interrupt__" not in framework.invoke(agent, APPROVE) and len(sent(server)) == 3


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("calls", [turn(ONE_BY_ONE.format("abc")), [("addItem", {"sku": sku}) for sku in "abc"]])
def test_a_repeated_answer_with_an_id_approves_no_later_question(server, calls, asynchronous, nested):
    framework, agent = in_one_task(server, calls, asynchronous, nested)
    answers, [asked] = {}, framework.invoke(agent, ASK)["__interrupt__"]
    for _ in "ab":
        answers[asked.id] = APPROVE.resume
        [[asked], *again] = [framework.invoke(agent, Command(resume=answers))["__interrupt__"] for _ in range(3)]
        assert again == [[asked]] * 2 and asked.id not in answers and len(sent(server)) <= len(answers)
    assert "__interrupt__" not in framework.invoke(agent, Command(resume=answers | {asked.id: APPROVE.resume}))
    assert sorted(skus(server)) == ["a", "b", "c"]


def test_a_run_that_died_while_sending_goes_on_to_the_next_question(server):
    class Died(BaseException):
        pass

    def token(call):
        if call.arguments["sku"] == "b":
            raise Died
        return "a-token"

    code = "for sku in 'abc': call_each('addItem', [{'sku': sku}])"
    agent, _ = paused(shop(server.url), code, router=Router(default=Bearer(token)))
    agent.invoke(APPROVE, THREAD)
    with pytest.raises(Died):
        agent.invoke(APPROVE, THREAD)
    [asked] = agent.invoke(None, THREAD)["__interrupt__"]
    assert asked.value["action_requests"][0]["args"] == {"calls": [{"sku": "c"}]} and skus(server) == ["a"]


async def restore(spec, stored):
    agent = LlamaIndex().agent(spec, Script())
    ctx = Context.from_dict(agent, json.loads(stored))
    await ctx.store.set("memory", ChatMemoryBuffer.from_defaults(token_limit=999))  # LlamaIndex does not store it.
    return agent.run(ctx=ctx)


async def until_paused(handler, count=1):
    """The next questions and the stored run; or else the tools' results, and None."""
    asked, results = [], []
    async with asyncio.timeout(50):
        async for event in handler.stream_events():
            if isinstance(event, ToolCallResult):
                results.append(event.tool_output.content)
            elif isinstance(event, InputRequiredEvent) and len(asked := [*asked, event]) == count:
                stored = json.dumps(handler.ctx.to_dict())
                await handler.cancel_run()
                return asked, stored
        await handler
    return results, None


@pytest.mark.parametrize("delay", [None, 0, 0.1])
@pytest.mark.parametrize("scripts", [["abcde"], ["abcde", "fghij", "klmno"]])
async def test_a_workflow_is_stored_and_restored_at_each_pause(server, scripts, delay):
    spec = APIMToolSpec(shop(server.url), code=True, approve="writes")
    handler = LlamaIndex().agent(spec, Script(turn(*map(ONE_BY_ONE.format, scripts)))).run(user_msg="Go.")
    events, stored = await until_paused(handler, len(scripts))
    while stored:
        handler = await restore(spec, stored)
        if delay is not None:
            await asyncio.sleep(delay)
        for event in events:
            address = {"call_id": event.call_id} if len(scripts) > 1 else {}
            handler.ctx.send_event(HumanResponseEvent(response=event.tool_kwargs["sku"] not in "bhn", **address))
        events, stored = await until_paused(handler, len(scripts))
    events = list(map(output, events))
    assert sorted(events) == ["acde", "fgij", "klmo"][: len(scripts)]
    assert sorted(skus(server)) == sorted("".join(events))


async def test_an_old_copy_of_a_workflow_repeats_nothing_and_its_answer_approves_no_later_call(server):
    spec = APIMToolSpec(shop(server.url), code=True, approve="writes")
    _, stored = await until_paused(LlamaIndex().agent(spec, Script(turn(ONE_BY_ONE.format("ab")))).run(user_msg="Go."))
    copies = [await restore(spec, stored) for _ in range(3)]
    for handler in copies:
        handler.ctx.send_event(HumanResponseEvent(response="yes"))
    pauses = await asyncio.gather(*map(until_paused, copies))
    assert [event.tool_kwargs for [event], _ in pauses] == [{"sku": "b"}] * 3 and skus(server) == ["a"]


async def test_an_answer_that_is_sent_twice_approves_no_later_call(server):
    spec = APIMToolSpec(shop(server.url), code=True, approve="writes")
    handler, asked = LlamaIndex().agent(spec, Script(turn(ONE_BY_ONE.format("ab")))).run(user_msg="Go."), []
    async for event in handler.stream_events():
        if isinstance(event, InputRequiredEvent):
            asked.append(event.call_id)
            handler.ctx.send_event(HumanResponseEvent(response="yes", call_id=asked[0]))
            handler.ctx.send_event(HumanResponseEvent(response="no", call_id=event.call_id))
    assert len(asked) == 2 and skus(server) == ["a"]


async def test_a_restored_workflow_that_is_stored_again_during_its_write_goes_on(server):
    arrived, released = threading.Event(), threading.Event()
    server.default = lambda _: arrived.set() or (released.wait(60) and {})
    spec = APIMToolSpec(shop(server.url), code=True, approve="writes")
    code = "[call_each('addItem', [{'sku': sku}])[0]['ok'] for sku in 'ab']"
    _, stored = await until_paused(LlamaIndex().agent(spec, Script(turn(code))).run(user_msg="Go."))
    handler = await restore(spec, stored)
    handler.ctx.send_event(HumanResponseEvent(response="yes"))
    await asyncio.to_thread(arrived.wait, 60)
    stored = json.dumps(handler.ctx.to_dict())
    await handler.cancel_run()
    released.set()

    [asked], stored = await until_paused(await restore(spec, stored))
    handler = await restore(spec, stored)
    handler.ctx.send_event(HumanResponseEvent(response="yes", call_id=asked.call_id))
    [text], stored = await until_paused(handler)
    assert "may have been applied" in text and stored is None
    assert output(text) == "[false,true]" and skus(server) == ["a", "b"]


async def test_a_restored_call_tool_whose_tool_has_gone_is_refused_once(server):
    document, script = shop(server.url), Script([("call_tool", {"name": "addItem", "arguments": {"sku": "a"}})])
    agent = LlamaIndex().agent(APIMToolSpec(document, search=True, approve="writes"), script)
    _, stored = await until_paused(agent.run(user_msg="Go."))
    del document["paths"]["/items"]["post"]
    handler = await restore(APIMToolSpec(document, search=True, approve="writes"), stored)
    handler.ctx.send_event(HumanResponseEvent(response="yes"))
    [refusal], _ = await until_paused(handler)
    assert refusal.startswith("Not sent") and len((await handler).tool_calls) == 1 and sent(server) == []
