import pytest
from langgraph.types import Command

import apim_tools
from apim_tools import FunctionGenerator, SettingsError
from langchain_apim import APIMToolkit
from tests.loopback import describe
from tests.toolset.agents import ASK, THREAD, LangChain, Outcome, Script
from tests.toolset.shop import TEXT, operation, sent, shop

ADD = [("addItem", {"sku": "a"})]
LONG = "0.12345678901234567890123"


def is_denied(outcome):
    return not outcome.ok and "denied" in outcome.text


def test_an_approved_write_is_sent_once_as_it_was_shown(agent, server):
    shown = []

    def reviewer(arguments):
        shown.append((arguments, len(sent(server))))
        return True

    script = Script([("listItems", {})], [("addItem", {"sku": "a", "count": "3"})])
    outcomes = agent.run(agent.kit(shop(server.url), approve="writes"), script, reviewer=reviewer)
    assert outcomes == [Outcome(True, '{"ok":true}')] * 2
    assert shown == [({"sku": "a", "count": 3}, 0)]
    assert sent(server) == [{"sku": "a", "count": 3}]


def test_an_approved_decimal_keeps_its_digits(agent, server):
    digits = "0.123456789012345678901"
    document = describe({"/pay": {"post": operation("pay", body={"amount": {"type": "number"}})}}, server.url)
    script, shown = Script([("pay", {"amount": digits})]), []
    agent.run(agent.kit(document, approve="writes"), script, reviewer=lambda arguments: not shown.append(arguments))
    assert (shown, server.received[-1].body.decode()) == ([{"amount": digits}], f'{{"amount":{digits}}}')


def test_a_rejected_write_is_denied_and_the_agent_goes_on(agent, server):
    kit = agent.kit(shop(server.url), approve="writes")
    rejected, read = agent.run(kit, Script(ADD, [("listItems", {})]), reviewer=lambda _: False)
    assert is_denied(rejected) and read.ok
    assert sent(server) == []


def test_each_of_many_parallel_calls_gets_its_own_answer(parallel_agent, server):
    asked = []

    def reviewer(arguments):
        asked.append(arguments["count"])
        return arguments["count"] % 2

    calls = [("addItem", {"count": count}) for count in (0, 1, 1, 2, 3, 4, 5)] + [("listItems", {})]
    outcomes = parallel_agent.run(
        parallel_agent.kit(shop(server.url), approve="writes"), Script(calls), False, reviewer
    )
    assert [each.ok for each in outcomes] == [False, True, True, False, True, False, True, True]
    assert sorted(asked) == [0, 1, 1, 2, 3, 4, 5]
    assert sorted(body["count"] for body in sent(server)) == [1, 1, 3, 5]


def test_a_write_that_needs_no_approval_is_not_repeated_when_its_neighbour_resumes(parallel_agent, server):
    kit = parallel_agent.kit(shop(server.url), approve=lambda call: call.arguments["count"] > 10)
    script = Script([("addItem", {"count": count}) for count in (1, 20, 2, 30)])
    assert all(each.ok for each in parallel_agent.run(kit, script, reviewer=lambda _: True))
    assert sorted(body["count"] for body in sent(server)) == [1, 2, 20, 30]


def test_the_same_call_in_a_later_turn_is_asked_about_again(agent, server):
    answers = [False, True, True]
    kit = agent.kit(shop(server.url), approve="writes")
    outcomes = agent.run(kit, Script(ADD, ADD, ADD), reviewer=lambda _: answers.pop())
    assert [each.ok for each in outcomes] == [True, True, False]
    assert sent(server) == [{"sku": "a"}] * 2


def test_a_rejection_holds_though_the_predicate_changes_its_mind(agent, server):
    cautious = [True]
    kit = agent.kit(shop(server.url), approve=lambda call: bool(cautious))
    assert is_denied(agent.run(kit, Script(ADD), reviewer=lambda _: cautious.clear())[0])
    assert sent(server) == []


def test_a_write_that_appears_later_needs_approval(live_agent, server):
    document = shop(server.url)

    def publish():
        document["paths"]["/items"]["delete"] = operation("clearItems")
        return [("listItems", {})]

    kit = live_agent.kit(FunctionGenerator(document, refresh=0), approve="writes")
    assert is_denied(live_agent.run(kit, Script(publish, [("clearItems", {})]), True, lambda _: False)[1])
    assert [received.method for received in server.received] == ["GET", "GET"]  # The second is the preview.


