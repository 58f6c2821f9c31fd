import asyncio
import copy
import dataclasses
import json

import pytest
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.tools import FunctionTool, ToolMetadata
from llama_index.core.tools.calling import acall_tool, call_tool
from llama_index.core.tools.tool_spec.base import BaseToolSpec
from llama_index.core.workflow import Context

import apim_tools
from apim_tools import APIMError, Bearer, FunctionGenerator, Router
from llamaindex_apim import APIMToolSpec
from tests.loopback import describe
from tests.toolset.agents import LlamaIndex, Script, converse, scripted_llm
from tests.toolset.shop import TEXT, operation, sent, shop


def tools_of(*sources, **options):
    return LlamaIndex().tools(APIMToolSpec(*sources, **options))


def test_the_tools_are_function_tools_with_the_functions_definition(server):
    catalog = FunctionGenerator(shop(server.url)).generate()
    assert isinstance(APIMToolSpec(catalog), BaseToolSpec)
    for name, tool in tools_of(catalog).items():
        function, metadata = catalog[name], tool.metadata
        assert isinstance(tool, FunctionTool) and isinstance(metadata, ToolMetadata)
        assert (metadata.description, metadata.sl_tool_metadata) == (function.description, function.sl_tool_metadata)
        assert metadata.fn_schema.model_json_schema() == json.loads(metadata.fn_schema_str) == function.json_schema


def test_changing_one_tools_dicts_changes_no_other(server):
    spec = APIMToolSpec(shop(server.url))
    first = LlamaIndex().tools(spec)["addItem"].metadata
    first.get_parameters_dict()["properties"].clear()
    first.sl_tool_metadata.clear()
    again = LlamaIndex().tools(spec)["addItem"].metadata
    assert again.get_parameters_dict()["properties"]["sku"] == TEXT and again.sl_tool_metadata["tool_type"] == "APIM"


def test_metadata_can_be_copied_and_reworded(server):
    metadata = tools_of(shop(server.url))["addItem"].metadata
    for copied in (dataclasses.replace(metadata, description="Stock it."), copy.deepcopy(metadata)):
        assert copied.get_parameters_dict() == metadata.get_parameters_dict()
        assert copied.sl_tool_metadata == metadata.sl_tool_metadata


@pytest.mark.filterwarnings("error")
def test_fn_schema_takes_names_that_pydantic_keeps_for_itself():
    names = ["schema", "json", "copy", "model_config", "model_dump_this", "model_name", "_id", "Config", "class"]
    document = describe({"/a": {"post": operation("a", body=dict.fromkeys(names, TEXT))}})
    schema = tools_of(document)["a"].metadata.fn_schema
    arguments = dict.fromkeys(schema.model_json_schema()["properties"], "x")
    assert len(arguments) == len(names) and schema(**arguments).model_fields_set == set(arguments)


@pytest.mark.parametrize("status", [200, 404])
def test_the_raw_output_is_the_replys_data(server, status):
    server.default = (status, {"message": "héllo"})
    output = tools_of(shop(server.url))["listItems"].call(limit=3)
    assert (output.raw_output, output.is_error) == ({"message": "héllo"}, status == 404)
    assert (output.tool_name, output.raw_input["kwargs"]) == ("listItems", {"limit": 3})
    assert "héllo" in output.content


async def test_the_frameworks_other_ways_of_calling_work(server):
    tool = tools_of(shop(server.url))["listItems"]
    outputs = [
        call_tool(tool, {"limit": 1}),
        await acall_tool(tool, {"limit": 2}),
        tool({"limit": 3}),
        tool.fn(limit=4),
    ]
    assert [output.is_error for output in outputs] == [False] * 4
    assert [received.query for received in server.received] == [[("limit", limit)] for limit in "1234"]


async def test_the_mock_llms_default_reply_calls_every_tool(server):
    agent = FunctionAgent(llm=MockFunctionCallingLLM(), tools=await APIMToolSpec(shop(server.url)).to_tool_list_async())
    assert [each.ok for each in await converse(agent)] == [True] * 3


def test_the_base_classs_arguments_choose_and_reword_tools(server):
    spec = APIMToolSpec(shop(server.url))
    assert sorted(spec.spec_functions) == ["addItem", "getWeather", "listItems"]
    [tool] = spec.to_tool_list(["addItem"], {"addItem": ToolMetadata("Stock it.", "stock", return_direct=True)})
    assert (tool.metadata.name, tool.metadata.description, tool.metadata.return_direct) == ("stock", "Stock it.", True)
    assert list(tool.metadata.get_parameters_dict()["properties"]) == ["sku", "count"]
    assert not tool(sku="a").is_error and sent(server) == [{"sku": "a"}]
    with pytest.raises(APIMError, match="addItem"):
        spec.to_tool_list(["adItem"])


async def test_each_users_calls_carry_their_own_token_and_no_context_stores_it(server):
    server.default = lambda received: {"echo": received.headers["Authorization"]}
    spec = APIMToolSpec(shop(server.url), router=Router(default=Bearer(lambda call: call.context)), approve="writes")

    async def run(user):
        agent = FunctionAgent(llm=scripted_llm(Script([("addItem", {"count": user})])), tool_retriever=spec.retriever())
        ctx = Context(agent)
        with apim_tools.context(f"secret-token-of-{user}"):
            await converse(agent, lambda _: True, ctx=ctx)
        return json.dumps(ctx.to_dict())

    stored = "".join(await asyncio.gather(*map(run, range(10))))
    arrived = {each.json()["count"]: each.headers["Authorization"] for each in server.received}
    assert arrived == {user: f"Bearer secret-token-of-{user}" for user in range(10)}
    assert "echo" in stored and "secret-token" not in stored
