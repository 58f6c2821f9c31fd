"""An answer for a user reads as if the tools hidden from that user had never existed."""

import pytest

from apim_tools import Catalog, FunctionGenerator
from apim_tools.toolset.search.answers import Answers
from tests.toolset.shop import depot, shop

URL = "http://127.0.0.1:9"
QUERIES = ["", "Shop", "Depot", "Dpot", "trucks", "list", "weather", "add an item", "listTrucks", "listTruck"]
QUERIES += ["getWeather", "getWeather.city", "getWether", "addItem", "addItem.nothing", "list items and trucks"]


def answers(functions, hidden=frozenset()):
    return Answers(Catalog(functions), {function.name for function in functions}, None, True, hidden)


@pytest.mark.parametrize(
    "hidden",
    [{"listTrucks"}, {"getWeather", "addItem"}, {"listTrucks", "listItems", "getWeather", "addItem"}],
    ids=["a service", "part of a service", "everything"],
)
def test_no_answer_reveals_a_hidden_tool(hidden):
    functions = [function for source in (shop, depot) for function in FunctionGenerator(source(URL)).generate()]
    hiding = answers(functions, frozenset(hidden))
    lacking = answers([function for function in functions if function.name not in hidden])
    for query in QUERIES:
        if query.partition(".")[0] in hidden or "." not in query:
            assert hiding.to(query) == lacking.to(query), query
        assert hiding.why_missing(f"{query}x") == lacking.why_missing(f"{query}x")
    assert [hiding.why_missing(name) for name in hidden] == [lacking.why_missing(name) for name in hidden]