CHANGES = {
    "method": lambda paths: paths["/items"].update(put=paths["/items"].pop("post")),
    "path": lambda paths: paths.update({"/items/all": {"post": paths["/items"].pop("post")}}),
    "location": lambda paths: paths["/items"].update(post=operation("addItem", query={"sku": TEXT})),
    "to a read": lambda paths: paths.update({"/items": {"get": operation("addItem", query={"sku": TEXT})}}),
    "removal": lambda paths: paths["/items"].pop("post"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_approval_does_not_cover_an_operation_that_changed_meanwhile(live_agent, server, change):
    document = shop(server.url)

    def reviewer(arguments):
        CHANGES[change](document["paths"])
        return True

    kit = live_agent.kit(FunctionGenerator(document, refresh=0), approve="writes")
    [outcome] = live_agent.run(kit, Script(ADD), True, reviewer)
    assert not outcome.ok and ("removed" if change == "removal" else "changed") in outcome.text
    assert server.received == []


@pytest.mark.parametrize("media_type", ["application/json", "multipart/form-data"])
def test_an_approval_survives_a_change_that_leaves_the_request_alone(live_agent, server, media_type):
    document = shop(server.url)
    post = document["paths"]["/items"]["post"]
    post["requestBody"]["content"] = {media_type: post["requestBody"]["content"]["application/json"]}

    def reviewer(arguments):
        post["summary"] = "Reworded"
        return True

    kit = live_agent.kit(FunctionGenerator(document, refresh=0, fixed={"count": lambda call: 4}), approve="writes")
    assert live_agent.run(kit, Script(ADD), True, reviewer)[0].ok
    assert [b"count" in received.body for received in server.received] == [True]


def test_bad_arguments_are_refused_before_anyone_is_asked(agent, server):
    [outcome] = agent.run(agent.kit(shop(server.url), approve="writes"), Script([("addItem", {"count": "many"})]))
    assert not outcome.ok and "count" in outcome.text


def test_where_it_cannot_pause_every_method_but_the_safe_ones_is_refused(framework, server):
    item = {
        method: operation(method) for method in ("get", "head", "options", "query", "post", "put", "patch", "delete")
    }
    document = describe({"/x": {**item, "additionalOperations": {"PURGE": operation("purge")}}}, server.url)
    tools = framework.tools(framework.kit({**document, "openapi": "3.2.0"}, approve="writes"))
    denied = {name for name, tool in tools.items() if is_denied(framework.call(tool, {}))}
    assert denied == {"post", "put", "patch", "delete", "purge"}
    assert sorted(received.method for received in server.received) == ["GET", "HEAD", "OPTIONS", "QUERY"]


def test_the_predicate_sees_repaired_arguments_and_the_context_and_can_change_neither(framework, server):
    seen = []

    def predicate(call):
        seen.append((call.function.name, dict(call.arguments), call.context))
        call.arguments.clear()

    tool = framework.tools(framework.kit(shop(server.url), approve=predicate))["addItem"]
    with apim_tools.context("ann"):
        assert framework.call(tool, {"count": "3"}).ok
    assert seen == [("addItem", {"count": 3}, "ann")]
    assert sent(server) == [{"count": 3}]


def test_a_predicate_that_raises_refuses_the_call(framework, server, caplog):
    tool = framework.tools(framework.kit(shop(server.url), approve=lambda call: {}["a-secret-token"]))["addItem"]
    outcome = framework.call(tool, {})
    assert is_denied(outcome) and server.received == []
    assert "KeyError" in caplog.text and "a-secret-token" not in caplog.text + outcome.text


def test_an_async_predicate_needs_an_async_call(framework, server):
    async def never(call):
        return False

    tool = framework.tools(framework.kit(shop(server.url), approve=never))["addItem"]
    if framework.asynchronous:
        assert framework.call(tool, {}).ok
    else:
        with pytest.raises(SettingsError, match="ainvoke or acall"):
            framework.call(tool, {})


def test_a_graph_without_a_checkpointer_cannot_pause(server, caplog):
    agent = LangChain(saver=None)
    assert is_denied(agent.run(agent.kit(shop(server.url), approve="writes"), Script(ADD))[0])
    assert "checkpointer" in caplog.text


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ({"a": [1, LONG], "text": LONG}, f'{{"a":[1,{LONG}],"text":"{LONG}"}}'),
        ({"a": [f"{LONG}4", "none"]}, f'{{"a":[{LONG}4,"none"]}}'),
    ],
)
def test_a_decimal_that_a_reviewer_saw_as_text_is_still_a_number_after_an_edit(server, edited, expected):
    document = describe({"/pay": {"post": operation("pay", body={"m": {"type": "object"}})}}, server.url)
    script = Script([("pay", {"m": f'{{"a": [1, {LONG}], "text": "{LONG}"}}'})])
    agent = LangChain().agent(APIMToolkit(document, approve="writes"), script)
    agent.invoke(ASK, THREAD)
    edit = {"type": "edit", "edited_action": {"name": "pay", "args": {"m": edited}}}
    agent.invoke(Command(resume={"decisions": [edit]}), THREAD)
    assert server.received[-1].body.decode() == f'{{"m":{expected}}}'
