import json

import pytest

from apim_tools import Bearer, Route, Workspace
from tests.toolset.workspace.kit import PICTURE, PNG, book, handle_in, paged, rows_in

TOKEN = "sk-9f86d081884c7d659a2f"
LONG_TEXT = "".join(f"Line {number}\n" for number in range(5000))


def test_only_a_toolkit_with_a_workspace_has_read_reply(kit, framework):
    assert kit(framework=framework).tools.keys() - kit(framework=framework, workspace=None).tools.keys() == {
        "read_reply"
    }


@pytest.mark.parametrize("reply", [{"id": 1}, [1, 2], (204, b""), (404, {"message": "No such thing"})])
def test_a_short_complete_reply_is_unchanged(kit, server, reply):
    server.default = reply
    assert kit().call("getThing") == kit(workspace=None).call("getThing")


def test_a_short_text_is_whole_with_a_handle(kit, server):
    server.default = "Open on Sundays."
    tools = kit()
    text = tools.call("getThing").text
    assert text.startswith("Open on Sundays.\n")
    assert tools.workspace.get(handle_in(text)).read() == b"Open on Sundays."


def test_a_short_page_is_whole_with_a_handle(kit, server):
    server.default = paged(5, size=2)
    page, footnote = kit().call("listBooks").text.splitlines()
    assert json.loads(page)[:2] == [book(0), book(1)]
    assert handle_in(footnote) and "all_pages=true" in footnote


def test_a_long_list_shows_its_count_its_fields_and_its_first_items(kit, server, framework):
    server.default = paged(70)
    text = kit(framework=framework).call("listBooks").text
    assert len(text) <= 4000
    for part in ("30 items", "all_pages=true", "author.{login,id}", "labels.{name}", '"title":"Book 3"', "fields="):
        assert part in text


def test_a_long_list_shows_what_tells_its_items_apart(kit, server):
    defaults = {"original_author_id": 0, "pin_order": 0, "time_estimate": 0, "is_locked": False, "comments": 0}
    people = [{"id": number % 3, "login": f"u{number % 3}", "username": f"u{number % 3}"} for number in range(50)]
    server.default = [{**defaults, **book(number), "assignees": [people[number]]} for number in range(50)]
    first = rows_in(kit().call("getThing").text)[0]
    assert first.keys() >= {"id", "title", "labels.name", "assignees.login"}
    assert not first.keys() & {"pin_order", "assignees.username"}


def test_a_text_tells_its_bytes_where_they_are_not_its_characters(kit, server):
    server.default = (200, "café\n".encode() * 1000, {"Content-Type": "text/plain"})
    assert "5000 characters (6000 bytes)" in kit().call("getThing").text


def test_a_long_page_shows_what_lies_beside_its_items(kit, server):
    server.default = {"total": 30, "data": [book(number) for number in range(30)]}
    assert '{"total":30}' in kit().call("getThing").text


def test_a_long_text_shows_its_head_and_its_tail(kit, server):
    server.default = LONG_TEXT
    text = kit().call("getThing").text
    assert len(text) <= 4000 and "Line 0\n" in text and "Line 4999" in text and "pass the handle" in text


def test_a_write_shows_what_was_made_in_a_quarter_of_the_room(kit, server):
    links = {f"link{number}_url": "https://example.com/" + "a" * 60 for number in range(40)}
    server.default = (201, {**links, "owner": book(1), "text": "Call Ann", "number": 77, "state": "open"})
    text = kit().call("addNote", text="Call Ann").text
    assert len(text) <= 1000
    assert all(part in text for part in ("HTTP 201", '"number":77', '"text":"Call Ann"', '"state":"open"'))


def test_a_binary_reply_is_a_handle_with_its_name(kit, server, framework):
    server.default = (200, PICTURE, PNG)
    tools = kit(framework=framework)
    text = tools.call("getThing").text
    entry = tools.workspace.get(handle_in(text))
    assert all(part in text for part in ("cup.png", "image/png", "2056 bytes"))
    assert (entry.filename, entry.media_type, entry.read()) == ("cup.png", "image/png", PICTURE)


def test_what_is_kept_is_the_bytes_as_they_arrived(kit, server):
    content = json.dumps([book(number) for number in range(30)], indent=3).encode("utf-16")
    server.default = (200, content, {"Content-Type": "application/json"})
    tools = kit()
    assert tools.workspace.get(tools.kept("getThing")).read() == content


def test_what_is_kept_is_masked_and_shaped(kit, server):
    server.default = [{"key": TOKEN, "salary": 1, "blurb": "Words. " * 40}] * 30
    tools = kit(route=Route(auth=Bearer(TOKEN), shape=lambda items: [{**item, "salary": None} for item in items]))
    text = tools.call("getThing").text
    assert "can't be sent as a file" in text
    assert json.loads(tools.workspace.get(handle_in(text)).read())[0].items() >= {("key", "***"), ("salary", None)}


def test_the_end_of_a_long_error_can_be_read(kit, server):
    server.default = (500, LONG_TEXT)
    tools = kit()
    outcome = tools.call("getThing")
    assert not outcome.ok and outcome.text.startswith("HTTP 500") and len(outcome.text) <= 4000
    assert "Line 4999" in tools.read(handle_in(outcome.text), find="4999").text


ODD = [
    LONG_TEXT,
    ["a" * 9000],
    list(range(5000)),
    [[1, 2]] * 2000,
    [None, {}, "a", {"a": 1}] * 900,
    {f"key{number}": {"id": number} for number in range(3000)},
    {"k" * 9000: 1},
    {"": {"": "a" * 9000}},
    (200, '"' + "a" * 9000 + '"', {"Content-Type": "application/json"}),
    (200, "[" * 300 + '"' + "a" * 9000 + '"' + "]" * 300),
    (200, PICTURE, {"Content-Disposition": f"attachment; filename={'a' * 250}"}),
]


@pytest.mark.parametrize("reply", ODD, ids=range(len(ODD)))
@pytest.mark.parametrize(("preview_chars", "max_reply_chars"), [(200, 20_000), (4000, 300), (4000, 20_000)])
def test_previews_and_answers_fit_whatever_the_content(kit, server, reply, preview_chars, max_reply_chars):
    server.default = reply
    tools = kit(workspace=Workspace(preview_chars=preview_chars), route=Route(max_reply_chars=max_reply_chars))
    read, written = tools.call("getThing").text, tools.call("addNote").text
    assert len(read) <= min(preview_chars, max_reply_chars) and len(written) <= min(preview_chars // 4, max_reply_chars)
    for arguments in ({}, {"find": "a"}, {"fields": ["a"]}, {"offset": 1}):
        assert 0 < len(tools.read(handle_in(written), **arguments).text) <= max_reply_chars
