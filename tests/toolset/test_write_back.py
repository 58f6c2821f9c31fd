"""What was masked, shaped or cut is never written back, and what only looks so is sent."""

import json
import re

import pytest

from apim_tools import Bearer, FunctionGenerator, Route, Router, Toolset
from apim_tools.toolset.writeback import memory
from tests.loopback import describe
from tests.making import body, parameter, record

TOKEN = "q8Zr2mK4vB7xL1pW"
LONG = " ".join(f"Sentence {number}." for number in range(600))
PARKA = {"id": 1, "name": "Parka", "notes": "Warm and long, with a hood", "cost": 47.25, "tags": ["a", "b", "c"]}
FIELDS = record(
    id="integer",
    name="string",
    notes="string",
    cost="number",
    tags={"type": "array", "items": {"type": "string"}},
    lines={"type": "array", "items": record(sku="string", margin="number")},
    extra={"type": "object"},
)


class Shop:
    def __init__(self, server, stored, route=None, **settings):
        self.server = server
        self.route = Route(auth=Bearer(TOKEN), **route or {})
        self.settings = settings
        server.routes["/records/1"] = lambda _: (200, stored)
        server.routes["/records/2"] = lambda _: (200, {"id": 2})
        server.routes["/records"] = lambda got: (200, [stored, {"id": 2}] if got.method == "GET" else stored)
        self.tools = self.toolset()

    def toolset(self):
        key = [parameter("key", "path")]
        one = {
            method: {"operationId": method, "parameters": key, **({} if method == "get" else body(FIELDS))}
            for method in ("get", "put", "patch")
        }
        many = {"get": {"operationId": "listAll"}, "post": {"operationId": "add", **body(FIELDS)}}
        generator = FunctionGenerator(describe({"/records/{key}": one, "/records": many}, self.server.url))
        return Toolset(generator, router=Router(default=self.route), **self.settings)

    def call(self, tool, /, user="ann", **arguments):
        key = {"key": "1"} if tool in ("get", "put", "patch") else {}
        return self.tools.call(tool, key | arguments, {"user_id": user})

    def read(self):
        return json.loads(self.call("get").text)

    def refuses(self, tool, /, **arguments):
        before = len(self.writes)
        result = self.call(tool, **arguments)
        assert (len(self.writes) == before) == result.text.startswith("Not sent"), result.text
        return len(self.writes) == before

    @property
    def writes(self):
        return [got for got in self.server.received if got.method != "GET"]


@pytest.fixture(autouse=True)
def restart(monkeypatch):
    def forget():
        monkeypatch.setattr(memory, "_in_process", type(memory._in_process)())

    forget()
    return forget


@pytest.mark.parametrize("notes", [f"Calls https://x.example/?key={TOKEN} daily", TOKEN, f"{TOKEN} is the key to use"])
@pytest.mark.parametrize("reader", ["get", "listAll"])
def test_a_mask_is_refused_wherever_it_is_put(server, notes, reader):
    shop = Shop(server, {**PARKA, "notes": notes})
    shop.call(reader)
    masked = notes.replace(TOKEN, "***")
    assert shop.refuses("patch", notes=masked)
    assert shop.refuses("patch", notes=f"Before: {masked}\nAnd more.")
    assert shop.refuses("add", extra={"deep": [{"copy": masked}]})
    assert not shop.refuses("patch", notes="***Sale*** daily\n\n***\n\nCard ****1234…")


def test_the_server_s_own_stars_beside_a_mask_may_be_written(server):
    shop = Shop(server, {**PARKA, "name": "A ***very*** warm coat", "notes": f"key={TOKEN}"})
    shown = shop.read()
    assert not shop.refuses("patch", name=shown["name"])
    assert shop.refuses("patch", notes=shown["notes"])


