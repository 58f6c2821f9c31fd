"""Arguments that are valid for a dialect's schema give the same request as their portable form."""

import json
from typing import Any, NamedTuple

import jsonschema_rs
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from apim_tools import FunctionGenerator
from tests.making import record
from tests.request.dialects.rules import NOTE, assert_strict, shop

# Many of these strings are JSON themselves, so parsing one too often or too seldom shows.
WORDS = st.sampled_from(["", "word", "42", "null", "true", '"quoted"', '{"a": null}', "[1]", "{", "é"])
SCALARS = {"string": WORDS, "integer": st.integers(-9, 9), "boolean": st.booleans()}
JSON = st.recursive(
    st.one_of(st.none(), *SCALARS.values()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner, max_size=2),
    max_leaves=3,
)


class Sample(NamedTuple):
    """A schema, and one value of it as each dialect writes it."""

    schema: dict
    portable: Any
    strict: Any
    gemini: Any
    cleared: tuple = ()


CLEARED = {"a": None, "b": {"a": None}}
TWO_CLEARED = Sample(record(a=NOTE, b=record(a=NOTE)), CLEARED, {"a": None, "b": None}, CLEARED, ("a", "b.a"))


def as_text(schema, value):
    return Sample(schema, value, json.dumps(value), json.dumps(value))


@st.composite
def samples(draw, depth):
    kind = draw(st.sampled_from([*SCALARS, "untyped", "map", *["object", "array", "union"] * 2 * (depth > 0)]))
    if kind in SCALARS:
        return Sample({"type": kind}, *[draw(SCALARS[kind])] * 3)
    if kind == "untyped":
        return as_text({}, draw(JSON))
    if kind == "map":
        return as_text({"type": "object"}, draw(st.dictionaries(st.sampled_from("ab"), JSON, max_size=2)))
    if kind == "array":
        item = draw(samples(depth - 1))
        cleared = tuple(f"0.{path}" for path in item.cleared)
        return Sample({"type": "array", "items": item.schema}, [item.portable], [item.strict], [item.gemini], cleared)
    if kind == "object":
        return draw(objects(depth - 1))
    branches = [draw(objects(depth - 1, tag)) for tag in ("cat", "dog")]
    schemas = [*(branch.schema for branch in branches), {"type": "string"}]
    return draw(st.sampled_from(branches))._replace(schema={"oneOf": schemas})


@st.composite
def objects(draw, depth, tag=None):
    properties = {"kind": {"type": "string", "enum": [tag]}} if tag else {}
    portable, strict, gemini = (dict.fromkeys(properties, tag) for _ in range(3))
    required, cleared = list(properties), []
    for name in draw(st.lists(st.sampled_from(["a", "b", "title"]), min_size=1, unique=True)):
        member, is_required = draw(samples(depth)), draw(st.booleans())
        nullable = "type" in member.schema and draw(st.sampled_from([True, True, False]))
        properties[name] = {**member.schema, "nullable": True} if nullable else member.schema
        required += [name] * is_required
        use = draw(st.sampled_from(["give", *["omit"] * (not is_required), *["clear"] * nullable]))
        strict[name] = None
        if use == "give":
            portable[name], strict[name], gemini[name] = member.portable, member.strict, member.gemini
            cleared += (f"{name}.{path}" for path in member.cleared)
        elif use == "clear":
            portable[name] = gemini[name] = None
            cleared += [name] * (not is_required)
    return Sample(record(*required, **properties), portable, strict, gemini, tuple(draw(st.permutations(cleared))))


def arguments_of(sample, dialect, layout, schema):
    value, prefix = getattr(sample, dialect), "body." * (layout == "grouped")
    clears = {"set_null": [prefix + path for path in sample.cleared]} if "set_null" in schema["properties"] else {}
    return ({"body": value} if prefix else value) | clears


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["flat", "grouped"])
@settings(max_examples=200, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(sample=objects(2))
@example(sample=TWO_CLEARED)
def test_each_dialect_sends_the_same_request_however_often_it_is_checked(layout, sample):
    checked = []
    fixed = {"id": lambda call: checked.append(json.dumps(call.arguments)) or "7"}
    for dialect in ("portable", "strict", "gemini"):
        [function] = FunctionGenerator(shop(sample.schema), dialect=dialect, layout=layout, fixed=fixed).generate()
        arguments = arguments_of(sample, dialect, layout, function.json_schema)
        jsonschema_rs.validate(function.json_schema, arguments)
        if dialect == "strict":
            assert_strict(function.json_schema)
        first = function.request(arguments)
        second = function.request(json.loads(checked[-1]))
        assert json.loads(first.content) == sample.portable
        assert (first.content, checked[-2]) == (second.content, checked[-1])
