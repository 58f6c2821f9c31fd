"""OAuth 2.0 grants: a token for the program itself, or for the end user on whose behalf it acts."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from hashlib import sha256
from time import monotonic
from typing import Any, Literal
from urllib.parse import quote

import httpx

from apim_tools.base.errors import SendError, SettingsError
from apim_tools.base.sync_async import ASYNC, BLOCKING, Mode, run_now
from apim_tools.call.auth.credentials import Credential, Flow, Value, basic_header
from apim_tools.call.auth.token_replies import clarity, may_refuse_the_client, read_token
from apim_tools.call.auth.tokens import Fetch, SecretWay, Slot, Slots, Token
from apim_tools.call.checks import checked_url
from apim_tools.http.deadline import allowance
from apim_tools.http.exchange import REMAKE, REPEATABLE
from apim_tools.http.renewal import send_with_renewal
from apim_tools.http.urls import origin

# A step is a request to send, a function that makes one, or another caller's fetch to wait for.
# A failure to get a token comes back as a value.
_Step = httpx.Request | Callable[[Mode], Coroutine[Any, Any, httpx.Request]] | Fetch

Scopes = str | Iterable[str] | None
Params = Mapping[str, str | Sequence[str]] | None

_JWT_ASSERTION = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"


class _Grant(Credential):
    """A bearer token from a token server: cached, renewed before it expires, and renewed once after a 401."""

    _on_demand = ("assertion",)
    _secret_way: SecretWay | None = None
    """None where that has to be found out, for each client."""

    def __init__(
        self,
        token_url: str,
        scopes: Scopes,
        params: Params,
        client_secret: Value | None,
        assertion: Value | None,
        **values: Any,
    ) -> None:
        kind = type(self).__name__
        self._token_url = checked_url(token_url, f"{kind}: token_url")
        self._params = _scope_field(scopes, kind) | _checked_params(params, kind)
        self._slots = Slots()
        super().__init__(**values, **_client_proof(client_secret, assertion, kind))

    def _grant(self) -> dict[str, str]:
        """The fields of the token request that say which grant this is."""
        raise NotImplementedError

    def _principal(self) -> str:
        """Who this grant stands for, by what it asks its token server, which need not be up. It holds secrets."""
        return repr([str(self._token_url), self._params, self._identity()])

    def _identity(self) -> list[str]:
        return [self._reveal(name) for name in self._values if name not in self._on_demand]

    def sync_auth_flow(self, request: httpx.Request) -> Flow:
        request.read()
        with closing(self._steps(request, blocking=True)) as steps:
            step: _Step | None = next(steps)
            while step is not None:
                try:
                    if callable(step):
                        step = run_now(step(BLOCKING))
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
                    if callable(step):
                        step = await step(ASYNC)
                    outcome = await asyncio.wrap_future(step) if isinstance(step, Fetch) else (yield step)
                except SendError as failure:
                    if step is request:
                        raise
                    outcome = failure
                if isinstance(outcome, httpx.Response) and step is not request:
                    await outcome.aread()
                step = steps.send(outcome)

    def _steps(self, request: httpx.Request, *, blocking: bool) -> Generator[_Step | None, Any, None]:
        slot = self._slots.of(sha256(repr(self._identity()).encode()).digest())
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
        asked_at = monotonic()
        if "assertion" in self._values:
            response = _raised((yield self._request_with_assertion))
        else:
            response = yield from self._ask_with_secret()
        return read_token(response, asked_at, origin(self._token_url))

    def _ask_with_secret(self) -> Generator[_Step, Any, httpx.Response]:
        """Tries each way to send the secret, and remembers the one that works. Else gives the clearest refusal."""
        client = sha256(repr(self._reveal("client_id")).encode()).digest()
        known = self._slots.secret_ways.get(client, self._secret_way)
        refusals = []
        for way in [known] if known else self._secret_ways():
            response: httpx.Response = _raised((yield self._request_with_secret(way)))
            if response.is_success:
                self._slots.secret_ways[client] = way
                return response
            refusals.append(response)
            if not may_refuse_the_client(response):
                break
        return max(reversed(refusals), key=clarity)

    def _secret_ways(self) -> list[SecretWay]:
        login = self._reveal("client_id") + self._reveal("client_secret")
        return ["basic", "body"] if quote(login, safe="") == login else ["basic", "body", "plain basic"]

    def _request_with_secret(self, way: SecretWay) -> httpx.Request:
        client = self._reveal("client_id")
        secret = self._reveal("client_secret")
        if way == "body":
            return self._token_request(client_id=client, client_secret=secret)
        login = (client, secret) if way == "plain basic" else (quote(client, safe=""), quote(secret, safe=""))
        request = self._token_request()
        request.headers["Authorization"] = basic_header(*login)
        return request

    async def _request_with_assertion(self, mode: Mode) -> httpx.Request:
        request = self._token_request(
            client_id=self._reveal("client_id"),
            client_assertion_type=_JWT_ASSERTION,
            client_assertion=await self._fresh("assertion", mode),
        )
        request.extensions[REMAKE] = self._request_with_assertion  # A server may refuse one that it has seen.
        return request

    def _token_request(self, **client_fields: str) -> httpx.Request:
        form = self._grant() | self._params | client_fields
        headers = {"Accept": "application/json"}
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
        params: More fields for the token request, such as Auth0's `audience`. A list repeats its field.
        assertion: In place of a secret, a function that gives a signed or federated JWT for each token request.

    Example:
        ClientCredentials("https://login.example.com/token", "agent", secret, params={"audience": "orders"})
    """

    def __init__(
        self,
        token_url: str,
        client_id: Value,
        client_secret: Value | None = None,
        scopes: Scopes = None,
        *,
        params: Params = None,
        assertion: Value | None = None,
    ) -> None:
        super().__init__(token_url, scopes, params, client_secret, assertion, client_id=client_id)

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
        assertion: In place of a secret, a function that gives a signed or federated JWT for each token request.

    Example:
        TokenExchange(token_url, "agent", secret, lambda call: call.context["token"], scopes=["orders"])
    """

    def __init__(
        self,
        token_url: str,
        client_id: Value,
        client_secret: Value | None = None,
        subject: Value | None = None,
        *,
        scopes: Scopes = None,
        params: Params = None,
        flow: Literal["rfc8693", "entra"] = "rfc8693",
        assertion: Value | None = None,
    ) -> None:
        if flow not in ("rfc8693", "entra"):
            raise SettingsError(f'TokenExchange: flow is "rfc8693" or "entra", not {flow!r}.')
        super().__init__(token_url, scopes, params, client_secret, assertion, client_id=client_id, subject=subject)
        self._flow = flow
        if flow == "entra":
            self._secret_way = "body"  # As Microsoft's own client sends it.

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
        return [self._known("subject"), *super()._secrets()]


def _scope_field(scopes: Scopes, kind: str) -> dict[str, str]:
    names = list(scopes) if isinstance(scopes, Iterable) and not isinstance(scopes, str) else [scopes or ""]
    if not all(isinstance(name, str) for name in names):
        raise SettingsError(f'{kind}: scopes must be a list of str, such as ["orders:read"].')
    return {"scope": " ".join(names)} if any(names) else {}


def _checked_params(params: Params, kind: str) -> dict[str, list[str]]:
    mistake = f'{kind}: params must map names to text or to lists of it, such as {{"audience": "orders"}}.'
    if not isinstance(params, Mapping | None):
        raise SettingsError(mistake)
    fields: dict[str, list[Any]] = {}
    for name, value in (params or {}).items():
        fields[name] = list(value) if isinstance(value, list | tuple) else [value]
        if not all(isinstance(text, str) for text in (name, *fields[name])):
            raise SettingsError(mistake)
    return fields


def _client_proof(secret: Value | None, assertion: Value | None, kind: str) -> dict[str, Value]:
    """The one value by which the client proves who it is."""
    if assertion is None:
        if secret is None:
            raise SettingsError(
                f"{kind}: the client_secret is None. Check where it comes from, "
                "or give assertion= for a client that has no secret."
            )
        return {"client_secret": secret}
    if secret is not None:
        raise SettingsError(f"{kind}: give either client_secret or assertion=, and not both.")
    if not callable(assertion):
        raise SettingsError(f"{kind}: assertion= must be a function, because each token request needs a fresh one.")
    return {"assertion": assertion}


def _raised(outcome: httpx.Response | SendError) -> Any:
    if isinstance(outcome, SendError):
        raise SendError(outcome.kind, outcome.text, outcome.status)  # A new one, as many callers may share the outcome.
    return outcome