@pytest.mark.parametrize(
    ("notes", "route"),
    [(TOKEN, {}), (LONG, {"max_reply_chars": 600}), ("Warm", {"shape": lambda data: {**data, "notes": "W"}})],
    ids=["masked", "cut", "shaped"],
)
def test_a_put_may_not_leave_an_altered_field_out_but_may_replace_it(server, notes, route):
    shop = Shop(server, {**PARKA, "notes": notes}, route)
    shown = shop.read()
    del shown["notes"]
    assert shop.refuses("put", **shown)
    assert not shop.refuses("put", **shown, notes="New")


def test_a_user_s_reads_do_not_hinder_another_user(server):
    shop = Shop(server, {**PARKA, "notes": f"key={TOKEN}"})
    shop.read()
    assert not shop.refuses("add", notes="key=***", user="bob")


@pytest.mark.parametrize("shape", [None, lambda data: {**data, "notes": "key="}])
def test_after_a_restart_the_record_is_read_again(server, restart, shape):
    shop = Shop(server, {**PARKA, "notes": f"key={TOKEN}"}, {"shape": shape})
    shown = shop.read()
    restart()
    assert shop.refuses("patch", notes=shown["notes"])


def test_a_database_remembers_for_other_workers_and_holds_no_value(server, restart, tmp_path):
    route = {"shape": lambda data: [{**item, "name": item.get("name", "")[:3]} for item in data]}
    shop = Shop(server, {**PARKA, "notes": f"the key={TOKEN}"}, route, database=tmp_path / "db")
    shop.call("listAll")
    assert not any(b"the key" in path.read_bytes() for path in tmp_path.iterdir())
    restart()
    shop.tools = shop.toolset()
    assert shop.refuses("add", notes="the key=***")
    assert shop.refuses("patch", name="Par")


@pytest.mark.parametrize(
    ("field", "shown", "edited", "own"),
    [
        ("notes", "Warm and…", "Warm and… New!", "Light"),
        ("notes", "Warm and long", "New: Warm and long", PARKA["notes"] + ". New!"),
        ("notes", "Warm and [hidden], with a hood", "Warm and [hidden], with a hood!", PARKA["notes"]),
        ("cost", 47, 47.0, 50),
        ("tags", ["a", "b"], ["a", "b", "d"], ["x"]),
    ],
)
def test_a_shaped_value_is_refused_on_its_own_record(server, field, shown, edited, own):
    shop = Shop(server, PARKA, {"shape": lambda data: {**data, field: shown} if data["id"] == 1 else data})
    shop.read()
    assert shop.refuses("patch", **{field: shown})
    assert shop.refuses("patch", **{field: edited})
    assert not shop.refuses("patch", **{field: own})
    assert not shop.refuses("patch", name="Parka")
    assert not shop.refuses("patch", key="2", **{field: shown})


def test_a_shaped_reply_to_one_creation_does_not_hinder_the_next(server):
    shop = Shop(server, PARKA, {"shape": lambda data: {"notes": data["notes"][:4]}})
    assert not shop.refuses("add", notes="Warm and long")
    assert not shop.refuses("add", notes="Warm and short")


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_put_may_not_drop_what_a_shape_hid(server, wrapped):
    stored = {"id": 1, "name": "Parka", "cost": 47, "created": "2020"}
    shop = Shop(server, {"data": stored} if wrapped else stored, {"shape": lambda _: {"name": "Parka"}})
    text = shop.call("put", name="Coat").text
    assert "- cost:" in text and "created" not in text and "PATCH" in text
    assert not shop.refuses("put", name="Coat", cost=50)
    assert not shop.refuses("patch", name="Coat")


def test_a_put_of_one_object_is_not_taken_for_a_wrapped_record(server):
    shop = Shop(server, PARKA, {"shape": lambda data: {"name": data["name"]}})
    assert shop.refuses("put", extra={"a": 1})


