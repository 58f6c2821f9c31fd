"""The cases beside this file, which are model-written from the OpenAPI specification.

A case has a description (`spec`, less its boilerplate, or `spec_text`), generator `options`, the `tool` under test and
the number of `tools`. Each of its `calls` gives grouped arguments, with the `request` that they must make or a word
that the refusal must hold. The tool's own schema must take all that it `accepts`, and nothing that it `rejects`.
"""

import json
from pathlib import Path
from urllib.parse import parse_qsl

import jsonschema_rs
import pytest
import yaml

from apim_tools import ArgumentError, FunctionGenerator
from tests.making import assert_portable, parts_of

CASES = [case for file in sorted(Path(__file__).parent.glob("*.yaml")) for case in yaml.safe_load(file.read_bytes())]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["id"])


def generate(case, folder, layout):
    spec = case.get("spec", {})
    boilerplate = {} if "swagger" in spec else {"openapi": "3.0.3", "servers": [{"url": "https://api.example.com"}]}
    (folder / "api").write_text(case.get("spec_text") or json.dumps(boilerplate | spec), encoding="utf-8")
    return FunctionGenerator(folder / "api", layout=layout, **case.get("options", {})).generate()


def function_under_test(case, folder):
    catalog = generate(case, folder, "grouped")
    return catalog[case["tool"]] if "tool" in case else next(iter(catalog))


def in_order(pairs):
    return sorted(([str(name), str(value)] for name, value in pairs), key=lambda pair: pair[0])


def assert_parts(request, expected):
    parts = parts_of(request.headers["content-type"], request.content)
    assert [part["name"] for part in parts] == [part["name"] for part in expected]
    for part, wanted in zip(parts, expected, strict=True):
        part["text"] = part["content"].decode()
        part["json"] = "json" in wanted and json.loads(part["text"])
        assert {key: part[key] for key in wanted} == wanted


def assert_request(request, expected):
    address, _, query = str(request.url).partition("?")
    plain = {"method": request.method, "url": address, "raw_query": query, "no_body": not request.content}
    plain |= {"text": request.content.decode(), "content_type": request.headers.get("content-type", "").split(";")[0]}
    for key, wanted in expected.items():
        if key in ("query", "form"):
            assert in_order(parse_qsl(query if key == "query" else plain["text"], True)) == in_order(wanted)
        elif key == "json":  # As text, because True == 1.
            assert json.dumps(json.loads(request.content), sort_keys=True) == json.dumps(wanted, sort_keys=True)
        elif key in ("headers", "no_headers"):
            wanted = wanted if key == "headers" else dict.fromkeys(wanted)
            assert {name: request.headers.get(name) for name in wanted} == wanted
        elif key == "multipart":
            assert_parts(request, wanted)
        else:
            assert plain[key] == wanted


@each(CASES)
@pytest.mark.parametrize("layout", ["flat", "grouped"])
def test_every_operation_becomes_a_portable_tool(case, layout, tmp_path):
    catalog = generate(case, tmp_path, layout)
    assert len(catalog) == case.get("tools", 1)
    for function in catalog:
        assert_portable(function)


@each([case for case in CASES if "calls" in case])
def test_arguments_give_the_exact_request_or_are_refused(case, tmp_path):
    function = function_under_test(case, tmp_path)
    for call in case["calls"]:
        if "refused" in call:
            with pytest.raises(ArgumentError, match=call["refused"]):
                function.request(call["arguments"])
        else:
            assert_request(function.request(call["arguments"]), call["request"])


@each([case for case in CASES if case.keys() & {"accepts", "rejects"}])
def test_the_schema_keeps_its_meaning(case, tmp_path):
    validator = jsonschema_rs.Draft202012Validator(function_under_test(case, tmp_path).json_schema)
    assert [arguments for arguments in case.get("accepts", ()) if not validator.is_valid(arguments)] == []
    assert [arguments for arguments in case.get("rejects", ()) if validator.is_valid(arguments)] == []
