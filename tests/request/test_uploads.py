"""Files beside other media types, and the parts of a multipart body."""

import email.policy
import json
from urllib.parse import parse_qs

import pytest

from apim_tools import ArgumentError
from tests.making import body, catalog_of, function_of, parameter, parts_of, record, ref, sent

JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
BINARY = {"type": "string", "format": "binary"}
FILE = {"filename": "note.txt", "content": "hello"}
XML = {"contentType": "application/xml"}


def offering(content, **options):
    content = {name: {"schema": schema} for name, schema in content.items()}
    return function_of({"requestBody": {"required": True, "content": content}}, **options)


def parts(function, arguments):
    request = function.request(arguments)
    found = parts_of(request.headers["Content-Type"], request.content)
    return [(part["name"], part["filename"], part["content"]) for part in found]


def message(request):
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    return email.message_from_bytes(head + request.content, policy=email.policy.HTTP)


@pytest.mark.parametrize(("other", "as_text"), [(JSON, b'{"scan":"aGk="}'), (FORM, b"scan=aGk%3D")])
def test_a_file_goes_as_multipart_and_a_string_as_the_other_type(other, as_text):
    function = offering(dict.fromkeys([other, MULTIPART], record("scan", scan=BINARY, title="string")))
    assert parts(function, {"scan": FILE, "title": "A"}) == [("scan", "note.txt", b"hello"), ("title", None, b"A")]
    assert function.request({"scan": "aGk="}).content == as_text


def test_a_list_of_files_goes_as_multipart():
    schema = record(scans={"type": "array", "items": BINARY})
    function = offering({JSON: schema, MULTIPART: schema}, layout="grouped")
    assert parts(function, {"body": {"scans": [FILE, FILE]}}) == [("scans", "note.txt", b"hello")] * 2


def test_a_file_that_only_multipart_describes_is_offered_too():
    function = offering({JSON: record("url", url="string"), MULTIPART: record("scan", scan=BINARY)})
    assert parts(function, {"scan": FILE}) == [("scan", "note.txt", b"hello")]
    assert sent(function, {"url": "a"}) == {"url": "a"}
    with pytest.raises(ArgumentError, match=r"url is required \| scan is required"):
        function.request({})


@pytest.mark.parametrize(
    "scan",
    [
        record(filename="string", content="string"),
        {},
        "object",
        {"type": "object", "additionalProperties": {"type": "string"}},
    ],
)
def test_an_object_that_json_takes_in_a_file_s_place_stays_json(scan):
    function = offering({JSON: record(scan=scan), MULTIPART: record(scan=BINARY)})
    assert sent(function, {"scan": FILE}) == {"scan": FILE}


def test_a_free_form_list_or_body_stays_json():
    scans = record(scans={"type": "array", "items": BINARY})
    assert sent(offering({JSON: record(scans="array"), MULTIPART: scans}), {"scans": [FILE]}) == {"scans": [FILE]}
    assert sent(offering({JSON: {"type": "object"}, MULTIPART: scans}), {"body": {"scans": [FILE]}}) == {
        "scans": [FILE]
    }


@pytest.mark.parametrize(
    "scan", [{"contentMediaType": "image/png"}, record(url="string"), {"oneOf": [BINARY, {"type": "integer"}]}]
)
def test_a_file_goes_as_multipart_where_json_describes_something_else(scan):
    function = offering({JSON: record(scan=scan), MULTIPART: record(scan=BINARY)})
    assert parts(function, {"scan": FILE}) == [("scan", "note.txt", b"hello")]


@pytest.mark.parametrize(("name", "media_type"), [("a.jpg", "image/jpeg"), ("a.png", "image/png"), ("a", "image/png")])
def test_a_file_s_name_chooses_among_a_body_s_media_types(name, media_type):
    request = offering({"image/png": BINARY, "image/jpeg": BINARY}).request({"body": FILE | {"filename": name}})
    assert request.headers["Content-Type"] == media_type


