"""JSON Patch (RFC 6902) and merge patch (RFC 7396), as real descriptions give them."""

import pytest

from apim_tools import ArgumentError
from tests.making import body, function_of, parameter, record, ref, sent

PATCH, MERGE = "application/json-patch+json", "application/merge-patch+json"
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
