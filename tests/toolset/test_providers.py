"""What reaches a stand-in for each provider, and what a strict model's calls send."""

import json
from contextlib import suppress

import pytest
from google.genai._transformers import t_schema
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_model_call
from langchain.agents.structured_output import ToolStrategy
from langchain_anthropic import ChatAnthropic
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from llama_index.llms.openai import OpenAI, OpenAIResponses
from pydantic import BaseModel

from apim_tools import FunctionGenerator
from langchain_apim import APIMToolkit
from llamaindex_apim import APIMToolSpec
from tests.loopback import Server
from tests.making import size_of
from tests.request.dialects.rules import assert_strict, parts, shop
from tests.toolset.agents import ASK, THREAD, LangChain, Script
from tests.toolset.test_converters import NOWHERE, SPECS, listed

pytestmark = pytest.mark.filterwarnings("ignore:.*tools would be shown")

BUILT_INS = {"search": True, "code": True, "workspace": True}
NOTHING = dict.fromkeys(["name", "note", "address", "labels", "extra", "size", "steps", "set_null"]) | {"id": "7"}
CLEARING = NOTHING | {"extra": '"42"', "labels": '{"team": "blue"}', "set_null": ["note"]}
CLEARED = {"extra": "42", "labels": {"team": "blue"}, "note": None}


class Answer(BaseModel):
    text: str


@pytest.fixture
def api():
    with Server() as server:
        yield server


@pytest.fixture
def provider():
    with Server() as server:
        server.default = 400, {"error": {"message": "captured"}}
        yield server


def captured(provider, ask):
    """The tools of the one request that `ask` sends. The stand-in refuses it, and each client raises its own error."""
    with suppress(Exception):
        ask()
    return provider.received.pop().json()["tools"]


def chat(provider, **options):
    return ChatOpenAI(model="gpt-4.1", api_key="unused", base_url=provider.url, max_retries=0, **options)


def llamaindex(provider, kind, tools, **options):
    model = kind(model="gpt-4.1", api_key="unused", api_base=provider.url, max_retries=0, **options)
    return [tool.get("function", tool) for tool in captured(provider, lambda: model.chat_with_tools(tools, "Go."))]


def calls_then_answers(provider, arguments):
    def complete(request):
        call = {"id": "1", "type": "function", "function": {"name": "edit", "arguments": json.dumps(arguments)}}
        answered = request.json()["messages"][-1]["role"] == "tool"
        message = {"content": '{"text": "Done."}'} if answered else {"content": None, "tool_calls": [call]}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
        return {"id": "1", "model": "gpt-4.1", "choices": [choice]}

    provider.default = complete


def assert_strict_everywhere(provider, catalog, **options):
    tools, llama_tools = APIMToolkit(catalog, **options).get_tools(), APIMToolSpec(catalog, **options).to_tool_list()
    claude = ChatAnthropic(model="any", api_key="unused", base_url=provider.url, max_retries=0)
    openai = captured(provider, lambda: chat(provider).bind_tools(tools, strict=True).invoke("Go."))
    for received in (
        [tool["function"] for tool in openai],
        captured(provider, lambda: claude.bind_tools(tools, strict=True).invoke("Go.")),
        llamaindex(provider, OpenAI, llama_tools, strict=True),
        llamaindex(provider, OpenAIResponses, llama_tools),
    ):
        assert all(tool["strict"] is True for tool in received)
        assert [tool.get("parameters") or tool["input_schema"] for tool in received] == [t.args_schema for t in tools]
    for tool in tools:
        assert_strict(tool.args_schema)
        assert size_of(tool.args_schema) <= 16_384


def meaning(schema):
    """The types, enums and requirements of a schema, whether it is written as JSON Schema or as Gemini's.

    A member named "title" is left out, because LangChain's converter lets it keep only a simple type.
    """
    if branches := schema.get("anyOf") or schema.get("any_of"):
        return [each for branch in branches for each in meaning(branch)]
    members = {name: meaning(member) for name, member in schema.get("properties", {}).items() if name != "title"}
    items = meaning(schema["items"]) if "items" in schema else None
    told = schema["type"].lower(), schema.get("enum"), schema.get("required", []), members, items
    return [] if told[0] == "null" else [told]


def assert_means(received, written):
    assert meaning(received) == meaning(written)
    assert all(len(part) == 1 for part, _ in parts(received) if part.keys() & {"anyOf", "any_of"})


