"""Arguments that are valid for a tool's own schema arrive unchanged at a server that decodes them by other means."""

import json
from http.cookies import SimpleCookie
from urllib.parse import parse_qs, unquote
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis_jsonschema import from_schema

from apim_tools import Router
from tests.loopback import Server
from tests.making import body, function_of, parameter, parts_of, record

pytestmark = pytest.mark.slow

QUICK = settings(
    max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
TEXT = st.text(st.characters(codec="utf-8"), max_size=12) | st.text("%&=+#?/;,.[]{} \"'\\a0", max_size=8)
SEGMENT = TEXT.filter(
    lambda t: t.strip("/\\") and not {".", ".."} & {s.split(";")[0] for s in t.replace("\\", "/").split("/")}
)
WORDS = {"type": "array", "items": {"type": "string"}}


@pytest.fixture(scope="module")
def arrive():
    with Server() as server, Router() as router:

        def arrive(operation, arguments, path="/things"):
            function = function_of(operation, path, base_url=server.url)
            reply = router.call(function, arguments(function.json_schema) if callable(arguments) else arguments)
            assert reply.ok, reply.text
            return server.received.pop()

        yield arrive


def split(text):
    return [unquote(item) for item in text.split(",")]


@QUICK
@given(
    SEGMENT,
    st.lists(TEXT, min_size=1),
    st.lists(TEXT, min_size=1),
    st.dictionaries(st.text("abc &=", min_size=1), TEXT),
    TEXT,
    st.integers(),
)
def test_parameters(arrive, segment, many, joined, deep, cookie, count):
    declared = [
        parameter("many", schema=WORDS),
        parameter("joined", schema=WORDS, explode=False),
        parameter("deep", schema={"type": "object"}, style="deepObject"),
        parameter("jar", "cookie"),
        parameter("Count", "header", {"type": "integer"}),
    ]
    arguments = {"id": segment, "many": many, "joined": joined, "deep": deep, "jar": cookie, "Count": count}
    got = arrive({"parameters": declared}, arguments, "/a/{id}/b")
    assert [unquote(part) for part in got.path.split("/")] == ["", "a", segment, "b"]
    assert [value for name, value in got.query if name == "many"] == many
    assert [split(pair[7:]) for pair in got.target.split("&") if pair.startswith("joined=")] == [joined]
    assert {name[5:-1]: value for name, value in got.query if name.startswith("deep[")} == deep
    assert unquote(SimpleCookie(got.headers["Cookie"])["jar"].value) == cookie
    assert int(got.headers["Count"]) == count


@QUICK
@given(st.data())
def test_json_bodies(arrive, data):
    inner = record("n", n={"type": "number", "nullable": True}, tags=WORDS)
    union = {"oneOf": [{"type": "integer"}, WORDS, {"type": "string", "enum": ["1", "true"]}, inner]}
    schema = record("a", a={"type": "array", "items": inner}, b=union, c={}, d={"allOf": [inner, record(ok="boolean")]})
    drawn = {}

    def draw(own_schema):
        drawn.update(data.draw(from_schema({**own_schema, "additionalProperties": False})))
        return drawn

    assert arrive(body(schema), draw).json() == drawn


@QUICK
@given(TEXT, st.lists(TEXT, min_size=1), st.floats(allow_nan=False, allow_infinity=False))
def test_forms(arrive, text, words, amount):
    schema = record(text="string", words=WORDS, amount="number")
    got = arrive(body(schema, "application/x-www-form-urlencoded"), {"text": text, "words": words, "amount": amount})
    form = parse_qs(got.body.decode(), keep_blank_values=True)
    assert (form["text"], form["words"], float(form["amount"][0])) == ([text], words, amount)


@QUICK
@given(TEXT, TEXT, st.dictionaries(TEXT, st.integers()))
def test_multipart(arrive, text, content, meta):
    schema = record(text="string", file={"type": "string", "format": "binary"}, meta={"type": "object"})
    got = arrive(
        body(schema, "multipart/form-data"), {"text": text, "file": {"filename": "a", "content": content}, "meta": meta}
    )
    first, second, third = (part["content"].decode() for part in parts_of(got.headers["Content-Type"], got.body))
    assert (first, second, json.loads(third)) == (text, content, meta)


@QUICK
@given(st.text(st.characters(codec="utf-8", min_codepoint=32, max_codepoint=0xFFFD) | st.sampled_from("<&\"'\r\n\t")))
def test_xml(arrive, text):
    schema = record(a={"type": "string", "xml": {"attribute": True}}, b="string")
    root = ElementTree.fromstring(arrive(body(schema, "application/xml"), {"a": text, "b": text}).body)
    assert (root.get("a"), root.findtext("b")) == (text, text)
