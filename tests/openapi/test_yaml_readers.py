"""A large YAML file goes to a faster reader, which must give what the other gives."""

from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apim_tools import FunctionGenerator
from apim_tools.openapi.syntax import yaml_text
from apim_tools.openapi.syntax.failure import Unreadable

SPECS = sorted((Path(__file__).parents[3] / "shared" / "specs").glob("*.yaml"))
PIECES = [*"0017_.+-eExXobF~", "200", "null", "Null", "true", "TRUE", "inf", "iNf", "nan", "NaN"]
SCALARS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join)
FORMS = [
    "@: 1\n",
    "a: @\n",
    "a:\n- @\n",
    "a: [@,@]\n",
    "a: {@: @}\n",
    "a: {@}\n",
    "? @\n: 1\n",
    "a: &b @",
    "200: 1\n@: 2\n",
]


def assert_read_alike(data):
    readings = []
    for large in (0, len(data)):
        with patch.object(yaml_text, "_LARGE", large):
            try:
                readings.append(repr(yaml_text.read_yaml(data, [])))  # Which tells 1 from 1.0 and True.
            except Unreadable:
                readings.append(None)
    assert len(set(readings)) == 1


@settings(max_examples=500, deadline=None)
@given(st.sampled_from(FORMS), SCALARS)
def test_both_readers_agree_on_any_scalar_as_a_key_or_a_value(form, scalar):
    assert_read_alike(form.replace("@", scalar).encode())


@pytest.mark.slow
@pytest.mark.parametrize("path", SPECS, ids=lambda path: path.name)
def test_both_readers_agree_on_real_descriptions(path):
    assert_read_alike(path.read_bytes())


@pytest.mark.parametrize("padding", [0, 300_000])
@pytest.mark.parametrize("key", ["007", "1.10", "null", "~", "True", "0x1F", "+1", "200"])
def test_a_key_keeps_its_spelling_at_any_size(tmp_path, padding, key):
    content = "{application/json: {schema: {properties: {codes: {properties: {@: {}}}}}}}".replace("@", key)
    paths = f"paths:\n  /a:\n    post:\n      requestBody:\n        content: {content}\n"
    (tmp_path / "a.yaml").write_text(f"# {'x' * padding}\nopenapi: 3.0.3\n{paths}")
    [function] = FunctionGenerator(tmp_path / "a.yaml").generate()
    assert list(function.json_schema["properties"]["codes"]["properties"]) == [key]


def test_a_file_that_only_the_fast_reader_takes_warns_of_keys_that_it_may_respell(tmp_path):
    text = 'openapi: 3.0.3\npaths: {/a: {get: {summary: "\\ud83c\\udf6e"}}}\nx-codes: {007: a}\n'
    (tmp_path / "a.yaml").write_text(text)
    assert "Quote them" in FunctionGenerator(tmp_path / "a.yaml").generate().warnings[0]
