"""The MCP server with the TypeScript SDK, and as two processes on one database."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest
from mcp.types import InputRequiredResult

from apim_tools import Database
from tests.mcp.rig import SERVE, TWO_WRITES, Person, answer, connect, key_of, over_http, saved_shop, start, writes
from tests.real.postgres import postgres, postgres_server  # noqa: F401
from tests.real.programs import find

ROUNDS = 10


async def approve_all(client, asked):
    while isinstance(asked, InputRequiredResult):
        asked = await answer(client, TWO_WRITES, asked)
    return asked


@pytest.mark.parametrize("generation", ["1", "2-handshake", "2-stateless"])
def test_the_typescript_sdk_lists_calls_and_approves(server, tmp_path, generation):
    server.routes["/items/A"] = {"name": "Parka"}
    calls = json.dumps([("getItem", {"sku": "A"}), TWO_WRITES])
    client = [find("mcp-typescript"), Path(__file__).with_name("mcp_client.js"), generation, calls]
    done = subprocess.run([*client, *SERVE, saved_shop(server, tmp_path), "--code"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    read, script = seen["results"]
    assert {"getItem", "addItem", "run_python"} <= set(seen["tools"])
    assert (seen.get("protocol") == "2026-07-28") == (generation == "2-stateless")
    assert "Parka" in str(read) and not script["isError"]
    assert len(seen["asked"]) == 2 and writes(server) == ["A", "B"]


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_two_processes_answer_each_others_questions_and_send_each_write_once(server, tmp_path, request, kind):
    database = request.getfixturevalue("postgres") if kind == "postgres" else tmp_path / "agents.db"
    arguments = [saved_shop(server, tmp_path), "--code", "--database", database]
    person = Person("accept")
    with over_http(tmp_path, *arguments) as first, over_http(tmp_path, *arguments) as second:
        async with (
            connect(first.url, elicitation_callback=person) as one,
            connect(second.url, elicitation_callback=person) as two,
        ):
            asked = await start(one, TWO_WRITES)
            asked = await answer(two, TWO_WRITES, asked)
            assert not (await answer(one, TWO_WRITES, asked)).is_error
            assert writes(server) == ["A", "B"]

            for done in range(ROUNDS):
                call = ("addItem", {"sku": "C"})
                at_one, at_two = await asyncio.gather(start(one, call), start(two, call))
                assert key_of(at_one) == key_of(at_two)
                results = await asyncio.gather(answer(two, call, at_one), answer(one, call, at_two))
                assert sorted(result.is_error for result in results) == [False, True]
                assert writes(server).count("C") == done + 1

            server.received.clear()
            at_one, at_two = await asyncio.gather(start(one, TWO_WRITES), start(two, TWO_WRITES))
            results = await asyncio.gather(approve_all(one, at_one), approve_all(two, at_two))
            assert writes(server) == ["A", "B"] and sum(not result.is_error for result in results) == 1
    assert [record["outcome"] for record in Database(database).calls(writes=True)] == ["ok"] * (ROUNDS + 4)
