"""One record on a loopback server, and a toolset that asks before it writes to it."""

from apim_tools import Ask, FunctionGenerator, Route, Router, Toolset
from tests.loopback import describe
from tests.making import body, parameter, record

ITEM = record(name="string", price="number", note="string", password="string", size="object", lines="array")
ID = {"id": "7"}
MERGE = "application/merge-patch+json"
STEPS = "application/json-patch+json"


def generator(server, method="patch", schema=ITEM, media_type="application/json", parameters=(), **options):
    read = {"operationId": "read", "parameters": [parameter("key", "path", required=True), *parameters]}
    write = {"operationId": "write", "parameters": [parameter("id", "path", required=True), *parameters]}
    write |= {} if method == "delete" else body(schema, media_type)
    paths = {"/items/{key}": {"get": read}, "/items/{id}": {method: write}}
    return FunctionGenerator(describe(paths, server.url), **options)


def toolset(server, stored, *described, shape=None, settings=(), **options):
    server.routes["/items/7"] = lambda received: stored if received.method == "GET" else {"ok": True}
    router = Router(default=Route(shape=shape))
    return Toolset(generator(server, *described, **options), router=router, rules=[Ask(writes=True)], **dict(settings))


def ask(tools, arguments):
    result = tools.call("write", arguments)
    assert result.question, result.text
    return result.question


def changes(question):
    return {each["field"]: (each["before"], each["after"]) for each in question.changes}


def preview(question):
    return question.text.partition("\nAgainst ")[2]


def writes(server):
    return [received for received in server.received if received.method != "GET"]
