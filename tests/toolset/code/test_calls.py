import json
import logging
import pickle
import threading
from contextvars import ContextVar

import httpx
import pytest

import apim_tools
from apim_tools import Bearer, Code, Deny, FunctionGenerator, Route, Router, Workspace
from langchain_apim import APIMToolkit
from tests.loopback import describe
from tests.making import body, record
from tests.toolset.agents import LangChain, Outcome
from tests.toolset.code.scripts import output, paged_shop, run, skus
from tests.toolset.shop import operation, sent, shop


def test_a_tool_gives_its_whole_reply(framework, server):
    server.default = [{"n": n, "text": "x" * 100} for n in range(2000)]
    assert run(shop(server.url), "sum(item['n'] for item in listItems(limit=5))", framework).text == "1999000"


def test_a_failure_is_a_runtime_error_with_the_replys_text(server):
    server.default = (404, {"message": "No such shelf"})
    outcome = run(shop(server.url), "try: listItems()\nexcept RuntimeError as error: print(error)")
    assert outcome.ok and "404" in outcome.text and "No such shelf" in outcome.text


@pytest.mark.parametrize(("content", "kind"), [(b'"\\ud800"', "str"), (b"[%d]" % 10**30, "list"), (b"", "NoneType")])
def test_an_odd_reply_reaches_the_script(server, content, kind):
    server.default = (200, content, {"Content-Type": "application/json"})
    assert run(shop(server.url), "type(listItems()).__name__") == Outcome(True, kind)


def test_a_script_has_exactly_the_rights_of_a_tool_call(framework, server, caplog):
    server.default = lambda received: {"echo": received.headers["Authorization"], "private": 1}
    generator = FunctionGenerator(shop(server.url), operations=["addItem"], fixed={"count": 4})
    route = Route(auth=Bearer(lambda call: f"token-of-{call.context}"), shape=lambda data: {"echo": data["echo"]})
    with apim_tools.context("ann"), caplog.at_level(logging.INFO, "apim_tools"):
        code = "print(call_each('addItem', [{'sku': 'a'}, {'count': 9}]))\nlistItems()"
        text = run(generator, code, framework, router=Router(default=route)).text
    assert "echo" in text and "token-of-ann" not in text and "private" not in text
    assert "name 'listItems' is not defined" in text
    assert sent(server) == [{"sku": "a", "count": 4}]
    assert server.received[0].headers["Authorization"] == "Bearer token-of-ann"
    assert sorted(str(each.error) for each in caplog.records if hasattr(each, "tool")) == ["None", "arguments"]


def test_a_script_follows_live_changes(server):
    document = shop(server.url)
    tool = LangChain().tools(APIMToolkit(FunctionGenerator(document, refresh=0), code=True))["run_python"]
    document["paths"]["/weather"] = {"put": operation("setWeather")}
    assert "removed" in tool.invoke({"code": "setWeather()\ngetWeather()"})
    assert [received.method for received in server.received] == ["PUT"]


def test_a_hint_names_no_tool_that_the_user_is_not_offered():
    rules = [Deny("addItem")]
    assert "Did you mean addItem" in run(shop("http://127.0.0.1:9"), "addItems()").text
    assert "mean addItem" not in run(shop("http://127.0.0.1:9"), "addItems()", rules=rules).text


def test_dashes_become_underscores_and_builtins_and_helpers_keep_their_names(server):
    names = ["get-item", "list", "save", "import"]
    document = describe({f"/{name}": {"get": operation(name)} for name in names}, server.url)
    code = """
for tool in list([get_item, list_, save_, import_]): tool()
call_each("get-item", [{}])
call_each(list_, [{}])
"""
    assert run(document, code).ok
    assert [received.path[1:] for received in server.received] == [*names, "get-item", "list"]


def test_all_items_gives_every_page_with_the_filters(framework, server):
    code = "[item['id'] for item in all_items('listItems', colour='red')]"
    assert run(paged_shop(server), code, framework).text == "[0,1,2,3,4,5,6]"
    assert all(("colour", "red") in received.query for received in server.received)


def test_all_items_raises_rather_than_give_a_part(server):
    document = paged_shop(server)
    pages = server.routes["/items"]
    server.routes["/items"] = lambda received: (403, {}) if ("page", "3") in received.query else pages(received)
    outcome = run(document, "all_items('listItems')")
    assert not outcome.ok and "incomplete" in outcome.text and "403" in outcome.text


def test_all_items_gives_shaped_items_and_raises_where_a_shaped_page_is_no_list(server):
    def shaped(shape):
        return run(paged_shop(server, 4), "all_items('listItems')", router=Router(default=Route(shape=shape)))

    assert shaped(lambda page: [{"n": item["id"]} for item in page]).text == '[{"n":0},{"n":1},{"n":2},{"n":3}]'
    assert "no list" in shaped(len).text


