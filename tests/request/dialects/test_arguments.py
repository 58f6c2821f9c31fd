"""A dialect's schema, and the request that its arguments give."""

import json
from urllib.parse import parse_qsl

import pytest

from apim_tools import ArgumentError, FunctionGenerator, Route, Router, SettingsError
from tests.making import assert_portable, body, catalog_of, parameter, record, ref, sent, size_of
from tests.request.dialects.rules import ITEM, NOTE, assert_strict, edit, parts, shop

DIALECTS = ["portable", "strict", "gemini"]
MERGE_PATCH = "application/merge-patch+json"


def filled(function, **given):
    """As a model in strict mode writes it: null for all that it leaves out."""
    return sent(function, dict.fromkeys(function.json_schema["properties"]) | {"id": "7"} | given)


def test_an_unknown_dialect_is_refused():
    with pytest.raises(SettingsError, match='dialect is "portable", "strict" or "gemini", not \'openai\''):
        FunctionGenerator(shop(), dialect="openai")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_only_a_strict_definition_says_strict(dialect):
    [definition] = FunctionGenerator(shop(), dialect=dialect).generate().definitions()
    assert definition["strict"] is (dialect == "strict")


def test_null_is_left_out_at_every_depth():
    function = edit("strict")
    assert_strict(function.json_schema)
    given = {"address": {"city": "Oslo", "zip": None, "geo": None}, "steps": [{"wait": 1, "why": None}]}
    assert filled(function, **given) == {"address": {"city": "Oslo"}, "steps": [{"wait": 1}]}


def test_null_for_a_required_nullable_field_is_sent():
    assert filled(edit("strict", record("note", note=NOTE, other=NOTE))) == {"note": None}


@pytest.mark.parametrize("dialect", ["portable", "gemini"])
def test_outside_strict_null_for_a_nullable_field_is_sent(dialect):
    function = edit(dialect)
    assert "set_null" not in function.json_schema["properties"]
    assert sent(function, {"id": "7", "note": None, "name": None}) == {"note": None}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_plain_arguments_are_accepted(dialect):
    plain = {"labels": {"team": "blue"}, "extra": {"a": None}, "address": {"city": "Oslo"}, "size": "[1]"}
    assert sent(edit(dialect), {"id": "7", **plain}) == plain


@pytest.mark.parametrize("dialect", ["strict", "gemini"])
@pytest.mark.parametrize(
    ("text", "value"),
    [("42", 42), ('"42"', "42"), ("null", None), ('{"a": null}', {"a": None}), ("two words", "two words"), ("", "")],
)
def test_an_untyped_value_is_json_text(dialect, text, value):
    assert sent(edit(dialect), {"id": "7", "extra": text}) == {"extra": value}


def test_a_map_is_json_text_whose_schema_is_told_and_checked():
    function = edit("strict")
    assert '{"additionalProperties":{"type":"string"}}' in function.json_schema["properties"]["labels"]["description"]
    assert filled(function, labels='{"team": "blue"}') == {"labels": {"team": "blue"}}
    with pytest.raises(ArgumentError, match=r"labels\.team: \[1\] must be of type string"):
        filled(function, labels='{"team": [1]}')
    with pytest.raises(ArgumentError, match="labels: is not valid JSON text"):
        filled(function, labels='{"team": ')


@pytest.mark.parametrize("dialect", ["strict", "gemini"])
def test_a_bound_is_said_in_prose_and_still_checked(dialect):
    function = edit(dialect, record("count", count={"type": "integer", "maximum": 50, "description": "How many"}))
    assert function.json_schema["properties"]["count"] == {"type": "integer", "description": "How many. At most 50."}
    with pytest.raises(ArgumentError, match="more than the maximum"):
        function.request({"id": "7", "count": 51})


def test_an_object_with_alternatives_offers_the_members_of_each():
    pay = {**record(amount="integer"), "oneOf": [record("card", card="string"), record("iban", iban="string")]}
    function = edit("strict", record(pay=pay))
    assert_strict(function.json_schema)
    assert "Give one of these sets: card; iban." in json.dumps(function.json_schema)
    assert filled(function, pay={"amount": 1, "card": None, "iban": "NO1"}) == {"pay": {"amount": 1, "iban": "NO1"}}


