"""Servers, endpoints, gateway exports and sloppy operations."""

import pytest

from apim_tools import FunctionGenerator, SettingsError
from tests.loopback import describe
from tests.making import catalog_of, function_of, parameter


def url(function, **arguments):
    return str(function.request(arguments).url)


@pytest.mark.parametrize(
    ("root", "expected"),
    [
        ({"openapi": "3.0.3"}, "{origin}/a"),
        ({"openapi": "3.0.3", "servers": [{"url": "/v2"}]}, "{origin}/v2/a"),
        ({"openapi": "3.0.3", "servers": [{"url": "./v2/"}]}, "{origin}/docs/v2/a"),
        (
            {"openapi": "3.0.3", "servers": [{"url": "wss://x.example"}, {"url": "https://u:p@y.example"}]},
            "https://y.example/a",
        ),
        (
            {
                "openapi": "3.0.3",
                "servers": [{"url": "https://x.example/{p}", "variables": {"p": {"default": "/prod"}}}],
            },
            "https://x.example/prod/a",
        ),
        ({"swagger": "2.0", "schemes": ["https", "http"], "basePath": "/api"}, "{origin}/api/a"),
        ({"swagger": "2.0", "schemes": ["https", "http"], "host": "x.example"}, "http://x.example/a"),
        ({"swagger": "2.0", "schemes": ["https"], "host": "x.example"}, "https://x.example/a"),
    ],
)
def test_the_server_is_resolved_against_the_descriptions_own_url(server, root, expected):
    server.routes["/docs/api.json"] = {**root, "paths": {"/a": {"get": {}}}}
    [function] = FunctionGenerator(f"{server.url}/docs/api.json?v=1").generate()
    assert url(function) == function.sl_tool_metadata["url"] == expected.format(origin=server.url)


@pytest.mark.parametrize("servers", [[], [{"url": "/v1"}], [{"url": "https://{tenant}.example"}]])
def test_without_an_address_there_are_definitions_but_no_requests(servers):
    catalog = catalog_of({"/a": {"get": {}}}, root={"servers": servers})
    assert len(catalog.definitions()) == 1
    assert "base_url" in catalog.warnings[0]
    with pytest.raises(SettingsError, match="base_url"):
        catalog["GET_a"].request({})


@pytest.mark.parametrize(
    ("path", "endpoint"),
    [
        ("/api/v1/weather/{city}", "weather"),
        ("/{tenant}/v1beta2/x", "x"),
        ("/2010-04-01/Calls", "Calls"),
        ("/", "root"),
        ("/v2/*", "root"),
        ("/video", "video"),
    ],
)
def test_an_endpoint_is_named_after_the_first_telling_segment(path, endpoint):
    assert function_of({}, path).sl_tool_metadata["endpoint_name"] == endpoint


def test_the_longest_declared_endpoint_wins_by_whole_segments():
    declared = [{"name": "shop", "path": "/store"}, {"name": "stock", "path": "/store/items/", "tags": ["t"]}]
    paths = {path: {"get": {}} for path in ("/store/items/1", "/store/itemsets", "/storefront")}
    found = [function.sl_tool_metadata for function in catalog_of(paths, root={"x-endpoints": declared})]
    assert [(m["endpoint_name"], m["tags"]) for m in found] == [("stock", ["t"]), ("shop", []), ("storefront", [])]


@pytest.mark.parametrize(
    ("path", "declared", "arguments", "expected"),
    [
        ("/a/{id}", [], {"id": "x/y"}, "/a/x%2Fy"),
        ("/a/{id:[0-9]{1,4}}/b", [], {"id": "7"}, "/a/7/b"),
        ("/a/:id", [parameter("id", "path")], {"id": "7"}, "/a/7"),
        ("/a/{ID}", [parameter("id", "path", {"type": "integer"})], {"ID": "7"}, "/a/7"),
        ("a/{id}/{id}", [], {"id": "7"}, "/a/7/7"),
        ("/*", [], {"path": "/x/y z"}, "/x/y%20z"),
        ("/{proxy+}", [parameter("proxy", "path")], {"proxy": "x/y"}, "/x/y"),
        ("/{proxy+}", [parameter("proxy+", "path")], {"proxy": "x/y?"}, "/x/y%3F"),
        ("/v1/{name=shelves/*}:get", [], {"name": "shelves/1"}, "/v1/shelves/1:get"),
        (
            "/a?view=full&k={kind}",
            [parameter("kind", "path"), parameter("n")],
            {"k": "x y", "n": "1"},
            "/a?view=full&n=1&k=x%20y",
        ),
        ("/a?op=list", [parameter("op", required=True)], {}, "/a?op=list"),
    ],
)
def test_decorated_and_undeclared_templates(path, declared, arguments, expected):
    assert url(function_of({"parameters": declared}, path), **arguments) == "http://127.0.0.1:9" + expected


def test_operations_that_differ_by_query_alone_are_both_tools():
    catalog = catalog_of(
        {"/a": {"get": {}}},
        root={"x-ms-paths": {"/a?kind={kind}": {"get": {"responses": {"200": {"description": None}}}}}},
    )
    assert url(catalog["GET_a"]).endswith("/a")
    assert url(catalog["GET_a_kind_kind"], kind="k").endswith("/a?kind=k")


def test_what_is_skipped_is_named():
    paths = {
        "/ok": {
            "GET": {"parameters": [parameter("lost", "path"), parameter("odd", "nowhere")]},
            "put": "todo",
            "fetch": {},
        },
        "/any": {"x-amazon-apigateway-any-method": {}},
        "/$default": {"get": {}},
        "/../admin": {"get": {}},
    }
    catalog = catalog_of(paths)
    assert catalog.paths() == {"/ok": ["GET"]}
    said = "\n".join(catalog.warnings)
    assert all(word in said for word in ('"lost"', '"odd"', "PUT /ok", '"fetch"', "/any", "/$default", "/../admin"))


def test_credentials_and_transport_headers_are_not_offered():
    schemes = {
        "h": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "q": {"type": "apiKey", "in": "query", "name": "key"},
    }
    declared = [parameter("x-key", "header"), parameter("key"), parameter("Host", "header"), parameter("q")]
    function = function_of(
        {"parameters": declared}, root={"components": {"securitySchemes": schemes}, "security": [{"h": []}]}
    )
    assert list(function.json_schema["properties"]) == ["q"]
    assert function.sl_tool_metadata["security"] == [{"h": []}]


@pytest.mark.parametrize(
    ("preferred", "content_type", "accept"),
    [
        (None, "application/json", "application/json"),
        ("application/xml", "application/xml", "application/xml"),
        ("text/csv", "application/json", "application/json"),
    ],
)
def test_the_preferred_type_is_used_where_it_is_offered(preferred, content_type, accept):
    content = {
        name: {"schema": {"properties": {"a": {"type": "string"}}}} for name in ("application/xml", "application/json")
    }
    operation = {"requestBody": {"content": content}, "responses": {"201": {"content": content}}}
    headers = function_of(operation, preferred_content_type=preferred).request({"a": "x"}).headers
    assert (headers["content-type"], headers["accept"]) == (content_type, accept)


def test_a_dict_is_read_as_it_is_now():
    spec = describe({"/a": {"get": {}}})
    generator = FunctionGenerator(spec)
    first = generator.generate()
    spec["paths"]["/b"] = {"get": {}}
    assert first.diff(generator.generate()).added == ("GET_b",)
