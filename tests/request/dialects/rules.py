"""What the providers ask of a schema, and an operation that has something of each kind."""

from apim_tools import FunctionGenerator
from tests.loopback import describe
from tests.making import body, parameter, record

NOTE = {"type": "string", "nullable": True}
ITEM = record(
    name="string",
    note=NOTE,
    address=record("city", city="string", zip=NOTE, geo=record("lat", lat="number", height="number")),
    labels={"type": "object", "additionalProperties": {"type": "string"}},
    extra={},
    size={"description": "A number, or a word.", "oneOf": [{"type": "integer", "maximum": 50}, {"type": "string"}]},
    steps={
        "type": "array",
        "items": {"oneOf": [record("wait", wait="integer", why=NOTE), record("say", say="string")]},
    },
)
STRICT_KEYWORDS = {"type", "description", "enum", "const", "format", "anyOf", "items"}
STRICT_KEYWORDS |= {"properties", "required", "additionalProperties"}


def shop(schema=ITEM, media_type="application/json", **root):
    edit = {"operationId": "edit", "parameters": [parameter("id", "path", required=True)], **body(schema, media_type)}
    return describe({"/items/{id}": {"patch": edit}}, **root)


def edit(dialect, schema=ITEM, media_type="application/json", **options):
    return FunctionGenerator(shop(schema, media_type), dialect=dialect, **options).generate()["edit"]


def parts(schema, level=0):
    """Each subschema, with the number of objects around it."""
    yield schema, level
    for member in schema.get("properties", {}).values():
        yield from parts(member, level + 1)
    for part in (*schema.get("anyOf", ()), *schema.get("any_of", ()), schema.get("items")):
        yield from () if part is None else parts(part, level)


def assert_strict(schema):
    """The rules of both OpenAI's and Anthropic's strict modes, for one schema."""
    assert schema["type"] == "object"
    for part, level in parts(schema):
        assert part.keys() <= STRICT_KEYWORDS
        assert part.keys() <= {"anyOf", "description"} if "anyOf" in part else "type" in part
        assert ("items" in part) == (part.get("type") == "array")
        if part.get("type") == "object":
            assert (part["additionalProperties"], part["required"]) == (False, list(part["properties"]))
            assert level < 10
    assert sum(len(part.get("enum", ())) for part, _ in parts(schema)) <= 1_000
