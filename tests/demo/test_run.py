import json
import os
import subprocess
import sys

import pytest

from apim_tools import SettingsError
from apim_tools.cli import main
from apim_tools.demo import chat_model, run

both = pytest.mark.parametrize("framework", ["langchain", "llamaindex"])


def answer(output):
    return output.partition("\nAnswer\n")[2]


@both
def test_the_demo_shows_tools_routes_history_and_answer(framework, capsys):
    assert main(["demo", "--framework", framework]) == 0
    output = capsys.readouterr().out
    for expected in ("APIM Tool Demo", "APIMToolsDemo v1", "rule-based stand-in", "listCategories", "kind, helpful"):
        assert expected in output
    assert "route: weather (API key)" in output and "/v1/weather/Paris" in output
    assert "route: inventory (bearer token)" in output and "/v1/inventory?department=women&warmth=medium" in output
    assert '"temperature_c":12' in output
    assert answer(output).count("\n  - ") == 3 and "Trench coat" in answer(output)
    for hidden in ("updateItem", "listUsers", "demo-key-", "demo-token-"):
        assert hidden not in output


@both
@pytest.mark.parametrize(("city", "garment"), [("Oslo", "Down parka"), ("Madrid", "Linen blouse")])
def test_other_weather_gives_other_clothes(framework, city, garment, capsys):
    run(framework, city=city)
    said = answer(capsys.readouterr().out)
    assert garment in said and "Trench coat" not in said


@both
def test_a_failed_call_is_passed_on(framework, capsys):
    run(framework, city="Atlantis")
    assert "no sample weather for Atlantis" in answer(capsys.readouterr().out)


@both
async def test_the_demo_runs_inside_an_event_loop(framework, capsys):
    run(framework)
    assert "Trench coat" in answer(capsys.readouterr().out)


@pytest.mark.slow
def test_a_proxy_in_the_environment_is_not_asked_for_the_store(server):
    environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    command = [sys.executable, "-m", "apim_tools", "demo"]
    done = subprocess.run(command, env={**environment, "HTTP_PROXY": server.url}, capture_output=True, text=True)
    assert "Trench coat" in answer(done.stdout), done.stderr
    assert not server.received


def completion(received):
    last = received.json()["messages"][-1]
    function = {"name": "getWeather", "arguments": json.dumps({"city": "Tokyo"})}
    message = {"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": function}]}
    if last["role"] == "tool":
        message = {"role": "assistant", "content": f"\x1b[2JIt is {json.loads(last['content'])['conditions']}."}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return {"id": "1", "object": "chat.completion", "created": 1, "model": "gpt-4o-mini", "choices": [choice]}


@pytest.fixture
def provider(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    monkeypatch.delenv("OPENAI_API_BASE", raising=False)
    server.routes["/chat/completions"] = completion
    return server


@both
def test_a_real_model_is_reached_through_its_provider(framework, provider, capsys):
    assert main(["demo", "--framework", framework, "--model", "openai:gpt-4o-mini"]) == 0
    output = capsys.readouterr().out
    assert answer(output).strip() == r"\u001b[2JIt is sunny."
    assert "/weather/Tokyo" in output and "stand-in" not in output
    offered = {tool["function"]["name"] for tool in provider.received[0].json()["tools"]}
    assert offered == {"getWeather", "listItems", "listCategories", "getItem"}


@both
def test_a_provider_that_refuses_gives_a_short_message(framework, provider, capsys):
    provider.routes["/chat/completions"] = 401, {"error": {"message": "Wrong key."}}
    assert main(["demo", "--framework", framework, "--model", "openai:gpt-4o-mini"]) == 2
    complaint = capsys.readouterr().err
    assert "Wrong key." in complaint and "Traceback" not in complaint


@both
def test_a_missing_key_is_named(framework, provider, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(SettingsError, match="OPENAI_API_KEY"):
        chat_model(framework, "openai:gpt-4o-mini")


@pytest.mark.parametrize(
    ("framework", "model", "named"),
    [
        ("langchain", "groq:any", "pip install langchain-groq"),
        ("langchain", "cohere:any", "pip install langchain-cohere"),
        ("llamaindex", "groq:any", "pip install llama-index-llms-groq"),
        ("llamaindex", "opnai:any", 'Did you mean "openai"'),
        ("langchain", "gpt-4o", "provider:name"),
        ("langchian", None, 'Did you mean "langchain"'),
    ],
)
def test_what_a_model_lacks_is_named(framework, model, named):
    with pytest.raises(SettingsError, match=named):
        chat_model(framework, model)


def test_a_missing_framework_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain", None)
    with pytest.raises(SettingsError, match=r'pip install ".\[langchain\]"'):
        run("langchain")


def test_the_store_needs_no_framework():
    program = "import sys, apim_tools.demo; print([name for name in sys.modules if name.startswith(('lang', 'llama'))])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@both
def test_the_restock_task_pages_adds_up_and_writes_with_one_approval(framework, capsys):
    assert main(["demo", "--framework", framework, "--task", "restock"]) == 0
    output = capsys.readouterr().out
    assert "all_items" in output and output.count("Approve 5 calls of updateItem") == 1
    assert "Of 15 items, 5 had" in answer(output) and "W-102, W-401, W-402, W-404, M-101" in answer(output)
    assert f"EUR {15 * 219 + 14 * 75 + 16 * 129 + 20 * 95 + 13 * 159:,}" in answer(output)
    for sku, stock in {"W-102": 5, "W-401": 6, "W-402": 4, "W-404": 0, "M-101": 7}.items():
        assert f'Against getItem {{"sku": "{sku}"}}:\n    stock: {stock} → 20\n' in output
