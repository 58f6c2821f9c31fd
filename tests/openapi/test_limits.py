"""Hostile descriptions run in a process of their own, so that a crash or a runaway is a failure, not the end."""

import gzip
import json
import subprocess
import sys

import pytest

from apim_tools import ArgumentError
from tests.loopback import describe
from tests.making import body, parameter, record, ref, sent, taking

pytestmark = pytest.mark.slow

PROGRAM = """
import resource, sys
from apim_tools import APIMError, FunctionGenerator
sys.setrecursionlimit(int(sys.argv[2]))
try:
    for function in list(FunctionGenerator(sys.argv[1]).generate())[:3]:
        try:
            function.request({"x": {"a": [{"b": 1}]}})
        except APIMError:
            pass
    print("loaded")
except APIMError as error:
    print(error)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10))
"""
HEAD = "openapi: 3.0.3\npaths: {/a: {get: {}}}\n"


def with_schemas(schemas):
    return json.dumps(describe({"/a": {"post": body(record(x=ref("S0")))}}, components={"schemas": schemas}))


def chain(length, link):
    return with_schemas(
        {f"S{n}": link(ref(f"S{n + 1}"), n) for n in range(length)} | {f"S{length}": {"type": "string"}}
    )


def aliases(levels, form):
    return (
        HEAD
        + "a0: &a0 {x: y}\n"
        + "".join(f"a{n}: &a{n} {form.replace('@', f'*a{n - 1}')}\n" for n in range(1, levels))
    )


def shared_enum():
    paths = {f"/a{n}": {"get": {"parameters": [parameter(f"q{n}", schema=ref("A"))]}} for n in range(2_000)}
    return json.dumps(describe(paths, components={"schemas": {"A": {"enum": [f"v{n}" for n in range(100_000)]}}}))


def shared_path_item():
    item = {"get": {"parameters": [parameter(f"q{n}") for n in range(3_000)]}}
    return json.dumps(describe({f"/a{n}": {"$ref": "#/x-item"} for n in range(3_000)}, **{"x-item": item}))


HOSTILE = {
    "json brackets": (lambda: '{"openapi": "3.0.3", "paths": ' + "[" * 200_000, "nested past the limit"),
    "json brackets, closed": (
        lambda: '{"openapi": "3.0.3", "x": ' + "[" * 900_000 + "]" * 900_000 + "}",
        "nested past",
    ),
    "only brackets": (lambda: "[" * 200_000, "nested past the limit"),
    "yaml brackets": (lambda: HEAD + "x: " + "[" * 400_000, "nested past the limit"),
    "yaml dashes": (lambda: HEAD + "x:\n" + "- " * 200_000 + "a", "nested past the limit"),
    "yaml questions": (lambda: HEAD + "? " * 200_000 + "a", "nested past the limit"),
    "yaml indentation": (lambda: HEAD + "".join(" " * n + "a:\n" for n in range(3_000)), "nested past the limit"),
    "nested aliases": (lambda: aliases(60, "[@, @]"), "aliases expand past the limit"),
    "nested merges": (lambda: aliases(60, "{<<: [@, @], k: @}"), "aliases expand past the limit"),
    "aliased text": (lambda: HEAD + "a: &a " + "x" * 10**6 + "\nb:\n" + "- *a\n" * 10_000, "aliases expand past"),
    "alias of itself": (lambda: HEAD + "a: &a [*a]\n", "no finished anchor"),
    "gzip bomb": (lambda: gzip.compress(b" " * 201 * 2**20, 1), "size limit"),
    "doubling properties": (lambda: chain(60, lambda next_, _: record(a=next_, b=next_)), "loaded"),
    "doubling allOf": (lambda: chain(60, lambda next_, _: {"allOf": [next_, next_]}), "loaded"),
    "doubling anyOf": (
        lambda: chain(60, lambda next_, _: {"anyOf": [next_, {"anyOf": [next_], "minimum": 1}]}),
        "loaded",
    ),
    "doubling both unions": (
        lambda: chain(60, lambda next_, n: {"anyOf": [next_, {"minimum": n}], "oneOf": [next_, {"maximum": n}]}),
        "loaded|limit",
    ),
    "doubling arrays": (lambda: chain(60, lambda next_, _: {"type": "array", "prefixItems": [next_, next_]}), "loaded"),
    "doubling negations": (lambda: chain(60, lambda next_, _: {"not": next_, "if": next_, "then": next_}), "loaded"),
    "a long chain of references": (lambda: chain(20_000, lambda next_, _: next_), "loaded"),
    "a long chain of objects": (lambda: chain(20_000, lambda next_, _: record("a", a=next_)), "loaded"),
    "a long chain of heirs": (
        lambda: chain(5_000, lambda next_, n: {"allOf": [next_], **record(**{f"p{n}": next_})}),
        "limit",
    ),
    "a long path": (lambda: json.dumps(describe({"/x" * 100_000: {"get": {}}, "/a": {"get": {}}})), "loaded"),
    "a long enum in many parameters": (shared_enum, "loaded"),
    "many parameters in many paths": (shared_path_item, "1,000,000 arguments"),
    "a reference to itself": (lambda: with_schemas({"S0": ref("S0")}), "loaded"),
    "a union of itself": (
        lambda: with_schemas({"S0": {"anyOf": [ref("S1")]}, "S1": {"oneOf": [ref("S0")], "not": ref("S0")}}),
        "loaded",
    ),
    "an array of itself": (lambda: with_schemas({"S0": {"type": "array", "items": ref("S0")}}), "loaded"),
}


