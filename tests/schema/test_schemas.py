import pytest

from apim_tools import ArgumentError
from tests.making import body, catalog_of, function_of, parameter, record, ref, sent, size_of, taking

STRING = {"type": "string"}


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ({"type": "int", "minimum": "1"}, {"type": "integer", "minimum": 1}),
        ({"type": "Whatever", "maxLength": -1}, {}),
        ({"type": "string", "enum": [1, True, "1"]}, {"type": "string", "enum": ["1", "true"]}),
        ({"type": "integer", "enum": ["1", 2]}, {"type": "integer", "description": "Allowed values: 1, 2."}),
        ({"enum": ["", "a"]}, {"type": "string", "description": 'Allowed values: "", "a".'}),
        (record("name", Name=" String"), record("Name", Name="string")),
        ({"const": 5}, {"type": "integer", "const": 5}),
        ({"enum": ["a"], "nullable": True}, {"anyOf": [{**STRING, "enum": ["a"]}, {"type": "null"}]}),
        ({"type": "array", "enum": ["a"], "items": STRING}, {"type": "array", "items": {**STRING, "enum": ["a"]}}),
        ({"items": [STRING]}, {"type": "array", "items": STRING}),
        ({**STRING, "pattern": r"\d{1-5}("}, STRING),
        ({**STRING, "pattern": r"^\p{L}+$"}, {**STRING, "description": r"Must match the pattern ^\p{L}+$"}),
        (
            {**STRING, "deprecated": True, "example": "A-1"},
            {**STRING, "description": "Deprecated.", "examples": ["A-1"]},
        ),
        ({**STRING, "title": "X"}, STRING),
        ({**STRING, "title": "Postal code"}, {**STRING, "description": "Postal code"}),
        (
            {"oneOf": [{"anyOf": [STRING]}, {"type": "integer"}], "nullable": True},
            {"anyOf": [STRING, {"type": "integer"}, {"type": "null"}]},
        ),
        (
            {"allOf": [{"type": "number", "maximum": 9}, {"type": "integer", "maximum": 5}]},
            {"type": "integer", "maximum": 5},
        ),
        ({"type": "object", "required": ["a"]}, {"type": "object", "properties": {"a": {}}, "required": ["a"]}),
    ],
)
def test_a_schema_is_shown_in_a_form_that_all_providers_take(given, shown):
    assert taking(record(x=given)).json_schema["properties"]["x"] == shown


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "integer", "enum": [1, 2]}, 2, 3),
        ({**STRING, "pattern": r"^\p{L}+$"}, "Åsa", "A1"),
        ({"allOf": [{"pattern": "^a"}, {"pattern": "z$"}]}, "az", "ab"),
        (
            {"allOf": [{**record(a="integer"), "additionalProperties": False}, record(b="integer")]},
            {"a": 1, "b": 2},
            {"c": 3},
        ),
        ({"allOf": [record(id={"readOnly": True}), {"required": ["id", "n"]}]}, {"n": 1}, {}),
        ({"pattern": "/^[a-z]+$/i"}, "aB", "a1"),
        ({"pattern": r"^\<a\>$"}, "<a>", "a"),
        ({"pattern": "^(?!x)"}, "a", "x"),
        ({"allOf": [record(a={})], "unevaluatedProperties": False}, {"a": 1}, {"b": 1}),
        ({**record(a={}), "additionalProperties": False, "oneOf": [record("a", a={})]}, {"a": 1}, {"a": 1, "b": 1}),
        ({"not": {"enum": ["root"]}}, "kim", "root"),
        ({"if": {"required": ["a"]}, "then": {"required": ["b"]}}, {"a": 1, "b": 1}, {"a": 1}),
        ({"patternProperties": {"^x-": {"type": "integer"}}, "additionalProperties": False}, {"x-a": 1}, {"y": 1}),
        ({"oneOf": [{"type": "number"}, {"type": "integer"}]}, 1, "one"),
        (
            {"allOf": [{"oneOf": [record("a"), record("b")]}, {"oneOf": [record("c"), record("d")]}]},
            {"a": 1, "d": 1},
            {"a": 1},
        ),
    ],
)
def test_validation_enforces_the_whole_schema(schema, good, bad):
    function = taking(record(x=schema), version="3.1.0")
    assert sent(function, {"x": good}) == {"x": good}
    with pytest.raises(ArgumentError, match="- x"):
        function.request({"x": bad})


PETS = {
    "Pet": {**record("kind", kind="string"), "discriminator": {"propertyName": "kind", "mapping": {"cat": "Cat"}}},
    "Cat": {"allOf": [ref("Pet"), record("lives", lives="integer")]},
    "Dog": {"allOf": [ref("Pet"), record(breed="string")]},
}


