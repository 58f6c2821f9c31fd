"""Running an `httpx.Auth`, whose flow yields requests and is given their responses."""

import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Sequence
from operator import attrgetter
from traceback import extract_tb
from typing import Any

import httpx
from pydantic import Secret

from apim_tools.base.errors import SendError, SettingsError
from apim_tools.base.sync_async import Mode, NeedsAsync
from apim_tools.http.httpx2 import refuse_httpx2

_log = logging.getLogger("apim_tools.credentials")

Auth = httpx.Auth | Sequence[httpx.Auth]
"""A credential, or a list of credentials that are all sent."""
_Flow = Generator[httpx.Request, httpx.Response, None] | AsyncGenerator[httpx.Request, httpx.Response]


class Several(httpx.Auth):
    """Credentials that all go with one request. `Exchange` runs each one's flow inside that of the one before."""

    def __init__(self, credentials: Sequence[httpx.Auth]) -> None:
        self.credentials = credentials

    def __repr__(self) -> str:
        return f"[{', '.join(f'{type(each).__name__}(***)' for each in self.credentials)}]"


def parts(auth: httpx.Auth | None) -> Sequence[httpx.Auth]:
    return auth.credentials if isinstance(auth, Several) else [] if auth is None else [auth]


def together(credentials: Sequence[httpx.Auth]) -> httpx.Auth | None:
    return Several(credentials) if len(credentials) > 1 else next(iter(credentials), None)


def as_auth(given: object, setting: str) -> httpx.Auth | None:
    """A user's credential, or list of them, as one. `setting` names the argument in the error."""
    listed: list[Any] = list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
    for each in listed:
        if not isinstance(each, httpx.Auth):
            refuse_httpx2(each, setting)
            raise SettingsError(
                f"{setting} must be Bearer(...), Basic(...), ApiKey(...), another httpx.Auth, or a list of such "
                f"credentials, not a {type(each).__name__}. Wrap the value in one."
            )
    # One that reads the body signs the request, so it must see what the others have added.
    return together(sorted((part for each in listed for part in parts(each)), key=attrgetter("requires_request_body")))


async def authenticate(
    auth: httpx.Auth, request: httpx.Request, send: Callable[[httpx.Request], Awaitable[httpx.Response]], mode: Mode
) -> httpx.Response:
    """Sends each request that the credential asks for, and gives the last response."""
    flow = _start(auth, request, mode)
    outcome: httpx.Response | SendError | None = None
    try:
        while (step := await _resume(flow, outcome)) is not None:
            try:
                outcome = await send(step)
            except SendError as failure:
                outcome = failure  # The credential is told, as it may still hold a token to fall back on.
    finally:
        await flow.aclose() if isinstance(flow, AsyncGenerator) else flow.close()
    if isinstance(outcome, httpx.Response):
        return outcome
    raise outcome or SendError("auth", f"the credential {type(auth).__name__} gave no request to send")


def users_failure(what: str, error: Exception) -> SendError:
    """For an exception from the user's own credential or function. Its text may hold a token, so nobody is shown it.

    The log says where it was raised. The record's `exception` is a `Secret`, since JSON formatters write every field.
    """
    frames = " < ".join(f"{f.filename}:{f.lineno} in {f.name}" for f in reversed(extract_tb(error.__traceback__)[1:]))
    _log.warning("%s raised %s at %s", what, type(error).__name__, frames, extra={"exception": Secret(error)})
    return SendError("auth", f"{what} raised {type(error).__name__}")


def _start(auth: httpx.Auth, request: httpx.Request, mode: Mode) -> _Flow:
    if _defines(auth, "async_auth_flow"):
        if not mode.blocking:
            return auth.async_auth_flow(request)
        if not (_defines(auth, "sync_auth_flow") or _defines(auth, "auth_flow")):
            raise NeedsAsync(f"the credential {type(auth).__name__}")
    return auth.sync_auth_flow(request)


async def _resume(flow: _Flow, outcome: httpx.Response | SendError | None) -> httpx.Request | None:
    """The flow's next request, or None at its end."""
    try:
        if isinstance(flow, AsyncGenerator):
            return await (flow.athrow(outcome) if isinstance(outcome, SendError) else flow.asend(outcome))  # type: ignore[arg-type]
        return flow.throw(outcome) if isinstance(outcome, SendError) else flow.send(outcome)  # type: ignore[arg-type]
    except (StopIteration, StopAsyncIteration):
        return None


def _defines(auth: httpx.Auth, method: str) -> bool:
    return getattr(type(auth), method) is not getattr(httpx.Auth, method)
