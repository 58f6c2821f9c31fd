"""An approval holds for the call, user, fixed values and address that the reviewer was shown, in any worker."""

import asyncio
import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from llama_index.core.workflow import HumanResponseEvent
from pydantic import SecretStr

from apim_tools import Ask, Bearer, Database, Deny, FunctionGenerator, Route, Router, Toolset, context
from langchain_apim import APIMToolkit
from llamaindex_apim import APIMToolSpec
from tests.toolset.agents import ASK, LangChain, LlamaIndex, Script, outcomes
from tests.toolset.code.test_approval import restore, until_paused
from tests.toolset.shop import TEXT, operation, sent, shop

pytestmark = pytest.mark.filterwarnings("ignore:Skipping serialization")

ANN = {"user_id": "ann", "tenant": "acme", "token": "first-token", "key": "first-phrase"}
ASKING = (Ask(writes=True),)
CALLS = {
    "plain": ("addItem", {"sku": "a"}),
    "call_tool": ("call_tool", {"name": "addItem", "arguments": {"sku": "a"}}),
    "script": ("run_python", {"code": "addItem(sku='a')"}),
    "call_each": ("run_python", {"code": "call_each('addItem', [{'sku': 'a'}])"}),
}


class InLangChain:
    def __init__(self, asynchronous):
        self.framework = LangChain(asynchronous, saver=InMemorySaver())

    def ask(self, toolset, call):
        state = self.framework.invoke(self.framework.agent(APIMToolkit(toolset), Script([call]), live=True), ASK)
        return state["__interrupt__"][0].value["action_requests"][0]["description"]

    def answer(self, toolset, approved):
        agent = self.framework.agent(APIMToolkit(toolset), Script(), live=True)
        decision = {"type": "approve" if approved else "reject", "reviewer": "rita"}
        return outcomes(self.framework.invoke(agent, Command(resume={"decisions": [decision]})))[0].text


class InLlamaIndex:
    def ask(self, toolset, call):
        async def pause():
            return await until_paused(LlamaIndex().agent(APIMToolSpec(toolset), Script([call])).run(user_msg="Go."))

        [event], self.stored = asyncio.run(pause())
        return event.prefix

    def answer(self, toolset, approved):
        async def resume():
            handler = await restore(APIMToolSpec(toolset), self.stored)
            handler.ctx.send_event(HumanResponseEvent(response=approved, reviewer="rita"))
            return await until_paused(handler)

        return asyncio.run(resume())[0][0]


class InPython:
    def ask(self, toolset, call):
        self.question = toolset.call(*call).question
        return self.question.text

    def answer(self, toolset, approved):
        return toolset.resume(self.question.id, approved, reviewer="rita").text


FRONT_ENDS = {
    "langchain": lambda: InLangChain(False),
    "langchain-async": lambda: InLangChain(True),
    "llamaindex": InLlamaIndex,
    "python": InPython,
}


@pytest.fixture(params=FRONT_ENDS)
def front(request):
    return FRONT_ENDS[request.param]()


@pytest.fixture(params=CALLS)
def call(request):
    return CALLS[request.param]


@pytest.fixture
def worker(server, tmp_path, call):
    """Makes a toolset as each of a program's workers would."""

    def make(address=server.url, rules=ASKING, database="agents.db"):
        document = shop(server.url)
        document["paths"]["/items"]["post"] = operation(
            "addItem", body={"sku": TEXT}, query={"tenant": TEXT, "phrase": TEXT}
        )
        fixed = {"tenant": lambda call: call.context["tenant"], "phrase": lambda call: SecretStr(call.context["key"])}
        router = Router(default=Route(auth=Bearer(lambda call: call.context["token"]), base_url=address))
        built_in = {"search": call[0] == "call_tool", "code": call[0] == "run_python"}
        source = FunctionGenerator(document, fixed=fixed)
        return Toolset(source, router=router, rules=rules, database=tmp_path / database, **built_in)

    return make


def test_an_approval_holds_with_a_new_token_in_a_worker_without_rules(front, call, worker, server, tmp_path):
    with context(ANN):
        text = front.ask(worker(), call)
    with context(ANN | {"token": "second-token"}):
        front.answer(worker(rules=[]), True)
    assert "for ann" in text and 'Fixed: tenant = "acme"' in text and "first-phrase" not in text
    [received] = server.received
    assert received.headers["Authorization"] == "Bearer second-token"
    assert dict(received.query) == {"tenant": "acme", "phrase": "first-phrase"}
    [record] = Database(tmp_path / "agents.db").calls()
    assert (record["decision"], record["reviewer"], record["outcome"]) == ("approved", "rita", "ok")
    assert b"first-" not in b"".join(path.read_bytes() for path in tmp_path.glob("agents.db*") if path.is_file())


@pytest.mark.parametrize("change", [{"user_id": "bob"}, {"tenant": "globex"}, {"key": "other-phrase"}], ids=str)
def test_it_holds_for_no_other_user_or_fixed_value(front, call, worker, server, change):
    with context(ANN):
        front.ask(worker(), call)
    with context(ANN | change):
        text = front.answer(worker(), True)
    assert "the program must resume with" in text.lower() or "no such question" in text
    assert server.received == []


def test_it_holds_for_no_other_address(front, call, worker, server, other_server):
    with context(ANN):
        front.ask(worker(), call)
        assert "another address" in front.answer(worker(other_server.url), True)
    assert server.received == other_server.received == []


def test_a_rejection_holds_in_a_worker_without_rules(front, call, worker, server):
    with context(ANN):
        front.ask(worker(), call)
        assert "rejected" in front.answer(worker(rules=[]), False) and server.received == []


def test_rules_are_checked_again_after_the_pause(front, call, worker, server):
    with context(ANN):
        front.ask(worker(), call)
        assert "Closed." in front.answer(worker(rules=[Deny("addItem", reason="Closed.")]), True)
    assert server.received == []


@pytest.mark.parametrize("front", ["llamaindex", "python"], indirect=True)
def test_a_worker_with_another_database_refuses_and_names_the_setting(front, call, worker, server):
    with context(ANN):
        front.ask(worker(), call)
        assert "database=" in front.answer(worker(database="other.db"), True) and server.received == []


@pytest.mark.parametrize(
    "hidden", ["\u202e", "\x1b[2K", "\x9b", "\u200b", "\U000e0041", "\x7f", "\r", "\nFixed: a = 1"]
)
def test_nothing_in_a_question_can_hide_or_forge_a_line(server, hidden):
    document = shop(server.url)
    document["info"]["title"] = f"Shop{hidden}Two"
    toolset = Toolset(document, approve="writes")
    user = {"user_id": f"ann{hidden}"}
    question = toolset.call("addItem", {"sku": f"Zoë{hidden}"}, user).question
    assert question.text.isprintable() and "Zoë" in question.text
    assert json.loads(question.text[question.text.index("{") : -1]) == {"sku": f"Zoë{hidden}"}
    assert toolset.resume(question.id, True, context=user).ok and sent(server) == [{"sku": f"Zoë{hidden}"}]