def test_a_discriminated_parent_offers_the_properties_of_its_subtypes():
    function = taking(ref("Pet"), PETS)
    assert list(function.json_schema["properties"]) == ["kind", "lives", "breed"]
    assert 'kind="cat"' in function.description
    assert sent(function, {"kind": "cat", "lives": "9"}) == {"kind": "cat", "lives": 9}
    assert sent(function, {"kind": "Pet"}) == {"kind": "Pet"}
    with pytest.raises(ArgumentError, match="lives: is required"):
        function.request({"kind": "cat"})


def test_a_subtype_does_not_inherit_its_siblings():
    schemas = PETS | {"Pet": {**PETS["Pet"], "oneOf": [ref("Cat"), ref("Dog")]}}
    for given in (PETS, schemas):
        assert set(taking(ref("Cat"), given).json_schema["properties"]) == {"kind", "lives"}


def test_a_mapping_says_which_value_selects_a_branch():
    union = {
        "oneOf": [ref("A"), ref("B")],
        "discriminator": {"propertyName": "t", "mapping": {"a": ref("A")["$ref"], "b": "B"}},
    }
    shown = taking(union, {"A": record(t="string"), "B": record(t="string")}).json_schema["properties"]["body"]
    assert [branch["properties"]["t"]["enum"] for branch in shown["anyOf"]] == [["a"], ["b"]]


def test_a_cycle_ends_in_an_open_object_with_its_required_members():
    node = record("name", name="string", note="string", child=ref("Node"))
    child = taking(ref("Node"), {"Node": node}).json_schema["properties"]["child"]
    assert list(child["properties"]) == ["name", "note", "child"]
    assert child["properties"]["child"] == {
        **record("name", name="string"),
        "description": 'Same shape as the enclosing "child".',
    }


def wide(depth, width=6):
    prose = {"description": "What it is for, in short. " + "And at length. " * 10}
    return {
        **record("p0", **{f"p{n}": wide(depth - 1) if depth else {**STRING, **prose} for n in range(width)}),
        **prose,
    }


@pytest.mark.parametrize("layout", ["flat", "grouped"])
@pytest.mark.parametrize("budget", [600, 2_000, 16_384, 100_000])
def test_a_large_schema_uses_its_budget_and_no_more(budget, layout):
    function = taking(wide(3), max_schema_bytes=budget, layout=layout)
    schema = function.json_schema
    assert size_of(schema) > 0.9 * budget
    assert len((schema["properties"]["body"] if layout == "grouped" else schema)["properties"]) == 6
    arguments = {"p0": {"p0": {"p0": {"p0": []}}}}
    with pytest.raises(ArgumentError, match=r"p0\.p0\.p0\.p0: \[\] must be of type string"):
        function.request({"body": arguments} if layout == "grouped" else arguments)


def test_prose_gives_way_before_structure():
    schema = taking(wide(1), max_schema_bytes=4_000).json_schema
    leaves = [leaf for branch in schema["properties"].values() for leaf in branch["properties"].values()]
    assert len(leaves) == 36
    assert all(leaf["description"].startswith("What it is for, in short.") for leaf in leaves)


def test_a_long_enum_gives_way_but_is_still_enforced():
    zone = {**STRING, "description": "A zone.", "enum": [f"zone-{n}" for n in range(5_000)]}
    function = taking(record(zone=zone, size={**STRING, "enum": ["s", "m"]}))
    assert function.json_schema["properties"] == {
        "zone": {**STRING, "description": "A zone."},
        "size": {**STRING, "enum": ["s", "m"]},
    }
    with pytest.raises(ArgumentError, match='did you mean "zone-4999"'):
        function.request({"zone": "zone_4999"})


def test_ten_levels_are_shown_and_no_more():
    schema = STRING
    for _ in range(14):
        schema = record("a", a=schema)
    shown, levels = taking(schema).json_schema, 0
    while "properties" in shown:
        shown, levels = shown["properties"]["a"], levels + 1
    assert (levels, shown) == (10, {"type": "object"})


def test_the_arguments_themselves_always_stay():
    operation = {"parameters": [parameter(f"q{n}") for n in range(50)], **body(record(a="string"))}
    catalog = catalog_of({"/a": {"post": operation}}, max_schema_bytes=200)
    assert len(catalog["POST_a"].json_schema["properties"]) == 51
    assert "past max_schema_bytes" in catalog.warnings[0]