def assert_gemini_receives_the_meaning(provider, catalog, **options):
    model = ChatGoogleGenerativeAI(model="gemini-2.5-flash", api_key="unused", base_url=provider.url, max_retries=1)
    tools = APIMToolkit(catalog, **options).get_tools()
    [received] = captured(provider, lambda: model.bind_tools(tools).invoke("Go."))
    for tool, declared in zip(tools, received["functionDeclarations"], strict=True):
        assert_means(declared.get("parameters", {"type": "object"}), tool.get_input_jsonschema())
    # LlamaIndex's GoogleGenAI sends what this function of Google's client makes of a tool's `fn_schema`.
    for tool in APIMToolSpec(catalog, **options).to_tool_list():
        schema = t_schema(None, tool.metadata.fn_schema).model_dump(mode="json", exclude_none=True)
        assert_means(schema, tool.metadata.get_parameters_dict())
    return received["functionDeclarations"]


@pytest.mark.slow
@pytest.mark.parametrize("name", listed())
def test_every_vendors_tool_arrives_strict(provider, name):
    assert_strict_everywhere(provider, FunctionGenerator(SPECS / name, base_url=NOWHERE, dialect="strict").generate())


@pytest.mark.slow
@pytest.mark.parametrize("name", listed())
def test_every_vendors_tool_arrives_at_gemini_with_its_meaning(provider, name):
    catalog = FunctionGenerator(SPECS / name, base_url=NOWHERE, dialect="gemini").generate()
    assert_gemini_receives_the_meaning(provider, catalog)


@pytest.mark.parametrize("layout", ["flat", "grouped"])
def test_gemini_receives_optional_members_unions_bounds_and_nulls(provider, layout):
    catalog = FunctionGenerator(shop(), dialect="gemini", layout=layout).generate()
    [declared] = assert_gemini_receives_the_meaning(provider, catalog)
    assert "A number, or a word. At most 50." in json.dumps(declared)
    assert sum("nullable" in part for part, _ in parts(declared["parameters"])) == 3


def test_the_built_in_tools_arrive_in_their_toolkits_dialect(provider):
    assert_strict_everywhere(provider, FunctionGenerator(shop(), dialect="strict"), **BUILT_INS)
    assert_gemini_receives_the_meaning(provider, FunctionGenerator(shop(), dialect="gemini").generate(), **BUILT_INS)


@pytest.mark.parametrize("dialect", ["portable", "strict", "gemini"])
def test_the_built_in_tools_stay_small(dialect):
    tools = APIMToolkit(FunctionGenerator(shop(), dialect=dialect), **BUILT_INS).get_tools()
    shown = [{"name": tool.name, "description": tool.description, "parameters": tool.args_schema} for tool in tools]
    assert len(shown) == 4
    assert len(json.dumps(shown)) <= 4_000


def test_the_middleware_shows_the_built_in_tools_as_strict_too(provider):
    agent = create_agent(
        chat(provider), middleware=[APIMToolkit(shop(), **BUILT_INS).middleware()], response_format=Answer
    )
    tools = captured(provider, lambda: agent.invoke(ASK))
    assert len(tools) == 4
    for tool in tools:
        assert_strict(tool["function"]["parameters"])


@pytest.mark.parametrize("dialect", ["portable", "strict", "gemini"])
def test_call_tool_and_scripts_take_plain_arguments(framework, api, dialect):
    tools = framework.tools(framework.kit(FunctionGenerator(shop(url=api.url), dialect=dialect), **BUILT_INS))
    plain = {"extra": "42", "labels": {"team": "blue"}}
    framework.call(tools["call_tool"], {"name": "edit", "arguments": json.dumps({"id": "7", **plain})})
    framework.call(tools["run_python"], {"code": f"edit(id='7', **{plain})"})
    assert [request.json() for request in api.received] == [plain, plain]


@pytest.mark.parametrize("dialect", ["strict", "gemini"])
@pytest.mark.parametrize("text", ["{}", '"{}"'])
def test_a_handle_stands_for_its_text_where_json_text_is_taken(api, dialect, text):
    toolkit = APIMToolkit(FunctionGenerator(shop(url=api.url), dialect=dialect), workspace=True)
    handle = toolkit.workspace.add(b"42", "answer.txt")
    LangChain().tools(toolkit)["edit"].invoke({"id": "7", "extra": text.format(handle)})
    assert [request.json() for request in api.received] == [{"extra": "42"}]


