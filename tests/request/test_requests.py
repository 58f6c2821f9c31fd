import pytest

from apim_tools import ArgumentError
from tests.making import body, catalog_of, function_of, parameter, parts_of, record

VALUES = {"text": "blue", "list": ["blue", "black"], "object": {"R": 100, "G": 200}}
FORM = "application/x-www-form-urlencoded"
BINARY = {"type": "string", "format": "binary"}


@pytest.mark.parametrize(
    ("location", "style", "explode", "expected"),
    [
        ("path", "simple", False, ["blue", "blue,black", "R,100,G,200"]),
        ("path", "simple", True, ["blue", "blue,black", "R=100,G=200"]),
        ("path", "label", False, [".blue", ".blue,black", ".R,100,G,200"]),
        ("path", "label", True, [".blue", ".blue.black", ".R=100.G=200"]),
        ("path", "matrix", False, [";c=blue", ";c=blue,black", ";c=R,100,G,200"]),
        ("path", "matrix", True, [";c=blue", ";c=blue;c=black", ";R=100;G=200"]),
        ("query", "form", False, ["c=blue", "c=blue,black", "c=R,100,G,200"]),
        ("query", "form", True, ["c=blue", "c=blue&c=black", "R=100&G=200"]),
        ("query", "spaceDelimited", False, ["c=blue", "c=blue%20black", "c=R%20100%20G%20200"]),
        ("query", "pipeDelimited", False, ["c=blue", "c=blue%7Cblack", "c=R%7C100%7CG%7C200"]),
        ("query", "deepObject", True, ["c=blue", "c%5B%5D=blue&c%5B%5D=black", "c%5BR%5D=100&c%5BG%5D=200"]),
        ("header", "simple", False, ["blue", "blue,black", "R,100,G,200"]),
        ("header", "simple", True, ["blue", "blue,black", "R=100,G=200"]),
        ("cookie", "form", False, ["c=blue", "c=blue,black", "c=R,100,G,200"]),
        ("cookie", "cookie", True, ["c=blue", "c=blue; c=black", "R=100; G=200"]),
    ],
)
def test_each_style(location, style, explode, expected):
    declared = {"name": "c", "in": location, "style": style, "explode": explode, "schema": {}}
    function = function_of({"parameters": [declared]}, "/{c}" if location == "path" else "/")
    requests = [function.request({"c": value}) for value in VALUES.values()]
    written = [r.headers.get("c") or r.headers.get("cookie") or r.url.raw_path.decode().lstrip("/?") for r in requests]
    assert written == expected


def query(declared, value):
    return (
        function_of({"parameters": [{"name": "q", "in": "query", **declared}]}).request({"q": value}).url.query.decode()
    )


def test_reserved_characters_pass_but_never_those_that_would_add_a_parameter():
    assert query({"allowReserved": True}, "a/b%2F&c=d#e+100%") == "q=a/b%2F%26c%3Dd%23e%2B100%25"


def test_a_number_is_written_without_an_exponent():
    assert query({}, 1e-7) == "q=0.0000001"


@pytest.mark.parametrize(
    ("media_type", "value", "expected"),
    [(FORM, {"a": "x y", "b": [1, 2]}, "a=x%20y&b=1&b=2"), ("application/json", {"a": 1}, "%7B%22a%22%3A1%7D")],
)
def test_a_querystring_parameter_is_the_whole_query(media_type, value, expected):
    assert query({"in": "querystring", "content": {media_type: {"schema": {"type": "object"}}}}, value) == expected


def test_nested_swagger_arrays_have_a_delimiter_each():
    rows = {"name": "q", "in": "query", "type": "array", "collectionFormat": "pipes", "items": {"type": "array"}}
    assert query(rows, [[1, 2], [3]]) == "q=1,2%7C3"


def test_a_header_may_hold_any_text_but_controls():
    function = function_of({"parameters": [parameter("Name", "header")]})
    assert (b"Name", "Zoë".encode()) in function.request({"Name": "Zoë"}).headers.raw
    with pytest.raises(ArgumentError, match="control character"):
        function.request({"Name": "a\0b"})


def test_a_form_nests_by_brackets_where_told_and_else_as_json():
    function = function_of(
        body(record(items={"type": "array"}, meta=record()), FORM, encoding={"items": {"style": "deepObject"}})
    )
    content = function.request({"items": [{"id": 1}, {"id": 2}], "meta": {"a": 1}}).content
    assert content == b"items%5B0%5D%5Bid%5D=1&items%5B1%5D%5Bid%5D=2&meta=%7B%22a%22%3A1%7D"


def test_multipart_takes_several_files_and_keeps_their_names_inside_the_header():
    schema = record(files={"type": "array", "items": BINARY}, ids={"type": "array"})
    function = function_of(body(schema, "multipart/form-data", encoding={"ids": {"contentType": "application/json"}}))
    files = [{"filename": "a.png", "base64": "/wD+\n/w"}, {"filename": 'b"\r\nX: y', "content": "é"}]
    request = function.request({"files": files, "ids": [1, 2]})
    assert [tuple(part.values()) for part in parts_of(request.headers["content-type"], request.content)] == [
        ("files", "a.png", "image/png", b"\xff\x00\xfe\xff"),
        ("files", "b%22%0D%0AX: y", "application/octet-stream", "é".encode()),
        ("ids", None, "application/json", b"[1,2]"),
    ]


