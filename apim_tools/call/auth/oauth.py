"""OAuth 2.0 grants: a token for the program itself, or for the end user on whose behalf it acts."""

import asyncio
import re
import threading
from collections.abc import AsyncGenerator, Generator, Iterable, Mapping
from contextlib import closing
from hashlib import sha256
from itertools import chain
from math import inf
from time import monotonic
from typing import Any, Literal
from urllib.parse import quote

import httpx

from apim_tools.base.errors import SendError, SettingsError
from apim_tools.call.auth.credentials import Credential, Flow, Value, basic_header
from apim_tools.call.auth.tokens import Fetch, Slot, Slots, Token
from apim_tools.call.checks import checked_url, is_header_value
from apim_tools.http.deadline import allowance
from apim_tools.http.exchange import REPEATABLE
from apim_tools.http.renewal import send_with_renewal
from apim_tools.http.urls import origin

# A step is a request to send or another caller's fetch to wait for. A failure to get a token comes back as a value.
_Step = httpx.Request | Fetch

Scopes = str | Iterable[str] | None

_EARLY_SECONDS = 60
_REQUEST_REFUSED = ("invalid_scope", "invalid_target")  # A server that says this has accepted the client.
_VAGUE = ("", "invalid_client", "invalid_request")  # These may only mean that the secret came in the wrong way.


class _Grant(Credential):
    """A bearer token from a token server: cached, renewed before it expires, and renewed once after a 401."""

    _secret_in_body: bool | None = None
    """None where that has to be found out, for each client."""

    def __init__(self, token_url: str, scopes: Scopes, params: Mapping[str, str] | None, **values: Value) -> None:
        kind = type(self).__name__
        self._token_url = checked_url(token_url, f"{kind}: token_url")
        names = list(scopes) if isinstance(scopes, Iterable) and not isinstance(scopes, str) else [scopes or ""]
        if not all(isinstance(name, str) for name in names):
            raise SettingsError(f'{kind}: scopes must be a list of str, such as ["orders:read"].')
        if not (isinstance(params or {}, Mapping) and all(isinstance(x, str) for x in chain(*(params or {}).items()))):
            raise SettingsError(f'{kind}: params must map names to text, such as {{"audience": "orders"}}.')
        self._params = ({"scope": " ".join(names)} if any(names) else {}) | dict(params or {})
        self._slots = Slots()
        super().__init__(**values)

    def _grant(self) -> dict[str, str]:
        """The fields of the token request that say which grant this is."""
        raise NotImplementedError

    def sync_auth_flow(self, request: httpx.Request) -> Flow:
        request.read()
        with closing(self._steps(request, blocking=True)) as steps:
            step: _Step | None = next(steps)
            while step is not None:
                try:
                    outcome = step.result(allowance()) if isinstance(step, Fetch) else (yield step)
                except SendError as failure:
                    if step is request:
                        raise
                    outcome = failure
                if isinstance(outcome, httpx.Response) and step is not request:
                    outcome.read()
                step = steps.send(outcome)

    async def async_auth_flow(self, request: httpx.Request) -> AsyncGenerator[httpx.Request, httpx.Response]:
        await request.aread()
        with closing(self._steps(request, blocking=False)) as steps:
            step: _Step | None = next(steps)
            while step is not None:
                try:
                    outcome = await asyncio.wrap_future(step) if isinstance(step, Fetch) else (yield step)
                except SendError as failure:
                    if step is request:
                        raise
                    outcome = failure
                if isinstance(outcome, httpx.Response) and step is not request:
                    await outcome.aread()
                step = steps.send(outcome)

    def _steps(self, request: httpx.Request, *, blocking: bool) -> Generator[_Step | None, Any, None]:
        slot = self._slots.of(sha256(repr([self._reveal(name) for name in self._values]).encode()).digest())
        token = yield from self._sign(request, slot, refused=None, blocking=blocking)
        yield from send_with_renewal(request, lambda: self._sign(request, slot, refused=token, blocking=blocking))
        yield None

    def _sign(
        self, request: httpx.Request, slot: Slot, refused: Token | None, *, blocking: bool
    ) -> Generator[_Step, Any, Token]:
        token = yield from self._token(slot, refused, blocking=blocking)
        request.headers["Authorization"] = f"Bearer {token.value}"
        return token

    def _token(self, slot: Slot, refused: Token | None, *, blocking: bool) -> Generator[_Step, Any, Token]:
        while True:
            held = slot.usable(refused)
            if held and monotonic() < held.renew_at:
                return held
            own = Fetch()
            running = slot.join(own)
            if held and running is not own:
                return held
            # A sync call can't wait for a fetch that runs on its own thread's event loop: that would deadlock.
            if running is own or (blocking and running.thread == threading.get_ident()):
                outcome = yield from self._fetch(slot, own)
            else:
                outcome = yield running
            if outcome is not None:
                return outcome if isinstance(outcome, Token) else slot.usable(refused) or _raised(outcome)

    def _fetch(self, slot: Slot, own: Fetch) -> Generator[_Step, Any, Token | SendError]:
        outcome: Token | SendError | None = None
        try:
            outcome = yield from self._ask()
        except SendError as failure:
            outcome = failure
        finally:
            slot.finish(own, outcome)
        return outcome

    def _ask(self) -> Generator[_Step, Any, Token]:
        """Servers are meant to take the secret as Basic, but some take it only in the body."""
        client = sha256(repr(self._reveal("client_id")).encode()).digest()
        asked_at = monotonic()
        known = self._slots.secret_in_body.get(client, self._secret_in_body)
        in_body = bool(known)
        response = _raised((yield self._token_request(in_body=in_body)))
        if known is None and response.status_code in (400, 401) and _error_code(response) not in _REQUEST_REFUSED:
            second = _raised((yield self._token_request(in_body=True)))
            if second.is_success or _clarity(second) >= _clarity(response):
                in_body = True
                response = second
        token = _read_token(response, asked_at, origin(self._token_url))
        self._slots.secret_in_body[client] = in_body
        return token

    def _token_request(self, *, in_body: bool) -> httpx.Request:
        client = self._reveal("client_id")
        secret = self._reveal("client_secret")
        form = self._grant() | self._params
        headers = {"Accept": "application/json"}
        if in_body:
            form |= {"client_id": client, "client_secret": secret}
        else:
            headers["Authorization"] = basic_header(quote(client, safe=""), quote(secret, safe=""))
        extensions = {REPEATABLE: True, "timeout": httpx.Timeout(30).as_dict()}
        return httpx.Request("POST", self._token_url, data=form, headers=headers, extensions=extensions)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({origin(self._token_url) + self._token_url.path!r}, ***)"


