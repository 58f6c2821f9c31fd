import base64
import pickle

import pytest
from langgraph.types import Command

from apim_tools import ArgumentError, Bearer, Route, Workspace
from langchain_apim import APIMToolkit
from tests.loopback import describe
from tests.making import body, function_of, parts_of, record
from tests.toolset.agents import ASK, LangChain, Script
from tests.toolset.workspace.kit import FILE, PICTURE, PNG, library

TOKEN = "sk-9f86d081884c7d659a2f"
ENCODED = base64.b64encode(PICTURE).decode()


def files_sent(server):
    parts = parts_of(server.received[-1].headers["Content-Type"], server.received[-1].body)
    return [(part["filename"], part["content_type"], part["content"]) for part in parts]


@pytest.mark.parametrize(
    "form",
    [str, lambda h: {"content": h}, lambda h: {"base64": h, "content": ""}, lambda h: f'{{"content": "{h}"}}'],
)
def test_a_handle_is_a_file_with_its_name_and_type(kit, server, framework, form):
    tools = kit(framework=framework)
    assert tools.call("upload", file=form(tools.workspace.add(PICTURE, "cup.png"))).ok
    assert files_sent(server) == [("cup.png", "image/png", PICTURE)]


def test_files_may_be_renamed_listed_or_the_whole_body(kit, server):
    tools = kit()
    handle = tools.workspace.add(PICTURE, "cup.png")
    tools.call("upload", others=[handle, {"filename": "mug.png", "content": handle}])
    assert files_sent(server) == [("cup.png", "image/png", PICTURE), ("mug.png", "image/png", PICTURE)]
    tools.call("upload", others=handle)
    assert files_sent(server) == [("cup.png", "image/png", PICTURE)]
    tools.call("putRaw", body=handle)
    assert (server.received[-1].headers["Content-Type"], server.received[-1].body) == ("image/png", PICTURE)


@pytest.mark.parametrize(
    "content",
    [
        {"multipart/form-data": {"schema": record(file={})}},
        {"multipart/form-data": {"schema": record(file=FILE)}, "application/json": {"schema": record(file="string")}},
    ],
)
def test_a_handle_is_the_file_where_a_file_is_one_choice(server, content):
    operation = {"requestBody": {"content": content}}
    toolkit = APIMToolkit(describe({"/a": {"post": operation}}, server.url), workspace=True)
    toolkit.get_tools()[0].invoke({"file": toolkit.workspace.add(PICTURE, "cup.png")})
    assert files_sent(server) == [("cup.png", "image/png", PICTURE)]


@pytest.mark.parametrize("dialect", ["portable", "strict", "gemini"])
@pytest.mark.parametrize("layout", ["flat", "grouped"])
def test_a_handle_passes_wherever_its_content_would(kit, server, layout, dialect):
    tools = kit(layout=layout, dialect=dialect)
    picture, code = tools.workspace.add(PICTURE), tools.workspace.add(b"ABC")
    extra = f'{{"a": "{code}"}}' if dialect == "strict" else {"a": code}
    note = {"code": code, "blob": picture, "parts": [{"data": code}], "text": f"See {code}", "extra": extra}

    assert tools.call("addNote", **(note if layout == "flat" else {"body": note})).ok
    tools.call("getThing", **({"X_Tenant": code} if layout == "flat" else {"header": {"X-Tenant": code}}))
    tools.call("upload", **({"file": picture} if layout == "flat" else {"body": {"file": {"content": picture}}}))

    added, got, _ = server.received
    assert added.json() == {**note, "code": "ABC", "blob": ENCODED, "parts": [{"data": "QUJD"}], "extra": {"a": "ABC"}}
    assert got.headers["X-Tenant"] == "ABC"
    assert files_sent(server)[0][2] == PICTURE