@pytest.mark.parametrize(
    ("code", "requests"), [("all_items('listItems')", 2), ("listItems()\ncall_each('listItems', [{}, {}])", 1)]
)
def test_max_calls_counts_each_page_and_each_call_of_a_batch(server, code, requests):
    assert "max_calls" in run(paged_shop(server), code, code=Code(max_calls=2)).text
    assert len(server.received) == requests


def test_call_each_runs_side_by_side_in_the_callers_context_and_keeps_the_order(framework, server):
    together, trace = threading.Barrier(5, timeout=20), ContextVar("trace")
    server.default = lambda received: (
        together.wait(),
        (400 if received.json()["count"] == 3 else 200, received.json()),
    )[1]
    trace.set("of-the-caller")
    router = Router(default=Bearer(lambda call: trace.get()))
    outcome = run(shop(server.url), "call_each('addItem', [{'count': n} for n in range(5)])", framework, router=router)
    entries = json.loads(output(outcome.text))
    assert [entry.get("data") for entry in entries] == [{"count": 0}, {"count": 1}, {"count": 2}, None, {"count": 4}]
    assert entries[3]["ok"] is False and "400" in entries[3]["error"]
    assert {received.headers["Authorization"] for received in server.received} == {"Bearer of-the-caller"}


def test_call_each_slows_down_and_says_why_where_the_server_takes_one_call_at_a_time(framework, server):
    database, first_ten = threading.Lock(), threading.Barrier(10, timeout=30)

    def write(_):
        if len(server.received) <= 10:
            first_ten.wait()  # On a busy machine they would arrive too far apart to collide.
        if not database.acquire(blocking=False):
            return 503, {}
        threading.Event().wait(0.3 if len(server.received) <= 10 else 0)
        database.release()
        return {}

    server.default = write
    code = "[each.get('error', '')[-30:] for each in call_each('addItem', [{}] * 30)]"
    errors = json.loads(output(run(shop(server.url), code, framework).text))
    assert "loop sends one at a time" in "".join(errors[:10]) and not any(errors[-5:])
    assert len(server.received) == 30


def test_an_error_tells_the_line_the_cause_what_was_printed_and_the_writes_sent(framework, server):
    server.default = lambda received: (409 if b'"b"' in received.body else 200, {})
    code = "listItems()\ncall_each('addItem', [{'sku': 'a'}, {'sku': 'b'}, {'size': 1}])\nprint('half way')\n{}['sku']"
    outcome = run(shop(server.url), code, framework)
    place, cause, heading, first, second, refused, third, *printed = outcome.text.splitlines()
    assert not outcome.ok and "line 4: {}['sku']" in place and cause.startswith("KeyError") and "(2)" in heading
    assert first == '- addItem {"sku":"a"}' and second.startswith('- addItem {"sku":"b"} -> HTTP 409')
    assert refused == "Writes that were refused (1):" and third.startswith('- addItem {"size":1} -> Not sent')
    assert printed == ["Printed:", "half way"] and sorted(skus(server)) == ["a", "b"]


def test_files_pass_through_a_script_by_their_handles(server):
    picture, workspace = b"\x89PNG\r\n\x1a\n\xff\x00", Workspace()
    server.routes["/weather"] = (200, picture, {"Content-Type": "image/png"})
    document = shop(server.url)
    file = record(file={"type": "string", "format": "binary"})
    document["paths"]["/files"] = {"post": {"operationId": "upload", **body(file, "multipart/form-data")}}
    code = f"""
upload(file=save(load(getWeather()) + b'!', 'map.png'))
[save(load('{workspace.add(b"a,b", "in.csv")}').upper(), 'out.csv'), load(save({{'n': 1}}, 'n.json'))]
"""
    handle, data = json.loads(run(document, code, workspace=workspace).text)
    assert (workspace.get(handle).filename, workspace.get(handle).read(), data) == ("out.csv", b"A,B", {"n": 1})
    assert picture + b"!" in server.received[-1].body and b"map.png" in server.received[-1].body


def test_a_long_result_is_kept_and_previewed(server):
    tools = LangChain().tools(APIMToolkit(shop(server.url), code=True))
    text = tools["run_python"].invoke({"code": "[{'n': n} for n in range(5000)]"})
    assert len(text) <= 4000
    assert "4999" in tools["read_reply"].invoke({"handle": text[text.index("ref:") :][:20], "offset": 4999})


def test_each_description_ends_with_its_replys_outline_only_where_scripts_need_it():
    reply = {"200": {"description": "", **body({"type": "array", "items": record(id="integer")})["requestBody"]}}
    document = describe(
        {"/items": {"get": {"operationId": "items", "description": "Word. " * 500, "responses": reply}}}
    )

    def description(**settings):
        return LangChain().tools(APIMToolkit(document, **settings))["items"].description

    assert description(code=True).endswith("\nReturns: [{id}]") and len(description(code=True)) <= 1024
    assert "Returns" not in description() + description(code=True, router=Router(default=Route(shape=len)))


