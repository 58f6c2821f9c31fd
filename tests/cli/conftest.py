import json
from dataclasses import dataclass

import pytest

from apim_tools.cli import main
from tests.loopback import describe


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    def cli(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return cli


@pytest.fixture
def shop(server):
    number = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}
    body = {"content": {"application/json": {"schema": {"properties": {"note": {"type": "string"}}}}}}
    paths = {
        "/orders": {"post": {"operationId": "addOrder", "tags": ["sales", "write"], "requestBody": body}},
        "/orders/{id}": {"get": {"operationId": "getOrder", "tags": ["sales"], "parameters": [number]}},
        "/users": {"get": {"operationId": "listUsers", "tags": ["admin"]}},
    }
    schemes = {"key": {"type": "apiKey", "in": "header", "name": "X-Shop-Key"}}
    return describe(paths, server.url, components={"securitySchemes": schemes}, security=[{"key": []}])


@pytest.fixture
def save(tmp_path):
    def save(description, name="shop.json"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(description))
        return path

    return save


@pytest.fixture
def source(shop, save):
    return save(shop)