def test_a_handle_is_found_in_an_untyped_body_that_is_given_as_json_text(server):
    toolkit = APIMToolkit(describe({"/a": {"post": body({})}}, server.url), workspace=True)
    handle = toolkit.workspace.add(b"Hello")
    toolkit.get_tools()[0].invoke({"body": f'{{"note": "{handle}"}}'})
    assert server.received[-1].json() == {"note": "Hello"}


def test_a_text_is_sent_as_it_was_written(kit, server):
    written = '{ "café": 1.0 }\r\n'
    server.routes["/thing"] = (200, ("é\n" * 3).encode("latin-1"), {"Content-Type": "text/plain; charset=latin-1"})
    tools = kit()
    tools.call("addNote", text=tools.workspace.add(written.encode(), "a.json"), extra={"a": tools.kept("getThing")})
    assert server.received[-1].json() == {"text": written, "extra": {"a": "é\n" * 3}}


@pytest.mark.parametrize(
    ("schema", "sent"),
    [
        ({"contentEncoding": "base64"}, "Pz8/"),
        ({"format": "base64url"}, "Pz8_"),
        ({"description": "The new file content, using Base64 encoding."}, "Pz8/"),
        ({"description": "A base64-encoded PNG or JPEG image."}, "Pz8/"),
        ({"description": "Base64 of the file. It may not exceed 1 MB."}, "Pz8/"),
        ({"description": "Either a URL of the image or the base64 encoded image data."}, "???"),
        ({"description": "The content, as text or base64."}, "???"),
        ({"description": "The content. If encoding is base64, it is decoded."}, "???"),
        ({"description": "Plain, not base64 encoded."}, "???"),
    ],
)
def test_a_string_is_base64_by_its_format_or_by_prose_with_no_alternative(server, schema, sent):
    operation = body(record(data={"type": "string", **schema}))
    toolkit = APIMToolkit(describe({"/a": {"post": operation}}, server.url), workspace=True)
    toolkit.get_tools()[0].invoke({"data": toolkit.workspace.add(b"???")})
    assert server.received[-1].json() == {"data": sent}


def test_a_handle_that_cannot_serve_is_explained_and_sends_nothing(kit, server):
    tools = kit()
    picture, long = tools.workspace.add(PICTURE), tools.workspace.add(b"ABCDEFG")
    for tool, arguments, explanation in [
        ("addNote", {"text": picture}, "holds binary data"),
        ("addNote", {"code": long}, "longer than the maximum"),
        ("addNote", {"extra": {"a": "ref:0000000000000000"}}, "extra.a: ref:0000000000000000 is an unknown handle"),
        ("addNote", {"blob": picture[:-1]}, "is not a handle"),
        ("upload", {"file": {"filename": "a", "content": "ref:../../etc/passwd"}}, "is not a handle"),
        ("upload", {"file": {"content": picture, "base64": "QUJD"}}, 'leave "base64" out'),
    ]:
        outcome = tools.call(tool, **arguments)
        assert not outcome.ok and explanation in outcome.text
    assert server.received == []


def test_without_a_workspace_a_handle_is_only_text(kit, server):
    kit(workspace=None).call("addNote", text="ref:0000000000000000")
    assert server.received[-1].json() == {"text": "ref:0000000000000000"}


def test_a_masked_reply_is_refused_as_a_file_and_as_text(kit, server):
    server.routes["/thing"] = f"key = {TOKEN}"
    tools = kit(route=Route(auth=Bearer(TOKEN)))
    handle = tools.kept("getThing")
    assert "damaged copy" in tools.call("upload", file=handle).text
    assert "damaged copy" in tools.call("addNote", blob=handle).text
    assert "damaged copy" in tools.call("addNote", text=handle).text
    assert len(server.received) == 1


def test_a_predicate_sees_the_text_of_a_handle(kit, server):
    seen = []
    tools = kit(approve=lambda call: seen.append(call.arguments))
    handle = tools.workspace.add(b"DROP TABLE", "a.sql")
    tools.call("upload", title=handle, file=handle)
    assert seen == [{"title": "DROP TABLE", "file": {"filename": "a.sql", "content": "DROP TABLE"}}]


