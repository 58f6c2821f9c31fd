import json
from pathlib import Path

import httpx
import pytest
from pydantic import SecretStr

from apim_tools import ArgumentError, FunctionGenerator, Router, SettingsError, context
from apim_tools.catalog.function import blueprint_of
from tests.loopback import describe
from tests.making import body, catalog_of, function_of, parameter, record, sent

FORM, XML, LINES = "application/x-www-form-urlencoded", "application/xml", "application/x-ndjson"
XERO = Path(__file__).parents[3] / "shared" / "specs" / "xero-payroll-au.yaml"

ACME = {"tenant": "acme"}
SECRET = "open-sesame"


@pytest.mark.parametrize("layout", ["flat", "grouped"])
def test_a_fixed_argument_sets_every_place_of_its_name_unseen(layout):
    declared = [parameter("tenant", "path"), parameter("tenant", required=True), parameter("Tenant", "header")]
    function = function_of(
        {"parameters": declared, **body(record("tenant", tenant="string"), required=False)},
        "/{tenant}",
        fixed=ACME,
        layout=layout,
    )
    request = function.request({})
    assert (request.url.raw_path, request.headers["tenant"], request.content) == (
        b"/acme?tenant=acme",
        "acme",
        b'{"tenant":"acme"}',
    )
    assert "tenant" not in str(function.json_schema).lower()


def test_the_model_cannot_override_it():
    operation = {
        "parameters": [parameter("tenant"), parameter("where", schema={"type": "object"})],
        **body({"type": "object"}),
    }
    function = function_of(operation, fixed=ACME)
    request = function.request(
        {"where": {"tenant": "evil", "a": 1}, "body": {"tenant": "evil", "Tenant": "evil", "b": 2}}
    )
    assert (request.url.query, request.content) == (b"tenant=acme&a=1", b'{"b":2}')
    with pytest.raises(ArgumentError, match="tenant: unknown argument"):
        function.request({"tenant": "evil", "body": {}})


def test_it_is_set_in_every_alternative_of_a_body():
    union = {
        "oneOf": [
            record("tenant", "a", tenant="string", a="integer"),
            record("tenant", "b", tenant="string", b="integer"),
        ]
    }
    function = function_of(body(union), fixed=ACME)
    assert "tenant" not in str(function.json_schema)
    assert sent(function, {"body": {"b": 1, "tenant": "evil"}}) == {"b": 1, "tenant": "acme"}


def test_a_form_cannot_carry_it_inside_an_exploded_object():
    form = body(
        record(tenant="string", extra=record()),
        "application/x-www-form-urlencoded",
        encoding={"extra": {"explode": True}},
    )
    assert function_of(form, fixed=ACME).request({"extra": {"tenant": "evil", "a": 1}}).content == b"a=1&tenant=acme"


def test_a_callable_sees_the_call_and_fails_closed():
    function = function_of({}, "/{tenant}/{id}", fixed={"tenant": lambda call: call.context})
    assert function.request({"id": "1"}, context="a").url.path == "/a/1"
    with context("b"):
        assert function.request({"id": "1"}).url.path == "/b/1"
    for unusable in (None, ".."):
        with pytest.raises(ArgumentError, match="application sets"):
            function.request({"id": "1"}, context=unusable)


def test_a_name_that_no_operation_has_raises_with_the_nearest():
    with pytest.raises(SettingsError, match='Did you mean "tenant_id"'):
        function_of({"parameters": [parameter("tenant_id")]}, fixed=ACME)


def test_an_operation_that_loses_the_name_is_withheld_until_it_has_it_again():
    operation = {"operationId": "list", "parameters": [parameter("tenant")]}
    spec = describe({"/a": {"get": operation}, "/health": {"get": {}}})
    generator = FunctionGenerator(spec, fixed=ACME)
    assert len(generator.generate()) == 2
    operation["parameters"] = [parameter("org")]
    assert "withheld" in generator.generate().warnings[0]
    spec["paths"]["/b"] = spec["paths"].pop("/a")
    assert list(generator.generate().paths()) == ["/health"]
    operation["parameters"] = [parameter("tenant")]
    assert generator.generate()["list"].request({}).url.raw_path == b"/b?tenant=acme"


@pytest.mark.filterwarnings("ignore:fixed does not set")
def test_a_declared_property_of_a_like_name_is_left_alone():
    union = {"oneOf": [record("_id", _id="string"), record("email")]}
    function = function_of(body(union), "/{id}", fixed={"id": "me"})
    assert sent(function, {"body": {"_id": "kim", "ID": "evil"}}) == {"_id": "kim"}


