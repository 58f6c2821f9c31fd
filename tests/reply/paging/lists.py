"""A list of 35 records, served ten at a time, and short ways to describe and page it."""

import json
from urllib.parse import parse_qsl

import httpx

from apim_tools import Router
from tests.making import catalog_of, parameter

ROWS = [{"id": f"r{n}"} for n in range(35)]
WHOLE = {"type": "integer"}


def rows(start):
    return ROWS[int(start or 0) :][:10]


def onward(start):
    """Where the page after this one starts, or None."""
    return int(start or 0) + 10 if int(start or 0) + 10 < len(ROWS) else None


def query(*texts, **schemas):
    parameters = [*map(parameter, texts), *(parameter(name, schema=schema) for name, schema in schemas.items())]
    return {"parameters": parameters}


def listing(operation, method="get", **options):
    return catalog_of({"/things": {method: {"operationId": "list", **operation}}}, **options)["list"]


class Api:
    """`answer` takes all that a request sets, by name, and gives a body, `(body, headers)` or a response."""

    def __init__(self, answer, route=None):
        self.answer, self.requests = answer, []
        self.router = Router(default=route, transport=httpx.MockTransport(self.serve))

    def serve(self, request):
        self.requests.append(request)
        assert (request.url.host, request.url.path) == ("127.0.0.1", "/things")
        is_json = request.content.startswith(b"{")
        body = json.loads(request.content) if is_json else dict(parse_qsl(request.content.decode()))
        answer = self.answer({**request.headers, **request.url.params, **body})
        if isinstance(answer, httpx.Response):
            return answer
        body, headers = answer if isinstance(answer, tuple) else (answer, {})
        return httpx.Response(200, json=body, headers={name: str(value) for name, value in headers.items() if value})

    def pages(self, function, arguments=None, **limits):
        return list(self.router.pages(function, arguments or {}, **limits))

    def whole_list(self, function, arguments=None):
        """Each reply's `has_more` is checked as it arrives, which is when a program reads it."""
        seen = [(reply, reply.has_more) for reply in self.router.pages(function, arguments or {})]
        assert [(reply.ok, more) for reply, more in seen] == [(True, True)] * (len(seen) - 1) + [(True, False)]
        return [item for reply, _ in seen for item in reply.items]
