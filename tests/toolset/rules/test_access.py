"""Rules decide which tools each user sees, and which calls are sent."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware.tool_search import ToolSearchMiddleware

from apim_tools import Allow, Ask, Deny, FilterError, FunctionGenerator, Limit, SettingsError, Toolset, context
from langchain_apim import APIMToolkit
from llamaindex_apim import APIMToolSpec
from tests.toolset.agents import ASK, Script, ScriptedChat
from tests.toolset.shop import depot, operation, sent, shop

ANN = {"user_id": "ann", "role": "admin"}
BOB = {"user_id": "bob", "role": "clerk"}
ALL = {"listItems", "addItem", "getWeather"}
ADMINS_ONLY = Deny(writes=True, users=lambda user: user["role"] != "admin", reason="Only admins may do this.")


def shown(toolset, user=None):
    return {each["name"] for each in toolset.definitions(user)}


@pytest.mark.parametrize(
    ("names", "hidden"),
    [
        ({"operations": "*Item*"}, {"listItems", "addItem"}),
        ({"tags": "SHOP", "methods": "get", "services": "Sh*"}, {"listItems", "getWeather"}),
        ({"writes": True}, {"addItem"}),
        ({"services": "Depot"}, {"listTrucks"}),
        ({"methods": "delete"}, set()),
    ],
)
def test_a_rule_matches_where_all_that_it_names_does(server, names, hidden):
    toolset = Toolset(shop(server.url), depot(server.url), rules=[Deny(**names)])
    assert shown(toolset) == (ALL | {"listTrucks"}) - hidden
    assert {name for name in ALL | {"listTrucks"} if not toolset.call(name, {}).ok} == hidden


def test_a_rule_names_a_prefixed_or_renamed_tool_as_a_filter_would(server):
    source = FunctionGenerator(shop(server.url), prefix="shop_", overrides={"addItem": {"name": "stock"}})
    assert shown(Toolset(source, rules=[Deny(["addItem", "getWeather"])])) == {"shop_listItems"}


@pytest.mark.parametrize("names", [{"operations": "addItme"}, {"tags": "shp"}, {"services": "X"}, {"methods": "DELTE"}])
def test_a_name_that_matches_nothing_raises(server, names):
    with pytest.raises(FilterError, match="matches no tool"):
        Toolset(shop(server.url), rules=[Ask(**names)]).definitions()


async def is_admin(user):
    return False


@pytest.mark.parametrize(
    "make",
    [
        lambda: Deny([]),
        lambda: Deny(writes="yes"),
        lambda: Allow(users=["ann"]),
        lambda: Allow(users=is_admin),
        lambda: Ask(when=True),
        lambda: Limit(0, 60),
        lambda: Limit(1, "an hour"),
        lambda: Toolset("openapi.yaml", rules=["writes"]),
        lambda: Toolset("openapi.yaml", user="ann"),
        lambda: APIMToolkit(Toolset("openapi.yaml"), approve="writes"),
        lambda: APIMToolSpec(Toolset("openapi.yaml"), "other.yaml"),
    ],
)
def test_a_mistake_raises_at_once(make):
    with pytest.raises(SettingsError):
        make()


@pytest.mark.parametrize("order", [1, -1])
def test_a_deny_wins_and_an_allow_shuts_out_the_rest(server, order):
    toolset = Toolset(shop(server.url), rules=[Allow("*Item*"), Deny(writes=True), Ask("getWeather")][::order])
    results = [toolset.call(name, {}) for name in ("addItem", "getWeather", "listItems")]
    assert [(each.ok, each.question) for each in results] == [(False, None), (False, None), (True, None)]
    assert shown(toolset) == {"listItems"} and len(server.received) == 1


@pytest.mark.parametrize("kind", [Allow, Deny, Ask, lambda **names: Limit(9, 60, **names)])
def test_a_users_function_that_raises_hides_and_denies_only_what_its_rule_names(server, kind):
    toolset = Toolset(shop(server.url), rules=[Allow(), kind(writes=True, users=lambda user: user["secret-key"])])
    refused = toolset.call("addItem", {}, BOB)
    assert shown(toolset, BOB) == ALL - {"addItem"} and "denied" in refused.text and "secret" not in refused.text
    assert toolset.call("listItems", {}, BOB).ok and sent(server) == []


def test_a_function_is_asked_only_about_operations_that_its_rule_names(server):
    asked = []
    toolset = Toolset(shop(server.url), rules=[Deny("addItem", users=asked.append, when=asked.append)])
    assert toolset.call("listItems", {}, BOB).ok and asked == []


def test_an_allow_with_when_shows_its_tool_and_lets_only_such_calls_through(server):
    toolset = Toolset(shop(server.url), rules=[Allow("addItem", when=lambda call: call.arguments["count"] < 10)])
    assert shown(toolset) == {"addItem"}
    assert [toolset.call("addItem", each).ok for each in ({"count": "3"}, {"count": 30}, {})] == [True, False, False]


def test_a_denied_tool_tells_nothing_of_its_arguments(server):
    refused = Toolset(shop(server.url), rules=[ADMINS_ONLY]).call("addItem", {"cuont": 1}, BOB)
    assert refused.text == "Not sent: denied. Only admins may do this."


def test_a_tool_that_a_refresh_adds_is_under_the_rules(server):
    document = shop(server.url)
    toolset = Toolset(FunctionGenerator(document, refresh=0), rules=[ADMINS_ONLY])
    assert shown(toolset, ANN) == ALL
    document["paths"]["/items"]["delete"] = operation("clear")
    assert "clear" in shown(toolset, ANN) - shown(toolset, BOB) and not toolset.call("clear", {}, BOB).ok


def test_an_agent_is_shown_only_its_users_tools_and_is_refused_the_others(live_agent, server):
    script = Script([("addItem", {})])
    with context(BOB):
        [outcome] = live_agent.run(live_agent.kit(shop(server.url), rules=[ADMINS_ONLY]), script, live=True)
    assert script.shown[0].keys() - {"handoff"} == ALL - {"addItem"}
    assert "Only admins" in outcome.text and sent(server) == []


def test_a_list_of_tools_has_every_tool_and_still_refuses(framework, server):
    tools = framework.tools(framework.kit(Toolset(shop(server.url), rules=[ADMINS_ONLY])))
    with context(BOB):
        assert tools.keys() == ALL and "Only admins" in framework.call(tools["addItem"], {}).text


@pytest.mark.parametrize(("user", "found"), [(ANN, True), (BOB, False)])
def test_no_retriever_finds_a_hidden_tool(server, user, found):
    toolset = Toolset(shop(server.url), rules=[ADMINS_ONLY])
    with context(user):
        tools = asyncio.run(APIMToolSpec(toolset).retriever(top_k=2).aretrieve("add an item"))
    assert ("addItem" in [tool.metadata.name for tool in tools]) == found

    toolkit = APIMToolkit(toolset)
    search = ToolSearchMiddleware(searchable_tools=toolkit.searchable_tools, retriever=toolkit.retriever())
    script = Script([(search.tools[0].name, {"query": "add an item"})])
    create_agent(ScriptedChat(script=script), middleware=[toolkit.middleware(), search]).invoke(ASK, context=user)
    assert ("addItem" in script.shown[-1]) == found


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("search_tools", {"query": "add an item"}),
        ("call_tool", {"name": "addItme"}),
        ("run_python", {"code": "addItme()"}),
    ],
)
def test_no_search_or_hint_names_a_hidden_tool(server, name, arguments):
    toolset = Toolset(shop(server.url), rules=[ADMINS_ONLY], search=True, code=True)
    assert ["addItem" in toolset.call(name, arguments, user).text for user in (ANN, BOB)] == [True, False]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("call_tool", {"name": "addItem"}),
        ("run_python", {"code": "addItem()"}),
        ("run_python", {"code": "call_each('addItem', [{}])"}),
    ],
)
def test_no_built_in_tool_gets_round_a_rule(server, name, arguments):
    toolset = Toolset(shop(server.url), rules=[ADMINS_ONLY], search=True, code=True)
    assert "Only admins" in toolset.call(name, arguments, BOB).text and sent(server) == []