@pytest.mark.parametrize("layout", ["flat", "grouped"])
def test_it_holds_in_every_spelling_and_in_the_type_of_each_place(layout):
    declared = [
        parameter("tenantID", schema={"type": "integer"}),
        parameter("Tenant-Id", "header"),
        parameter("tenant_idea"),
    ]
    schema = record(tenantId="integer", TENANT_ID="string", **{"tenant-id": array({"type": "integer"})})
    function = function_of({"parameters": declared, **body(schema)}, fixed={"tenant_id": "7"}, layout=layout)
    request = function.request({"tenant_idea": "x"} if layout == "flat" else {"query": {"tenant_idea": "x"}})
    assert (request.url.query, request.headers["tenant-id"]) == (b"tenantID=7&tenant_idea=x", "7")
    assert json.loads(request.content) == {"tenantId": 7, "TENANT_ID": "7", "tenant-id": [7]}
    assert str(function.json_schema).lower().count("tenant") == 1


@pytest.mark.parametrize(("value", "text"), [(["All"], "All"), (True, "true"), (7, "7")])
def test_a_value_becomes_a_string_where_its_place_takes_one(value, text):
    assert sent(function_of(body(record(mode="string")), fixed={"mode": value}), {}) == {"mode": text}


def test_each_of_two_fixed_spellings_keeps_its_own_place():
    function = function_of(body(record(user_id="string", userId="string")), fixed={"user_id": "a", "userId": "b"})
    assert sent(function, {}) == {"user_id": "a", "userId": "b"}


def test_a_stand_in_for_a_fixed_value_is_not_converted():
    """Paused approvals hold a digest of this request."""
    blueprint = blueprint_of(function_of(body(record(tags=array({"type": "string"}))), fixed={"tags": ["a"]}))
    assert blueprint.builder.request("http://a.invalid", {}, {"tags": "fixed"}, ()).content == b'{"tags":"fixed"}'


@pytest.mark.parametrize(
    ("name", "value"), [("code", SecretStr(SECRET)), ("code", lambda _: SecretStr(SECRET)), ("api_key", SECRET)]
)
@pytest.mark.parametrize("status", [200, 400])
def test_a_secret_is_sent_and_shown_nowhere(name, value, status, caplog):
    caplog.set_level("DEBUG")
    operation = {"parameters": [parameter(name), parameter("tenant")], **body(record(**{name: "string"}))}
    function = function_of(operation, fixed={name: value, "tenant": "acme-europe"})
    seen = []

    def echo(request):
        seen.append(request)
        return httpx.Response(status, json={"url": str(request.url), "body": request.content.decode()})

    reply = Router(transport=httpx.MockTransport(echo)).call(function, {})
    assert (seen[0].url.params[name], json.loads(seen[0].content)) == (SECRET, {name: SECRET})
    assert "acme-europe" in reply.text
    assert SECRET not in f"{reply.text} {reply.data} {reply!r} {function!r} {blueprint_of(function)!r} {caplog.text}"


def test_it_holds_however_deep_the_alternative_that_declares_it():
    schema = record("tenant", tenant="string", a="integer")
    for _ in range(8):
        schema = {"anyOf": [schema, record("other")]}
    function = function_of(body(schema), "/{tenant}", fixed=ACME)
    assert "tenant" not in str(function.json_schema)
    assert sent(function, {"body": {"a": 1, "tenant": "evil"}}) == {"a": 1, "tenant": "acme"}


def array(items):
    return {"type": "array", "items": items}


@pytest.mark.parametrize("layout", ["flat", "grouped"])
@pytest.mark.parametrize("media_type", ["application/json", LINES])
def test_it_is_set_in_each_item_of_an_array_body(layout, media_type):
    function = function_of(body(array(record("tenant", tenant="string")), media_type), fixed=ACME, layout=layout)
    content = function.request({"body": [{"tenant": "evil"}, {"TENANT": "evil"}]}).content
    items = list(map(json.loads, content.splitlines())) if media_type == LINES else json.loads(content)
    assert items == [ACME, ACME]
    assert "tenant" not in str(function.json_schema)


@pytest.mark.parametrize("layout", ["flat", "grouped"])
def test_an_optional_array_body_stays_optional(layout):
    function = function_of(body(array(record(tenant="string")), required=False), fixed=ACME, layout=layout)
    assert function.request({}).content == b""


