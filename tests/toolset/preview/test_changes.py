"""What a reviewer is shown of a write."""

import json
from decimal import Decimal

import pytest
from pydantic import SecretStr

from apim_tools import Database, Toolset
from tests.loopback import describe
from tests.making import body, parameter, record
from tests.toolset.preview.items import ID, ITEM, MERGE, STEPS, ask, changes, preview, toolset, writes

JSON = {"Content-Type": "application/json"}
ANY_STEPS = {"type": "array", "items": {"type": "object"}}


@pytest.mark.parametrize("dialect", ["portable", "strict", "gemini"])
@pytest.mark.parametrize("layout", ["flat", "grouped"])
def test_every_layout_and_dialect_shows_the_same(server, dialect, layout):
    stored = {"price": 89, "note": "Old", "size": {"arm": 60}}
    version = [parameter("api-version")]
    tools = toolset(server, stored, "patch", ITEM, MERGE, version, dialect=dialect, layout=layout)
    fields = {"price": 79, "size": {"arm": 61} if dialect == "portable" else '{"arm": 61}'}
    flat = {**ID, "api_version": "2", **fields, "set_null": ["note"]}
    grouped = {"path": ID, "query": {"api-version": "2"}, "body": fields, "set_null": ["body.note"]}
    question = ask(tools, flat if layout == "flat" else grouped)
    assert changes(question) == {"price": (89, 79), "size.arm": (60, 61), "note": ("Old", None)}
    assert server.received[0].target == "/items/7?api-version=2"
    assert tools.resume(question.id, True).ok


@pytest.mark.parametrize(
    "wrap",
    [
        lambda item: {"data": item, "name": "a reply"},
        lambda item: {"product": item, "links": {"self": "/"}},
        lambda item: {"result": {"item": item}},
        lambda item: {"results": [item]},
        lambda item: {**item, "owner": {"name": "Ann", "price": 1, "note": "Hers"}},
    ],
)
def test_the_record_is_found_in_its_envelope(server, wrap):
    tools = toolset(server, wrap({"id": 7, "name": "Parka", "price": 89}))
    assert changes(ask(tools, {**ID, "price": 79})) == {"price": (89, 79)}


def test_a_body_may_have_an_envelope_that_the_reply_lacks(server):
    tools = toolset(server, {"id": 7, "price": 89}, "patch", record(item=ITEM))
    assert changes(ask(tools, {**ID, "item": {"price": 79}})) == {"item.price": (89, 79)}


def test_items_are_matched_by_id(server):
    stored = {"lines": [{"id": 1, "count": 1}, {"id": 2, "count": 2, "total": 8}, {"id": 3}]}
    question = ask(toolset(server, stored), {**ID, "lines": [{"id": 2, "count": 5}, {"id": 1, "count": 1}, {"id": 4}]})
    assert changes(question) == {
        "lines[id=2].count": (2, 5),
        "lines[id=3]": ({"id": 3}, None),
        "lines[id=4]": (None, {"id": 4}),
    }
    assert "lines: the items change their order" in question.text


def test_a_put_leaves_out_only_what_it_could_set(server):
    stamp = {"type": "string", "readOnly": True}
    schema = record(id="string", name="string", made=stamp, size=record(arm="number", checked=stamp))
    stored = {"id": "7", "name": "Parka", "made": "May", "views": 3, "size": {"arm": 60, "checked": "June"}}
    tools = toolset(server, stored, "put", schema, layout="grouped")
    assert changes(ask(tools, {"path": ID, "body": {"name": "Parka"}})) == {"size.arm": (60, None)}


def test_a_form_has_no_types(server):
    schema = record(price="string", name="string")
    tools = toolset(server, {"price": 89, "name": "Parka"}, "post", schema, "application/x-www-form-urlencoded")
    assert changes(ask(tools, {**ID, "price": "89", "name": "Coat"})) == {"name": ("Parka", "Coat")}


def test_numbers_keep_their_digits_and_true_is_not_one(server):
    stored = (200, '{"price": 0.12345678901234567890123, "size": {"arm": 1.10, "on": 1}}', JSON)
    arguments = {**ID, "price": Decimal("0.12345678901234567890124"), "size": {"arm": 1.1, "on": True}}
    question = ask(toolset(server, stored), arguments)
    assert "price: 0.12345678901234567890123 → 0.12345678901234567890124" in question.text
    assert json.loads(json.dumps(changes(question))).keys() == {"price", "size.on"}


def test_each_step_of_a_patch_sees_the_earlier_ones(server):
    steps = [{"op": "remove", "path": "/lines/0"}] * 2 + [{"op": "test", "path": "/lines/0", "value": "c"}]
    question = ask(toolset(server, {"lines": ["a", "b", "c"]}, "patch", ANY_STEPS, STEPS), {**ID, "body": steps})
    assert [each["before"] for each in question.changes] == ["a", "b"]


