import io

import pytest


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "--help"),
        (["lsit"], "list"),
        (["list"], "SOURCE"),
        (["list", "absent.yaml"], "absent.yaml"),
        (["list", "SOURCE", "--tag", "slaes"], '"sales"'),
        (["list", "SOURCE", "--ta", "sales"], "--ta"),
        (["list", "SOURCE", "--gateway-url", "http://127.0.0.1:9"], "needs --gateway"),
        (["list", "--gateway", ".", "shop"], "PROJECT/SERVICE/VERSION"),
        (["call", "SOURCE", "getOrdr"], "getOrder"),
        (["call", "SOURCE", "getOrder", "{id: 7}"], "not valid JSON"),
        (["call", "SOURCE", "getOrder", "[7]"], "JSON object"),
        (["call", "SOURCE", "getOrder", '{"id": "x"}'], "- id: "),
        (["call", "SOURCE", "getOrder", '{"id": "x"}', "--dry-run"], "- id: "),
        (["call", "SOURCE", "listUsers", "--auth-env", "bearer:NEVER_SET"], "NEVER_SET"),
        (["call", "SOURCE", "listUsers", "--auth-env", "TOKEN"], "bearer:VAR"),
        (["browse", "kong:acme"], "snaplogic:ORG"),
        (["diff", "SOURCE", "absent.yaml"], "absent.yaml"),
    ],
)
def test_a_mistake_gets_a_short_message_and_sends_nothing(cli, source, server, arguments, advice):
    outcome = cli(*(source if argument == "SOURCE" else argument for argument in arguments))
    assert (outcome.status, outcome.out) == (2, "")
    assert advice in outcome.err and len(outcome.err.splitlines()) <= 5
    assert not server.received


@pytest.mark.parametrize("form", ["sk-live-123456", "bearer:sk-live-123456"])
def test_a_secret_given_in_place_of_its_variable_is_not_repeated(cli, source, form):
    outcome = cli("call", source, "listUsers", "--auth-env", form)
    assert outcome.status == 2 and "sk-live" not in outcome.err


def test_a_description_with_no_server_points_to_the_flag(cli, shop, save):
    del shop["servers"]
    assert "--base-url" in cli("call", save(shop), "listUsers").err


def test_a_404_under_a_base_url_says_that_it_replaces_the_path_too(cli, source, server):
    server.default = 404, {"message": "Not found."}
    assert "path included" in cli("call", source, "listUsers", "--base-url", server.url).err
    assert "path included" not in cli("call", source, "listUsers").err


def test_bad_json_on_standard_input_is_not_blamed_on_the_shell(cli, source, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    outcome = cli("call", source, "getOrder", "-")
    assert outcome.status == 2
    assert "standard input" in outcome.err