def test_set_null_lists_and_clears_nullable_fields():
    function = edit("strict")
    assert function.json_schema["properties"]["set_null"]["description"].endswith("note, address.zip, steps[0].why")
    given = {"address": {"city": "Oslo", "zip": None, "geo": None}, "steps": [{"wait": 1, "why": None}]}
    for why in ("steps[0].why", "steps.0.why"):
        assert filled(function, **given, set_null=["note", "address.zip", why]) == {
            "note": None,
            "address": {"city": "Oslo", "zip": None},
            "steps": [{"wait": 1, "why": None}],
        }


def test_a_tool_with_no_nullable_field_has_no_set_null():
    assert list(edit("strict", record(name="string")).json_schema["properties"]) == ["id", "name"]


def test_null_is_not_offered_where_a_type_beside_the_union_forbids_it():
    count = {"type": "integer", "anyOf": [{"minimum": 1}, {"type": "null"}]}
    assert "set_null" not in edit("strict", record(count=count)).json_schema["properties"]


def test_an_argument_named_set_null_keeps_its_name():
    function = edit("strict", record(set_null="boolean", note=NOTE))
    assert filled(function, set_null=True, set_null_=["note"]) == {"set_null": True, "note": None}


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"set_null": ["name"]}, '"name" can\'t be null'),
        ({"set_null": ["id"]}, '"id" is not a field of the body'),
        ({"set_null": ["address.zap"]}, 'is not a field of the body; did you mean "zip"'),
        ({"set_null": ["note"], "note": "x"}, '"note" also has a value'),
        ({"set_null": ["steps[3].why"], "steps": []}, "no place for"),
        ({"set_null": [1]}, "must be a list of dotted paths"),
        ({"set_null": ["address.zip"]}, "address.city: is required"),
    ],
)
def test_a_wrong_set_null_is_refused(given, problem):
    with pytest.raises(ArgumentError, match=problem):
        filled(edit("strict"), **given)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_merge_patch_clears_any_field_but_only_when_asked(dialect):
    function = edit(dialect, media_type=MERGE_PATCH)
    assert sent(function, {"id": "7", "name": None, "size": 1}) == {"size": 1}
    cleared = ["name", "address.geo", "labels.example.com/team"]
    assert sent(function, {"id": "7", "set_null": cleared}) == {
        "name": None,
        "address": {"geo": None},
        "labels": {"example.com/team": None},
    }


@pytest.mark.parametrize("dialect", DIALECTS)
def test_set_null_does_not_clear_a_fixed_name(dialect):
    function = edit(dialect, media_type=MERGE_PATCH, fixed={"note": "ours"})
    with pytest.raises(ArgumentError, match="not a field"):
        function.request({"id": "7", "set_null": ["note"]})
    opened = edit(dialect, {**ITEM, "additionalProperties": {}}, MERGE_PATCH, fixed={"note": "ours"}, layout="grouped")
    assert sent(opened, {"path": {"id": "7"}, "set_null": ["body.note"]}) == {"note": "ours"}


def test_the_grouped_layout_is_strict_too():
    function = edit("strict", record(name="string", note=NOTE, other=NOTE), layout="grouped", fixed={"name": "ours"})
    assert_strict(function.json_schema)
    given = {"path": {"id": "7"}, "body": {"note": None, "other": None}, "set_null": ["body.note"]}
    assert sent(function, given) == {"note": None, "name": "ours"}


@pytest.mark.parametrize("dialect", ["strict", "gemini"])
@pytest.mark.parametrize("budget", [700, 1_500, 4_000])
def test_the_budget_holds_and_what_is_cut_can_still_be_sent(dialect, budget):
    wide = record(**{f"field{n}": {"type": "string", "description": "Some words. " * 5} for n in range(100)})
    function = edit(dialect, record(wide=wide, note=NOTE), max_schema_bytes=budget)
    assert size_of(function.json_schema) <= budget
    shown = next(part for part, _ in parts(function.json_schema["properties"]["wide"]) if "type" in part)
    assert "string" in shown["type"] or len(shown["properties"]) == 100
    assert sent(function, {"id": "7", "wide": '{"field99": "x"}'}) == {"wide": {"field99": "x"}}


def test_a_cycle_ends_in_json_text():
    schemas = {"Tree": record(name="string", child=ref("Tree"))}
    [function] = FunctionGenerator(
        shop(record(tree=ref("Tree")), components={"schemas": schemas}), dialect="strict"
    ).generate()
    assert_strict(function.json_schema)
    tree = {"name": None, "child": '{"child": {"name": "leaf"}}'}
    assert filled(function, tree=tree) == {"tree": {"child": {"child": {"name": "leaf"}}}}


