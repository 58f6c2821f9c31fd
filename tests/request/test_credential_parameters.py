"""A required parameter that only repeats the caller's credential."""

import httpx
import pytest

from apim_tools import Bearer, Route, Router
from tests.making import body, function_of, parameter, record

OWN = "Authentication token. Needs the scope rooms:read."
OPERATIONS = [
    {"parameters": [parameter("token", "header", required=True, description=OWN)]},
    {"parameters": [parameter("token", required=True, description=OWN)]},
    body(record("token", token={"type": "string", "description": OWN}), "application/x-www-form-urlencoded"),
]


def call(function, arguments, **route):
    router = Router(default=Route(**route), transport=httpx.MockTransport(lambda _: httpx.Response(204)))
    return router.call(function, arguments)


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("route", [{"auth": Bearer("token-123456")}, {"headers": {"Authorization": "Bearer a-123456"}}])
def test_it_is_not_demanded_beside_the_route_s_credential(operation, route):
    function = function_of(operation)
    assert not function.json_schema.get("required")
    assert call(function, {}, **route).ok


@pytest.mark.parametrize("operation", OPERATIONS)
def test_it_is_demanded_where_the_route_has_none(operation):
    function = function_of(operation)
    assert "token: is required" in call(function, {}, headers={"X-Team": "blue"}).text
    assert call(function, {"token": "abc"}).ok
    assert call(function_of(operation, fixed={"token": "abc"}), {}).ok


@pytest.mark.parametrize(
    ("path", "description"),
    [("/a", "The code from the invitation."), ("/a", ""), ("/a", "The access token to revoke."), ("/introspect", OWN)],
)
def test_a_token_that_is_no_credential_is_still_demanded(path, description):
    function = function_of({"parameters": [parameter("token", required=True, description=description)]}, path)
    assert call(function, {}, auth=Bearer("token-123456")).error == "arguments"
