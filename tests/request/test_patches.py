"""JSON Patch (RFC 6902) and merge patch (RFC 7396), as real descriptions give them."""

import httpx
import pytest

from apim_tools import ArgumentError, FunctionGenerator, Route, Router
from langchain_apim import APIMToolkit
from tests.loopback import describe
from tests.making import body, function_of, parameter, record, ref, sent

PATCH, MERGE = "application/json-patch+json", "application/merge-patch+json"
STRATEGIC = "application/strategic-merge-patch+json"
STEP = record("op", "path", "value", op="string", path="string", value={"type": "object", "nullable": True})
STEPS = {"type": "array", "items": STEP}
CHANGES = [
    *({"op": "replace", "path": "/a", "value": value} for value in ("Oslo", 0, None, [1], {"b": False})),
    {"op": "remove", "path": "/b"},
    {"op": "move", "path": "/c", "from": "/d"},
]


def patching(schema, *media_types, method="patch", **options):
    content = {name: {"schema": schema} for name in media_types}
    return function_of({"requestBody": {"required": True, "content": content}}, method=method, **options)


@pytest.mark.parametrize(
    ("schema", "name"),
    [
        (STEPS, "body"),
        (record(operations=STEPS, contractResolver="object"), "operations"),
        (STEP, "body"),
        (record("title", title="string"), "body"),
        ({"type": "object"}, "body"),
        ({"type": "array"}, "body"),
        ({}, "body"),
    ],
)
def test_a_json_patch_is_an_array_of_steps_with_any_values(schema, name):
    function = patching(schema, PATCH)
    assert list(function.json_schema["properties"]) == [name]
    assert sent(function, {name: CHANGES}) == sent(patching(schema, PATCH, layout="grouped"), {"body": CHANGES})
    assert sent(function, {name: CHANGES}) == CHANGES


def test_a_patch_that_is_also_offered_as_json_is_still_a_patch():
    assert sent(patching(STEPS, PATCH, "application/json"), {"body": CHANGES}) == CHANGES
    request = patching(record(operations=STEPS), PATCH, "application/json").request({"operations": CHANGES})
    assert (request.headers["Content-Type"], request.content[:1]) == (PATCH, b"[")


def test_a_null_that_a_step_needs_is_refused_where_its_type_forbids_it_and_never_dropped():
    function = patching({"type": "array", "items": record("op", op="string", path="string", value="string")}, PATCH)
    assert sent(function, {"body": [{"op": "remove", "path": "/a", "value": None}]}) == [{"op": "remove", "path": "/a"}]
    with pytest.raises(ArgumentError, match=r"body\[0\].value: null must be of type string"):
        function.request({"body": [{"op": "replace", "path": "/a", "value": None}]})


def test_an_ordinary_body_under_the_patch_s_media_type_stays_an_object():
    assert sent(patching(record(title="string"), PATCH, method="post"), {"title": "A"}) == {"title": "A"}
    assert sent(patching(record(title="string"), PATCH, "application/json"), {"title": "A"}) == {"title": "A"}


@pytest.mark.parametrize(
    "step",
    [
        {"op": "replace", "path": "/tenant", "value": "x"},
        {"op": "move", "path": "/a", "from": "/Tenant"},
        {"op": "replace", "path": "", "value": {"tenant": "x"}},
    ],
)
def test_a_step_cannot_change_a_fixed_name(step):
    operation = body(STEPS, PATCH) | {"parameters": [parameter("tenant")]}
    with pytest.raises(ArgumentError, match="must not set"):
        function_of(operation, method="patch", fixed={"tenant": "acme"}).request({"body": [step]})


def test_a_merge_patch_needs_only_what_changes_except_inside_an_array():
    lines = {"type": "array", "items": record("sku", sku="string", note="string")}
    order = record("title", "next", title={"type": "string", "default": "New"}, next=ref("Order"), lines=lines)
    function = patching(ref("Order"), MERGE, root={"components": {"schemas": {"Order": order}}})
    assert function.json_schema["properties"]["title"] == {"type": "string"}
    assert sent(function, {"next": {"next": {"title": "A"}}}) == {"next": {"next": {"title": "A"}}}
    with pytest.raises(ArgumentError, match=r"lines\[0\].sku: is required"):
        function.request({"lines": [{"note": "a"}]})


