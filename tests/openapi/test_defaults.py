"""A default has the type of its schema, so that a model which copies it is not refused."""

import pytest

from apim_tools import FunctionGenerator
from tests.loopback import describe
from tests.toolset.shop import operation


@pytest.mark.parametrize(
    ("kind", "given", "shown"),
    [
        ("integer", "10", 10),
        ("number", "0.5", 0.5),
        ("boolean", "false", False),
        ("string", 10, "10"),
        ("string", "10", "10"),
    ],
)
def test_a_quoted_or_unquoted_default_takes_its_schemas_type(kind, given, shown):
    listing = operation("list", query={"size": {"type": kind, "default": given}})
    [function] = FunctionGenerator(describe({"/items": {"get": listing}})).generate()
    default = function.json_schema["properties"]["size"]["default"]
    assert (default, type(default)) == (shown, type(shown))
