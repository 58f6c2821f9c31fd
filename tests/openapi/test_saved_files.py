import codecs
import gzip
import json
import re

import pytest
import yaml

from apim_tools import FunctionGenerator, SourceError
from tests.loopback import describe
from tests.making import body, parameter, record

SPEC = describe(
    {
        "/cafés": {
            "get": {
                "operationId": "list",
                "description": "Crème\nbrûlée 🍮",
                "parameters": [parameter("q"), parameter("r")],
            },
            "post": {
                "operationId": "add",
                "summary": "See http://x.example/#a, /* or */ not",
                **body(record(n="integer")),
            },
        }
    }
)
JSON = json.dumps(SPEC, indent=2, ensure_ascii=False)
YAML = yaml.safe_dump(SPEC, allow_unicode=True, sort_keys=False, width=200)
HEAD = "openapi: 3.0.3\ninfo: {title: T, version: '1'}\nservers: [{url: 'http://127.0.0.1:9'}]\n"
PADDING = "x-padding:\n" + "  - some text to make the file large\n" * 10_000


def tabbed(text):
    return "\n".join("\t" * ((len(line) - len(line.lstrip(" "))) // 2) + line.lstrip(" ") for line in text.split("\n"))


@pytest.fixture
def load(tmp_path):
    def load(content, name="api.json"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return FunctionGenerator(tmp_path / name).generate()

    return load


SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": tabbed,
    "no-break spaces": lambda text: re.sub(r"(?m)^[ -]*(\w+: )?", lambda start: start[0].replace(" ", "\xa0"), text),
    "blank lines around": lambda text: f"\n\n{text}\n \n\n",
    "comment first": lambda text: f"# exported\n{text}",
    "markers": lambda text: f"---\n{text}\n...\n",
    "directive": lambda text: f"%YAML 1.2\n---\n{text}\n",
    "marker last": lambda text: f"{text}\n---\n",
    "end-of-file character": lambda text: f"{text}\n\x1a",
    "markdown fence": lambda text: f"```yaml\n{text}\n```\n",
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("text", [JSON, YAML], ids=["json", "yaml"])
def test_a_file_gives_the_same_catalog_however_it_was_saved(load, text, saving):
    assert load(SAVINGS[saving](text)).definitions() == FunctionGenerator(SPEC).generate().definitions()


@pytest.mark.parametrize("name", ["api", "api.txt", "api.json", "API.YML"])
def test_the_name_of_a_file_does_not_matter(load, name):
    assert load(YAML, name) == load(JSON, name)


def test_json_may_have_comments_and_last_commas(load):
    edited = "// exported\n" + JSON.replace('"paths": {', '"paths": { /* all\nof them */ // here').replace(
        "\n  }\n}", "\n  },\n}"
    )
    assert load(edited) == load(JSON)


def test_flow_style_yaml_is_not_taken_for_json(load):
    assert len(load("{openapi: 3.0.3, paths: {/a: {get: {}}}}")) == 1


def test_half_a_surrogate_pair_costs_one_character(load):
    [function] = load(
        json.dumps(
            describe({"/a": {"get": {"summary": "cut \ud83d", "parameters": [parameter("q", description="\udc00")]}}})
        )
    )
    assert function.description == "cut \ufffd"


@pytest.mark.parametrize("padding", ["", PADDING], ids=["small", "large"])
def test_scalars_are_read_as_yaml_1_2(load, padding):
    values = (
        "[NO, on, 2024-01-15, 12:30:45, =, 1_000, 0b11, 1.10, 010, 0x1F, 1e3, true, 123456789012345678901234567890]"
    )
    text = HEAD + "paths: {/a: {get: {parameters: [{name: q, in: query, schema: {default: @}}]}}}\n".replace(
        "@", values
    )
    [function] = load(text + padding)
    assert function.json_schema["properties"]["q"]["default"] == [
        *["NO", "on", "2024-01-15", "12:30:45", "=", "1_000", "0b11"],
        *[1.1, 10, 31, 1000.0, True, 123456789012345678901234567890],
    ]


@pytest.mark.parametrize("padding", ["", PADDING], ids=["small", "large"])
def test_merges_and_redefined_anchors(load, padding):
    text = """
x-a: &base {in: query, name: old, schema: {type: integer}}
x-b: &base {in: query, name: first, schema: {type: boolean}}
x-c: &more {name: ignored, required: true}
paths:
  /a:
    get:
      parameters:
        - <<: [*base, *more]
        - {name: own, <<: *base}
"""
    [function] = load(HEAD + text + padding)
    boolean = {"type": "boolean"}
    assert function.json_schema == {
        "type": "object",
        "properties": {"first": boolean, "own": boolean},
        "required": ["first"],
    }


@pytest.mark.parametrize("version", ["1.10", "2.0", "010", "2024-01-15"])
def test_an_unquoted_version_keeps_its_spelling(load, version):
    [function] = load(f"openapi: 3.0\ninfo:\n  version: {version}\npaths: {{/a: {{get: {{}}}}}}\n")
    assert function.sl_tool_metadata["service_version_name"] == version


def test_a_repeated_key_is_named(load):
    catalog = load(f"{HEAD}paths:\n  /a: {{get: {{}}}}\n  /a: {{put: {{}}}}\n")
    assert catalog.paths() == {"/a": ["PUT"]}
    assert 'line 6: the key "/a" is repeated' in catalog.warnings[0]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "is empty"),
        ("<!DOCTYPE html><title>Sign in</title>", "login page"),
        ('{"message": "Unauthorized"}', "its keys are message"),
        ("[1, 2]", "no mapping"),
        (JSON[:200], r"line \d+: the JSON ends too early"),
        ('{\n"openapi": "3.0.0"\n"paths": {}}', "line 3: it is not valid JSON"),
        (f"{HEAD}paths:\n  /a: [\n", "line 6: it is not valid YAML"),
        (f"{HEAD}paths: *gone\n", r"line 4: the alias \*gone"),
        (f"{YAML}---\n{YAML}", "holds 2 YAML documents"),
        pytest.param(b"# a note\n" * 20_000 + b"caf\xe9: 1", "line 20001: byte 0xE9 is not UTF-8", id="a late byte"),
        (f"{HEAD}paths:\n  /caf\xe9: {{}}".encode("cp1252"), "line 5: byte 0xE9 is not UTF-8"),
        (f"{HEAD}paths:\n  /a:\n    get:\n\tsummary: x\n      tags: [a]\n", "line 7"),
        ('{"swagger": "1.2", "paths": {}}', "Convert it"),
        (HEAD, "cut short"),
        (f"{HEAD}paths: {{}}", "no operations"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(load, content, said):
    with pytest.raises(SourceError, match=said) as caught:
        load(content)
    assert "api.json" in str(caught.value)
