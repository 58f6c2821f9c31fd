import copy

import pytest

from apim_tools import ArgumentError
from tests.making import body, function_of, parameter, record, sent, taking

INTEGERS = {"type": "array", "items": {"type": "integer"}}


def refusal(function, arguments):
    with pytest.raises(ArgumentError) as caught:
        function.request(arguments)
    return str(caught.value).splitlines()


@pytest.mark.parametrize(
    ("schema", "given", "text"),
    [
        ("integer", "3", "3"),
        ("integer", 3.0, "3"),
        ("integer", "9007199254740993", "9007199254740993"),
        ("number", "-2.5", "-2.5"),
        ("number", 1.0, "1.0"),
        ("boolean", "False", "false"),
        ("string", 12, '"12"'),
        (INTEGERS, '[1, "2"]', "[1,2]"),
        (INTEGERS, "4", "[4]"),
        (record(n="integer"), '{"n": "1"}', '{"n":1}'),
        (record(n="integer"), {"n": None, "other": None}, '{"other":null}'),
        ({"anyOf": [INTEGERS, {"type": "integer"}]}, "4", "4"),
        ({"anyOf": [record("a", a="integer"), record("b", b="boolean")]}, {"b": "true"}, '{"b":true}'),
    ],
)
def test_a_slip_with_one_meaning_is_repaired(schema, given, text):
    arguments = {"x": given}
    before = copy.deepcopy(arguments)
    assert taking(record(x=schema)).request(arguments).content.decode() == f'{{"x":{text}}}'
    assert arguments == before


@pytest.mark.parametrize(
    ("schema", "given"),
    [
        *[("integer", value) for value in ("3.5", 3.5, True, "1_000", "٣", "", "0x7")],
        *[("boolean", value) for value in ("yes", 1)],
        *[("string", value) for value in (True, ["a"], "\ud800", b"bytes")],
        *[("number", value) for value in (float("nan"), "Infinity", "1e999")],
        ({"type": "array", "items": {"type": "string"}}, '["cut short'),
        (record(), "[]"),
    ],
)
def test_anything_else_is_refused(schema, given):
    assert refusal(taking(record(x=schema)), {"x": given})[1].startswith("- x: ")


def test_every_fault_is_named_in_the_models_own_names():
    declared = [
        parameter("$top", schema={"type": "integer", "maximum": 50}),
        parameter("category"),
        parameter("id", "path"),
    ]
    function = function_of(
        {"parameters": declared, **body(record("id", id="string", rows={"type": "array", "items": record("n")}))},
        "/{id}",
    )
    assert sorted(refusal(function, {"top": 500, "catgory": "x", "id": "..", "rows": [{}]})) == [
        "- body_id: is required",
        '- catgory: unknown argument; did you mean "category"?',
        '- id: must not have a "." or ".." segment',
        "- rows[0].n: is required",
        "- top: 500 is more than the maximum, 50",
        "Not sent. Fix these arguments and call again:",
    ]


def test_a_grouped_argument_in_the_wrong_place_is_told_where_it_belongs():
    function = function_of({"parameters": [parameter("q")]}, layout="grouped")
    assert refusal(function, {"q": "x", "query": {"r": 1}})[1:] == [
        '- q: belongs inside "query"',
        "- query.r: unknown argument; the known ones are q",
    ]


def test_an_optional_body_needs_its_required_properties_only_once_it_is_begun():
    function = function_of(body(record("reason", reason="string", delay="integer"), required=False))
    assert "required" not in function.json_schema
    assert function.request({"reason": None, "delay": None}).content == b""
    assert refusal(function, {"delay": 5})[1:] == ["- reason: is required"]


def test_arguments_that_are_no_object_or_endlessly_deep_are_refused():
    function, cycle = taking(record(x={})), []
    cycle.append(cycle)
    assert "must be an object" in refusal(function, [1])[1]
    assert "levels deep" in refusal(function, {"x": cycle})[1]


def test_without_validation_only_what_cannot_be_sent_is_refused():
    function = function_of(body(record("a", a="integer", b="integer")), "/{id}", validate=False)
    assert sent(function, {"id": "1", "b": "many"}) == {"b": "many"}
    assert refusal(function, {"c": 1})[2:] == ["- id: is required"]
    assert "segment" in refusal(function, {"id": "../x"})[1]


@pytest.mark.parametrize("path", ["/files/{name}/meta", "/files/{name+}"])
@pytest.mark.parametrize("value", ["", "/", "..", "../a", "a/..", "a/./b", "..\\a", "..;/a"])
def test_a_path_value_cannot_leave_the_operations_path(path, value):
    assert refusal(function_of({}, path), {"name": value})[1].startswith("- name: must not")


def test_a_value_cannot_make_a_dot_segment_with_what_stands_beside_it():
    function = function_of({"parameters": [parameter("a", "path", style="label")]}, "/x/{a}/y")
    assert "segment" in refusal(function, {"a": "./z"})[1]
    assert "segment" in refusal(function_of({}, "/x/{a}./y"), {"a": "b/"})[1]


def test_an_exploded_object_cannot_set_a_keys_parameter_or_cookie():
    schemes = {
        "q": {"type": "apiKey", "in": "query", "name": "key"},
        "c": {"type": "apiKey", "in": "cookie", "name": "sid"},
    }
    declared = [
        parameter("q", schema={"type": "object"}),
        parameter("c", "cookie", {"type": "object"}),
        parameter("Cookie", "header"),
    ]
    function = function_of({"parameters": declared}, root={"components": {"securitySchemes": schemes}})
    request = function.request(
        {"q": {"KEY": 1, "key[]": 1, "a": 1}, "c": {"sid": 1, "b": "1; sid=2"}, "Cookie": "sid=3; d=4"}
    )
    assert (request.url.query, request.headers["cookie"]) == (b"a=1", "d=4; b=1%3B%20sid%3D2")
