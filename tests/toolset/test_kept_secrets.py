"""What a workspace or a checkpoint holds has no token in it, and no field that a shape hides."""

import pickle
from urllib.parse import parse_qsl

import pytest

from apim_tools import Route, Router, TokenExchange, Workspace, context
from tests.toolset.agents import LangChain, Script
from tests.toolset.code.scripts import paged_shop, run, skus, turn
from tests.toolset.shop import shop
from tests.toolset.workspace.kit import handle_in


def stored_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("asynchronous", [False, True])
def test_exchanged_tokens_reach_no_workspace_or_checkpoint(server, other_server, tmp_path, asynchronous):
    def echo(received):
        token = received.headers["Authorization"][7:]
        onward = {} if received.query else {"Link": f'</items?page=2&access_token={token}>; rel="next"'}
        return 200, [{"id": len(server.received), "saw": [token, "hush-subject-1"]}], onward

    def reviewer(_):
        paused.append(stored_in(tmp_path))
        return True

    document, paused, framework = paged_shop(server), [], LangChain(asynchronous)
    server.routes["/items"] = echo
    other_server.default = {"access_token": "hush-exchanged-1", "refresh_token": "hush-refresh-1"}
    router = Router(default=TokenExchange(other_server.url, "agent", "hush-client-1", lambda call: call.context))
    toolkit = framework.kit(
        document, router=router, approve="writes", code=True, workspace=Workspace(tmp_path), artifacts=True
    )
    with context("hush-subject-1"):
        handle = handle_in(framework.call(framework.tools(toolkit)["listItems"], {}).text)
        reads = [("listItems", {}), ("read_reply", {"handle": handle, "all_pages": True})]
        script = Script(reads, turn('[all_items("listItems"), addItem(sku="a")]'))
        outcomes = framework.run(toolkit, script, reviewer=reviewer)
    assert [each.ok for each in outcomes] == [True] * 3 and skus(server) == ["a"]
    assert dict(parse_qsl(other_server.received[0].body.decode()))["subject_token"] == "hush-subject-1"
    checkpoints = [(each.checkpoint, each.metadata, each.pending_writes) for each in framework.saver.list(None)]
    for kept in (*paused, stored_in(tmp_path), pickle.dumps(checkpoints)):
        assert b"saw" in kept and b"hush" not in kept


@pytest.mark.parametrize("padding", [0, 9 * 2**20])
@pytest.mark.parametrize(
    ("name", "charset", "media_type"),
    [
        ("\x01", "utf-8", "application/json"),
        ("A", "utf-16-le", "application/json"),
        ("A", "utf-16-le", "application/octet-stream"),
        ("Zoë", "latin-1", "application/octet-stream"),
    ],
)
def test_json_that_reads_as_binary_is_withheld_from_a_script(server, tmp_path, name, charset, media_type, padding):
    body = f'{{"name":"{name}","salary":90000,"notes":"{"x" * padding}"}}'.encode(charset)
    server.default = (200, body, {"Content-Type": media_type})
    router = Router(default=Route(shape=lambda person: person["name"]))
    outcome = run(shop(server.url), "getWeather()", router=router, workspace=Workspace(tmp_path))
    assert "not shown" in outcome.text and "90000".encode(charset) not in stored_in(tmp_path)