def test_a_patch_may_not_drop_what_a_shape_hid_in_a_list(server):
    shop = Shop(server, {"lines": [{"sku": "a", "margin": 2}]}, {"shape": lambda _: {"lines": [{"sku": "a"}]}})
    assert shop.refuses("patch", lines=[*shop.read()["lines"], {"sku": "b"}])


def test_a_put_under_a_shape_waits_for_a_record_that_cannot_be_read(server):
    shop = Shop(server, PARKA, {"shape": lambda data: data, "retries": 0})
    server.routes["/records/1"] = lambda _: (500, {})
    assert shop.refuses("put", name="Coat")
    server.routes["/records/1"] = lambda got: (404 if got.method == "GET" else 201, {})
    assert not shop.refuses("put", name="Coat")


def test_a_cut_value_is_refused_with_its_note_or_without(server):
    shop = Shop(server, {**PARKA, "notes": LONG}, {"max_reply_chars": 600})
    cut = shop.read()["notes"]
    assert shop.refuses("add", notes=cut)
    assert shop.refuses("patch", notes=cut.partition("…")[0])
    assert not shop.refuses("patch", notes=f"{LONG} More.")


def test_a_cut_list_is_refused_without_its_note(server):
    shop = Shop(server, {"id": 1, "tags": LONG.split()[1::2]}, {"max_reply_chars": 600})
    assert shop.refuses("patch", tags=shop.read()["tags"][:-1])


@pytest.mark.parametrize("reader", ["get", "listAll"])
def test_a_put_may_not_drop_what_a_preview_left_out(server, reader):
    stored = {**PARKA, "notes": LONG, "extra": {f"field{number}": LONG[:90] for number in range(90)}}
    shop = Shop(server, stored, workspace=True)
    assert "Kept as" in shop.call(reader).text
    assert shop.refuses("put", name="Coat", notes=LONG, cost=1, tags=[])
    assert not shop.refuses("put", **stored)


@pytest.mark.parametrize(
    "arguments",
    [
        {"tags": ["a", "… truncated: 3 more of 4 items not shown"]},
        {"tags": ["a", "… paging: next=</records?page=2>"]},
        {"extra": {"_response": {"etag": "7"}}},
        {"extra": {"record": {"_paging": {"next": "/records?page=2"}}}},
        {"notes": "One\n… [900 characters are left out here, from offset=4] …\nTwo"},
        {"notes": "One\n[Kept as ref:0123456789abcdef. Pass the handle as an argument to send this on.]"},
    ],
)
def test_our_own_notes_are_never_sent(server, arguments):
    assert Shop(server, PARKA).refuses("add", **arguments)


def test_an_excerpt_and_the_handle_of_an_altered_text_are_refused(server):
    shop = Shop(server, {**PARKA, "notes": f"{LONG} key={TOKEN}"}, workspace=True)
    handle = re.search(r"ref:\w+", shop.call("get").text)[0]
    excerpt = shop.call("read_reply", handle=handle, fields=["notes"], find="300.").text.splitlines()[1]
    field = re.search(r"ref:\w+", shop.call("read_reply", handle=handle, fields=["notes"]).text)[0]
    assert shop.refuses("add", notes=excerpt)
    assert shop.refuses("add", notes=field)


def test_a_script_may_edit_a_record_that_the_model_read_cut(server):
    shop = Shop(server, {**PARKA, "notes": LONG}, code=True)
    shop.call("get")
    assert not shop.refuses("run_python", code="patch(key='1', notes=get(key='1')['notes'][:900])")


@pytest.mark.parametrize("write", ["patch(key='1', notes=notes)", "call_each('patch', [{'key': '1', 'notes': notes}])"])
def test_nobody_is_asked_to_approve_a_script_s_damage(server, tmp_path, write):
    shop = Shop(server, {**PARKA, "notes": f"key={TOKEN}"}, code=True, approve="writes", database=tmp_path / "db")
    result = shop.call("run_python", code=f"notes = get(key='1')['notes']\n{write}")
    assert result.question is None and "had a secret" in result.text and not shop.writes