def test_long_enums_keep_within_the_limit_of_strict_mode():
    enums = {f"code{n}": {"type": "string", "enum": [f"{n}{m}" for m in range(240)]} for n in range(6)}
    assert_strict(edit("strict", record(**enums)).json_schema)


def test_a_gemini_schema_is_portable_and_its_unions_stand_alone():
    function = edit("gemini")
    assert_portable(function)
    assert all(len(part) == 1 for part, _ in parts(function.json_schema) if "anyOf" in part)


def test_a_portable_union_keeps_its_description_in_its_first_branch():
    assert edit("portable").json_schema["properties"]["size"] == {
        "anyOf": [{"type": "integer", "maximum": 50, "description": "A number, or a word."}, {"type": "string"}]
    }


def test_a_route_sees_whether_a_definition_is_strict():
    with Router([Route(when="$.strict == false")]) as router:
        assert router.call(edit("strict"), {"id": "7"}).error == "no_route"


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("layout", ["flat", "grouped"])
def test_a_property_that_allows_no_value_is_not_offered(dialect, layout):
    function = edit(dialect, record(note=NOTE, legacy=False, inner=record(a="string", legacy=False)), layout=layout)
    assert "note" in json.dumps(function.json_schema)
    assert "legacy" not in json.dumps(function.json_schema)


@pytest.mark.parametrize("media_type", ["application/json", MERGE_PATCH])
def test_a_second_check_keeps_the_order_of_cleared_fields(media_type):
    """An approval holds only for the same bytes."""
    checked = []
    schema = record(note=NOTE, address=record(zip=NOTE), name="string")
    function = edit("strict", schema, media_type, fixed={"id": lambda call: checked.append(call.arguments) or "7"})
    first = function.request({"note": None, "address": None, "name": "A", "set_null": ["note", "address.zip"]})
    assert first.content == function.request(checked[0]).content == b'{"name":"A","note":null,"address":{"zip":null}}'


FREE = record(spec="object", labels={"type": "object", "additionalProperties": {"type": "string"}})


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("given", "path", "expected"),
    [
        ({}, "spec.a.b", {"spec": {"a": {"b": None}}}),
        ({}, 'spec["example.com/team"]', {"spec": {"example.com/team": None}}),
        ({}, 'spec.a["0"]["b\\"."].c', {"spec": {"a": {"0": {'b".': {"c": None}}}}}),
        ({}, 'labels["tags[0]"]', {"labels": {"tags[0]": None}}),
        ({}, "labels.0", {"labels": {"0": None}}),
        ({"spec": {"pods": [{"a": 1}]}}, "spec.pods[0].env", {"spec": {"pods": [{"a": 1, "env": None}]}}),
    ],
)
def test_set_null_reaches_the_key_or_item_that_it_names(dialect, given, path, expected):
    assert sent(edit(dialect, FREE, MERGE_PATCH), {"id": "7", **given, "set_null": [path]}) == expected


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("spec.pods[0].env", "no place for"),
        ("spec.pods.0.env", "no place for"),
        ("spec[0]", "not a field"),
        ("labels.tags[0]", "not a field"),
        ('labels["a]', "not a field"),
        ('labels["a"]b', "not a field"),
        ("spec..a", "not a field"),
        ("spec.example.com/team", r'is ambiguous. Quote a key that has a dot or a bracket: a\["b.c"\]'),
    ],
)
def test_set_null_never_takes_an_index_for_a_key_or_guesses_at_one(path, problem):
    with pytest.raises(ArgumentError, match=problem):
        edit("portable", FREE, MERGE_PATCH).request({"id": "7", "set_null": [path]})


@pytest.mark.parametrize("op", ["add", "replace", "test", "remove"])
def test_null_is_a_value_in_a_patch_s_step_that_needs_one(op):
    function = edit("strict", {"type": "array"}, "application/json-patch+json")
    [step] = filled(function, body=[{"op": op, "path": "/a", "from": None, "value": None}])
    assert step == {"op": op, "path": "/a"} | ({} if op == "remove" else {"value": None})


def tagged(other):
    kinds = [
        record("value", kind={"enum": ["text"]}, value="string"),
        record("value", kind={"enum": ["json"]}, value=other),
    ]
    return {**record("kind", kind="string"), "oneOf": kinds}