def test_a_merge_patch_clears_a_field_only_when_asked():
    labels = {"type": "object", "additionalProperties": {"type": "string"}}
    function = patching(record(note="string", labels=labels), MERGE)
    assert sent(function, {"note": None, "labels": {"old": None}}) == {"labels": {"old": None}}
    assert sent(function, {"set_null": ["note"]}) == {"note": None}


@pytest.mark.parametrize("offered", [[PATCH], [PATCH, "application/json"]])
def test_steps_in_an_envelope_are_sent_in_it(offered):
    arguments = {"version": 3, "Operations": [{"op": "add", "path": "/a", "value": {}}]}
    assert sent(patching(record(version="integer", Operations=STEPS), *offered), arguments) == arguments


@pytest.mark.parametrize("schema", [{}, {"type": "array", "items": {"type": "object"}}])
def test_a_description_that_allows_any_array_allows_a_server_s_own_steps(schema):
    steps = [{"op": "increment", "path": "/stock", "value": 1}]
    assert sent(patching(schema, PATCH), {"body": steps}) == steps


@pytest.mark.parametrize(
    ("op", "member"), [("add", "value"), ("replace", "value"), ("test", "value"), ("copy", "from")]
)
@pytest.mark.parametrize("schema", [STEPS, {}])
def test_a_step_that_lacks_what_its_op_needs_is_refused(schema, op, member):
    with pytest.raises(ArgumentError, match=rf"body\[0\].{member}: is required"):
        patching(schema, PATCH).request({"body": [{"op": op, "path": "/a"}]})


@pytest.mark.parametrize(
    ("preferred", "expected"), [(None, STRATEGIC), ("application/json", STRATEGIC), (MERGE, MERGE)]
)
def test_a_patch_is_strategic_unless_another_offered_type_is_preferred(preferred, expected):
    function = patching({"type": "object"}, PATCH, MERGE, STRATEGIC, preferred_content_type=preferred)
    assert function.request({"body": {}}).headers["Content-Type"] == expected


def test_only_a_patch_takes_a_preferred_patch_type_for_a_range():
    function = patching(record(a="string"), "*/*", method="post", preferred_content_type=STRATEGIC)
    assert function.request({"a": "b"}).headers["Content-Type"] == "application/json"


def test_a_dry_run_in_the_query_is_repeated_in_the_options_of_a_delete():
    options = record(dryRun={"type": "array", "items": {"type": "string"}}, kind="string")
    operation = {"parameters": [parameter("dryRun")], **body(ref("v1.DeleteOptions"), required=False)}
    function = function_of(operation, method="delete", root={"components": {"schemas": {"v1.DeleteOptions": options}}})
    assert sent(function, {"query_dryRun": "All", "kind": "DeleteOptions"})["dryRun"] == ["All"]
    assert function.request({"query_dryRun": "All"}).content == b""


def editing(**options):
    schema = record(title="string", note="string", address=record(zip="string"))
    operation = {"operationId": "edit", "parameters": [parameter("q")], **body(schema, MERGE)}
    return FunctionGenerator(describe({"/a": {"patch": operation}}), **options)


def answering(**route):
    return Router(default=Route(**route), transport=httpx.MockTransport(lambda _: httpx.Response(200, text="x" * 999)))


@pytest.mark.parametrize("dialect", ["portable", "strict", "gemini"])
def test_a_null_that_is_dropped_from_a_merge_patch_is_told(dialect):
    arguments = {"q": None, "title": "A", "note": None, "address": {"zip": None}}
    told = "null left these unchanged: note, address.zip. To remove a field, list it in set_null."
    reply = answering(max_reply_chars=500).call(editing(dialect=dialect).generate()["edit"], arguments)
    assert told in reply.text
    assert len(reply.text) <= 500
    assert told in APIMToolkit(editing(dialect=dialect), router=answering()).get_tools()[0].invoke(arguments)


@pytest.mark.parametrize("arguments", [{"title": "A", "q": None}, {"note": None, "set_null": ["note"]}])
def test_nothing_is_told_where_no_null_was_dropped(arguments):
    assert answering().call(editing().generate()["edit"], arguments).text == "x" * 999
