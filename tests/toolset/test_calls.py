import copy
import json
import pickle
import subprocess
import sys

import pytest

import apim_tools
from apim_tools import APIMError, Bearer, FunctionGenerator, Router, SettingsError
from langchain_apim import APIMToolkit
from llamaindex_apim import APIMToolSpec
from tests.loopback import describe
from tests.toolset.agents import Outcome, Script
from tests.toolset.shop import TEXT, depot, operation, sent, shop

AWKWARD = [
    "config",
    "run_manager",
    "callbacks",
    "runtime",
    "ctx",
    "context",
    "kwargs",
    "args",
    "input",
    "self",
    "cls",
    "type",
    "name",
    "id",
    "state",
    "_x",
]


def awkward(url):
    post = operation("send", query={"$filter": TEXT}, body=dict.fromkeys(AWKWARD, TEXT))
    return FunctionGenerator(describe({"/send": {"post": post}}, url))


def value(name):
    """Also for a name that had to be changed, such as `self`."""
    return "tool_call" if name == "type" else "value of " + name.strip("_").rpartition("_")[2]


def every_argument(generator):
    """A different value for each argument, under the names that a model sees."""
    names = generator.generate()["send"].json_schema["properties"]
    return {name: value(name) for name in names}


def assert_all_arrived(server):
    assert sent(server) == [{name: value(name) for name in AWKWARD}]
    assert server.received[0].query == [("$filter", "value of filter")]


def test_every_argument_of_an_agents_call_arrives_whatever_its_name(agent, server):
    generator = awkward(server.url)
    assert agent.run(agent.kit(generator), Script([("send", every_argument(generator))])) == [
        Outcome(True, '{"ok":true}')
    ]
    assert_all_arrived(server)


def test_every_argument_of_a_direct_call_arrives_whatever_its_name(framework, server):
    generator = awkward(server.url)
    assert framework.call(framework.tools(framework.kit(generator))["send"], every_argument(generator)).ok
    assert_all_arrived(server)


def test_an_agent_goes_on_after_bad_arguments_and_a_failed_call(agent, server):
    server.routes["/weather"] = (500, {"message": "no forecast"})
    script = Script([("listItems", {"limit": 500, "self": 1})], [("getWeather", {})], [("listItems", {"limit": "3"})])
    refused, failed, answered = agent.run(agent.kit(shop(server.url)), script)
    assert (refused.ok, failed.ok, answered.ok) == (False, False, True)
    assert refused.text.startswith("Not sent") and "limit" in refused.text and "self" in refused.text
    assert "500" in failed.text and "no forecast" in failed.text
    assert [received.target for received in server.received] == ["/weather", "/items?limit=3"]


def test_a_source_is_a_generator_a_catalog_or_what_a_generator_takes(framework, server, tmp_path):
    (tmp_path / "depot.json").write_text(json.dumps(depot(server.url)))
    catalog = FunctionGenerator(shop(server.url), paths="/weather").generate()
    generator = FunctionGenerator(shop(server.url), methods="POST")
    tools = framework.tools(framework.kit(catalog, generator, tmp_path / "depot.json"))
    assert list(tools) == ["getWeather", "addItem", "listTrucks"]
    assert all(framework.call(tool, {}).ok for tool in tools.values())
    assert [received.path for received in server.received] == ["/weather", "/items", "/trucks"]


def test_a_tool_has_its_functions_metadata(framework, server):
    catalog = FunctionGenerator(shop(server.url)).generate()
    assert framework.tools(framework.kit(catalog))["addItem"].sl_tool_metadata == catalog["addItem"].sl_tool_metadata


def test_mistakes_of_the_programmer_raise_and_name_the_fix(framework, server):
    document = shop(server.url)
    with pytest.raises(APIMError, match="prefix="):
        framework.tools(framework.kit(document, document))
    with pytest.raises(APIMError, match="base_url"):
        framework.tools(framework.kit({**document, "servers": []}))
    with pytest.raises(SettingsError, match='"writes"'):
        framework.kit(document, approve="write")
    with pytest.raises(SettingsError, match=r"Router\("):
        framework.kit(document, router={"items": Bearer("token")})
    with pytest.raises(SettingsError, match="no source"):
        framework.kit()
    with pytest.raises(SettingsError, match="top_k"):
        framework.kit(document).retriever(top_k=0)


def test_a_deep_copy_shares_the_router(framework, server):
    class Tokens:
        issued = 0

        def __call__(self, call):
            self.issued += 1
            return f"token-number-{self.issued}"

    tool = framework.tools(framework.kit(shop(server.url), router=Router(default=Bearer(Tokens()))))["getWeather"]
    assert framework.call(copy.deepcopy(tool), {}).ok and framework.call(tool, {}).ok
    assert [each.headers["Authorization"] for each in server.received] == [f"Bearer token-number-{n}" for n in (1, 2)]


def test_the_ambient_context_reaches_the_credential(agent, server):
    kit = agent.kit(shop(server.url), router=Router(default=Bearer(lambda call: call.context["token"])))
    with apim_tools.context({"token": "token-of-ann"}):
        agent.run(kit, Script([("getWeather", {})]))
    assert server.received[0].headers["Authorization"] == "Bearer token-of-ann"


def test_no_secret_is_in_a_repr_or_a_pickle(framework, server):
    kit = framework.kit(shop(server.url), router=Router(default=Bearer("very-secret-token")))
    tool = framework.tools(kit)["getWeather"]
    assert framework.call(tool, {}).ok
    assert "very-secret" not in repr([kit, vars(kit), tool, vars(tool)])
    try:
        assert b"very-secret" not in pickle.dumps(tool)
    except (APIMError, TypeError, pickle.PicklingError) as refusal:
        assert "very-secret" not in str(refusal)


def test_more_than_128_tools_warn_and_point_to_search(framework, recwarn):
    def kit(count):
        return framework.kit(describe({f"/p{n}": {"get": operation(f"op{n}")} for n in range(count)}))

    framework.tools(kit(128))
    assert not recwarn
    with pytest.warns(UserWarning, match=r"129 tools.*tool search.*retriever") as caught:
        framework.tools(kit(129))
    assert caught[0].filename.endswith("agents.py")


@pytest.mark.parametrize(
    ("adapter", "absent", "extra"),
    [("langchain_apim", "langchain_core", "langchain"), ("llamaindex_apim", "llama_index", "llamaindex")],
)
def test_importing_an_adapter_without_its_extra_names_the_extra(adapter, absent, extra):
    program = f"import sys; sys.modules[{absent!r}] = None; import {adapter}"
    error = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert f"apim-tools[{extra}]" in error.splitlines()[-1]


@pytest.mark.parametrize(("misplaced", "fix"), [(Router(), "router="), ([], r"\*sources")])
@pytest.mark.parametrize("adapter", [APIMToolkit, APIMToolSpec])
def test_a_router_or_a_list_among_the_sources_is_told_where_it_belongs(adapter, misplaced, fix):
    with pytest.raises(SettingsError, match=fix):
        adapter("api.yaml", misplaced)
