"""The store's OpenAPI description. It sets the tag `recommendation` on an endpoint, a path and operations."""

from copy import deepcopy
from typing import Any

from apim_tools.demo.data import WEATHER

Json = dict[str, Any]

TITLE = "APIM Tool Demo"
VERSION = "v1"

_FIELDS: Json = {
    "sku": {"type": "string", "description": "The item's code, such as W-101."},
    "name": {"type": "string"},
    "department": {"type": "string", "enum": ["women", "men"]},
    "category": {"type": "string", "description": "Such as outerwear, tops or shoes."},
    "warmth": {"type": "string", "enum": ["light", "medium", "warm"]},
    "waterproof": {"type": "boolean"},
    "price": {"type": "number", "minimum": 0, "description": "In euros."},
    "stock": {"type": "integer", "minimum": 0, "description": "How many are in stock."},
}
_TEXT = {"type": "string"}
_WEATHER = {"city": _TEXT, "temperature_c": {"type": "number"}, "conditions": _TEXT, "source": _TEXT}
_USER = {"id": {"type": "integer"}, "login": _TEXT, "city": _TEXT, "size": _TEXT}


def describe() -> Json:
    """A new description in which no dict is shared, so that changing one part changes nothing else."""
    return {
        "openapi": "3.0.3",
        "info": {"title": TITLE, "version": VERSION, "description": "A clothing store with sample data."},
        "servers": [],
        "x-endpoints": [
            {"name": "weather", "path": "/weather", "tags": ["recommendation"]},
            {"name": "inventory", "path": "/inventory", "tags": []},
            {"name": "users", "path": "/users", "tags": ["admin"]},
        ],
        "paths": {**_weather_paths(), **_inventory_paths(), **_user_paths()},
        "components": {
            "securitySchemes": {
                "key": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
                "token": {"type": "http", "scheme": "bearer"},
            },
            "schemas": {
                "Item": {**_object(_FIELDS), "required": list(_FIELDS)},
                "Weather": _object(_WEATHER),
                "User": _object(_USER),
            },
        },
    }


def _weather_paths() -> Json:
    city = _parameter("city", "path", _TEXT, f"One of: {', '.join(WEATHER)}.")
    get = _operation("getWeather", "Get the current weather in a city.", _ref("Weather"), "key", parameters=[city])
    return {"/weather/{city}": {"get": get}}


def _inventory_paths() -> Json:
    def operation(name: str, summary: str, reply: Json | None, **more: Any) -> Json:
        return _operation(name, summary, reply, "token", **more)

    search = [_parameter(name, "query", _FIELDS[name]) for name in ("department", "category", "warmth", "waterproof")]
    search.append(_parameter("limit", "query", {"type": "integer", "minimum": 1, "maximum": 50, "default": 20}))
    search.append(_parameter("page", "query", {"type": "integer", "minimum": 1, "default": 1}))
    change = _object({name: _FIELDS[name] for name in ("price", "stock")})
    items = "Find items of clothing in the store."
    item = "Get one item whose code is known."
    return {
        "/inventory": {
            "get": operation("listItems", items, _array(_ref("Item")), tags=["recommendation"], parameters=search),
            "post": operation("addItem", "Add an item.", _ref("Item"), status="201", **_write(_ref("Item"))),
        },
        "/inventory/categories": {
            "x-tags": ["recommendation"],
            "get": operation("listCategories", "List the categories of clothing.", _array(_TEXT)),
        },
        "/inventory/{sku}": {
            "parameters": [_parameter("sku", "path", _FIELDS["sku"])],
            "get": operation("getItem", item, _ref("Item"), tags=["recommendation"]),
            "patch": operation("updateItem", "Change an item's price or stock.", _ref("Item"), **_write(change)),
            "delete": operation("deleteItem", "Remove an item.", None, status="204", tags=["admin"]),
        },
    }


def _user_paths() -> Json:
    user_id = _parameter("id", "path", _USER["id"])
    one = _operation("getUser", "Get a user's city and clothing size.", _ref("User"), None, parameters=[user_id])
    return {
        "/users": {"get": _operation("listUsers", "List the store's users.", _array(_ref("User")), None)},
        "/users/{id}": {"get": one},
    }


def _operation(
    name: str, summary: str, reply: Json | None, scheme: str | None, status: str = "200", **more: Any
) -> Json:
    return {
        "operationId": name,
        "summary": summary,
        **more,
        "security": [{scheme: []}] if scheme else [],
        "responses": {status: {"description": "Success.", **(_content(reply) if reply else {})}},
    }


def _write(body: Json) -> Json:
    return {"tags": ["admin"], "requestBody": {"required": True, **_content(body)}}


def _parameter(name: str, place: str, schema: Json, description: str | None = None) -> Json:
    parameter = {"name": name, "in": place, "required": place == "path", "schema": deepcopy(schema)}
    return {**parameter, "description": description} if description else parameter


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


def _object(properties: Json) -> Json:
    return {"type": "object", "properties": {name: deepcopy(schema) for name, schema in properties.items()}}


def _array(items: Json) -> Json:
    return {"type": "array", "items": dict(items)}


def _ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}
