"""A small API with lists, texts and files, and a toolkit whose tools are called by name."""

import json
import re

from apim_tools import FunctionGenerator, Router
from tests.loopback import describe
from tests.making import body, parameter, record
from tests.toolset.agents import LangChain

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 8
PNG = {"Content-Type": "image/png", "Content-Disposition": 'attachment; filename="cup.png"'}
FILE = {"type": "string", "format": "binary"}
NOTE = record(
    text="string",
    code={"type": "string", "pattern": "^[A-Z]+$", "maxLength": 5},
    blob={"type": "string", "format": "byte", "pattern": "^[A-Za-z0-9+/=]*$"},
    parts={"type": "array", "items": record(data={"type": "string", "description": "Must be base64 encoded."})},
    extra={"type": "object", "additionalProperties": {"type": "string"}},
)
UPLOAD = record(title="string", file=FILE, others={"type": "array", "items": FILE})


def library(url):
    paged = [parameter(name, schema={"type": "integer"}) for name in ("page", "limit")]
    paths = {
        "/books": {"get": {"operationId": "listBooks", "parameters": [*paged, parameter("shelf")]}},
        "/thing": {"get": {"operationId": "getThing", "parameters": [parameter("X-Tenant", "header")]}},
        "/notes": {"post": {"operationId": "addNote", **body(NOTE)}},
        "/uploads": {"post": {"operationId": "upload", **body(UPLOAD, "multipart/form-data")}},
        "/raw": {"put": {"operationId": "putRaw", **body(FILE, "*/*")}},
    }
    return describe(paths, url)


def book(number):
    author = {"login": f"writer{number % 3}", "id": number % 3}
    labels = [{"name": "old"}, {"name": "rare"}] if number % 10 == 0 else []
    return {"id": number, "title": f"Book {number}", "author": author, "labels": labels, "blurb": "Words. " * 40}


def paged(count, size=30):
    def answer(received):
        page = int(dict(received.query).get("page", 1))
        onward = {"Link": f'</books?page={page + 1}>; rel="next"'} if page * size < count else {}
        return 200, [book(number) for number in range(count)][(page - 1) * size : page * size], onward

    return answer


def handle_in(text):
    return re.search(r"ref:[a-z0-9]{16}", text)[0]


def rows_in(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def more_in(text):
    found = re.fullmatch(r"More: offset=(\d+)", text.splitlines()[-1])
    return found and int(found[1])


class Kit:
    def __init__(self, server, framework=None, route=None, workspace=True, approve=None, **settings):
        self.framework = framework or LangChain()
        generator = FunctionGenerator(library(server.url), **settings)
        self.toolkit = self.framework.kit(generator, router=Router(default=route), approve=approve, workspace=workspace)
        self.workspace, self.tools = self.toolkit.workspace, self.framework.tools(self.toolkit)

    def call(self, tool, /, **arguments):
        return self.framework.call(self.tools[tool], arguments)

    def kept(self, tool, /, **arguments):
        return handle_in(self.call(tool, **arguments).text)

    def read(self, handle, **arguments):
        return self.call("read_reply", handle=handle, **arguments)

    def read_on(self, handle, **arguments):
        """Every answer, following `More:` to the end."""
        answers = [self.read(handle, **arguments).text]
        while offset := more_in(answers[-1]):
            answers.append(self.read(handle, **arguments, offset=offset).text)
        return answers