def test_the_responses_api_is_not_left_to_assume_strict(provider):
    [tool] = llamaindex(provider, OpenAIResponses, APIMToolSpec(shop()).to_tool_list())
    assert tool["strict"] is False


@pytest.mark.parametrize("runner", [LangChain(), LangChain(asynchronous=True)], ids=["sync", "async"])
@pytest.mark.parametrize("dialect", ["portable", "strict"])
@pytest.mark.parametrize(("given", "body"), [(NOTHING | {"name": "Coat"}, {"name": "Coat"}), (CLEARING, CLEARED)])
def test_a_response_format_forces_no_invented_values(provider, api, runner, dialect, given, body):
    toolkit = APIMToolkit(FunctionGenerator(shop(url=api.url), dialect=dialect))
    calls_then_answers(provider, given)
    agent = create_agent(chat(provider), toolkit.get_tools(), middleware=[toolkit.middleware()], response_format=Answer)
    assert runner.invoke(agent, ASK)["structured_response"] == Answer(text="Done.")
    [strict] = FunctionGenerator(shop(), dialect="strict").generate()
    assert provider.received[0].json()["tools"][0]["function"]["parameters"] == strict.json_schema
    assert [request.json() for request in api.received] == [body]


def test_the_middleware_sees_a_strict_model_setting(provider):
    ask_for_strict = wrap_model_call(lambda request, call: call(request.override(model_settings={"strict": True})))
    agent = create_agent(chat(provider), middleware=[ask_for_strict, APIMToolkit(shop()).middleware()])
    [tool] = captured(provider, lambda: agent.invoke(ASK))
    assert_strict(tool["function"]["parameters"])


@pytest.mark.parametrize(
    ("options", "response_format"), [({}, None), ({}, ToolStrategy(Answer)), ({"use_responses_api": True}, Answer)]
)
def test_tools_stay_portable_where_strict_does_not_apply(provider, options, response_format):
    middleware = [APIMToolkit(shop()).middleware()]
    agent = create_agent(chat(provider, **options), middleware=middleware, response_format=response_format)
    tool = captured(provider, lambda: agent.invoke(ASK))[0]
    assert tool.get("function", tool)["parameters"]["required"] == ["id"]


def test_a_wrong_set_null_is_refused_through_the_middleware(provider, api):
    calls_then_answers(provider, NOTHING | {"set_null": ["name"]})
    agent = create_agent(
        chat(provider), middleware=[APIMToolkit(shop(url=api.url)).middleware()], response_format=Answer
    )
    refused = agent.invoke(ASK)["messages"][2]
    assert (refused.status, api.received) == ("error", [])
    assert '"name" can\'t be null' in refused.text


@pytest.mark.parametrize("dialect", ["portable", "strict"])
@pytest.mark.parametrize("asker", ["toolkit", "middleware"])
@pytest.mark.parametrize("change", [{}, {"name": "Hat"}], ids=["approved", "edited"])
def test_a_cleared_field_survives_a_pause_that_another_agent_resumes(provider, api, dialect, asker, change):
    def new_agent():
        generator = FunctionGenerator(shop(url=api.url), dialect=dialect)
        middleware = [APIMToolkit(generator, approve="writes" if asker == "toolkit" else None).middleware()]
        middleware += [HumanInTheLoopMiddleware({"edit": True})] * (asker == "middleware")
        return create_agent(chat(provider), middleware=middleware, response_format=Answer, checkpointer=saver)

    saver = InMemorySaver()
    calls_then_answers(provider, CLEARING)
    [pause] = new_agent().invoke(ASK, THREAD)["__interrupt__"]
    edited = {"name": "edit", "args": pause.value["action_requests"][0]["args"] | change}
    decision = {"type": "edit", "edited_action": edited} if change else {"type": "approve"}
    new_agent().invoke(Command(resume={"decisions": [decision]}), THREAD)
    assert [request.json() for request in api.received] == [CLEARED | change]


def test_a_reviewer_sees_plain_arguments_and_they_are_sent(live_agent, api):
    seen, toolkit = [], live_agent.kit(FunctionGenerator(shop(url=api.url), dialect="strict"), approve="writes")
    live_agent.run(toolkit, Script([("edit", CLEARING)]), reviewer=lambda arguments: not seen.append(arguments))
    assert seen == [{"id": "7", **CLEARED, "extra": '"42"', "set_null": ["note"]}]
    assert [request.json() for request in api.received] == [CLEARED]
