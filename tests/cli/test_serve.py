"""`serve` as a process: its mistakes, and what passes over standard input and output."""

import json
import signal
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest

from apim_tools import Database
from tests.mcp.issuer import AUDIENCE
from tests.mcp.rig import HELLO, SERVE, saved_shop, writes

NOISY_MODULE = """
import atexit, os
from apim_tools import Toolset

print("on import")
os.write(1, b"below Python\\n")
atexit.register(print, "at exit")
toolset = Toolset("shop.json", approve="writes")
"""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("shop.json --http 0.0.0.0:0", "Add --issuer and --audience"),
        ("shop.json --http [::]:0", "Add --issuer and --audience"),
        ("shop.json --http 70000", "--http takes PORT or HOST:PORT"),
        ("shop.json --http localhost", "--http takes PORT or HOST:PORT"),
        ("shop.json --issuer http://127.0.0.1", "need --http"),
        ("shop.json --http 0 --issuer http://127.0.0.1", "needs --audience"),
        ("shop.json --http 0 --issuer http://127.0.0.1 --audience api://tools", "public URL"),
        (f"shop.json --http 0 --audience {AUDIENCE}", "needs --issuer"),
        ("tools:toolset --no-approval --tag orders", "Leave out --tag, --no-approval"),
        ("tools:toolset --layout flat", "Leave out --layout"),
    ],
)
def test_a_bad_flag_is_explained(cli, arguments, cause):
    outcome = cli("serve", *arguments.split())
    assert (outcome.status, outcome.out) == (2, "") and cause in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.yaml", "absent.yaml"),
        ("absent:toolset", "No module named 'absent'"),
        ("json:toolset", 'has no "toolset"'),
        ("json:dumps", "not a Toolset"),
        ("shop.json --database shop.json", "shop.json"),
        ("shop.json --http {port}", "Address already in use"),
        (f"shop.json --http 0 --issuer {{url}} --audience {AUDIENCE}", "the issuer could not be reached"),
    ],
)
def test_a_launch_that_fails_says_why_on_standard_error(server, tmp_path, arguments, cause):
    saved_shop(server, tmp_path)
    server.default = None
    command = [*SERVE, *arguments.format(port=server.server_port, url=server.url).split()]
    done = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and "Traceback" not in done.stderr


class Wire:
    def __init__(self, process):
        self.process = process

    def send(self, message):
        self.process.stdin.write(json.dumps(message) + "\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())


def call(number, name, **arguments):
    return {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": {"name": name, "arguments": arguments}}


@contextmanager
def launched(folder, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*SERVE, *arguments], cwd=folder, text=True, **pipes) as process:
        try:
            wire = Wire(process)
            wire.send(HELLO)
            assert wire.receive()["result"]["serverInfo"]["name"] == "apim-tools"
            wire.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
            yield wire
        finally:
            process.kill()


@pytest.mark.slow
def test_what_a_module_prints_goes_to_standard_error(server, tmp_path):
    saved_shop(server, tmp_path)
    (tmp_path / "noisy.py").write_text(NOISY_MODULE)
    with launched(tmp_path, "noisy:toolset") as wire:
        wire.send(call(2, "addItem", sku="A"))
        refusal = wire.receive()["result"]
        out, err = wire.process.communicate()
    assert refusal["isError"] and "--no-approval" not in str(refusal)
    assert (wire.process.returncode, out) == (0, "")
    assert err.splitlines() == ["on import", "below Python", "at exit"]


@pytest.mark.slow
def test_the_server_goes_on_after_a_request_that_is_too_large_or_a_reply_that_is_no_unicode(server, tmp_path):
    large = call(2, "getItem", sku="x" * 9_000_000)
    server.default = {"name": "half a pair: \ud83d"}
    with launched(tmp_path, saved_shop(server, tmp_path)) as wire:
        for request in (large, dict(reversed(large.items()))):
            wire.send(request)
            refusal = wire.receive()
            assert refusal["id"] == 2 and "4 MiB" in refusal["error"]["message"]
        wire.send(call(3, "getItem", sku="A"))
        assert "half a pair" in str(wire.receive()["result"])
    assert len(server.received) == 1


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGINT", "end of input", "the client dies"])
def test_a_write_under_way_finishes_and_is_recorded(server, tmp_path, ending):
    arrived = threading.Event()

    def slowly(_):
        arrived.set()
        time.sleep(1)
        return {"added": True}

    server.default = slowly
    with launched(tmp_path, saved_shop(server, tmp_path), "--no-approval", "--database", "agents.db") as wire:
        wire.send(call(2, "addItem", sku="A"))
        assert arrived.wait(60)
        if ending == "the client dies":
            wire.process.stdout.close()
            wire.send({"jsonrpc": "2.0", "id": 3, "method": "ping"})
        if ending.startswith("SIG"):
            wire.process.send_signal(getattr(signal, ending))
        else:
            wire.process.stdin.close()
        assert wire.process.stdout.closed or not wire.receive()["result"]["isError"]
        assert (wire.process.wait(60), wire.process.stderr.read()) == (0, "")
    assert writes(server) == ["A"]
    assert [record["outcome"] for record in Database(tmp_path / "agents.db").calls()] == ["ok"]
