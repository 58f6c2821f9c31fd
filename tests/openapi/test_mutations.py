"""No damage to a description raises anything but an `APIMError`, or costs an operation for a reason of ours."""

import copy
import json
import os
import pickle
from contextlib import suppress

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from apim_tools import APIMError, FunctionGenerator
from tests.cases.test_cases import CASES
from tests.loopback import describe
from tests.making import assert_portable

pytestmark = pytest.mark.slow

EXAMPLES = int(os.environ.get("APIM_MUTATIONS", 400))
SEEDED = settings(
    max_examples=EXAMPLES, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
USABLE = [case for case in CASES if "spec" in case and case["id"] != "ref-fan-out"]
KEYWORDS = """$ref allOf anyOf oneOf not if items prefixItems properties additionalProperties patternProperties required
type enum const nullable readOnly discriminator propertyName mapping pattern default example examples xml format minimum
exclusiveMinimum dependentRequired name in schema content style explode encoding parameters requestBody responses then
dependentSchemas unevaluatedProperties propertyNames x-enumNames
servers url variables security securitySchemes components info title version tags x-tags x-endpoints path operationId
summary description consumes produces schemes host basePath collectionFormat additionalOperations get 200 /{a} */*"""
KEYS = KEYWORDS.split()
WORDS = [
    "",
    "#",
    "#/paths",
    "#/components",
    "a.json",
    "array",
    "object",
    "file",
    "body",
    "path",
    "header",
    "{",
    "(",
    "é\n",
    "http://[",
    "-1",
]
JUNK = st.recursive(
    st.sampled_from([None, True, False, 0, -1, 1.5, 10**30, *WORDS]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS + WORDS), inner, max_size=3),
    max_leaves=5,
)


def spec_of(case):
    spec = copy.deepcopy(case["spec"])
    return spec if "swagger" in spec else describe({}) | spec


def containers(spec):
    found = [spec]
    for node in found:
        found += [
            child for child in (node.values() if isinstance(node, dict) else node) if isinstance(child, dict | list)
        ]
    return found


def exercise(source, case, junk=None):
    for layout in ("flat", "grouped"):
        with suppress(APIMError):
            catalog = FunctionGenerator(source, layout=layout).generate()
            assert not [warning for warning in catalog.warnings if "cannot be read" in warning]
            assert pickle.loads(pickle.dumps(catalog)) == catalog
            for function in catalog:
                assert_portable(function)
                tries = [call["arguments"] for call in case.get("calls", ())]
                for arguments in [{}, dict.fromkeys(function.json_schema["properties"], junk or "a"), *tries]:
                    with suppress(APIMError):
                        function.request(arguments)


@SEEDED
@given(st.sampled_from(USABLE), st.data())
def test_mutated_structure(case, data):
    spec = spec_of(case)
    for _ in range(data.draw(st.integers(1, 4))):
        node = data.draw(st.sampled_from(containers(spec)))
        value = copy.deepcopy(data.draw(JUNK | st.sampled_from(containers(spec))))
        if isinstance(node, list):
            node.append(value)
        else:
            node[data.draw(st.sampled_from(KEYS) | st.sampled_from([*node, "type"]))] = value
    exercise(spec, case, data.draw(JUNK))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("mutations") / "api"


@SEEDED
@given(st.sampled_from(USABLE), st.sampled_from([json.dumps, yaml.safe_dump]), st.data())
def test_mutated_bytes(file, case, dump, data):
    content = dump(spec_of(case)).encode()
    marks = st.sampled_from(
        [
            b"&a ",
            b"*a",
            b"!!int ",
            b"!x ",
            b"<<: ",
            b"? ",
            b"\t",
            b"\n",
            b'"',
            b"[",
            b"}",
            b"\\ud800",
            b".nan",
            b"1e999",
        ]
    )
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        content = (
            content[:start]
            + data.draw(marks | st.binary(max_size=2))
            + content[start + data.draw(st.sampled_from([0, 1, 5, 9999])) :]
        )
    file.write_bytes(content)
    exercise(file, case)
