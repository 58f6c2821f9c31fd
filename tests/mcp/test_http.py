"""The command over HTTP: on loopback without a sign-in, and shared behind one."""

import asyncio
import re
import signal
import subprocess
import threading
import time

import httpx
import pytest
from mcp import MCPError

from apim_tools import Database
from tests.loopback import Server
from tests.mcp.issuer import AUDIENCE, Issuer
from tests.mcp.rig import (
    ADD,
    BOTH,
    HELLO,
    SERVE,
    Person,
    answer,
    connect,
    key_of,
    over_http,
    saved_shop,
    start,
    text,
    until,
    writes,
)

pytestmark = pytest.mark.slow

MODULE = """
from apim_tools import Deny, Toolset

rules = [Deny(writes=True, users=lambda user: "clerk" not in user["claims"].get("roles", []), reason="Clerks only.")]
toolset = Toolset("shop.json", approve="writes", rules=rules, workspace=True, database="agents.db")
"""


def post(url, content=HELLO, **headers):
    return httpx.post(url, json=content, headers={"Accept": "application/json, text/event-stream", **headers})


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    folder = tmp_path_factory.mktemp("company")
    with Server() as api, Server() as sign_in:
        issuer = Issuer(sign_in)
        saved_shop(api, folder)
        (folder / "company.py").write_text(MODULE)
        flags = ["--issuer", issuer.url, "--audience", AUDIENCE, "--audience", "api://tools"]
        with over_http(folder, "company:toolset", *flags) as served:
            served.api = api
            served.issuer = issuer
            served.database = Database(folder / "agents.db")
            yield served


def as_user(company, name, *roles, **settings):
    token = company.issuer.token(sub=name, roles=list(roles))
    return connect(company.url, token, elicitation_callback=Person("accept"), **settings)


def test_a_request_without_a_good_token_is_pointed_to_the_metadata(company):
    path = "/.well-known/oauth-protected-resource/mcp"
    for headers in ({}, {"Authorization": f"Bearer {company.issuer.token(exp=time.time() - 2)}"}):
        refused = post(company.url, **headers)
        assert refused.status_code == 401
        assert f'resource_metadata="https://tools.example.com{path}"' in refused.headers["WWW-Authenticate"]
    metadata = httpx.get(company.url.removesuffix("/mcp") + path).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (AUDIENCE, [company.issuer.url])


def test_a_shared_server_takes_its_public_name_but_no_foreign_origin(company):
    signed = {"Authorization": f"Bearer {company.issuer.token(aud='api://tools')}", "Host": "tools.example.com"}
    assert post(company.url, **signed, Origin="https://tools.example.com").status_code == 200
    assert post(company.url, **signed, Origin="https://other.example.com").status_code == 403


def test_the_servers_own_origin_is_taken_however_its_audience_is_spelt(company, tmp_path):
    audience = "https://Tools.example.com:443/mcp"
    flags = ["--issuer", company.issuer.url, "--audience", audience]
    with over_http(tmp_path, saved_shop(company.api, tmp_path), *flags) as served:
        signed = {"Authorization": f"Bearer {company.issuer.token(aud=audience)}"}
        assert post(served.url, **signed, Origin="https://tools.example.com").status_code == 200


def test_an_audience_that_is_no_url_is_explained(company, tmp_path):
    flags = ["--http", "0", "--issuer", company.issuer.url, "--audience", "https://tools.example.com:port/mcp"]
    ended = subprocess.run([*SERVE, saved_shop(company.api, tmp_path), *flags], capture_output=True, text=True)
    assert ended.returncode == 2
    assert "--audience" in ended.stderr and "invalid port" in ended.stderr


@BOTH
async def test_two_users_get_their_own_tools_and_the_caller_is_the_reviewer(company, mode):
    company.api.received.clear()
    async with as_user(company, "ann", "clerk", mode=mode) as ann, as_user(company, "bob", mode=mode) as bob:
        assert "addItem" in [tool.name for tool in (await ann.list_tools()).tools]
        assert "addItem" not in [tool.name for tool in (await bob.list_tools()).tools]
        assert "Clerks only." in text(await bob.call_tool(*ADD))
        assert not (await ann.call_tool(*ADD)).is_error
    [sent] = company.api.received
    assert "Authorization" not in sent.headers
    records = [(call["user"], call["decision"], call["reviewer"]) for call in company.database.calls()]
    assert records[-2:] == [("bob", "denied", None), ("ann", "approved", "ann")]


async def test_a_session_goes_by_the_token_of_each_request(company):
    async def sign(request):
        request.headers["Authorization"] = f"Bearer {company.issuer.token(roles=roles)}"

    roles = ["clerk"]
    async with connect(company.url, sign=sign, mode="legacy") as ann:
        assert "addItem" in [tool.name for tool in (await ann.list_tools()).tools]
        roles.clear()
        assert "Clerks only." in text(await ann.call_tool(*ADD))


@BOTH
async def test_only_its_user_can_read_a_handle(company, mode):
    company.api.routes["/items/long"] = {"notes": "Parka " * 5000}
    async with as_user(company, "ann", mode=mode) as ann, as_user(company, "bob", mode=mode) as bob:
        handle = re.search(r"ref:\w{16}", text(await ann.call_tool("getItem", {"sku": "long"})))[0]
        assert "Parka" in (await ann.read_resource(handle)).contents[0].text
        with pytest.raises(MCPError, match="unknown handle"):
            await bob.read_resource(handle)


async def test_a_user_neither_joins_nor_answers_anothers_call(company):
    company.api.received.clear()
    call = ("addItem", {"sku": "C"})
    async with as_user(company, "ann", "clerk") as ann, as_user(company, "cat", "clerk") as cat:
        anns = await start(ann, call)
        assert key_of(await start(cat, call)) != key_of(anns)
        assert (await answer(cat, call, anns)).is_error
    assert writes(company.api) == []


def test_without_an_issuer_foreign_hosts_origins_and_large_requests_are_refused(server, tmp_path):
    with over_http(tmp_path, saved_shop(server, tmp_path)) as served:
        assert served.url.startswith("http://127.0.0.1:")
        assert post(served.url, Origin="http://localhost:6274").status_code == 200
        assert post(served.url, Host="other.example.com").status_code == 421
        assert post(served.url, Origin="http://localhost.example.com").status_code == 403
        assert post(served.url, {**HELLO, "padding": "x" * 2**22}).status_code == 413


@BOTH
async def test_at_sigterm_a_write_finishes_and_is_recorded_and_new_calls_are_refused(server, tmp_path, mode):
    may_reply = threading.Event()
    server.routes["/items"] = lambda _: {"added": may_reply.wait(60)}
    with over_http(tmp_path, saved_shop(server, tmp_path), "--database", "agents.db") as served:
        async with connect(served.url, mode=mode, elicitation_callback=Person("accept")) as client:
            await client.list_tools()
            write = asyncio.create_task(client.call_tool(*ADD))
            await until(lambda: writes(server))
            served.process.send_signal(signal.SIGTERM)
            while "shutting down" not in text(await client.call_tool("getItem", {"sku": "A"})):
                await asyncio.sleep(0.01)
            may_reply.set()
            assert not (await write).is_error
            await until(lambda: served.process.poll() is not None)
    assert served.process.returncode == 0 and len(served.log.read_text().splitlines()) == 1, served.log.read_text()
    assert [call["outcome"] for call in Database(tmp_path / "agents.db").calls(writes=True)] == ["ok"]
