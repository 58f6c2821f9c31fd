"""What happens after a yes, where the record may have changed."""

import asyncio
import json

import pytest
from langgraph.types import Command

from langchain_apim import APIMToolkit
from tests.making import parameter, record
from tests.toolset.agents import LangChain, Script
from tests.toolset.preview.items import ID, ITEM, ask, changes, generator, toolset, writes

IF_MATCH = [parameter("If-Match", "header")]


def test_a_name_stands_for_its_object_whatever_else_changes_in_it(server):
    stored = {"note": {"id": 1, "login": "ann", "visits": 1}}
    tools = toolset(server, stored)
    first, second = (ask(tools, {**ID, "note": "bob"}) for _ in range(2))
    assert changes(first) == {"note": ("ann", "bob")}
    stored["note"]["visits"] = 2
    assert tools.resume(first.id, True).ok
    stored["note"]["login"] = "cy"
    assert 'note is now "cy"' in tools.resume(second.id, True).text


def test_a_read_that_fails_only_the_second_time_stops_the_write(server):
    tools = toolset(server, {"price": 89})
    question = ask(tools, {**ID, "price": 79})
    server.routes["/items/7"] = (403, {})
    assert "could not be read again" in tools.resume(question.id, True).text
    assert not writes(server)


def test_a_put_does_not_overwrite_a_text_that_changed(server):
    tools = toolset(server, (200, "<old/>", {"Content-Type": "text/xml"}), "put")
    question = ask(tools, {**ID, "price": 79})
    server.routes["/items/7"] = (200, "<new/>", {"Content-Type": "text/xml"})
    assert "its content has changed" in tools.resume(question.id, True).text
    assert not writes(server)


def test_what_a_shape_hides_is_neither_stored_nor_told(server, tmp_path):
    stored = {"name": "Parka", "size": {"hidden-key": "hidden-value"}}
    settings = {"database": tmp_path / "agents.db"}
    tools = toolset(server, stored, "put", shape=lambda item: {"name": item["name"]}, settings=settings)
    question = ask(tools, {**ID, "name": "Coat", "size": {"arm": 60}})
    stored["size"]["hidden-key"] = "hidden-too"
    text = tools.resume(question.id, True).text
    assert "size has changed" in text
    assert "hidden-" not in question.text + text
    assert not any(b"hidden-" in file.read_bytes() for file in tmp_path.iterdir())


@pytest.mark.parametrize(("etag", "sent"), [('"v1"', '"v1"'), ('W/"v1"', None)])
@pytest.mark.parametrize("layout", ["flat", "grouped"])
def test_if_match_gets_a_strong_etag_and_a_file_is_still_sent(server, layout, etag, sent):
    schema = record(photo={"type": "string", "format": "binary"})
    described = ("put", schema, "multipart/form-data", IF_MATCH)
    stored = (200, {"name": "Parka"}, {"ETag": etag})
    tools = toolset(server, stored, *described, layout=layout, settings={"workspace": True})
    photo = {"photo": tools.workspace.add(b"\x89PNG\0", filename="parka.png")}
    question = ask(tools, {**ID, **photo} if layout == "flat" else {"path": ID, "body": photo})
    assert changes(question) == {"photo": (None, "(the file parka.png)")}
    assert tools.resume(question.id, True).ok
    assert writes(server)[0].headers["If-Match"] == sent
    assert b"\x89PNG\0" in writes(server)[0].body


@pytest.mark.parametrize(
    ("edit", "meanwhile", "sent"),
    [
        ({"id": "7", "name": "Coat"}, {"price": 1}, ("/items/7", '"7"')),
        ({"id": "7", "name": "Coat"}, {"name": "Theirs"}, None),
        ({"id": "7", "note": "Mine"}, {"note": "Theirs"}, None),
        ({"id": "7", "size": {"arm": 61}}, {"size": {"arm": 60, "leg": 90}}, ("/items/7", '"7"')),
        ({"id": "8", "price": 79}, {"price": 1}, ("/items/8", '"8"')),
    ],
)
@pytest.mark.parametrize("asynchronous", [False, True])
def test_an_edit_is_checked_by_the_fields_and_the_record_that_it_names(server, asynchronous, edit, meanwhile, sent):
    stored = {"name": "Parka", "price": 89, "size": {"arm": 60}}
    server.routes["/items/7"] = (200, stored, {"ETag": '"7"'})
    server.routes["/items/8"] = (200, {"price": 5}, {"ETag": '"8"'})

    kit = APIMToolkit(generator(server, "patch", ITEM, "application/json", IF_MATCH), approve="writes")
    agent = LangChain().agent(kit, Script([("write", {**ID, "price": 79})]))
    thread = {"configurable": {"thread_id": "1"}}

    def invoke(given):
        return asyncio.run(agent.ainvoke(given, thread)) if asynchronous else agent.invoke(given, thread)

    invoke({"messages": [("user", "Change it.")]})
    stored.update(meanwhile)
    decision = {"type": "edit", "edited_action": {"name": "write", "args": edit}}
    [told] = [
        each.text for each in invoke(Command(resume={"decisions": [decision]}))["messages"] if each.type == "tool"
    ]
    assert [(each.path, each.headers["If-Match"]) for each in writes(server)] == ([sent] if sent else [])
    assert told.startswith(f"The reviewer changed the arguments to {json.dumps(edit)}.")


def test_a_call_each_sends_those_whose_records_are_unchanged(server):
    stored = {"price": 89}
    tools = toolset(server, stored, settings={"code": True})
    server.routes["/items/8"] = {"price": 45}
    code = 'call_each("write", [{"id": "7", "price": 79}, {"id": "8", "price": 40}])'
    question = tools.call("run_python", {"code": code}).question
    assert [(each["call"], each["before"]) for each in question.changes] == [(0, 89), (1, 45)]
    stored["price"] = 99
    assert "price is now 99" in tools.resume(question.id, True).text
    assert [each.path for each in writes(server)] == ["/items/8"]
