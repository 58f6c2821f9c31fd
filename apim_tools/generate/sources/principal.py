"""Who a source fetches as, so that the cache serves a description only to the credential that fetched it.

What these functions give may hold secrets. Only a slow hash of it reaches the cache.
"""

import json
import re
from base64 import urlsafe_b64decode
from collections.abc import Iterator, Mapping
from contextlib import closing
from logging import Logger
from types import ModuleType
from typing import Any

import httpx
from pydantic import SecretStr

from apim_tools.http.auth_flow import parts

_SECRET_NAME = re.compile(
    r"(?:^|[_-])(?:(?:api)?key|token|secret|pass(?:word|wd)?|auth(?:orization)?|credentials?|cookie|user(?:name)?"
    r"|login|jwt|bearer|pat)$",
    re.IGNORECASE,
)
_JWT = re.compile(r"eyJ[\w-]*\.([\w-]+)\.[\w-]*")
_SUBJECTS = ("sub", "oid", "client_id", "appid", "azp")
# These differ between two tokens of one holder. Every other claim counts, since any may name a tenant or a right.
_PASSING_CLAIMS = re.compile(
    r"exp|iat|nbf|jti|nonce|auth_time|sid|session_state|(?:at|c)_hash|uti|aio|rh|ipaddr|xms_(?!mirid).*"
)
_AWS_KEY = re.compile(r"AWS4-HMAC-SHA256 Credential=(\w+)")
_DEPTH = 6
_NO_HOLDERS = (httpx.BaseTransport, Logger, ModuleType, type)


def principal_of(source: object) -> str | None:
    """Empty for a source without a credential, and None where its credential can't say who it stands for."""
    try:
        return "\n".join(sorted(set(_credentials_in(source, _DEPTH))))
    except Exception:  # A user's credential may raise anything. The fetch that follows reports it.
        return None


def holder_of(text: str) -> str:
    """The text with each JWT in it replaced by its lasting claims, so that it stays the same as the token rotates."""
    return _JWT.sub(_lasting_claims, text)


def _lasting_claims(token: re.Match[str]) -> str:
    try:
        claims = dict(json.loads(urlsafe_b64decode(token[1] + "==")))
    except (ValueError, TypeError):
        return token[0]
    if claims.keys().isdisjoint(_SUBJECTS):
        return token[0]
    lasting = {name: value for name, value in claims.items() if not _PASSING_CLAIMS.fullmatch(name)}
    return json.dumps(lasting, sort_keys=True)


def _credentials_in(holder: Any, depth: int) -> Iterator[str]:
    """A class can answer for itself with `_principal`. In any other, such as a user's gateway, attributes tell."""
    if callable(getattr(holder, "_principal", None)):
        yield holder_of(holder._principal())  # noqa: SLF001
    elif isinstance(holder, httpx.Auth):
        yield from (_of_auth(part) for part in parts(holder))
    elif isinstance(holder, list | tuple):
        yield from (_of_auth(part) for part in holder if isinstance(part, httpx.Auth))
    elif depth and not isinstance(holder, _NO_HOLDERS):
        for name, value in _members(holder).items():
            secret = _secret(str(name), value)
            if secret:
                yield f"{name}={holder_of(secret)}"
            elif not isinstance(holder, Mapping):
                yield from _credentials_in(value, depth - 1)


def _members(holder: Any) -> Mapping[Any, Any]:
    if isinstance(holder, Mapping):
        return holder
    if isinstance(holder, httpx.Client):
        return {"auth": holder.auth, "headers": holder.headers, "params": holder.params}
    return getattr(holder, "__dict__", {})


def _secret(name: str, value: object) -> str:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    is_login = isinstance(value, tuple) and all(isinstance(part, str) for part in value)
    is_text = isinstance(value, str | bytes) or is_login
    return str(value) if is_text and value and _SECRET_NAME.search(name) else ""


def _of_auth(auth: Any) -> str:
    if callable(getattr(auth, "_principal", None)):
        return holder_of(auth._principal())  # noqa: SLF001
    return _added_by(auth) or _held_by(auth)


def _added_by(auth: httpx.Auth) -> str:
    """The first request that the credential would send, if that differs from the plain one. Nothing is sent."""
    plain = httpx.Request("GET", "https://source.invalid/")
    before = _written(plain)
    with closing(auth.sync_auth_flow(plain)) as flow:
        after = _written(next(flow))
    aws_key = _AWS_KEY.search(after)
    if aws_key:  # The rest of a signature changes every second.
        return aws_key[1]
    return "" if after == before else holder_of(after)


def _written(request: httpx.Request) -> str:
    return repr([str(request.url), request.headers.multi_items(), request.read()])


def _held_by(auth: httpx.Auth) -> str:
    """For one that waits for a challenge before it adds anything, as Digest does."""
    held = sorted(f"{name}={secret}" for name, value in vars(auth).items() if (secret := _secret(name, value)))
    if not held:
        raise LookupError("The credential shows nothing that tells it from another.")
    return repr(held)
