"""Short ways to make one function, and a check that model providers would take it."""

import email.policy
import json
import re

import jsonschema_rs

from apim_tools import FunctionGenerator
from tests.loopback import describe


def catalog_of(paths, *, root=None, **options):
    return FunctionGenerator(describe(paths, **(root or {})), **options).generate()


def function_of(operation, path="/things", method="post", **options):
    [function] = catalog_of({path: {method: operation}}, **options)
    assert_portable(function, options.get("max_schema_bytes", 16_384))
    return function


def body(schema, media_type="application/json", required=True, **more):
    return {"requestBody": {"required": required, "content": {media_type: {"schema": schema, **more}}}}


def taking(schema, schemas=None, version="3.0.3", **options):
    """A function whose JSON body has this schema."""
    return function_of(body(schema), root={"openapi": version, "components": {"schemas": schemas or {}}}, **options)


def parameter(name, location="query", schema=None, **more):
    return {"name": name, "in": location, "schema": schema or {"type": "string"}, **more}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def record(*required, **properties):
    typed = {name: {"type": given} if isinstance(given, str) else given for name, given in properties.items()}
    return {"type": "object", "properties": typed, **({"required": list(required)} if required else {})}


def sent(function, arguments):
    return json.loads(function.request(arguments).content)


def parts_of(content_type, content):
    raw = f"Content-Type: {content_type}\r\n\r\n".encode() + content
    return [
        {
            "name": part.get_param("name", header="content-disposition"),
            "filename": part.get_filename(),
            "content_type": part.get_content_type(),
            "content": part.get_payload(decode=True),
        }
        for part in email.message_from_bytes(raw, policy=email.policy.HTTP).iter_parts()
    ]


def size_of(schema):
    return len(json.dumps(schema, separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode())


def assert_portable(function, budget=16_384):
    schema = function.json_schema
    assert re.fullmatch(r"[A-Za-z_][\w-]{0,63}", function.name, re.A)
    assert 0 < len(function.description) <= 1024
    assert size_of(schema) <= budget
    assert {"type", "properties"} <= schema.keys() <= {"type", "properties", "required"}
    assert all(re.fullmatch(r"[A-Za-z_]\w{0,63}", name, re.A) for name in schema["properties"])
    jsonschema_rs.Draft202012Validator(schema)
    pending = [(schema, 0)]
    for node, level in pending:
        assert not node.keys() & {"$ref", "$defs", "allOf", "oneOf", "nullable", "discriminator"}
        assert isinstance(node.get("type", ""), str)
        assert "items" in node or "array" not in node.get("type", "")
        assert "type" in node or "const" not in node
        assert set(node.get("required", ())) <= set(node.get("properties", ()))
        assert all(isinstance(value, str) and value for value in node.get("enum", ()))
        assert len(set(node.get("enum", ()))) == len(node.get("enum", ()))
        assert level < 10 or not node.get("properties")
        re.compile(node.get("pattern", ""))
        beside = [
            node.get("items"),
            node.get("additionalProperties"),
            *node.get("anyOf", ()),
            *node.get("prefixItems", ()),
        ]
        pending += [(child, level) for child in beside if isinstance(child, dict)]
        pending += [(child, level + 1) for child in node.get("properties", {}).values()]
