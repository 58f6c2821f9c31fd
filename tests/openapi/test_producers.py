"""Descriptions as real producers write them."""

import json

import httpx
import pytest

from apim_tools import ApiKey, ArgumentError, Route, Router
from tests.making import body, catalog_of, function_of, parameter, record, ref, sent, taking

TOKEN = {"components": {"securitySchemes": {"token": {"type": "apiKey", "in": "query", "name": "token"}}}}
DYNAMIC = {"x-ms-dynamic-schema": {"operationId": "describe"}}


def array(items):
    return {"type": "array", "items": items}


def shown(function):
    return json.dumps(function.json_schema)


@pytest.mark.parametrize(
    ("own", "shared", "offered"),
    [
        ({"security": []}, {"security": [{"token": []}]}, True),
        ({"security": [{"oauth": []}]}, {}, True),
        ({}, {"security": [{"oauth": []}]}, True),
        ({}, {"security": [{"oauth": []}, {"token": []}]}, False),
        ({}, {}, False),
    ],
)
def test_a_scheme_hides_a_parameter_only_where_it_applies(own, shared, offered):
    function = function_of({"parameters": [parameter("token", required=True)], **own}, root=TOKEN | shared)
    assert ("token" in function.json_schema["properties"]) == offered


def test_such_a_parameter_renames_nothing_and_gives_way_to_a_route_s_key():
    operation = body(record(token="string")) | {"parameters": [parameter("token", required=True)], "security": []}
    function, seen = function_of(operation, root=TOKEN), []
    request = function.request({"token": "a", "query_token": "b"})
    assert (request.url.query, request.content) == (b"token=b", b'{"token":"a"}')
    transport = httpx.MockTransport(lambda request: seen.append(request.url.query) or httpx.Response(204))
    router = Router(default=Route(auth=ApiKey("secret-key")), transport=transport)
    assert all(router.call(function, arguments).ok for arguments in ({}, {"query_token": "b"}))
    assert seen == [b"token=secret-key"] * 2


@pytest.mark.parametrize("mark", [DYNAMIC, {"x-ms-dynamic-properties": {"operationId": "describe"}}])
@pytest.mark.parametrize("others", [False, record()])
def test_a_dynamic_schema_is_open(mark, others):
    closed, row = {"type": "object", "additionalProperties": others}, {"Name": "Acme"}
    assert sent(taking(closed | mark), {"body": row}) == row
    assert sent(taking(record(row=ref("Row") | mark), {"Row": closed}), {"row": row}) == {"row": row}
    assert (
        sent(function_of({"parameters": [{"name": "r", "in": "body", "schema": closed, **mark}]}), {"body": row}) == row
    )


def test_a_dynamic_body_takes_other_properties_beside_its_own():
    function = taking(record("id", id="integer") | DYNAMIC)
    assert sent(function, {"id": "1", "body": {"Name": "Acme"}}) == {"id": 1, "Name": "Acme"}
    assert sent(function, {"id": 1}) == sent(function, {"body": {"id": 1}}) == {"id": 1}
    with pytest.raises(ArgumentError, match="- id: is required"):
        function.request({"body": {"Name": "Acme"}})


@pytest.mark.parametrize("start", ["#/components/schemas/#", "#"])
def test_a_relative_reference_resolves_within_its_own_schema(start):
    def trip(stop):
        return record(out=array(ref(stop)), back={"$ref": f"{start}/properties/out/items/properties/at"})

    schemas = {"Port": record(at="integer"), "Town": record(at="string"), "Sea": trip("Port"), "Land": trip("Town")}
    paths = {"/a": {"post": body(record(sea=ref("Sea"), land=ref("Land")))}, "/b": {"post": body(trip("Town"))}}
    named, inline = catalog = catalog_of(paths, root={"components": {"schemas": schemas}})
    trips = [*named.json_schema["properties"].values(), inline.json_schema]
    assert [one["properties"]["back"]["type"] for one in trips] == ["integer", "string", "string"]
    assert catalog.warnings == []


def test_a_relative_reference_may_start_at_an_outer_schema_or_recur():
    leg = record(to=ref("#/properties/start"), then=ref("#"))
    function = taking(ref("Trip"), {"Trip": record(start=record(n="integer"), leg=ref("Leg")), "Leg": leg})
    assert sent(function, {"leg": {"then": {"to": {"n": "1"}}}}) == {"leg": {"then": {"to": {"n": 1}}}}


def test_a_relative_reference_to_nothing_is_warned_of():
    [warning] = catalog_of({"/a": {"post": body(record(a=ref("#/properties/gone")))}}).warnings
    assert "left open" in warning


@pytest.mark.parametrize(
    "operation",
    [
        body({"type": "object", "example": {"giftWrap": True}}),
        body({"type": "object", "description": "An order.", "examples": [{"giftWrap": True}]}),
        body(None, example={"giftWrap": True}),
        body({}, examples={"one": {"$ref": "#/components/examples/gift"}}),
        body({}, example={"notes": ["long " * 99] * 99, "giftWrap": True}),
        body(record(options="object"), example={"options": {"giftWrap": True}}),
        body(record(options={"type": "object", "example": {"giftWrap": True}})),
        body({"type": "string"}, "text/plain", example="query " * 20 + "giftWrap"),
        {"parameters": [parameter("a", examples={"one": {"value": "giftWrap"}})]},
        {"parameters": [parameter("a", schema=array({"type": "string"}), example=["giftWrap"])]},
        {"parameters": [parameter("a", **{"x-example": "giftWrap"})]},
        {"parameters": [{"name": "a", "in": "query", "content": {"application/json": {"example": {"giftWrap": 1}}}}]},
    ],
)
def test_an_example_is_shown_where_little_else_is_said(operation):
    function = function_of(operation, root={"components": {"examples": {"gift": {"value": {"giftWrap": True}}}}})
    assert shown(function).count("giftWrap") == 1
    assert len(shown(function)) < 1_200


def test_a_described_body_needs_no_example():
    schema = record(wrap={"type": "integer", "description": "Sheets of paper."})
    assert "731" not in shown(function_of(body(schema, example={"wrap": 731})))


def test_a_reply_s_media_types_are_not_described():
    prose = "Gets it. It has these media types.\n\n- `application/a+json`: Raw.\n- `application/b`: Diff.\n\nIs slow."
    assert function_of({"description": prose}).description == "Gets it. Is slow."
    upload = "Takes these media types:\n- `application/pdf`\n- `image/png`"
    assert function_of({"description": upload}).description == upload


def test_a_long_valid_pattern_is_checked():
    pattern = "^(" + "|".join(f"zone{n}" for n in range(1000)) + ")$"
    [function] = catalog = catalog_of({"/a": {"get": {"parameters": [parameter("z", schema={"pattern": pattern})]}}})
    assert (catalog.warnings, function.request({"z": "zone999"}).url.query) == ([], b"z=zone999")
    with pytest.raises(ArgumentError, match="does not match"):
        function.request({"z": "other"})


def test_a_pattern_past_the_size_limit_is_not_called_broken():
    [warning] = catalog_of(
        {"/a": {"get": {"parameters": [parameter("z", schema={"pattern": "^(a{1000}){1000}$"})]}}}
    ).warnings
    assert "too large to be checked" in warning
