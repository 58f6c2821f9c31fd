import httpx
import pytest
from langchain.agents import create_agent

from apim_tools import ApiKey, Bearer, FunctionGenerator, Router
from apim_tools.demo import chat_model
from langchain_apim import APIMToolkit

RECOMMEND = "Recommend women's clothing for the weather in Paris."


@pytest.fixture
def ask(store):
    def ask(question, **filters):
        with Router({"weather": ApiKey(store.api_key), "inventory": Bearer(store.token)}) as router:
            tools = APIMToolkit(FunctionGenerator(store.description_url, **filters), router=router).get_tools()
            state = create_agent(chat_model("langchain"), tools).invoke({"messages": [("user", question)]})
        return state["messages"][-1].text

    return ask


def test_what_has_sold_out_is_not_recommended(ask):
    assert "Trench coat" in ask(RECOMMEND)
    assert ask("Set the stock of W-101 to 0.") == "Done. The stock of Trench coat (W-101) is now 0."
    assert "Trench coat" not in ask(RECOMMEND)


def test_a_new_price_reaches_the_answer(ask, store):
    httpx.patch(f"{store.url}/inventory/W-101", json={"price": 7}, headers={"Authorization": f"Bearer {store.token}"})
    assert "Trench coat (W-101, EUR 7)" in ask(RECOMMEND)


def test_it_calls_only_the_tools_on_offer(ask):
    assert "I have no stock tool" in ask("Set the stock of W-101 to 0.", methods=["GET"])


def test_it_says_what_it_can_follow(ask):
    assert "rule-based stand-in" in ask("Write me a sonnet.")
