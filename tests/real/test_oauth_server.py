"""The OAuth grants against Authlib's authorization server, on loopback.

Authlib checks the client, the grant type and the scopes, and issues the tokens. It has no RFC 8693 grant, so only the
few lines that read the subject are ours.
"""

import threading
import time
import uuid

import pytest
from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import ClientMixin, InvalidGrantError, grants
from authlib.oauth2.rfc7523 import JWTBearerClientAssertion
from flask import Flask, request
from joserfc import jwk, jwt
from werkzeug.serving import make_server

from apim_tools import ClientCredentials, Router, TokenExchange
from tests.call.shop import shop

EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"
SECRET = "client-secret-1"
SIGNED = "client_assertion_jwt"
KEY = jwk.ECKey.generate_key("P-256")


class Client(ClientMixin):
    """Its id is also the one way in which it may authenticate."""

    def __init__(self, method):
        self.method = method

    def get_client_id(self):
        return self.method

    def get_allowed_scope(self, scope):
        return scope or ""

    def check_client_secret(self, secret):
        return secret == SECRET

    def check_endpoint_auth_method(self, method, endpoint):
        return method == self.method

    def check_grant_type(self, grant_type):
        return True

    def get_jwks(self):
        return jwk.KeySet([KEY])


class Assertions(JWTBearerClientAssertion):
    """Takes each assertion once."""

    def __init__(self):
        super().__init__()
        self.used = set()

    def get_audiences(self):
        return [request.base_url]

    def validate_jti(self, claims, jti):
        is_new = jti not in self.used
        self.used.add(jti)
        return is_new


class Own(grants.ClientCredentialsGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = ("client_secret_basic", "client_secret_post", SIGNED)


class Exchange(Own):
    GRANT_TYPE = EXCHANGE

    def validate_token_request(self):
        super().validate_token_request()
        form = self.request.form
        if (
            form["subject_token_type"] != "urn:ietf:params:oauth:token-type:access_token"
            or "expired" in form["subject_token"]
        ):
            raise InvalidGrantError()


@pytest.fixture
def issuer(monkeypatch):
    """Gives the token endpoint, and the form of the request for which each token was issued."""
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    app, issued = Flask(__name__), {}
    app.config["OAUTH2_SCOPES_SUPPORTED"] = ["orders"]
    authority = AuthorizationServer(
        app, Client, lambda token, request: issued.update({token["access_token"]: dict(request.form)})
    )
    authority.register_client_auth_method(SIGNED, Assertions())
    authority.register_grant(Own)
    authority.register_grant(Exchange)
    app.post("/token")(lambda: authority.create_token_response())
    running = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
    yield f"http://127.0.0.1:{running.server_port}/token", issued
    running.shutdown()


@pytest.fixture(params=["client_secret_basic", "client_secret_post"])
def client(request):
    return request.param


def forms(server, issued):
    return [issued[one.headers["Authorization"].removeprefix("Bearer ")] for one in server.received]


def test_the_programs_token_is_asked_for_with_an_audience(server, issuer, client):
    url, issued = issuer
    auth = ClientCredentials(url, client, SECRET, ["orders"], params={"audience": "shop"})
    assert Router(default=auth).call(shop(server.url)["list"], {}).ok
    assert [(form["audience"], form["scope"]) for form in forms(server, issued)] == [("shop", "orders")]


def test_each_users_token_is_exchanged_once(server, issuer, client):
    url, issued = issuer
    router = Router(default=TokenExchange(url, client, SECRET, lambda call: call.context, scopes="orders"))
    users = ["token-of-a", "token-of-b", "token-of-a"]
    assert all(router.call(shop(server.url)["list"], {}, user).ok for user in users)
    assert [form["subject_token"] for form in forms(server, issued)] == users and len(issued) == 2


@pytest.mark.parametrize(
    ("secret", "subject", "scope", "error"),
    [
        (SECRET, "token-of-a", "payroll", "400 (invalid_scope)"),
        (SECRET, "expired-token", "orders", "400 (invalid_grant)"),
        ("wrong-secret", "token-of-a", "orders", "(invalid_client)"),
    ],
)
def test_the_token_servers_own_error_is_the_one_reported(server, issuer, client, secret, subject, scope, error):
    auth = TokenExchange(issuer[0], client, secret, subject, scopes=scope)
    reply = Router(default=auth).call(shop(server.url)["list"], {})
    assert reply.error == "auth" and error in reply.text and server.received == []


def signer(url, key=KEY):
    def sign():
        claims = {"iss": SIGNED, "sub": SIGNED, "aud": url, "exp": int(time.time()) + 60, "jti": uuid.uuid4().hex}
        return jwt.encode({"alg": "ES256"}, claims, key)

    return sign


def test_a_client_without_a_secret_signs_an_assertion_for_each_token(server, issuer, call):
    url, issued = issuer
    exchange = TokenExchange(url, SIGNED, subject=lambda call: call.context, assertion=signer(url))
    for auth in (ClientCredentials(url, SIGNED, assertion=signer(url)), exchange):
        router = Router(default=auth)
        assert all(call(router, shop(server.url)["list"], {}, user).ok for user in ("token-of-a", "token-of-b"))
    assert len({form["client_assertion"] for form in issued.values()}) == len(issued) == 3


def test_an_assertion_of_another_key_is_refused(server, issuer):
    auth = ClientCredentials(issuer[0], SIGNED, assertion=signer(issuer[0], jwk.ECKey.generate_key("P-256")))
    reply = Router(default=auth).call(shop(server.url)["list"], {})
    assert "(invalid_client)" in reply.text and server.received == []
