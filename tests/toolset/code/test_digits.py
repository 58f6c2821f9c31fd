"""A decimal that a float can't hold is written back with its digits, or not at all."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langchain_apim import APIMToolkit
from tests.toolset.agents import ASK, THREAD, LangChain, Script
from tests.toolset.code.scripts import run, turn
from tests.toolset.shop import TEXT, operation, shop

LONG = "12345678901234567.89"
READS = [
    "listItems()[0]",
    "all_items('listItems')[0]",
    "call_each('listItems', [{}])[0]['data'][0]",
    "load(save(listItems(), 'items.json'))[0]",
]


def serve(server, *costs):
    items = ",".join(f'{{"id": {index}, "cost": {cost}}}' for index, cost in enumerate(costs))
    server.default = (200, f"[{items}]".encode(), {"Content-Type": "application/json"})
    document = shop(server.url)
    document["paths"]["/items"]["post"] = operation("addItem", body={"sku": TEXT, "note": {}})
    return document


def written(server):
    return [each.body.decode() for each in server.received if each.method != "GET"]


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize("cost", [LONG, "0.123456789012345678", "1500000000.000100", "2.5"])
def test_a_number_is_written_back_with_its_digits(server, read, cost):
    assert run(serve(server, cost), f"addItem(sku='a', note={read})").ok
    assert f'"cost":{cost}}}' in written(server)[0]


def test_the_digits_outlast_a_pause(server):
    toolkit = APIMToolkit(serve(server, LONG), code=True, approve="writes")
    agent = LangChain(saver=InMemorySaver()).agent(toolkit, Script(turn("addItem(sku='a', note=listItems()[0])")))
    assert LONG in str(agent.invoke(ASK, THREAD)["__interrupt__"])
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert f'"cost":{LONG}}}' in written(server)[0]


@pytest.mark.parametrize("costs", [["1.000000000000000001"], [LONG, "12345678901234567.88"]])
def test_a_float_that_may_stand_for_another_number_is_refused(server, costs):
    outcome = run(serve(server, *costs), "addItem(sku='a', note=listItems()[0])")
    assert not outcome.ok and "Decimal(" in outcome.text and not written(server)


def test_a_long_number_is_a_float_in_the_script(server):
    script = "addItem(sku='a', note=[0.1, round(sum(item['cost'] for item in listItems()) + 0.5, 2)])"
    assert run(serve(server, "3.3333333333333333", "0.10000000000000001"), script).ok
    assert "[0.1,3.93]" in written(server)[0]
