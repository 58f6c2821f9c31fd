"""Reads a token server's reply. Its prose may echo a secret, so only codes are ever quoted."""

import re
from math import inf
from typing import Any

import httpx

from apim_tools.base.errors import SendError
from apim_tools.call.auth.tokens import Token
from apim_tools.call.checks import is_header_value

_EARLY_SECONDS = 60
_REQUEST_REFUSED = ("invalid_scope", "invalid_target")  # A server that says this has accepted the client.
_VAGUE = ("", "invalid_client", "invalid_request")  # These may only mean that the secret came in the wrong way.
# Servers spell Bearer in many ways, such as Apigee's "BearerToken", so only the unusable types are listed.
_NEEDING_PROOF = {"dpop": "DPoP", "pop": "PoP", "mac": "MAC"}


def read_token(response: httpx.Response, asked_at: float, server: str) -> Token:
    body = _fields(response)
    value = body.get("access_token")
    if not (response.is_success and isinstance(value, str) and value.strip() and is_header_value(value)):
        raise SendError("auth", f"the token endpoint at {server} gave no token: {_cause(response)}")
    kind = _NEEDING_PROOF.get(str(body.get("token_type")).strip().lower())
    if kind:
        raise SendError(
            "auth",
            f"the token endpoint at {server} gave a {kind} token, which needs a proof with each request; "
            "have it issue Bearer tokens to this client, or use an httpx.Auth that makes the proof",
        )
    lifetime = _seconds(body.get("expires_in"))
    return Token(value.strip(), asked_at + lifetime - min(_EARLY_SECONDS, lifetime / 2), asked_at + lifetime)


def may_refuse_the_client(response: httpx.Response) -> bool:
    return response.status_code in (400, 401) and _error_code(response) not in _REQUEST_REFUSED


def clarity(response: httpx.Response) -> int:
    """How much a refusal says about its cause."""
    code = _error_code(response)
    return _VAGUE.index(code) if code in _VAGUE else len(_VAGUE)


def _cause(response: httpx.Response) -> str:
    """For example "HTTP 401 (invalid_client, code 7000222)". Entra gives the real cause as such a number."""
    listed = _fields(response).get("error_codes")
    numbers = listed[:5] if isinstance(listed, list) else []
    codes = [f"code {number}" for number in numbers if type(number) is int and 0 <= number < 10**10]
    reason = ", ".join(filter(None, [_error_code(response), *codes]))
    return f"HTTP {response.status_code} ({reason})" if reason else f"HTTP {response.status_code}"


def _fields(response: httpx.Response) -> dict[str, Any]:
    try:
        return dict(response.json())
    except (ValueError, TypeError, RecursionError):
        return {}


def _error_code(response: httpx.Response) -> str:
    code = _fields(response).get("error")
    return code if isinstance(code, str) and re.fullmatch(r"[a-z]+(_[a-z]+){1,3}", code) else ""


def _seconds(expires_in: Any) -> float:
    """A token of unknown lifetime is used until it meets a 401."""
    try:
        return max(0.0, float(expires_in))
    except (TypeError, ValueError, OverflowError):
        return inf