class ClientCredentials(_Grant):
    """The program's own token, by OAuth's client credentials grant. It is cached, and renewed when needed.

    Args:
        token_url: The token endpoint.
        client_id: The client's id, or a function that gives it.
        client_secret: The client's secret, or a function that gives it.
        scopes: The scopes to ask for.
        params: More fields for the token request, such as Auth0's `audience`.

    Example:
        ClientCredentials("https://login.example.com/token", "agent", secret, params={"audience": "orders"})
    """

    def __init__(
        self,
        token_url: str,
        client_id: Value,
        client_secret: Value,
        scopes: Scopes = None,
        *,
        params: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(token_url, scopes, params, client_id=client_id, client_secret=client_secret)

    def _grant(self) -> dict[str, str]:
        return {"grant_type": "client_credentials"}


class TokenExchange(_Grant):
    """A token for the API, in exchange for the end user's own. One is cached for each user.

    Args:
        token_url: The token endpoint.
        client_id: The client's id, or a function that gives it.
        client_secret: The client's secret, or a function that gives it.
        subject: The end user's access token, or a function of the `Call` that gives it.
        scopes: The scopes to ask for.
        params: More fields for the token request, such as `audience`, or another `subject_token_type`.
        flow: "rfc8693" for OAuth's token exchange, or "entra" for Microsoft's on-behalf-of flow.

    Example:
        TokenExchange(token_url, "agent", secret, lambda call: call.context["token"], scopes=["orders"])
    """

    def __init__(
        self,
        token_url: str,
        client_id: Value,
        client_secret: Value,
        subject: Value,
        *,
        scopes: Scopes = None,
        params: Mapping[str, str] | None = None,
        flow: Literal["rfc8693", "entra"] = "rfc8693",
    ) -> None:
        if flow not in ("rfc8693", "entra"):
            raise SettingsError(f'TokenExchange: flow is "rfc8693" or "entra", not {flow!r}.')
        super().__init__(token_url, scopes, params, client_id=client_id, subject=subject, client_secret=client_secret)
        self._flow = flow
        if flow == "entra":
            self._secret_in_body = True  # As Microsoft's own client sends it.

    def _grant(self) -> dict[str, str]:
        if self._flow == "entra":
            grant = "urn:ietf:params:oauth:grant-type:jwt-bearer"
            return {"grant_type": grant, "assertion": self._reveal("subject"), "requested_token_use": "on_behalf_of"}
        return {
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "subject_token": self._reveal("subject"),
            "subject_token_type": "urn:ietf:params:oauth:token-type:access_token",
        }

    def _secrets(self) -> list[str]:
        return [self._known("subject"), self._known("client_secret")]


def _raised(outcome: httpx.Response | SendError) -> Any:
    if isinstance(outcome, SendError):
        raise SendError(outcome.kind, outcome.text, outcome.status)  # A new one, as many callers may share the outcome.
    return outcome


def _fields(response: httpx.Response) -> dict[str, Any]:
    try:
        return dict(response.json())
    except (ValueError, TypeError, RecursionError):
        return {}


def _error_code(response: httpx.Response) -> str:
    """Only a standard error code is ever quoted, because the rest of the reply may echo a secret."""
    code = _fields(response).get("error")
    return code if isinstance(code, str) and re.fullmatch(r"[a-z]+(_[a-z]+){1,3}", code) else ""


def _clarity(response: httpx.Response) -> int:
    """How much a refusal says about its cause."""
    return _VAGUE.index(code) if (code := _error_code(response)) in _VAGUE else len(_VAGUE)


def _read_token(response: httpx.Response, asked_at: float, server: str) -> Token:
    body = _fields(response)
    value = body.get("access_token")
    if not (response.is_success and isinstance(value, str) and value.strip() and is_header_value(value)):
        reason = f" ({code})" if (code := _error_code(response)) else ""
        raise SendError("auth", f"the token endpoint at {server} gave no token: HTTP {response.status_code}{reason}")
    lifetime = _seconds(body.get("expires_in"))
    return Token(value.strip(), asked_at + lifetime - min(_EARLY_SECONDS, lifetime / 2), asked_at + lifetime)


def _seconds(expires_in: Any) -> float:
    """A token of unknown lifetime is used until it meets a 401."""
    try:
        return max(0.0, float(expires_in))
    except (TypeError, ValueError, OverflowError):
        return inf
