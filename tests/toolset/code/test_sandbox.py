import asyncio
import os
import subprocess
import sys
import threading
import time

import psutil
import pytest

from apim_tools import Code, SettingsError
from apim_tools.toolset.code.manual import MODULES
from langchain_apim import APIMToolkit
from tests.toolset.agents import LangChain, Outcome
from tests.toolset.code.scripts import run, skus
from tests.toolset.shop import shop

pytestmark = pytest.mark.timeout(60)

SHOP = shop("http://127.0.0.1:9")


def test_the_model_reads_what_was_printed_and_the_last_value(framework):
    assert run(SHOP, "print('a', 1)\n{'n': 1 + 1}", framework) == Outcome(True, 'a 1\n{"n":2}')


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("'plain'", "plain"),
        ("0", "0"),
        ("if True:\n  return 1\n2", "1"),
        ("x = 1", "The script ended, and printed nothing."),
        ("```python\n1 + 1\n```", "2"),
        ("from collections import Counter\nCounter([None, 'é', 'é'])", '{"null":1,"é":2}'),
        ("import datetime\n{(1, 2): {10, 9}, 'd': datetime.date(2020, 1, 2)}", '{"[1, 2]":[9,10],"d":"2020-01-02"}'),
        ("next(x for x in [1, 2] if x > 1)", "2"),
        ("next((x for x in [] if x), 'none')", "none"),
        ("g = (x for x in 'abc')\n[next(g), next(g), list(g)]", '["a","b",["c"]]'),
        ("next(x['a'] for x in [{'a': 1}, {}])", "1"),
        (
            "é = [[0], [0, 2]]\n[next(x for x in é if any(y for y in x)), all(not all(y for y in x) for x in é)]",
            "[[0,2],true]",
        ),
        (
            "any(any(y for y in x) for x in [[0], [1]]), all(x for x in []), next((x, 1) for x in [2])",
            "[true,true,[2,1]]",
        ),
        ("f'{next(x for x in [3])}', next(iter({'k': 1})), next(zip('a', 'b'))", '["3","k",["a","b"]]'),
        ('d = {"a": [4]}\nf"{d["a"]} {next(x for x in d["a"])}"', "[4] 4"),
        ("any((found := x) > 1 for x in [2]) and found", "2"),
        ("import time\nstart = time.time()\ntime.sleep(0.05)\ntime.time() - start >= 0.05", "true"),
    ],
)
def test_everyday_python_gives_the_expected_text(code, text):
    assert run(SHOP, code) == Outcome(True, text)


@pytest.mark.parametrize("code", ["any({})", "all(not {})", "next({})"])
def test_a_generator_that_is_settled_sends_no_further_write(server, code):
    assert run(shop(server.url), code.format("addItem(sku=sku) for sku in 'abc'")).ok
    assert skus(server) == ["a"]


@pytest.mark.parametrize(
    "use",
    [
        "for item in EACH:\n  if item['sku'] == 'b': break",
        "for n, item in enumerate(EACH):\n  if n: break",
        "list(zip('xy', EACH))",
        "items = EACH\nnext(items), next(items)",
        "items = EACH\nany(item['sku'] == 'b' for item in items)",
    ],
)
def test_a_generator_sends_only_the_writes_that_are_taken_from_it(server, use):
    server.default = lambda received: received.json()
    assert run(shop(server.url), use.replace("EACH", "(addItem(sku=sku) for sku in 'abcd')")).ok
    assert skus(server) == ["a", "b"]


@pytest.mark.parametrize("value", ["re.search('a', 'a')", "[hashlib.md5()]", "{'a': lambda: 1}", "(x for x in 'a')"])
@pytest.mark.parametrize(
    "use",
    [
        "addItem(sku='a', note=V)",
        "addItem(**{'sku': 'a', 'note': V})",
        "add = addItem\nadd(sku='a', note=V)",
        "addItem = addItem(sku='a', note=V)",
        "call_each('addItem', [{'sku': 'a', 'note': V}])",
        "save(V, 'a.txt')",
    ],
)
def test_an_object_s_repr_is_never_sent(server, use, value):
    outcome = run(shop(server.url), "import hashlib, re\n" + use.replace("V", value))
    assert "is not JSON data" in outcome.text and not server.received


def test_text_that_only_looks_like_a_repr_is_sent(server):
    assert run(shop(server.url), "addItem(sku='<map object>')").ok and skus(server) == ["<map object>"]


def test_a_script_cannot_catch_what_only_the_sandbox_raises(server):
    script = "def add(sku):\n  try: return addItem(sku=sku)\n  except: return None\nlist(map(add, 'ab'))"
    assert "Use a loop" in run(shop(server.url), script).text