def test_a_field_that_may_be_a_scalar_is_not_outlined_as_a_list():
    array = {"type": "array", "items": {}}
    fields = record(value={"anyOf": [{"type": "string"}, array]}, tags={"anyOf": [array, {"type": "null"}]})
    reply = {"200": {"description": "", **body(fields)["requestBody"]}}
    toolkit = APIMToolkit(describe({"/items": {"get": {"operationId": "items", "responses": reply}}}), code=True)
    assert LangChain().tools(toolkit)["items"].description.endswith("Returns: {value, tags: [...]}")


def test_the_definition_is_small_and_a_toolkit_with_code_can_be_pickled(server):
    toolkit = pickle.loads(pickle.dumps(APIMToolkit(shop(server.url), code=Code(max_calls=77))._registry))
    definition = toolkit.builtins["run_python"].definition
    whole = json.dumps([definition.name, definition.description, definition.json_schema])
    assert len(definition.description) <= 1024 and len(whole) <= 1700 and "77 calls" in whole


@pytest.mark.parametrize("dialect", ["portable", "strict", "gemini"])
def test_a_scripts_values_are_sent_as_they_are_in_every_dialect(server, dialect):
    add = operation("add", body={"anything": {}, "price": {"type": "number"}, "tags": {"type": "array"}})
    generator = FunctionGenerator(describe({"/items": {"post": add}}, server.url), dialect=dialect)
    code = "from decimal import Decimal\nadd(anything='42', price=Decimal('0.12345678901234567891'), tags=('1', 2))"
    assert run(generator, code).ok
    assert server.received[0].body == b'{"anything":"42","price":0.12345678901234567891,"tags":["1",2]}'


def test_with_search_every_operation_can_be_called(framework, server):
    assert run(shop(server.url), "addItem(sku='a')", framework, search=True).ok
    assert skus(server) == ["a"]


def test_a_saved_decimal_keeps_its_digits(server):
    workspace, digits = Workspace(), "1.12345678901234567890123"
    code = f"from decimal import Decimal\nsave([Decimal('{digits}'), 'é'], 'a.json')"
    handle = run(shop(server.url), code, workspace=workspace).text
    assert workspace.get(handle).read().decode() == f'[{digits}, "é"]'


def test_call_each_sends_nothing_for_an_entry_that_is_none(server):
    outcome = run(shop(server.url), "[each['ok'] for each in call_each('addItem', [None, {'sku': 'a'}])]")
    assert output(outcome.text) == "[false,true]" and len(server.received) == 1


def test_all_items_of_a_write_says_that_it_succeeded_and_shows_its_reply(server):
    server.default = {"id": 7}
    outcome = run(shop(server.url), "all_items('addItem', sku='a')")
    assert not outcome.ok and 'succeeded, but its reply holds no list: {"id":7}' in outcome.text


def test_a_withheld_read_raises_and_a_withheld_write_does_not(server):
    server.default, router = {"private": 1}, Router(default=Route(shape=lambda data: data["public"]))
    read, write = (run(shop(server.url), code, router=router) for code in ("listItems()", "addItem(sku='a')"))
    assert (read.ok, write.ok) == (False, True) and "not shown" in read.text and "not shown" in write.text


def test_a_stream_that_outlasts_the_deadline_is_not_given_as_whole():
    def lines():
        yield b'{"n": 1}\n'
        raise TimeoutError

    response = httpx.Response(200, headers={"Content-Type": "application/x-ndjson"}, content=lines())
    outcome = run(
        shop("http://127.0.0.1"), "listItems()", router=Router(transport=httpx.MockTransport(lambda _: response))
    )
    assert not outcome.ok and "RuntimeError" in outcome.text and "only its start" in outcome.text


def test_a_script_learns_where_an_accepted_job_is(server):
    server.default = (202, b"", {"Location": "/jobs/42"})
    assert run(shop(server.url), "addItem(sku='a')['location']").text.endswith("/jobs/42")


@pytest.mark.parametrize(
    ("body", "fields"),
    [({"status": "queued", "location": "Oslo"}, {"status": "queued", "location": "Oslo"}), ([7], {"body": [7]})],
)
def test_where_a_job_is_hides_no_field_of_the_body(server, body, fields):
    server.default = (202, body, {"Location": "/jobs/42"})
    script = f"job = addItem(sku='a')\njob.pop('_response')['location'].endswith('/jobs/42') and job == {fields}"
    assert run(shop(server.url), script).text == "true"


def test_a_masked_file_cannot_be_copied_through_a_script(server):
    server.default = (200, b"\x89PNG\0token-4711-abc\0", {"Content-Type": "image/png"})
    outcome = run(shop(server.url), "save(load(listItems()), 'a.png')", router=Router(default=Bearer("token-4711-abc")))
    assert not outcome.ok and "would be damaged" in outcome.text


def test_a_scripts_own_names_leave_next_alone(server):
    code = "_type = _list = _next = _lazy = _settled = 'bug'\nnext(x for x in [1, 2])"
    assert run(shop(server.url), code) == Outcome(True, "1")
