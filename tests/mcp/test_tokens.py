"""Which tokens the server takes, and how it finds and follows its issuer's keys."""

import asyncio
import time

import jwt
import pytest

from apim_tools import SettingsError
from apim_tools.mcp.tokens import JWTVerifier
from tests.mcp.issuer import AUDIENCE, Issuer

DISCOVERY = "/.well-known/openid-configuration"


@pytest.fixture
def issuer(server, monkeypatch):
    monkeypatch.setattr("apim_tools.mcp.tokens._SECONDS_BETWEEN_FETCHES", 0.05)
    return Issuer(server)


@pytest.fixture
def verify(issuer):
    return JWTVerifier(issuer.url, [AUDIENCE, "api://tools"]).verify_token


@pytest.mark.parametrize("audience", [AUDIENCE, "api://tools", ["account", AUDIENCE]])
async def test_a_token_for_any_of_the_audiences_gives_its_subject_and_claims(issuer, verify, audience):
    found = await verify(issuer.token(aud=audience, groups=["sales"], scope="read write"))
    assert (found.subject, found.claims["groups"], found.scopes) == ("ann", ["sales"], ["read", "write"])


@pytest.mark.parametrize(
    "changes",
    [
        *({name: None} for name in ("sub", "exp", "aud", "iss")),
        {"sub": ""},
        {"sub": 7},
        {"exp": 1_000_000},
        {"exp": "never"},
        {"nbf": 9_999_999_999},
        {"aud": ["account", f"{AUDIENCE}/other"]},
        {"iss": "https://other.example.com"},
    ],
    ids=str,
)
async def test_a_token_with_a_missing_or_wrong_claim_is_refused(issuer, verify, changes):
    assert await verify(issuer.token(**changes)) is None


async def test_a_token_that_the_issuer_did_not_sign_is_refused(issuer, verify, other_server):
    stranger = Issuer(other_server)
    tokens = [
        stranger.token(iss=issuer.url),
        jwt.encode(issuer.claims(), None, "none"),
        jwt.encode(issuer.claims(), "s" * 32, "HS256", {"kid": "first"}),
        "no.token.at-all",
        "é",
    ]
    stranger.use_new_key("first", "ES256")
    tokens.append(stranger.token(iss=issuer.url))
    assert [await verify(token) for token in tokens] == [None] * len(tokens)


@pytest.mark.parametrize(("name", "algorithm"), [("second", "RS256"), ("first", "PS256"), (None, "ES256")])
async def test_a_new_key_is_taken_at_once_and_the_old_one_dropped(issuer, verify, name, algorithm):
    old = issuer.token()
    issuer.use_new_key(name, algorithm)
    assert await verify(issuer.token()) and not await verify(old)


async def test_a_withdrawn_key_lapses_though_no_new_one_is_seen(issuer, verify, monkeypatch):
    old = issuer.token()
    issuer.use_new_key("second")
    assert await verify(old)
    monkeypatch.setattr("apim_tools.mcp.tokens._KEYS_LAST_SECONDS", 0)
    assert not await verify(old)


async def test_known_keys_outlast_an_outage_of_the_issuer(issuer, verify, server, monkeypatch):
    monkeypatch.setattr("apim_tools.mcp.tokens._KEYS_LAST_SECONDS", 0)
    server.routes["/keys"] = (503, "")
    assert await verify(issuer.token(iat=time.time() + 5))


async def test_tokens_with_unknown_keys_share_one_fetch(issuer, verify, server):
    issuer.name = "unlisted"
    token = issuer.token()
    server.received.clear()
    assert not any(await asyncio.gather(*(verify(token) for _ in range(50))))
    assert len(server.received) == 1


async def test_an_oauth_server_without_openid_is_discovered(issuer, server):
    document = server.routes.pop(DISCOVERY) | {"issuer": f"{issuer.url}/acme/"}
    server.routes["/.well-known/oauth-authorization-server/acme"] = document
    assert await JWTVerifier(f"{issuer.url}/acme", [AUDIENCE]).verify_token(issuer.token(iss=document["issuer"]))


@pytest.mark.parametrize(
    ("path", "reply", "cause"),
    [
        (DISCOVERY, (500, ""), "HTTP 500"),
        (DISCOVERY, "<html>", "not a JSON object"),
        (DISCOVERY, {"issuer": "https://other.example.com"}, "another issuer"),
        (DISCOVERY, None, "could not be reached"),
        ("/keys", {"keys": []}, "no keys"),
    ],
)
def test_a_broken_issuer_is_explained(issuer, server, path, reply, cause):
    server.routes[path] = reply
    with pytest.raises(SettingsError, match=cause):
        JWTVerifier(issuer.url, [AUDIENCE])


def test_plain_http_is_only_for_loopback(issuer, server, monkeypatch):
    monkeypatch.setattr("apim_tools.mcp.tokens.is_loopback", lambda host: False)
    with pytest.raises(SettingsError, match="HTTPS"):
        JWTVerifier(issuer.url, [AUDIENCE])
    assert server.received == []
