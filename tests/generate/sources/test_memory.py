import json
from collections import OrderedDict
from datetime import date
from decimal import Decimal
from types import MappingProxyType

import pytest

from apim_tools import FunctionGenerator, OpenAPI, SourceError
from apim_tools.base import limits
from tests.generate.sources.samples import COLOUR, generate, names, referring, shop, write


class Quoted(str):
    pass


def test_a_change_to_the_dict_reaches_the_next_catalog_and_no_earlier_one():
    document = shop("hats")
    generator = FunctionGenerator(document)
    first = generator.generate()
    assert generator.generate() is first
    document["paths"]["/hats"]["get"]["parameters"] = [COLOUR]
    assert list(generator.generate()["hats"].json_schema["properties"]) == ["colour"]
    assert first["hats"].json_schema["properties"] == {}


@pytest.mark.parametrize(
    ("value", "plain"),
    [
        ({200: date(2024, 5, 1)}, {"200": "2024-05-01"}),
        ({True: date(2024, 5, 1), None: 2}, {"true": "2024-05-01", "null": 2}),
        (MappingProxyType({"a": (1, 2)}), {"a": [1, 2]}),
        (OrderedDict(a=Quoted("b")), {"a": "b"}),
        (Decimal("1.5"), 1.5),
    ],
)
def test_what_yaml_loaders_give_is_taken_as_json(value, plain):
    assert json.loads(OpenAPI({"value": value}).fetch(None).content) == {"value": plain}


def test_a_part_used_twice_is_no_cycle():
    document = shop("hats", "caps")
    for item in document["paths"].values():
        item["get"]["parameters"] = [COLOUR]
    assert names(generate(document)) == ["caps", "hats"]


def test_a_value_that_is_not_json_is_named():
    with pytest.raises(SourceError, match="not JSON: it holds a value of type object"):
        generate(shop("hats", extra=object()))


def test_a_dict_that_holds_itself_is_refused():
    document = shop("hats")
    document["paths"]["/hats"]["again"] = document
    with pytest.raises(SourceError, match=r'holds itself.*"\$ref"'):
        generate(document)


def test_a_very_deep_dict_is_refused():
    deep = []
    for _ in range(5_000):
        deep = [deep]
    with pytest.raises(SourceError, match="nested more than 256 levels"):
        generate(shop("hats", deep=deep))


def test_a_dict_that_doubles_at_each_level_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DESCRIPTION_BYTES", 2**22)
    wide = ["leaf"]
    for _ in range(60):
        wide = [wide, wide]
    with pytest.raises(SourceError, match="larger than the limit"):
        generate(shop("hats", wide=wide))


def test_a_dict_refers_to_no_file(tmp_path):
    catalog = generate(referring(str(write(tmp_path / "colour.json", COLOUR))))
    assert catalog["find"].json_schema["properties"] == {}
    assert "cannot refer to other files" in " ".join(catalog.warnings)