def test_a_body_that_is_one_record_or_many_holds_it_both_ways():
    one = record(tenant="string")
    function = function_of(body({"oneOf": [one, array(one), array(array(one))]}), fixed=ACME)
    assert [sent(function, {"body": given}) for given in ({}, [{}], [[{}]])] == [ACME, [ACME], [[ACME]]]


@pytest.mark.skipif(not XERO.exists(), reason="needs ../shared")
@pytest.mark.filterwarnings("ignore:fixed does not set")
def test_it_holds_in_the_bulk_writes_of_xero():
    fixed = {"EmployeeID": "mine", "Xero-Tenant-Id": "t"}
    function = FunctionGenerator(XERO, base_url="http://127.0.0.1:9", fixed=fixed).generate()["createLeaveApplication"]
    assert sent(function, {"body": [{"EmployeeID": "other"}]}) == [{"EmployeeID": "mine"}]


@pytest.mark.parametrize("rules", [{}, {"attribute": True}, {"prefix": "x", "namespace": "urn:x"}])
@pytest.mark.parametrize(
    "given", [{"Org": "evil"}, {"y:Org": "evil"}, {"y:tenant": "evil"}, {"twin": "evil"}, {"inline": {"Org": "evil"}}]
)
def test_it_holds_under_its_xml_name(rules, given):
    schema = record(
        tenant={"type": "string", "xml": {"name": "Org", **rules}},
        twin={"type": "string", "xml": {"name": "Org"}},
        inline={"type": "object", "xml": {"nodeType": "none"}},
    )
    content = function_of(body(schema, XML), fixed=ACME, layout="grouped").request({"body": given}).content
    assert b"acme" in content
    assert b"evil" not in content


@pytest.mark.parametrize(
    ("media_type", "harmless", "refused"),
    [
        (XML, "<a><b>tenant</b></a>", ["<a><tenant/></a>", '<a xmlns:x="u" x:Tenant="e"/>', "<a><tenant"]),
        (FORM, "a=tenant", ["a=1&tenant=e", "%74enant[]=e", "a=1;tenant=e"]),
        (LINES, '{"a":"tenant"}\n', ['{}\n{"\\u0074enant":1}', '{"tenant":']),
    ],
)
def test_a_body_written_out_as_text_cannot_carry_it(media_type, harmless, refused):
    function = function_of(body({"type": "string"}, media_type), "/{tenant}", fixed=ACME)
    assert function.request({"body": harmless}).content == harmless.encode()
    for text in refused:
        with pytest.raises(ArgumentError, match=r"body: (must not set|is not valid)"):
            function.request({"body": text})


@pytest.mark.parametrize("media_type", [FORM, "multipart/form-data"])
@pytest.mark.parametrize("style", ["form", "spaceDelimited", "pipeDelimited"])
def test_no_exploded_style_carries_it(media_type, style):
    form = body(
        record(tenant="string", extra=record()), media_type, encoding={"extra": {"style": style, "explode": True}}
    )
    content = function_of(form, fixed=ACME).request({"extra": {"tenant": "evil", "a": "kept"}}).content
    assert (b"acme" in content, b"kept" in content, b"evil" in content) == (True, True, False)


def test_an_exploded_matrix_object_cannot_carry_it():
    declared = [
        parameter(name, "path", schema, style="matrix", explode=True)
        for name, schema in [("tenant", None), ("at", record())]
    ]
    function = function_of({"parameters": declared}, "/a{tenant}{at}", fixed=ACME)
    assert function.request({"at": {"tenant": "evil", "x": 1}}).url.raw_path == b"/a;tenant=acme;x=1"
    with pytest.raises(ArgumentError, match="at: must not be empty"):
        function.request({"at": {"tenant": "evil"}})


@pytest.mark.parametrize("layout", ["flat", "grouped"])
def test_tools_that_still_offer_the_name_are_named_in_a_warning(layout):
    paths = {
        "/{tenant}": {"get": {"operationId": "held"}},
        "/a": {"post": {"operationId": "nested", **body(record(lines=array(record(tenant="string"))))}},
        "/b": {"get": {"operationId": "respelled", "parameters": [parameter("$tenant")]}},
    }
    with pytest.warns(UserWarning, match=r"offer it: nested \(tenant\), respelled \(\$tenant\)\.") as caught:
        catalog = catalog_of(paths, fixed=ACME, layout=layout)
    assert [(str(one.message), one.filename.endswith("making.py")) for one in caught] == [(*catalog.warnings, True)]
