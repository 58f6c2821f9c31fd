import io
import json

import pytest

from apim_tools import FunctionGenerator
from apim_tools.demo import Store


def test_list_shows_a_table_and_then_the_warnings(cli, shop, save):
    del shop["servers"]
    path = save(shop)
    outcome = cli("list", path)
    lines = outcome.out.splitlines()
    assert lines[0].split() == ["Tool", "Endpoint", "Method", "Path", "Tags", "Size"]
    assert lines[2].split()[:5] == ["getOrder", "orders", "GET", "/orders/{id}", "sales"]
    assert lines[5].startswith("3 tools, ")
    assert lines[6:] == [f"warning: {line}" for line in FunctionGenerator(path).generate().warnings] != []


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--tag", "write", "--tag", "admin"], ["addOrder", "listUsers"]),
        (["--tag", "sales", "--method", "get"], ["getOrder"]),
        (["--path", "/users"], ["listUsers"]),
    ],
)
def test_flags_filter(cli, source, flags, names):
    assert [tool["name"] for tool in json.loads(cli("generate", source, *flags).out)] == names


def test_generate_writes_only_the_definitions_to_standard_output(cli, shop, save):
    del shop["servers"]
    path = save(shop)
    outcome = cli("generate", path, "--layout", "grouped")
    assert json.loads(outcome.out) == FunctionGenerator(path, layout="grouped").generate().definitions()
    assert outcome.err.startswith("warning: ")


def test_call_sends_the_request_and_prints_the_reply(cli, source, server, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO('{"note": "crème"}'))
    outcome = cli("call", source, "addOrder", "-")
    assert (outcome.status, json.loads(outcome.out)) == (0, {"ok": True})
    assert server.received[0].json() == {"note": "crème"}


def test_a_dry_run_shows_the_request_without_its_secret(cli, source, server, other_server, monkeypatch):
    monkeypatch.setenv("TOKEN", "a-long-secret")
    flags = ["--dry-run", "--auth-env", "bearer:TOKEN", "--base-url", f"{other_server.url}/v2"]
    outcome = cli("call", source, "addOrder", *flags, '{"note": "hi"}')
    assert outcome.out.startswith(f"POST {other_server.url}/v2/orders\n")
    assert json.loads(outcome.out.partition("\n\n")[2]) == {"note": "hi"}
    assert "a-long-secret" not in outcome.out + outcome.err
    assert not server.received and not other_server.received


@pytest.mark.parametrize(
    ("form", "header", "value"),
    [
        ("bearer:SECRET", "Authorization", "Bearer me:password"),
        ("basic:SECRET", "Authorization", "Basic bWU6cGFzc3dvcmQ="),
        ("key:SECRET", "X-Shop-Key", "me:password"),
        ("header:X-Other:SECRET", "X-Other", "me:password"),
    ],
)
def test_a_secret_comes_from_the_named_variable(cli, source, server, monkeypatch, form, header, value):
    monkeypatch.setenv("SECRET", "me:password")
    assert cli("call", source, "listUsers", "--auth-env", form).status == 0
    assert server.received[0].headers[header] == value


def test_the_source_and_the_call_keep_their_credentials_apart(cli, shop, server, monkeypatch):
    monkeypatch.setenv("DOCS", "docs-secret")
    monkeypatch.setenv("API", "api-secret")
    server.routes["/spec"] = shop
    cli("call", f"{server.url}/spec", "listUsers", "--source-auth-env", "bearer:DOCS", "--auth-env", "query:key:API")
    seen = [(request.target, request.headers["Authorization"]) for request in server.received]
    assert seen == [("/spec", "Bearer docs-secret"), ("/users?key=api-secret", None)]


def test_a_failed_call_exits_with_1(cli, source, server):
    server.default = 401, {"message": "Who are you?"}
    outcome = cli("call", source, "listUsers")
    assert (outcome.status, outcome.out) == (1, "")
    assert outcome.err.count("401") == 1
    assert "Who are you?" in outcome.err and "--auth-env" in outcome.err


def test_browse_walks_down_a_folder(cli, shop, save, server, tmp_path):
    save(shop, "retail/shop/v1.json")
    save(shop, "retail/shop/v2.json")
    shown = [cli("browse", tmp_path, *["retail", "shop", "v2"][:level]).out for level in range(4)]
    assert shown == ["retail\n", "shop\n", "v1\nv2\n", f"{server.url}\n"]
    assert 'Did you mean "shop"' in cli("browse", tmp_path, "retail", "shpo").err


def test_what_browse_finds_is_a_source(cli):
    with Store() as store:
        address = ["--gateway-url", store.gateway_url]
        assert cli("browse", "snaplogic:demo", "demo", *address).out == "APIMToolsDemo\n"
        source = ["--gateway", "snaplogic:demo", *address, "demo/APIMToolsDemo/v1"]
        assert json.loads(cli("call", *source, "getUser", '{"id": 2}').out)["city"] == "Oslo"


def test_diff_exits_with_1_only_where_tools_changed(cli, shop, source, save):
    assert cli("diff", source, save(shop, "same.json")).status == 0
    shop["paths"]["/carts"] = {"get": {"operationId": "listCarts"}}
    shop["paths"]["/orders"]["post"]["summary"] = "Place an order."
    del shop["paths"]["/users"]
    newer = save(shop, "new.json")
    outcome = cli("diff", source, newer)
    assert (outcome.status, outcome.out) == (1, "added: listCarts\nremoved: listUsers\nchanged: addOrder\n")
    assert cli("diff", source, newer, "--path", "/orders/{id}").status == 0


def test_browse_reaches_aws_at_the_given_address(cli, server):
    server.routes = {"/restapis": {"item": [{"id": "a1", "name": "orders"}]}, "/v2/apis": {"items": []}}
    assert cli("browse", "aws:", "eu-west-1", "--gateway-url", server.url).out == "orders\n"