def test_every_module_that_the_description_names_is_there():
    imports = [f"import {name.partition('.')[0]}\n{name}" for name in MODULES.split(", ")]
    assert run(SHOP, "\n".join([*imports, "1"])).text == "1"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("x = 1\nnext(y for y in [x] if y.z)", "at line 2: next(y for y in [x] if y.z)\nAttributeError"),
        ("x = 1\nnext(y for y in [])", "at line 2: next(y for y in [])\nStopIteration"),
        ("x = 1\nx = (", "SyntaxError"),
        ("listItem()", "Did you mean listItems"),
        ("listItems(5)", "keyword arguments"),
        ("call_each('addItem')", 'call_each("toolName", [arguments'),
        ("save('x')", "save(value, filename)"),
        ("addItem(sku={'a': 1}.keys())", "list(...)"),
        ("addItem(sku=b'a')", "save(value, filename)"),
        ("list(map(lambda sku: addItem(sku=sku), 'a'))", "Use a loop"),
        ("load('ref:0000000000000000')", "unknown handle"),
        ("open('notes.txt').read()", "PermissionError"),
        ("open('out.csv', 'w')", "save(value, filename)"),
        ("from datetime import datetime\ndatetime.utcnow()", "Use datetime.now()"),
        ("from datetime import datetime\ndatetime.today()", "Use datetime.now()"),
        ("import asyncio\nawait asyncio.gather({})", "use call_each"),
        ("exit()", "use return"),
        ("import sys\nsys.exit()", "use return"),
        ("call_tool('listItems', {})", "call the tool itself"),
        ("read_reply(handle='a')", "load(handle)"),
        ("import os\nos.environ", "not supported"),
        ("import socket", "No module named 'socket'"),
    ],
)
def test_a_mistake_names_its_line_and_its_cause(code, words):
    outcome = run(SHOP, code)
    assert not outcome.ok and words in outcome.text and "at line" in outcome.text


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("while True:\n  try: pass\n  except BaseException: pass", "time limit"),
        ("import time\ntime.sleep(3600)", "wait_seconds"),
        ("import time\nwhile True: time.sleep(0.01)", "wait_seconds"),
        ("import time\nwhile True: time.sleep(0)", "time limit"),
        ("import time\nwhile True: time.time()", "time limit"),
        ("'a' * 10**10", "8 MB"),
        ("while True:\n  try: print('a' * 1000)\n  except BaseException: pass", "printed more than"),
        ("while True:\n  try: listItems(limit='x')\n  except BaseException: pass", "Too many calls"),
        ("while True: save('a' * 10**6, 'a.txt')", "8 MB"),
        ("x = [0]\nfor _ in range(60): x = [x, x]\nx", "too large"),
        ("10**5000", "too large"),
        ("def f(): f()\nf()", "RecursionError"),
        ("(" * 5000, "failed"),
        ("#" * 300_000, "longer than"),
    ],
    ids=lambda text: text[:40],
)
def test_a_runaway_script_ends_as_an_error_and_the_next_one_runs(code, words, asynchronous):
    framework, limits = (
        LangChain(asynchronous),
        Code(seconds=0.3 if "time" in words else 30, wait_seconds=0.2, memory_mb=8, max_calls=5),
    )
    outcome = run(SHOP, code, framework, code=limits)
    assert not outcome.ok and words in outcome.text and len(outcome.text) <= 4000
    assert run(SHOP, "1", framework).text == "1"


def test_the_time_that_calls_take_is_not_the_scripts(server):
    server.default = lambda _: time.sleep(0.4) or {}
    assert run(shop(server.url), "listItems(), listItems()", code=Code(seconds=0.5)).ok


def test_sleep_is_not_the_scripts_work():
    assert run(SHOP, "import time\nfor _ in range(4): time.sleep(0.25)", code=Code(seconds=0.8, wait_seconds=1)).ok


def test_a_script_keeps_nothing_for_the_next():
    tool = LangChain().tools(APIMToolkit(SHOP, code=True))["run_python"]
    tool.invoke({"code": "x = 1"})
    assert "NameError" in tool.invoke({"code": "x"})


def busy_workers():
    workers = [child for child in psutil.Process().children() if child.name().startswith("monty")]
    return [worker for worker in workers if worker.cpu_percent(0.1) > 5]


def test_a_crashed_worker_is_an_error_and_the_next_script_runs(server):
    def crash_soon(_):
        threading.Timer(0.1, lambda: [worker.kill() for worker in busy_workers()]).start()
        return {}

    server.default = crash_soon
    outcome = run(shop(server.url), "addItem(sku='a')\nwhile True: pass")
    assert not outcome.ok and "crashed" in outcome.text and 'addItem {"sku":"a"}' in outcome.text
    assert run(SHOP, "1").ok


@pytest.mark.parametrize("work", ["while True: pass", "import time\ntime.sleep(0.7)\naddItem(sku='a')"])
async def test_cancelling_stops_the_script(server, work):
    tool = LangChain().tools(APIMToolkit(shop(server.url), code=True))["run_python"]
    task = asyncio.ensure_future(tool.ainvoke({"code": f"listItems()\n{work}"}))
    while not server.received:
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.1)
    task.cancel()
    await asyncio.sleep(0.8)
    assert task.cancelled() and busy_workers() == [] and skus(server) == []


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_exits_cleanly_after_a_script_and_a_forked_one_is_told_why_it_cannot_run_any():
    program = f"""
import asyncio, os
from langchain_apim import APIMToolkit
[tool] = [tool for tool in APIMToolkit({SHOP!r}, code=True).get_tools() if tool.name == "run_python"]
tool.invoke({{"code": "1"}})
if os.fork() == 0:
    try:
        tool.invoke({{"code": "1"}})
    except Exception as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
print(asyncio.run(tool.ainvoke({{"code": "6 * 7"}})))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert "forked" in done.stdout and done.stdout.endswith("42\n")


@pytest.mark.parametrize(
    "limits", [{"seconds": 0}, {"seconds": "9"}, {"wait_seconds": -1}, {"memory_mb": 0.5}, {"max_calls": -1}]
)
def test_a_limit_that_cannot_work_is_named(limits):
    with pytest.raises(SettingsError, match=next(iter(limits))):
        Code(**limits)


def test_without_the_extra_the_error_names_it(framework, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_monty", None)
    for module in ("tool", "script", "sandbox", "values"):
        monkeypatch.delitem(sys.modules, f"apim_tools.toolset.code.{module}", raising=False)
    with pytest.raises(ModuleNotFoundError, match=r"apim-tools\[code\]"):
        framework.kit(SHOP, code=True)