@pytest.mark.parametrize(
    "file",
    [
        "/etc/hostname",
        {"path": "/etc/hostname"},
        {"filename": "a"},
        {"base64": "not base64!"},
        {"content": "a", "base64": "Yg=="},
    ],
)
def test_a_file_is_given_by_its_content_alone(file):
    with pytest.raises(ArgumentError, match="- file"):
        function_of(body(record(file=BINARY), "multipart/form-data")).request({"file": file})


@pytest.mark.parametrize(
    ("media_type", "schema", "value", "content_type", "content"),
    [
        ("*/*", {"type": "object"}, {"a": 1}, "application/json", b'{"a":1}'),
        ("image/*", {}, {"filename": "a.gif", "content": "GIF"}, "image/gif", b"GIF"),
        ("text/csv", {}, "é", "text/csv; charset=utf-8", "é".encode()),
        ("text/plain; charset=iso-8859-1", {}, "é", "text/plain; charset=iso-8859-1", b"\xe9"),
        ("application/x-ndjson", {"type": "array"}, [{"a": 1}, 2], "application/x-ndjson", b'{"a":1}\n2\n'),
        ("application/xml", {"type": "string"}, "<a/>", "application/xml", b"<a/>"),
    ],
)
def test_other_media_types(media_type, schema, value, content_type, content):
    request = function_of(body(schema, media_type)).request({"body": value})
    assert (request.headers["content-type"], request.content) == (content_type, content)


def test_xml_follows_the_schemas_xml_objects():
    schema = record(
        id={"type": "integer", "xml": {"attribute": True}},
        name={"type": "string", "xml": {"prefix": "p", "namespace": "urn:p"}},
        tags={"type": "array", "xml": {"wrapped": True}, "items": {"type": "string", "xml": {"name": "tag"}}},
        ok={"type": "array", "items": {"type": "boolean"}},
        extra=record(),
    )
    function = function_of(body({**schema, "xml": {"name": "pet"}}, "application/xml"))
    document = function.request({"id": 1, "name": "<&>", "tags": ["a", "b"], "ok": [True, False]}).content.decode()
    assert document.splitlines()[1] == (
        '<pet id="1"><p:name xmlns:p="urn:p">&lt;&amp;&gt;</p:name>'
        "<tags><tag>a</tag><tag>b</tag></tags><ok>true</ok><ok>false</ok></pet>"
    )
    with pytest.raises(ArgumentError, match="not a name that XML allows"):
        function.request({"extra": {"a><b": 1}})


@pytest.mark.parametrize(
    ("declared", "value"),
    [({"content": {"text/plain": {}}}, "a\r\nX: 1"), ({"type": "array", "collectionFormat": "csv"}, [["a\nb"]])],
)
def test_no_form_of_header_can_hold_a_line_break(declared, value):
    with pytest.raises(ArgumentError, match="line break"):
        function_of({"parameters": [{"name": "h", "in": "header", **declared}]}).request({"h": value})


def test_a_querystring_follows_its_encoding():
    content = {FORM: {"encoding": {"f": {"style": "deepObject"}, "ids": {"explode": False}}}}
    assert query({"in": "querystring", "content": content}, {"f": {"a": 1}, "ids": [1, 2]}) == "f%5Ba%5D=1&ids=1,2"


@pytest.mark.parametrize(("schema", "nest"), [(BINARY, False), ({"additionalProperties": BINARY}, True)])
def test_a_multipart_body_with_no_named_parts_still_takes_a_file(schema, nest):
    arguments = {"file": {"filename": "a.txt", "content": "hi"}}
    request = function_of(body(schema, "multipart/form-data")).request({"body": arguments} if nest else arguments)
    [part] = parts_of(request.headers["content-type"], request.content)
    assert tuple(part.values()) == ("file", "a.txt", "text/plain", b"hi")


def test_xml_keeps_the_schemas_order():
    request = function_of(body(record(a="integer", b="integer"), "text/xml")).request({"b": 2, "a": 1})
    assert request.content.endswith(b"<body><a>1</a><b>2</b></body>")


@pytest.mark.parametrize("location", ["query", "path"])
@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("/x?$filter=name eq '{n}'", "/x?$filter=name%20eq%20%27A%27%27s%26b%27"),
        ("/x?a='&q=k:'v' {n}", "/x?a=%27&q=k:%27v%27%20A%27s%26b"),
        ("/x?n=is:{n}", "/x?n=is:A%27s%26b"),
        ("/x?n={n}&q=is:{n}", "/x?q=is:A%27s%26b&n=A%27s%26b"),
    ],
)
def test_a_parameter_inside_a_query_value_is_filled_in(key, expected, location):
    catalog = catalog_of({key: {"get": {"operationId": "find", "parameters": [parameter("n", location)]}}})
    assert (catalog["find"].json_schema["required"], catalog.warnings) == (["n"], [])
    assert catalog["find"].request({"n": "A's&b"}).url.raw_path.decode() == expected


def test_a_path_parameter_is_filled_into_a_query_value_too():
    assert function_of({}, "/x/{n}?q=is:{n}").request({"n": "a"}).url.raw_path == b"/x/a?q=is:a"


@pytest.mark.parametrize("key", ["/x?q=is:{other}", "/x?{n}=1"])
def test_a_name_in_a_query_that_is_not_filled_in_warns(key):
    catalog = catalog_of({key: {"get": {"operationId": "find", "parameters": [parameter("n")]}}})
    assert "sent as it is" in catalog.warnings[0] and b"%7B" in catalog["find"].request({"n": "a"}).url.query
