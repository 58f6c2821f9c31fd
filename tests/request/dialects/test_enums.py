import pytest

from apim_tools import ArgumentError, FunctionGenerator
from tests.loopback import describe
from tests.making import parameter


@pytest.mark.parametrize("value", ['27" wide', "27\nwide"])
def test_an_enum_that_strict_mode_refuses_is_described_and_still_enforced(value):
    size = parameter("size", schema={"type": "string", "enum": ["small", value]}, required=True)
    [function] = FunctionGenerator(describe({"/a": {"get": {"parameters": [size]}}}), dialect="strict").generate()
    shown = function.json_schema["properties"]["size"]
    assert ("enum" in shown, "wide" in shown["description"]) == (False, True)
    assert function.request({"size": value}).url.params["size"] == value
    with pytest.raises(ArgumentError, match="is not one of"):
        function.request({"size": "large"})