@pytest.mark.parametrize("dialect", ["strict", "gemini"])
def test_an_object_with_alternatives_shows_its_discriminator_s_values(dialect):
    pet = {
        **record("kind", kind="string"),
        "oneOf": [ref("Cat"), ref("Dog")],
        "discriminator": {"propertyName": "kind"},
    }
    schemas = {"Cat": record(lives="integer"), "Dog": record(bark="string")}
    [function] = FunctionGenerator(
        shop(record("pet", pet=pet), components={"schemas": schemas}), dialect=dialect
    ).generate()
    assert function.json_schema["properties"]["pet"]["properties"]["kind"] == {"type": "string", "enum": ["Cat", "Dog"]}


@pytest.mark.parametrize("dialect", ["strict", "gemini"])
@pytest.mark.parametrize(("other", "text"), [({}, '{"a": 1}'), ({}, "42"), ({}, '"42"'), ("object", '{"a": 1}')])
def test_the_discriminator_decides_whether_a_string_is_json_text(dialect, other, text):
    function = edit(dialect, record(w=tagged(other)))
    assert "as JSON text" in json.dumps(function.json_schema)
    for kind, value in (("text", text), ("json", json.loads(text))):
        assert sent(function, {"id": "7", "w": {"kind": kind, "value": text}}) == {"w": {"kind": kind, "value": value}}


@pytest.mark.parametrize("dialect", ["strict", "gemini"])
def test_the_discriminator_of_a_flat_body_decides_too(dialect):
    function = edit(dialect, tagged("object"))
    assert sent(function, {"id": "7", "kind": "text", "value": "{}"}) == {"kind": "text", "value": "{}"}
    assert sent(function, {"id": "7", "kind": "json", "value": "{}"}) == {"kind": "json", "value": {}}


def test_a_string_tells_alternatives_apart_from_a_number():
    either = {"oneOf": [record("key", key="integer", value={}), record("key", key="string", value="string")]}
    function = edit("strict", record(w=either))
    assert filled(function, w={"key": "x", "value": "[1]"}) == {"w": {"key": "x", "value": "[1]"}}
    assert filled(function, w={"key": 1, "value": "42"}) == {"w": {"key": 1, "value": 42}}


def untyped(dialect, operation, **options):
    [function] = catalog_of({"/a/{id}": {"post": operation}}, dialect=dialect, **options)
    return function


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("layout", ["flat", "grouped"])
@pytest.mark.parametrize("text", ["12e34", "1.10", "null", '"tag"'])
def test_an_untyped_scalar_outside_json_is_sent_as_written(dialect, layout, text):
    parameters = [
        {"name": "id", "in": "path", "required": True},
        {"name": "tag", "in": "header"},
        parameter("many", schema={"type": "array", "items": {}}),
        parameter("deep", schema=record(a={}), style="deepObject"),
    ]
    form = body(record(field={}), "application/x-www-form-urlencoded")
    groups = {
        "path": {"id": text},
        "header": {"tag": text},
        "query": {"many": [text], "deep": {"a": text}},
        "body": {"field": text},
    }
    flat = {name: value for group in groups.values() for name, value in group.items()}
    request = untyped(dialect, {"parameters": parameters, **form}, layout=layout).request(
        flat if layout == "flat" else groups
    )
    assert (request.url.path, request.headers["tag"]) == (f"/a/{text}", text)
    assert dict(request.url.params) == {"many": text, "deep[a]": text}
    assert parse_qsl(request.content.decode()) == [("field", text)]


def test_json_text_is_still_read_for_a_container_and_for_json_within_a_parameter_or_a_form():
    parameters = [{"name": "ids", "in": "query"}, {"name": "where", "in": "query", "content": {"application/json": {}}}]
    form = body(record(meta=record(a={})), "application/x-www-form-urlencoded")
    function = untyped("strict", {"parameters": parameters, **form})
    assert function.json_schema["properties"]["ids"]["description"] == "Plain text, or an object or array as JSON text."
    request = function.request({"id": "7", "ids": "[1, 2]", "where": "42", "meta": {"a": "42"}})
    assert (request.url.query, parse_qsl(request.content)) == (b"ids=1&ids=2&where=42", [(b"meta", b'{"a":42}')])
    assert function.request({"id": "7", "ids": '"[1]"'}).url.params["ids"] == "[1]"


def test_null_fits_an_alternative_s_untyped_member():
    cat, dog = record("kind", "a", kind={"enum": ["cat"]}, a={}, b=NOTE), record("kind", kind={"enum": ["dog"]}, a=NOTE)
    pet = {"kind": "cat", "a": None}
    assert filled(edit("strict", record(pet={"oneOf": [cat, dog]})), pet=pet) == {"pet": pet}
