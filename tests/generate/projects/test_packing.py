import gc
import json
import tracemalloc

import pytest
import yaml

from apim_tools import FunctionGenerator
from apim_tools.catalog.function import blueprint_of
from tests.loopback import describe
from tests.making import body, record, ref


def described(**more):
    reply = {"headers": {"Link": {}}, "content": {"text/csv": {"schema": {"type": "array", "items": ref("Item")}}}}
    operation = {"operationId": "add", **body(ref("Item")), "responses": {200: reply}}
    return describe({"/a": {"post": operation}}, components={"schemas": {"Item": record(id="string")}}, **more)


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_a_projects_tool_knows_all_that_a_lone_services_does(portal, dump):
    portal.publish(A=dump(described()))
    generator = FunctionGenerator(portal.project())
    generator.generate()
    [packed] = generator.filter(methods="post").generate()
    [alone] = FunctionGenerator(portal.gateway.service("retail", "A", "v1")).generate()
    assert packed.json_schema == alone.json_schema
    assert packed.request({"id": "1"}).headers["Accept"] == "text/csv"
    responses = blueprint_of(packed).operation.responses
    assert (responses.outline(), responses.headers()) == (blueprint_of(alone).operation.responses.outline(), ("link",))
    assert responses.declared_types == "text/csv"


def test_a_project_keeps_no_description_in_memory(portal):
    portal.publish(A=described())
    FunctionGenerator(portal.project()).generate()
    text = json.dumps(described(**{"x-padding": "words " * 200_000}))
    portal.publish(**dict.fromkeys("ABCD", text))
    tracemalloc.start()
    try:
        generator = FunctionGenerator(portal.project())
        assert generator.generate() is generator.generate()
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] < 2 * len(text)
    finally:
        tracemalloc.stop()


def test_a_source_is_handed_its_whole_previous_description(portal, monkeypatch):
    portal.publish(A=described())
    generator = FunctionGenerator(portal.project())
    first, seen = generator.generate(), []
    monkeypatch.setattr(portal.gateway, "describe", lambda version, previous: seen.append(previous) or previous)
    assert generator.generate() is first
    assert seen[0].content == json.dumps(described()).encode()
