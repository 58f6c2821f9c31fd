import json

import pytest

from apim_tools import ArgumentError, FunctionGenerator, SourceError
from tests.loopback import describe
from tests.making import body, catalog_of, function_of, record, ref, sent, taking


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(data if isinstance(data, str) else json.dumps(data))


SPLIT = {
    "api.json": describe({"/pets": {"$ref": "paths/my%20pets.json"}}),
    "paths/my pets.json": {
        "post": {**body({"$ref": "../models/pet.yaml#/Pet"}), "responses": {"200": {"$ref": "ok.json"}}}
    },
    "paths/ok.json": {"content": {"application/hal+json": {}}},
    "models/pet.yaml": "Pet: {properties: {age: {$ref: '#/Age'}, mate: {$ref: pet.yaml#/Pet}}}\nAge: {type: integer}\n",
}


def test_each_reference_is_relative_to_its_own_file(tmp_path):
    write(tmp_path, SPLIT)
    catalog = FunctionGenerator(tmp_path / "api.json").generate()
    [function] = catalog
    assert catalog.warnings == []
    assert sent(function, {"mate": {"mate": {"age": "3"}}}) == {"mate": {"mate": {"age": 3}}}
    assert function.request({}).headers["accept"] == "application/hal+json"


def test_a_change_in_a_referenced_file_is_seen(tmp_path):
    write(tmp_path, SPLIT)
    generator = FunctionGenerator(tmp_path / "api.json")
    assert generator.generate() is generator.generate()
    write(tmp_path, {"models/pet.yaml": "Pet: {properties: {name: {type: string}}}"})
    assert list(generator.generate()["POST_pets"].json_schema["properties"]) == ["name"]


def test_a_referenced_file_that_vanishes_is_a_fault_of_the_source(tmp_path):
    write(tmp_path, SPLIT)
    generator = FunctionGenerator(tmp_path / "api.json")
    generator.generate()
    (tmp_path / "models/pet.yaml").unlink()
    for _ in range(2):
        with pytest.raises(SourceError, match=r"pet\.yaml"):
            generator.generate()


def test_a_fetched_description_reaches_only_its_own_origin(server, other_server, tmp_path):
    write(tmp_path, {"secret.json": {"type": "boolean"}})
    outside = [f"{other_server.url}/x.json", (tmp_path / "secret.json").as_uri(), other_server.url[5:] + "/x.json"]
    members = {f"p{n}": {"$ref": target} for n, target in enumerate(["models/own.json", *outside])}
    server.routes["/v1/api.json"] = describe({"/a": {"post": body(record(**members))}})
    server.routes["/v1/models/own.json"] = {"type": "array", "items": {"$ref": "/shared.json"}}
    server.routes["/shared.json"] = {"type": "integer"}
    catalog = FunctionGenerator(f"{server.url}/v1/api.json").generate()
    own = {"type": "array", "items": {"type": "integer"}}
    assert catalog["POST_a"].json_schema["properties"] == {"p0": own, "p1": {}, "p2": {}, "p3": {}}
    assert len(catalog.warnings) == 3
    assert other_server.received == []


def test_too_many_files_are_refused(server, monkeypatch):
    monkeypatch.setattr("apim_tools.openapi.files.MAX_FILES", 20)
    server.routes["/api.json"] = describe({"/a": {"post": body({"$ref": "0"})}})
    server.default = lambda request: {"$ref": str(int(request.path[1:]) + 1)}
    with pytest.raises(SourceError, match="more files than the limit"):
        FunctionGenerator(f"{server.url}/api.json").generate()


@pytest.mark.parametrize("reference", ["#pos", "https://schemas.example/count", "#/$defs/Inner", "#/x-shared/Count"])
def test_anchors_ids_inner_definitions_and_extensions_can_be_referred_to(reference):
    count = {"type": "integer", "minimum": 1}
    schemas = {
        "A": {**count, "$anchor": "pos", "$id": "https://schemas.example/count"},
        "B": {"$defs": {"Inner": count}},
    }
    root = {"openapi": "3.1.0", "components": {"schemas": schemas}, "x-shared": {"Count": count}}
    assert function_of(body(record(n={"$ref": reference})), root=root).json_schema["properties"] == {"n": count}


def test_a_dangling_reference_costs_no_operation():
    operation = {"parameters": [{"$ref": "#/components/parameters/Gone"}], **body(record(pet=ref("Gone"), n="integer"))}
    catalog = catalog_of({"/a": {"post": operation}, "/b": {"post": {"requestBody": {"$ref": "#/nowhere"}}}})
    assert sent(catalog["POST_a"], {"pet": [1], "n": 2}) == {"pet": [1], "n": 2}
    assert sent(catalog["POST_b"], {"body": {"any": 1}}) == {"any": 1}
    assert [warning.split('"')[1] for warning in catalog.warnings] == [
        "#/components/parameters/Gone",
        ref("Gone")["$ref"],
        "#/nowhere",
    ]


def test_a_note_beside_a_reference_is_kept_in_3_0():
    function = taking(
        record(code={**ref("Code"), "description": "Mine.", "nullable": True}), {"Code": {"type": "string"}}
    )
    assert function.json_schema["properties"]["code"] == {
        "anyOf": [{"type": "string"}, {"type": "null"}],
        "description": "Mine.",
    }
    with pytest.raises(ArgumentError):
        function.request({"code": []})
