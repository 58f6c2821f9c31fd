"""Documentation pages, in the shapes that web frameworks give them."""

import json

import pytest

from apim_tools import Bearer, FunctionGenerator, OpenAPI, SourceError
from tests.loopback import describe

SPEC = describe({"/orders": {"get": {"operationId": "list", "summary": "A } and a // and a ' \U0001f600"}}}, "/v1")
TEXT = json.dumps(SPEC)
SCRIPTS = '<div id="swagger-ui"></div><script src="swagger-ui-bundle.js"></script><script src="./{}"></script>'
INITIALIZED = SCRIPTS.format("swagger-initializer.js")


def script(code):
    return f"<!DOCTYPE html><script>{code}</script>"


SITES = {
    "url": {"": script("SwaggerUIBundle({url: '/spec', oauth2RedirectUrl: '/back'})")},
    "relative": {"": script('SwaggerUIBundle({"url": "..\\/spec"})')},
    "a base": {"": '<base href="/"><redoc spec-url="spec"></redoc>'},
    "a variable": {"": script('const at = location.origin + "/spec"; SwaggerUIBundle({url: at})')},
    "comments": {"": script('SwaggerUIBundle({\n// url: "/old",\n/* url: "/older", */ url: "/spec"})')},
    "other scripts": {"": script('track({url: "/visit"})') + script("Redoc.init('/spec', {})")},
    "Gitea": {"": '\ufeff<div id="swagger-ui" data-source="/spec"></div>'},
    "initializer": {"": INITIALIZED, "swagger-initializer.js": 'SwaggerUIBundle({url: "../spec"})'},
    "configUrl": {
        "": INITIALIZED,
        "swagger-initializer.js": 'SwaggerUIBundle({url: "https://sample.invalid/a", "configUrl" : "/docs/config"})',
        "config": {"configUrl": "/docs/config", "urls": [{"url": "/spec", "name": "Shop"}]},
    },
    "parsed settings": {
        "": SCRIPTS.format("index.js"),
        "index.js": """var c = JSON.parse('{"urls":[{"url":"/spec"}]}'); SwaggerUIBundle(c)""",
    },
    "inline": {"": script(f"SwaggerUIBundle({{spec: {TEXT}}})")},
    "inline, parsed": {"": script(f"SwaggerUIBundle({{spec: JSON.parse({json.dumps(TEXT)})}})")},
    "inline, bare keys": {
        "": script("Redoc.init(" + TEXT.replace('"openapi"', "openapi").replace("\\ud83d\\ude00", "\U0001f600") + ")")
    },
    "inline, in a script": {
        "": SCRIPTS.format("swagger-ui-init.js"),
        "swagger-ui-init.js": f'o = {{"swaggerDoc": {TEXT}}}',
    },
    "built by Redoc": {"": script(f'const __redoc_state = {{"menu": {{}}, "spec": {{"data": {TEXT}}}}};')},
}


def publish(server, site):
    server.default = (404, "")
    server.routes = {f"/docs/{name}": content for name, content in site.items()}
    server.routes |= {"/spec": SPEC, "/docs": (301, "", {"Location": "/docs/"})}
    return f"{server.url}/docs"


@pytest.mark.parametrize("site", SITES.values(), ids=SITES)
def test_a_page_leads_to_its_description(server, site):
    [function] = FunctionGenerator(OpenAPI(publish(server, site), Bearer("token-1"))).generate()
    assert function.request({}).url == f"{server.url}/v1/orders"
    assert SPEC["paths"]["/orders"]["get"]["summary"] in function.description
    assert {one.headers["Authorization"] for one in server.received} == {"Bearer token-1"}


def with_etag(content, etag):
    return lambda got: (304, "") if got.headers["If-None-Match"] == etag else (200, content, {"ETag": etag})


def test_a_refresh_sees_changes_behind_an_unchanged_page(server):
    generator = FunctionGenerator(publish(server, {"": with_etag(SITES["url"][""], '"1"')}))
    server.routes["/spec"] = with_etag(SPEC, '"1"')
    assert generator.generate().paths() == generator.generate().paths() == {"/orders": ["GET"]}
    assert server.received[-1].headers["If-None-Match"] == '"1"'
    server.routes["/spec"] = with_etag(describe({"/bills": {"get": {}}}, "/v1"), '"2"')
    assert generator.generate().paths() == {"/bills": ["GET"]}
    server.routes |= {"/docs/": '<redoc spec-url="/moved">', "/moved": with_etag(SPEC, '"2"')}
    assert generator.generate().paths() == {"/orders": ["GET"]}


def test_a_refresh_sees_changes_in_a_script(server):
    site = SITES["inline, in a script"]
    generator = FunctionGenerator(publish(server, site | {"": with_etag(site[""], '"1"')}))
    generator.generate()
    server.routes["/docs/swagger-ui-init.js"] = site["swagger-ui-init.js"].replace("/orders", "/bills")
    assert generator.generate().paths() == {"/bills": ["GET"]}


@pytest.mark.parametrize("setting", ["url", "configUrl"])
def test_another_origin_is_named_and_not_asked(server, other_server, setting):
    url = publish(server, {"": script(f'SwaggerUIBundle({{{setting}: "{other_server.url}/a.json?code=key-1"}})')})
    with pytest.raises(SourceError, match=f"{other_server.url}/a.json") as caught:
        FunctionGenerator(url).generate()
    assert other_server.received == [] and "key-1" not in str(caught.value)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ('SwaggerUIBundle({urls: [{url: "/v1.json"}, {url: "/v2.json"}]})', "2 descriptions.*/v1.json, .*/v2.json"),
        ('SwaggerUIBundle({url: "/spec" + version})', "Give the address of the JSON"),
        ('SwaggerUIBundle({url: "/docs/"})', "documentation page"),
        ('SwaggerUIBundle({url: "/gone"})', "/gone gave an error"),
    ],
)
def test_nothing_is_guessed(server, code, said):
    with pytest.raises(SourceError, match=said):
        FunctionGenerator(publish(server, {"": script(code)})).generate()


def test_a_saved_page_gives_its_description_or_names_it(tmp_path):
    (tmp_path / "a.html").write_text(SITES["built by Redoc"][""])
    assert FunctionGenerator(tmp_path / "a.html").generate().paths() == {"/orders": ["GET"]}
    (tmp_path / "a.html").write_text(SITES["url"][""])
    with pytest.raises(SourceError, match="from '/spec'"):
        FunctionGenerator(tmp_path / "a.html").generate()
