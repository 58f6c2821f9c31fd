"""Tools, resources, progress, cancellation and changes, through the SDK's client in both generations."""

import asyncio
import base64
import json
import re
import threading

import pytest
from mcp import Client, MCPError

from apim_tools import FunctionGenerator, SettingsError, Toolset
from apim_tools.mcp import server as serve
from tests.mcp.rig import BOTH, shop, text, until, writes


@BOTH
async def test_only_tools_that_read_have_the_read_only_hint(server, mode):
    async with Client(serve(Toolset(shop(server), search=True, code=True)), mode=mode) as client:
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
    assert {name for name, hint in hints.items() if hint.read_only_hint} == {"search_tools", "read_reply"}
    assert {name for name, hint in hints.items() if hint.destructive_hint} == {"call_tool", "run_python"}


@BOTH
async def test_a_reply_a_failure_and_an_unknown_tool_are_all_results(server, mode):
    server.routes = {"/items/A": {"name": "Parka"}, "/items/B": (404, {"message": "no such item"})}
    async with Client(serve(Toolset(shop(server))), mode=mode) as client:
        found = await client.call_tool("getItem", {"sku": "A"})
        missing = await client.call_tool("getItem", {"sku": "B"})
        unknown = await client.call_tool("getIten", {})
    assert not found.is_error and "Parka" in text(found)
    assert missing.is_error and "no such item" in text(missing)
    assert unknown.is_error and "Did you mean getItem" in text(unknown)


def test_anything_but_a_toolset_is_refused():
    with pytest.raises(SettingsError, match="takes a Toolset"):
        serve("openapi.yaml")


@BOTH
async def test_a_source_that_cannot_be_read_is_named_to_the_client(tmp_path, mode):
    async with Client(serve(Toolset(tmp_path / "absent.yaml")), mode=mode) as client:
        with pytest.raises(MCPError, match=r"absent\.yaml"):
            await client.list_tools()
        assert "absent.yaml" in text(await client.call_tool("getItem", {}))


@BOTH
async def test_a_handle_is_an_unlisted_resource_with_the_exact_content(server, mode):
    items = server.default = [{"sku": f"W-{number}", "name": "Parka " * 10} for number in range(500)]
    toolset = Toolset(shop(server), workspace=True)
    picture = b"\x89PNG\r\n\x1a\n\x00\xff"
    async with Client(serve(toolset), mode=mode) as client:
        handle = re.search(r"ref:\w{16}", text(await client.call_tool("listItems", {})))[0]
        [reply] = (await client.read_resource(handle)).contents
        [file] = (await client.read_resource(toolset.workspace.add(picture, "cup.png"))).contents
        assert (await client.list_resources()).resources == []
    assert json.loads(reply.text) == items
    assert (base64.b64decode(file.blob), file.mime_type) == (picture, "image/png")


async def test_a_resource_that_is_foreign_too_large_or_no_handle_is_refused(server, monkeypatch):
    monkeypatch.setattr("apim_tools.mcp.resources.MAX_RESOURCE_BYTES", 5)
    toolset = Toolset(shop(server), workspace=True)
    causes = {
        toolset.workspace.add(b"mine", user="ann"): "unknown handle",
        toolset.workspace.add(b"too long"): "holds 8 bytes",
        "file:///notes.txt": "not a handle",
    }
    async with Client(serve(toolset)) as client:
        for uri, cause in causes.items():
            with pytest.raises(MCPError, match=cause):
                await client.read_resource(uri)


@BOTH
async def test_a_long_call_reports_rising_progress(server, mode, monkeypatch):
    monkeypatch.setattr("apim_tools.mcp.running._PROGRESS_SECONDS", 0.02)
    heard, enough = [], threading.Event()
    server.default = lambda _: {"waited": enough.wait(20)}

    async def note(progress, total, message):
        heard.append(progress)
        if len(heard) == 3:
            enough.set()

    async with Client(serve(Toolset(shop(server))), mode=mode) as client:
        result = await client.call_tool("listItems", {}, progress_callback=note)
    assert "true" in text(result) and heard == sorted(set(heard))


@BOTH
async def test_a_cancelled_call_stops_its_script(server, mode):
    code = "import time\naddItem(sku='A')\ntime.sleep(3)\naddItem(sku='B')"
    served = serve(Toolset(shop(server), code=True))
    async with Client(served, mode=mode) as client:
        call = asyncio.create_task(client.call_tool("run_python", {"code": code}))
        await until(lambda: writes(server))
        call.cancel()
        await asyncio.wait([call])
        await served.running.finish()  # It would wait for a script that ran on.
    assert writes(server) == ["A"]


def changing(server):
    """A toolset, and a function that withdraws one of its operations."""
    description = server.routes["/openapi.json"] = shop(server)
    toolset = Toolset(FunctionGenerator(f"{server.url}/openapi.json", refresh=0.05))
    return toolset, lambda: description["paths"].pop("/items/{sku}")


async def test_a_client_with_a_handshake_hears_that_the_tools_changed(server):
    toolset, withdraw = changing(server)
    heard = []

    async def note(message):
        heard.append(message.method)

    async with Client(serve(toolset), mode="legacy", message_handler=note) as client:
        assert client.server_capabilities.tools.list_changed
        await client.list_tools()
        await until(lambda: len(server.received) > 2)
        assert heard == []
        withdraw()
        await until(lambda: heard)
        assert "getItem" not in [tool.name for tool in (await client.list_tools()).tools]
    assert heard == ["notifications/tools/list_changed"]


async def test_a_stateless_listener_hears_that_the_tools_changed_and_refreshes_end_with_it(server):
    toolset, withdraw = changing(server)
    async with Client(serve(toolset)) as client:
        await client.list_tools()
        async with client.listen(tools_list_changed=True) as changes, asyncio.timeout(30):
            await until(lambda: len(server.received) > 2)
            withdraw()
            assert type(await anext(aiter(changes))).__name__ == "ToolsListChanged"
    reads = len(server.received)
    await asyncio.sleep(1.2)
    assert len(server.received) <= reads + 1  # One may have been under way.
