"""A shop's description, a person who answers questions, and the command as a process."""

import asyncio
import json
import re
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

from tests.loopback import describe
from tests.making import body, parameter, record

BOTH = pytest.mark.parametrize("mode", ["auto", "legacy"], ids=["stateless", "handshake"])
SERVE = [sys.executable, "-m", "apim_tools", "serve"]
ADD = ("addItem", {"sku": "A"})
TWO_WRITES = ("run_python", {"code": "addItem(sku='A')\naddItem(sku='B')\n'both added'"})
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}},
}


def shop(api):
    paths = {
        "/items": {
            "get": {"operationId": "listItems"},
            "post": {"operationId": "addItem", **body(record(sku="string"))},
        },
        "/items/{sku}": {"get": {"operationId": "getItem", "parameters": [parameter("sku", "path", required=True)]}},
    }
    return describe(paths, api.url)


def saved_shop(api, folder):
    path = folder / "shop.json"
    path.write_text(json.dumps(shop(api)))
    return str(path)


def writes(api):
    return [each.json()["sku"] for each in api.received if each.method == "POST"]


def text(result):
    return "\n".join(block.text for block in result.content)


class Person:
    """Gives these actions in turn, and then the last again."""

    def __init__(self, *actions):
        self.actions = actions
        self.asked = []

    async def __call__(self, _, question):
        action = self.actions[min(len(self.asked), len(self.actions) - 1)]
        self.asked.append(question.message)
        return ElicitResult(action=action)


async def start(client, call):
    """A stateless call's first round."""
    return await client.session.call_tool(*call, allow_input_required=True)


async def answer(client, call, asked, action="accept", key=None):
    responses = {key or key_of(asked): ElicitResult(action=action)}
    return await client.session.call_tool(
        *call, input_responses=responses, request_state=asked.request_state, allow_input_required=True
    )


def key_of(asked):
    [key] = asked.input_requests
    return key


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


@asynccontextmanager
async def connect(url, token=None, sign=None, **settings):
    """`sign` may change each request."""
    hooks = {"request": [sign] if sign else []}
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with (
        httpx2.AsyncClient(headers=headers, event_hooks=hooks, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), **settings) as client,
    ):
        yield client


@dataclass
class Served:
    url: str
    process: subprocess.Popen
    log: Path


@contextmanager
def over_http(folder, *arguments):
    """Runs the command in the folder, on a free port."""
    log = folder / f"serve-{time.monotonic_ns()}.log"
    with log.open("wb") as errors:
        command = [*SERVE, *map(str, arguments), "--http", "0"]
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stderr=errors)
    try:
        while not (found := re.search(r"http://\S+/mcp", log.read_text())):
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
        yield Served(found[0], process, log)
    finally:
        process.kill()
        process.wait()
