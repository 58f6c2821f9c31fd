"""Gateway exports and wildcard paths, whose descriptions leave out bodies and queries."""

import json

import httpx
import pytest

from apim_tools import ApiKey, ArgumentError, AWSGateway, AzureAPIM, FunctionGenerator, Route, Router
from tests.generate.sources.aws_stand_in import REGION, Aws, session
from tests.generate.sources.azure_stand_in import Azure, Credential
from tests.loopback import describe
from tests.making import body, catalog_of, function_of, parameter, record, sent

HTTP_API = {"x-amazon-apigateway-importexport-version": "1.0"}
AZURE_SCHEMES = {
    "apiKeyHeader": {"type": "apiKey", "in": "header", "name": "api-key"},
    "apiKeyQuery": {"type": "apiKey", "in": "query", "name": "subscription-key"},
}
AZURE = {"components": {"securitySchemes": AZURE_SCHEMES}}
APP_KEY = {"components": {"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "app_key"}}}}
CUSTOM_DOMAIN = {
    "info": {"title": "Shop", "version": "2031-01-02T03:04:05Z"},
    "servers": [{"url": "https://api.example.com/{basePath}", "variables": {"basePath": {"default": "/v1"}}}],
}


@pytest.mark.parametrize(
    ("root", "operation", "arguments"),
    [
        (HTTP_API, {}, {"query", "body"}),
        ({}, {"x-amazon-apigateway-integration": {"payloadFormatVersion": "2.0"}}, {"query", "body"}),
        ({}, {"responses": {"default": {"description": "Default response for POST /things"}}}, {"query", "body"}),
        ({}, {"x-amazon-apigateway-integration": {"type": "aws_proxy"}}, {"body"}),
        ({"servers": [{"url": "https://a1.execute-api.eu-west-1.amazonaws.com/prod"}]}, {}, {"body"}),
        (CUSTOM_DOMAIN, {}, {"body"}),
        ({"servers": [{"url": "https://shop.azure-api.net/orders"}]}, {}, {"body"}),
        (AZURE, {}, {"body"}),
        ({}, {}, set()),
    ],
)
def test_a_saved_export_is_recognised(root, operation, arguments):
    function = function_of(operation, root=root, base_url="http://127.0.0.1:9")
    assert set(function.json_schema["properties"]) == arguments
    assert "required" not in function.json_schema


@pytest.mark.parametrize(("api", "arguments"), [(("orders", "prod"), {"body"}), (("stock", "beta"), {"query", "body"})])
def test_aws_marks_its_own_export(server, api, arguments):
    Aws(server).document = describe({"/things": {"post": {}}})
    [function] = FunctionGenerator(AWSGateway(session(), endpoint_url=server.url).service(REGION, *api)).generate()
    assert set(function.json_schema["properties"]) == arguments


def test_azure_marks_its_own_export(server, other_server):
    operation = {"parameters": [parameter("size", schema={"enum": ["S"]})]}
    Azure(server, other_server).document = describe({"/things": {"post": operation}})
    source = AzureAPIM("sub", Credential(), url=server.url).service("Retail/shop", "Orders", "v2")
    [function] = FunctionGenerator(source).generate()
    assert sent(function, {"size": "XL", "body": [1]}) == [1]


@pytest.mark.parametrize("method", ["post", "put", "patch"])
@pytest.mark.parametrize("value", [{"sku": "A"}, [1, 2]])
def test_an_export_s_write_takes_any_body_or_none(method, value):
    function = function_of({}, method=method, root=AZURE)
    assert sent(function, {"body": value}) == sent(function, {"body": json.dumps(value)}) == value
    assert (function.request({}).content, function.request({}).headers.get("Content-Type")) == (b"", None)


def test_a_read_or_a_described_body_gains_no_open_body():
    assert function_of({}, method="delete", root=AZURE).json_schema["properties"] == {}
    assert list(function_of(body(record(sku="string")), root=AZURE).json_schema["properties"]) == ["sku"]


@pytest.mark.parametrize(("path", "name"), [("/*", "path"), ("/{proxy+}", "proxy"), ("/{*rest}", "rest")])
def test_a_wildcard_takes_a_query_and_a_body(path, name):
    request = function_of({}, path).request({name: "a/b", "query": {"tag": ["x", "y&z"], "n": 1}, "body": {"k": 1}})
    assert (request.url.raw_path, request.content) == (b"/a/b?tag=x&tag=y%26z&n=1", b'{"k":1}')


def test_the_grouped_query_is_open_and_checks_what_it_describes():
    limit = parameter("limit", schema={"type": "integer", "maximum": 9})
    function = function_of({"parameters": [limit]}, root=HTTP_API, layout="grouped")
    assert function.json_schema["properties"]["query"]["additionalProperties"] == {}
    assert function.request({"query": {"limit": "3", "dry": True}}).url.query == b"limit=3&dry=true"
    with pytest.raises(ArgumentError, match=r"query\.limit: 10 is more"):
        function.request({"query": {"limit": 10}})


def test_a_described_parameter_in_the_open_query_is_checked_and_sent_once():
    function = function_of({"parameters": [parameter("limit", schema={"type": "integer"})]}, root=HTTP_API)
    assert function.request({"limit": 3, "query": {"limit": 3}}).url.query == b"limit=3"
    with pytest.raises(ArgumentError, match="must be of type integer"):
        function.request({"query": {"limit": "many"}})
    with pytest.raises(ArgumentError, match="given twice"):
        function.request({"limit": 3, "query": {"limit": 4}})


def test_an_open_query_is_an_object_even_unvalidated():
    with pytest.raises(ArgumentError, match="query: must be an object"):
        function_of({}, root=HTTP_API, validate=False).request({"query": "a=1"})


def test_described_arguments_keep_their_names():
    function = function_of({"parameters": [parameter("query"), parameter("body")]}, root=HTTP_API)
    request = function.request({"query": "q", "body": "b", "request_query": {"x": 1}, "request_body": [1]})
    assert (request.url.query, request.content) == (b"query=q&body=b&x=1", b"[1]")


@pytest.mark.parametrize("layout", ["flat", "grouped"])
@pytest.mark.parametrize("write", [dict, json.dumps])
def test_nothing_open_overrides_a_fixed_value_or_a_key(layout, write):
    seen = []
    transport = httpx.MockTransport(lambda request: seen.append(request) or httpx.Response(204))
    options = {"fixed": {"tenant": "acme"}, "layout": layout, "base_url": "http://127.0.0.1:9?code=ours"}
    function = function_of({"parameters": [parameter("tenant")]}, root=HTTP_API | APP_KEY, **options)
    theirs = {"tenant": "x", "Tenant[]": "x", "a": 1}
    query = theirs | {"key": "x", "code": "x", "app_key": "x"}
    router = Router(default=Route(auth=ApiKey("secret-key", query="key")), transport=transport)
    assert router.call(function, {"query": write(query), "body": write(theirs)}).ok
    assert (seen[0].url.query, seen[0].content) == (b"code=ours&tenant=acme&a=1&key=secret-key", b'{"a":1}')


def test_azure_s_lone_sample_value_is_an_example():
    code = {"name": "code", "in": "path", "type": "number", "enum": [200], "description": "The status."}
    kind = {"name": "kind", "in": "query", "type": "string", "enum": ["a", "b"]}
    paths = {"/status/{code}": {"get": {"parameters": [code, kind], "responses": {}}}}
    [function] = FunctionGenerator({"swagger": "2.0", "paths": paths}, base_url="http://127.0.0.1:9").generate()
    assert function.json_schema["properties"]["code"]["examples"] == [200]
    assert function.json_schema["properties"]["kind"]["enum"] == ["a", "b"]
    assert function.request({"code": 404}).url.path == "/status/404"


def test_a_lone_value_elsewhere_is_the_only_one_allowed():
    [function] = catalog_of({"/a": {"get": {"parameters": [parameter("v", schema={"enum": ["1"]})]}}}, root=HTTP_API)
    with pytest.raises(ArgumentError, match="is not one of"):
        function.request({"v": "2"})