def test_copies_of_copies_stay_small(server):
    steps = [{"op": "copy", "from": "", "path": f"/copy{number}"} for number in range(80)]
    tools = toolset(server, {"name": "Parka"}, "patch", ANY_STEPS, STEPS)
    assert len(preview(ask(tools, {**ID, "body": steps}))) < 20_000


def test_a_huge_change_is_cut_and_says_so(server):
    stored = {"name": "a" * 9000 + "old", "size": {f"part{number}": 1 for number in range(5000)}}
    tools = toolset(server, stored, "put")
    question = ask(tools, {**ID, "name": "a" * 9000 + "new", "size": {"part0": 1}})
    assert len(preview(question)) < 6000
    assert 'aold" (cut from 9,005 characters) → …' in question.text
    assert "4,960 more of 5,000 changes are not shown: size.part40" in question.text
    assert len(question.changes) == 300
    stored["size"]["part4999"] = 2
    assert "size.part4999 is now 2" in tools.resume(question.id, True).text


@pytest.mark.parametrize(
    ("stored", "why"),
    [
        ((200, "<item/>", {"Content-Type": "text/xml"}), "is not a JSON record"),
        ((200, b"\x89PNG\0", {"Content-Type": "image/png"}), "is a file"),
        ((204, ""), "is empty"),
        ((200, '{"size":' * 300 + "1" + "}" * 300, JSON), "is nested too deeply"),
    ],
)
def test_a_reply_without_fields_is_told(server, stored, why):
    tools = toolset(server, stored, "put")
    question = ask(tools, {**ID, "price": 79})
    assert f"can't be listed, because the reply {why}" in question.text
    assert tools.resume(question.id, True).ok


def test_a_name_cannot_forge_a_line(server):
    question = ask(toolset(server, {"size": {"a\n  price: 1 → 2": 1}}, "put"), {**ID, "size": {}})
    assert len(preview(question).splitlines()) == 2


@pytest.mark.parametrize("price", [89, 79])
def test_nothing_tells_whether_a_hidden_value_is_the_written_one(server, price):
    tools = toolset(server, {"name": "Parka", "price": price}, shape=lambda item: {"name": item["name"]})
    question = ask(tools, {**ID, "price": 79})
    assert preview(question).splitlines()[1] == "  price: (not in the reply) → 79"
    assert changes(question) == {"price": (None, 79)}


def test_a_copy_does_not_reveal_a_hidden_value(server):
    tools = toolset(server, {"name": "Parka", "cost": 31337}, "patch", ANY_STEPS, STEPS, shape=lambda _: {"name": "P"})
    question = ask(tools, {**ID, "body": [{"op": "copy", "from": "/cost", "path": "/name"}]})
    assert changes(question) == {"name": ("P", "(the value of cost)")}


def test_fixed_values_are_compared_but_a_secret_one_is_never_shown(server):
    stored = {"name": "Parka", "note": "4321", "price": 89}
    tools = toolset(server, stored, "put", fixed={"name": "Coat", "note": SecretStr("1234")})
    question = ask(tools, {**ID, "price": 89})
    assert changes(question) == {"name": ("Parka", "Coat")}
    stored["note"] = "5678"
    told = question.text + tools.resume(question.id, True).text
    assert not writes(server)
    assert not any(secret in told for secret in ("1234", "4321", "5678"))


def test_the_audit_trail_gets_no_password_and_no_handles_content(server, tmp_path):
    database = Database(tmp_path / "agents.db")
    tools = toolset(server, {"password": "hunter1", "note": "Old"}, settings={"database": database, "workspace": True})
    handle = tools.workspace.add(b"A long letter", filename="letter.txt")
    question = ask(tools, {**ID, "password": "hunter2", "note": handle, "lines": [{"api_key": "hunter3"}]})
    assert 'note: "Old" → "A long letter"' in question.text
    assert tools.resume(question.id, True).ok
    [written] = database.calls(writes=True)
    assert {"field": "note", "before": "Old", "after": handle} in written["changes"]
    assert "hunter" not in str(written)


def test_a_stored_secrets_content_is_neither_shown_nor_recorded(server, tmp_path):
    named = [parameter("name", "path", required=True)]
    write = {"operationId": "write", "parameters": named, **body(record(type="string", data="object"))}
    paths = {"/secrets/{name}": {"get": {"operationId": "read", "parameters": named}, "patch": write}}
    server.default = {"type": "Opaque", "data": {"db": "old-value"}}
    database = Database(tmp_path / "agents.db")
    tools = Toolset(describe(paths, server.url), approve="writes", database=database)
    question = ask(tools, {"name": "app", "type": "tls", "data": {"db": "new-value"}})
    assert changes(question) == {"type": ("Opaque", "tls"), "data.db": ("***", "***")}
    assert tools.resume(question.id, True).ok
    assert "old-value" not in question.text and "-value" not in str(list(database.calls()))