def test_an_approved_upload_is_sent_in_every_agent(agent, server):
    toolkit, shown = agent.kit(library(server.url), approve="writes", workspace=True), []
    handle = toolkit.workspace.add(PICTURE * 600, "cup.png")
    agent.run(toolkit, Script([("upload", {"file": handle})]), reviewer=lambda given: shown.append(given) or True)
    assert shown == [{"file": handle}]
    assert files_sent(server) == [("cup.png", "image/png", PICTURE * 600)]


def paused(server, tmp_path, arguments):
    """A function that resumes the paused upload with a fresh toolkit, and the question that was asked."""

    def agent(workspace, script):
        return runner.agent(APIMToolkit(library(server.url), approve="writes", workspace=workspace), script)

    def resume(decision, workspace):
        return runner.invoke(agent(workspace, Script()), Command(resume={"decisions": [decision]}))["messages"][-2].text

    runner = LangChain()
    [interrupt] = runner.invoke(agent(Workspace(tmp_path), Script([("upload", arguments)])), ASK)["__interrupt__"]
    stored = pickle.dumps([list(runner.saver.list(None)), interrupt.value])
    return resume, interrupt.value["action_requests"][0]["description"], stored


def test_a_reviewer_sees_the_file_and_the_paused_run_stores_only_its_handle(server, tmp_path):
    content = "Quarterly\n\u202efigures".ljust(200, ".").encode() + b"Totals"
    handle = Workspace(tmp_path).add(content, "q3.csv")
    resume, question, stored = paused(server, tmp_path, {"file": handle, "title": handle})
    assert '"q3.csv": text/csv, 208 bytes. It begins: "Quarterly\\n\\u202efigures...' in question
    assert handle.encode() in stored and b"Totals" not in stored
    resume({"type": "approve"}, Workspace(tmp_path))
    assert files_sent(server)[0] == ("q3.csv", "text/csv", content)


@pytest.mark.parametrize("workspace", [None, True])
def test_an_approved_handle_that_is_gone_sends_nothing(server, tmp_path, workspace):
    resume, _, _ = paused(server, tmp_path, {"title": Workspace(tmp_path).add(b"Quarterly figures")})
    assert resume({"type": "approve"}, workspace).startswith("Not sent")
    assert server.received == []


def test_a_reviewer_may_put_another_handle_in(server, tmp_path):
    wrong, right = (Workspace(tmp_path).add(PICTURE, name) for name in ("wrong.png", "right.png"))
    resume, _, _ = paused(server, tmp_path, {"file": wrong})
    resume({"type": "edit", "edited_action": {"name": "upload", "args": {"file": right}}}, Workspace(tmp_path))
    assert files_sent(server) == [("right.png", "image/png", PICTURE)]


def test_a_download_can_be_uploaded(kit, server):
    server.routes["/thing"] = (200, PICTURE, PNG)
    tools = kit()
    tools.call("upload", file=tools.kept("getThing"))
    assert files_sent(server) == [("cup.png", "image/png", PICTURE)]


@pytest.mark.parametrize(
    "path", ["/home/me/My Pictures/cup.png", r"C:\Users\me\cup.png", "pictures/cup.png\n", "cup.png"]
)
def test_a_file_that_is_only_its_own_path_is_refused(path):
    function = function_of(body(FILE, "image/png"))
    with pytest.raises(ArgumentError, match=r"only the file's path.*base64"):
        function.request({"body": {"filename": "cup.png", "content": path}})
    encoded = base64.b64encode(path.encode()).decode()
    assert function.request({"body": {"filename": "cup.png", "base64": encoded}}).content == path.encode()


@pytest.mark.parametrize("content", ["See pictures/cup.png", "/home/me/teacup.png", "/a/b.png\n/a/cup.png"])
def test_a_file_that_only_mentions_a_path_is_sent(content):
    request = function_of(body(FILE, "image/png")).request({"body": {"filename": "cup.png", "content": content}})
    assert request.content == content.encode()