def test_an_untyped_part_is_a_file_or_any_other_value():
    function = function_of(body(record(file={}, more={"type": "array", "items": {}}), MULTIPART))
    assert all("base64" in json.dumps(schema) for schema in function.json_schema["properties"].values())
    assert parts(function, {"file": {"base64": "aGk="}}) == [("file", "file", b"hi")]
    assert parts(function, {"file": "text", "more": [FILE, {"a": 1}]}) == [
        ("file", None, b"text"),
        ("more", "note.txt", b"hello"),
        ("more", None, b'{"a":1}'),
    ]


def test_an_xml_part_is_named_for_its_component_or_its_property():
    schema = record(order=record(city="string"), stops={"type": "array", "items": ref("Stop")})
    operation = body(schema, MULTIPART, encoding={"order": XML, "stops": XML})
    function = function_of(operation, root={"components": {"schemas": {"Stop": record(city="string")}}})
    found = parts(function, {"order": {"city": "Oslo"}, "stops": [{"city": "A"}, {"city": "B"}]})
    assert [content.splitlines()[1] for _, _, content in found] == [
        b"<order><city>Oslo</city></order>",
        b"<Stop><city>A</city></Stop>",
        b"<Stop><city>B</city></Stop>",
    ]


def test_an_xml_field_or_parameter_is_xml():
    where = {"name": "where", "in": "query", "content": {"application/xml": {"schema": record(a="string")}}}
    operation = body(record(order=record(a="string")), FORM, encoding={"order": XML}) | {"parameters": [where]}
    request = function_of(operation).request({"where": {"a": "1"}, "order": {"a": "2"}})
    assert request.url.params["where"].endswith("<where><a>1</a></where>")
    assert parse_qs(request.content.decode())["order"][0].endswith("<order><a>2</a></order>")


def test_a_part_s_header_is_sent_where_its_value_is_known_and_warned_of_where_not():
    headers = {
        "X-Kind": {"schema": {"const": "scan"}},
        "X-Pages": {"schema": {"default": 1}},
        "X-Sum": {"required": True, "schema": {"type": "string"}},
        "X-Split": {"schema": {"const": "a\r\nb: c"}},
        "Content-Type": {"schema": {"const": "text/html"}},
    }
    operation = body(record(scan=BINARY), MULTIPART, encoding={"scan": {"headers": headers}})
    [function] = catalog = catalog_of({"/a": {"post": operation}})
    [part] = message(function.request({"scan": FILE})).iter_parts()
    assert part.items()[1:] == [("Content-Type", "text/plain"), ("X-Kind", "scan"), ("X-Pages", "1")]
    assert [warning.split('"')[1] for warning in catalog.warnings] == ["X-Sum", "X-Split"]


def test_parts_by_position_have_their_own_types_and_no_names():
    schema = {"prefixItems": [record(title="string"), {"type": "array"}]}
    nested = {"contentType": "multipart/mixed", "prefixEncoding": [XML, {}]}
    encodings = {"prefixEncoding": [{}, nested], "itemEncoding": {"contentType": "image/*"}}
    function = function_of(body(schema, "multipart/related; type=x", **encodings), root={"openapi": "3.2.0"})
    whole = message(function.request({"body": [{"title": "A"}, [{"a": 1}, "b"], FILE | {"filename": "a.png"}]}))
    assert whole.get_param("type") == "x"
    assert [part.get_content_type() for part in whole.walk()] == [
        "multipart/related",
        "application/json",
        "multipart/mixed",
        "application/xml",
        "text/plain",
        "image/png",
    ]
    assert not any("Content-Disposition" in part for part in whole.walk())


def test_a_file_that_only_multipart_has_renames_no_parameter():
    content = {JSON: {"schema": record(url="string")}, MULTIPART: {"schema": record(scan=BINARY)}}
    function = function_of({"requestBody": {"content": content}, "parameters": [parameter("scan")]})
    assert list(function.json_schema["properties"]) == ["scan", "url", "body_scan"]
