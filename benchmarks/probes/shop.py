"""What the loopback API and its callers both know: its description, its data and its token."""

from typing import Any

TOKEN = "a-token-for-loopback"
ITEM = {"sku": "W-101", "name": "Wool coat", "price": 189.0, "stock": 4, "sizes": ["S", "M", "L"]}
REPLY_RECORDS = 290_000  # As JSON, these take about 30 MB.
FILE_MEGABYTES = 200

_PARAMETERS = [
    {"name": "sku", "in": "path", "required": True, "schema": {"type": "string"}},
    {"name": "limit", "in": "query", "schema": {"type": "integer"}},
]
_FORM = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}}
_OPERATIONS = {
    "getItem": ("/items/{sku}", "get", {"parameters": _PARAMETERS}),
    "listItems": ("/items", "get", {}),
    "download": ("/file", "get", {}),
    "upload": ("/file", "put", {"requestBody": {"content": {"multipart/form-data": {"schema": _FORM}}}}),
}


def description(name: str, url: str) -> dict[str, Any]:
    """A description that has only the operation of this name."""
    path, method, details = _OPERATIONS[name]
    operation = {"operationId": name, "responses": {"200": {"description": "Done."}}, **details}
    return {
        "openapi": "3.0.3",
        "info": {"title": "Shop", "version": "1"},
        "servers": [{"url": url}],
        "paths": {path: {method: operation}},
    }