def test_the_grouped_layout_is_snaplogics():
    function = function_of({"parameters": [parameter("$top")], **body(record("sku", sku="string"))}, layout="grouped")
    assert function.json_schema == record("body", query=record(**{"$top": "string"}), body=record("sku", sku="string"))


def shown(schema, schemas=None):
    return taking(record(x=schema), schemas, version="3.1.0").json_schema["properties"]["x"]


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"oneOf": [{"const": 1, "title": "Low"}, {"const": 2, "title": "High"}]}, "'const': 2, 'description': 'High'"),
        ({"enum": [0, 1], "x-enumNames": ["Off", "On"]}, "0 (Off), 1 (On)"),
        ({"description": "Match `[a-z]([-a-z]*[a-z])?`, see [rules](rules.md)."}, "`[a-z]([-a-z]*[a-z])?`, see rules."),
        ({"type": "object", "propertyNames": {"enum": ["en", "fr"]}}, 'Allowed keys: "en", "fr".'),
        ({"patternProperties": {"^a": STRING, "^b": {}}}, "Keys match ^a or ^b"),
    ],
)
def test_what_a_model_needs_is_said(schema, said):
    assert said in str(shown(schema))


def test_a_discriminator_without_a_mapping_goes_by_the_schemas_names():
    schemas = {
        "Cat": record(t="string", lives="integer"),
        "DogModel": {**record(t="string"), "x-ms-discriminator-value": "dog"},
    }
    union = {"oneOf": [ref("Cat"), ref("DogModel")], "discriminator": {"propertyName": "t"}}
    assert [branch["properties"]["t"]["enum"] for branch in shown(union, schemas)["anyOf"]] == [["Cat"], ["dog"]]
    with pytest.raises(ArgumentError, match="lives"):
        taking(union, schemas).request({"body": {"t": "Cat", "lives": "many"}})


def test_a_subtype_used_itself_tells_the_value_that_names_it():
    assert [shown(ref(name), PETS)["properties"]["kind"]["default"] for name in ("Cat", "Dog")] == ["cat", "Dog"]


def when(kind, then):
    return {"if": record("kind", kind={"const": kind}), "then": then}


@pytest.mark.parametrize(
    ("schema", "given", "expected", "bad"),
    [
        ({"oneOf": [record(a="integer"), record(b="integer")]}, {"a": "3", "b": None}, {"a": 3}, {"a": "many"}),
        ({"allOf": [when("x", record("a")), when("k", record("b", b="integer"))]}, {"b": "1"}, {"b": 1}, {}),
        ({"dependentSchemas": {"kind": record("a", a="string")}}, {"a": 1}, {"a": "1"}, {}),
        ({"oneOf": [record("b"), {"type": "array"}]}, {"b": 1}, {"b": 1}, {}),
        (
            {"allOf": [record(id={"readOnly": True})], "oneOf": [record("id", "a"), record("id", "b")]},
            {"a": 1},
            {"a": 1},
            {"id": 1},
        ),
        ({"required": ["id"], "oneOf": [record("a", id={"readOnly": True})]}, {"a": 1}, {"a": 1}, {"id": 1, "a": 1}),
    ],
)
def test_a_flat_body_offers_and_checks_what_its_alternatives_and_conditions_declare(schema, given, expected, bad):
    function = taking(record(kind="string") | schema, version="3.1.0")
    assert sent(function, {"kind": "k", **given}) == {"kind": "k", **expected}
    with pytest.raises(ArgumentError):
        function.request({"kind": "k", **bad})


@pytest.mark.parametrize("own", [{}, {"value": {}}])
def test_a_flat_body_takes_any_value_where_one_alternative_does(own):
    count, other = record(kind={"enum": ["count"]}, value="integer"), record(kind={"enum": ["other"]}, value={})
    function = taking(record("kind", kind="string", **own) | {"oneOf": [count, other]})
    for value in ("7", {"a": 1}):
        assert sent(function, {"kind": "other", "value": value}) == {"kind": "other", "value": value}
    assert sent(function, {"kind": "count", "value": "7"}) == {"kind": "count", "value": 7}
    with pytest.raises(ArgumentError):
        function.request({"kind": "count", "value": "many"})


def test_a_flat_bodys_own_rules_are_told_in_the_models_names():
    schema = record("id", id="string", **{"first-name": "string"}) | {"dependentRequired": {"first-name": ["id"]}}
    function = function_of(body({**schema, "description": "A person."}, required=False), "/{id}")
    assert function.description.splitlines()[1:] == [
        "Body: A person.",
        "A body is optional, but needs: body_id. With first_name, also give body_id.",
    ]
