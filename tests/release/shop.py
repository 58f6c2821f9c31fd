"""The API, the gateways and the embedding model that stored data was made with.

Stored data names its addresses, so transports answer for fixed ones, in place of a server on a changing port.
It also names these classes, operations and schemas: add to them, and change none.
"""

import json

import httpx

from apim_tools import Backstage, Description, FunctionGenerator, Gateway, OpenAPI, Router

URL = "https://shop.example"
ITEMS = [{"sku": f"item-{number}"} for number in range(6)]
REPORT = [{"line": number, "text": f"Café {number}"} for number in range(40)]
LOGO = b"\x89PNG\r\n\x1a\n\x00\xff"

ITEM = {
    "type": "object",
    "properties": {
        "sku": {"type": "string"},
        "count": {"type": "integer", "minimum": 0},
        "owner": {"type": "string"},
        "note": {},
    },
}
PAGE = {"name": "page", "in": "query", "schema": {"type": "integer"}}
PICTURE = {"type": "string", "format": "binary"}
DESCRIPTION = {
    "openapi": "3.0.3",
    "info": {"title": "Shop", "version": "v1"},
    "servers": [{"url": URL}],
    "paths": {
        "/items": {
            "get": {"operationId": "listItems", "summary": "List the items", "parameters": [PAGE]},
            "post": {
                "operationId": "addItem",
                "summary": "Add an item",
                "requestBody": {"content": {"application/json": {"schema": ITEM}}},
            },
        },
        "/report": {"get": {"operationId": "getReport", "summary": "Get the report"}},
        "/logo": {
            "put": {
                "operationId": "setLogo",
                "summary": "Set the logo",
                "requestBody": {"content": {"image/png": {"schema": PICTURE}}},
            }
        },
    },
}


class Shop:
    """Answers the description's operations, and keeps each request."""

    def __init__(self):
        self.requests = []

    def router(self):
        transport = httpx.MockTransport(self._answer)
        return Router(transport=transport, async_transport=transport)

    def received(self):
        """The JSON body of each POST, and the path and query of any other request."""
        return [json.loads(r.content) if r.method == "POST" else r.url.raw_path.decode() for r in self.requests]

    def _answer(self, request):
        self.requests.append(request)
        if request.method == "POST":
            sku = json.loads(request.content)["sku"]
            return httpx.Response(409 if sku == "taken" else 201, json={"sku": sku})
        if request.url.path == "/items":
            return _page(int(request.url.params.get("page", 1)))
        return httpx.Response(200, json=REPORT if request.url.path == "/report" else {})


def _page(number):
    headers = {"Link": f'<{URL}/items?page={number + 1}>; rel="next"'} if number < 3 else {}
    return httpx.Response(200, json=ITEMS[2 * number - 2 : 2 * number], headers=headers)


class Registry(Gateway):
    """A user's own gateway."""

    def __init__(self, reach):
        self._reach = reach

    def __repr__(self):
        return "Registry()"

    def list_projects(self):
        self._reach()
        return {"default": "default"}

    def list_services(self, project):
        return {"Retail": "retail", "Wholesale": "wholesale"}

    def list_versions(self, service):
        return {"v1": service}

    def describe(self, version, previous):
        return Description(content=json.dumps(DESCRIPTION), location=f"Registry {version}")


def generators(cache, *, down=False):
    """A generator for each kind of source, by name. No source has a credential."""

    def reach():
        if down:
            raise ConnectionError("The registry is down.")

    def answering(body):
        return httpx.MockTransport(lambda request: httpx.Response(503 if down else 200, json=body))

    entity = {
        "kind": "API",
        "metadata": {"name": "orders", "namespace": "default", "etag": "1"},
        "spec": {"type": "openapi", "lifecycle": "production", "definition": json.dumps(DESCRIPTION)},
    }
    backstage = Backstage(
        "https://backstage.example", transport=answering({"items": [entity], "pageInfo": {}, **entity})
    )
    sources = {
        "address": OpenAPI(f"{URL}/openapi.json?edition=published", transport=answering(DESCRIPTION)),
        "own_gateway": Registry(reach).project("default"),
        "backstage": backstage.project("default"),
    }
    return {name: FunctionGenerator(source, cache=cache) for name, source in sources.items()}


class Embeddings:
    """Takes "emblem" to mean "logo", and keeps the documents that it was asked to embed."""

    def __init__(self):
        self.documents = []

    def embed_documents(self, texts):
        self.documents += texts
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        meaning = text.lower().replace("emblem", "logo")
        return [0.01 + meaning.count(word) for word in ("list", "add", "report", "logo")]
