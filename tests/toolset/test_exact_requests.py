"""What the check of arguments knows reaches the request and the reply, also across a pause for approval."""

import pytest

from apim_tools.catalog.function import blueprint_of
from apim_tools.toolset.workspace.arguments import notes_on
from tests.loopback import describe
from tests.making import body, function_of, parameter, record
from tests.toolset.agents import Script


@pytest.mark.parametrize("digits", ["1500000000.000100", "4711.0", "007"])
def test_an_approved_number_keeps_its_zeros(agent, server, digits):
    declared = [parameter(name, schema={"type": "number"}) for name in ("ts", "n")]
    document = describe({"/pin": {"post": {"operationId": "pin", "parameters": declared}}}, server.url)
    script = Script([("pin", {"ts": digits, "n": 2.0})])
    agent.run(agent.kit(document, approve="writes"), script, reviewer=lambda _: True)
    assert [request.target for request in server.received] == [f"/pin?ts={digits}&n=2"]


def test_a_reviewer_is_told_of_a_null_that_will_not_be_sent():
    function = function_of(body(record(title="string", note="string"), "application/merge-patch+json"), method="patch")
    [note] = notes_on(blueprint_of(function).check({"title": "A", "note": None}))
    assert "unchanged: note." in note


def test_a_dropped_null_is_told_after_an_approval(agent, server):
    edit = {"operationId": "edit", **body(record(title="string", note="string"), "application/merge-patch+json")}
    kit = agent.kit(describe({"/a": {"patch": edit}}, server.url), approve="writes")
    [outcome] = agent.run(kit, Script([("edit", {"title": "A", "note": None})]), reviewer=lambda _: True)
    assert "set_null" in outcome.text
