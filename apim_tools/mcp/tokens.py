"""Checks a bearer token: a JWT that one issuer signed for this server."""

import asyncio
import logging
import math
from collections.abc import Sequence
from time import monotonic
from typing import Any

import httpx
import jwt
from mcp.server.auth.provider import AccessToken

from apim_tools.base.errors import SendError, SettingsError
from apim_tools.base.sync_async import ASYNC
from apim_tools.http.fetch import fetch
from apim_tools.mcp.addresses import is_loopback

logger = logging.getLogger("apim_tools.mcp")

# Only public-key algorithms: with a shared secret, anyone who read the published key could sign.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_KEYS_LAST_SECONDS = 300
_SECONDS_BETWEEN_FETCHES = 1
_CLOCK_SKEW_SECONDS = 30

Json = dict[str, Any]


class IssuerError(SettingsError):
    """The issuer's keys could not be read."""


class JWTVerifier:
    """Making one reads the issuer's keys, so that a wrong issuer is found before the server listens."""

    def __init__(self, issuer: str, audiences: Sequence[str]) -> None:
        discovery = _discover(issuer)
        self.issuer: str = discovery["issuer"]
        self._keys_url: str = discovery["jwks_uri"]
        self._audiences = list(audiences)
        self._keys = _fetch_keys(self._keys_url)
        self._fetched_at = monotonic()
        self._fetching = asyncio.Lock()

    async def verify_token(self, token: str) -> AccessToken | None:
        arrived = monotonic()
        await self._fetch_keys_unless_after(arrived - _KEYS_LAST_SECONDS)
        try:
            claims = self._claims(token)
            if claims is None:  # The issuer may have a new key.
                await self._fetch_keys_unless_after(arrived)
                claims = self._claims(token)
        except jwt.PyJWTError as error:
            logger.info("A token was refused: %s", type(error).__name__)
            return None
        return _access_token(token, claims) if claims and claims["sub"] else None

    def _claims(self, token: str) -> Json | None:
        """None where no known key signed the token. Raises where it is unfit for any other reason."""
        header = jwt.get_unverified_header(token)
        algorithm = header.get("alg")
        if algorithm not in _ALGORITHMS:
            raise jwt.InvalidAlgorithmError
        for key in self._keys:
            if header.get("kid") not in (None, key.get("kid")) or key.get("alg", algorithm) != algorithm:
                continue
            try:
                return jwt.decode(
                    token,
                    jwt.PyJWK(key, algorithm),
                    algorithms=[algorithm],
                    issuer=self.issuer,
                    audience=self._audiences,
                    leeway=_CLOCK_SKEW_SECONDS,  # For `nbf` and `iat`. The SDK checks `exp` again, with none.
                    options={"require": ["sub", "exp"]},
                )
            except (jwt.InvalidSignatureError, jwt.InvalidKeyError):
                continue
        return None

    async def _fetch_keys_unless_after(self, moment: float) -> None:
        """Requests that wait share one fetch, so that forged tokens can't flood the issuer."""
        if self._fetched_at > moment:
            return
        async with self._fetching:
            if self._fetched_at > moment:
                return
            await asyncio.sleep(self._fetched_at + _SECONDS_BETWEEN_FETCHES - monotonic())
            try:
                self._keys = await ASYNC.run_blocking(_fetch_keys, self._keys_url)
            except IssuerError as error:
                logger.warning("The issuer's last known keys stay in use: %s", error)
            self._fetched_at = monotonic()


def _access_token(token: str, claims: Json) -> AccessToken:
    scopes = claims.get("scope") or claims.get("scp") or []
    return AccessToken(
        token=token,
        client_id=str(claims.get("client_id") or claims.get("azp") or ""),
        scopes=list(map(str, scopes)) if isinstance(scopes, list) else str(scopes).split(),
        expires_at=math.floor(float(claims["exp"])),
        subject=claims["sub"],
        claims=claims,
    )


def _discover(issuer: str) -> Json:
    """The discovery document of OpenID Connect, or else that of OAuth (RFC 8414)."""
    url = _secure(issuer)
    path = url.path.rstrip("/")
    try:
        found = _fetch_json(url.copy_with(path=f"{path}/.well-known/openid-configuration"))
    except IssuerError as first_error:
        try:
            found = _fetch_json(url.copy_with(path=f"/.well-known/oauth-authorization-server{path}"))
        except IssuerError:
            raise first_error from None
    if str(found.get("issuer")).rstrip("/") != issuer.rstrip("/"):
        raise IssuerError(f"the discovery document of {issuer} names another issuer, {found.get('issuer')!r:.200}.")
    if not isinstance(found.get("jwks_uri"), str):
        raise IssuerError(f"the discovery document of the issuer {issuer} has no jwks_uri, so its keys are unknown.")
    return found


def _fetch_keys(url: str) -> list[Json]:
    keys = _fetch_json(_secure(url)).get("keys")
    if not isinstance(keys, list) or not keys:
        raise IssuerError(f"the issuer lists no keys at {url}.")
    return [key for key in keys if isinstance(key, dict) and key.get("use", "sig") == "sig"]


def _fetch_json(url: httpx.URL) -> Json:
    try:
        response = fetch(httpx.Request("GET", url, headers={"Accept": "application/json"}), timeout=5, max_bytes=2**20)
    except SendError as error:
        raise IssuerError(f"the issuer could not be reached at {url}: {error}") from None
    if response.status_code != httpx.codes.OK:
        raise IssuerError(f"the issuer answered {url} with HTTP {response.status_code}.")
    try:
        document = response.json()
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise IssuerError(f"the issuer's reply at {url} is not a JSON object.")
    return document


def _secure(address: str) -> httpx.URL:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL as error:
        raise IssuerError(f"the issuer's address {address!r} is not a URL: {error}") from None
    is_secure = url.scheme == "https" or (url.scheme == "http" and is_loopback(url.host))
    if not is_secure or not url.host:
        raise IssuerError(f"an issuer and its keys need an HTTPS URL, except on loopback. {address} is not one.")
    return url
