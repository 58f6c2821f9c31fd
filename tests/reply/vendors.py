"""A stand-in API of one operation, and each of the ways in which a program or a model reads it."""

import json

import httpx

from apim_tools import FunctionGenerator, Router
from langchain_apim import APIMToolkit

BASE = "http://127.0.0.1:9"
NUMBERS = {
    "offset",
    "limit",
    "page",
    "per_page",
    "size",
    "count",
    "start",
    "skip",
    "top",
    "take",
    "from",
    "rows",
    "results",
    "top_k",
    "numresults",
    "first",
    "pagelength",
    "resultcount",
    "current",
    "skipcount",
}


def schema(name):
    numeric = name.lower().lstrip("$_") in NUMBERS or any(
        word in name.lower() for word in ("size", "number", "limit", "offset", "max", "start_at", "startat", "index")
    )
    return {"type": "integer" if numeric else "string"}


class Api:
    """`answer` is a body, a response, or a function of the query that gives either."""

    def __init__(self, answer, arguments="", method="get", path="/things", media_type=None):
        parameters = [{"name": name, "in": "query", "schema": schema(name)} for name in arguments.split()]
        content = {"content": {media_type: {"schema": {}}}} if media_type else {}
        operation = {
            "operationId": "act",
            "parameters": parameters,
            "responses": {"200": {"description": "ok", **content}},
        }
        self.description = {
            "openapi": "3.0.3",
            "info": {"title": "Test", "version": "1"},
            "servers": [{"url": BASE}],
            "paths": {path: {method: operation}},
        }
        self.function = FunctionGenerator(self.description).generate()["act"]
        self.answer = answer
        self.requests = []
        self.router = Router(transport=httpx.MockTransport(self.serve))

    def serve(self, request):
        self.requests.append(request)
        found = self.answer(dict(request.url.params)) if callable(self.answer) else self.answer
        return found if isinstance(found, httpx.Response) else httpx.Response(200, json=found)

    def call(self, arguments=None):
        return self.router.call(self.function, arguments or {})

    def pages(self, arguments=None):
        """The records of every page, and whether they are said to be the whole list."""
        replies = list(self.router.pages(self.function, arguments or {}))
        assert len(self.requests) < 40, "the paging goes round in circles"
        return [row for reply in replies for row in reply.items or []], replies[-1].ok and not replies[-1].has_more

    def tools(self, **options):
        return {tool.name: tool for tool in APIMToolkit(self.description, router=self.router, **options).get_tools()}

    def script(self, code):
        return self.tools(code=True)["run_python"].invoke({"code": code})


def sent(body, status=200, **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items() if value is not None}
    content = body if isinstance(body, str) else json.dumps(body)
    return httpx.Response(status, content=content, headers={"Content-Type": "application/json", **headers})