def outcome(path, recursion_limit=1000):
    run = subprocess.run(
        [sys.executable, "-c", PROGRAM, path, str(recursion_limit)], capture_output=True, text=True, timeout=60
    )
    assert run.returncode == 0, run.stderr[-2000:]
    *said, megabytes = run.stdout.splitlines()
    assert int(megabytes) < 1024
    return " ".join(said)


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_description_loads_or_is_refused(name, tmp_path):
    make, expected = HOSTILE[name]
    content = make()
    (tmp_path / "api").write_bytes(content if isinstance(content, bytes) else content.encode())
    said = outcome(tmp_path / "api")
    assert any(word in said for word in expected.split("|")), said


def test_nesting_is_refused_where_the_program_has_lifted_the_recursion_limit(tmp_path):
    (tmp_path / "api").write_text('{"openapi": "3.0.3", "x": ' + "[" * 3_000_000)
    assert "nested past the limit" in outcome(tmp_path / "api", recursion_limit=10**7)


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "pattern", [r"^(a+)+$", r"^(a|aa)+(?=b)\1$", r"^(?=(a*)*b)", r"(a*)*\1b", r"^(\w+\s?)*(?<! )$", r"(?=.*\d).+"]
)
@pytest.mark.parametrize("length", [40, 1_900, 2_000_000])
def test_a_pattern_cannot_stall_validation(pattern, length):
    function = taking(record(code={"type": "string", "pattern": pattern}, count="integer"))
    with pytest.raises(ArgumentError, match="count"):
        function.request({"code": "a" * length + "!", "count": "many"})


@pytest.mark.timeout(60)
def test_nested_unions_cannot_stall_validation():
    alternatives = [record(name, inner=ref("Tree"), **{name: "integer"}) for name in "abcd"]
    function = taking(record(tree=ref("Tree")), {"Tree": {"anyOf": alternatives}})
    good, bad = {"d": 1}, {"d": "many"}
    for _ in range(40):
        good, bad = {"inner": good, "d": 1}, {"inner": bad, "a": 1, "b": 1, "c": 1, "d": 1}
    assert sent(function, {"tree": good}) == {"tree": good}
    with pytest.raises(ArgumentError, match="tree"):
        function.request({"tree": bad})
