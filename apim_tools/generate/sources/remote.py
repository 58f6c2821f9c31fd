"""One GET of an address with its credential: when it is tried again, and its failures as `SourceError`s."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

import httpx

from apim_tools.base import limits
from apim_tools.base.errors import SendError, SettingsError, SourceError
from apim_tools.base.shared import Shared
from apim_tools.base.sync_async import BLOCKING, run_now
from apim_tools.generate.sources.errors import (
    Down,
    StatusError,
    Unreachable,
    refuse_pickle,
    status_error,
    too_large,
    too_slow,
)
from apim_tools.generate.sources.throttle import current_throttle
from apim_tools.http import deadline, redirects, retry
from apim_tools.http.auth_flow import Auth, as_auth
from apim_tools.http.fetch import fetch
from apim_tools.http.httpx2 import refuse_httpx2
from apim_tools.http.secrets import Secrets
from apim_tools.http.urls import http_url, origin
from apim_tools.model.description import Description

Verdict = Callable[[httpx.Response], tuple[int, str]]
"""The status that a reply stands for, and the server's own complaint, if it has one."""
TIMEOUT = 30  # seconds for one request, with its retries, redirects and body

_WHEN_THROTTLED = 4
_WHEN_DOWN = 2
_NO_TOKEN_SERVER = re.compile(r"^no token came from|gave no token: HTTP (?:5|429)")
_refreshing: ContextVar[bool] = ContextVar("apim_tools.refreshing", default=False)

T = TypeVar("T")


def _by_status(response: httpx.Response) -> tuple[int, str]:
    return response.status_code, ""


@dataclass(frozen=True, repr=False)
class Remote(Shared):
    label: str
    """Names the other side in messages."""
    url: httpx.URL
    auth: Auth | None = None
    advice: Mapping[int, str] = field(default_factory=dict)
    """The fix for each status."""
    leave_origin: bool = False
    """Whether a redirect to another origin is followed, without the credential."""
    verdict: Verdict = _by_status
    transport: httpx.BaseTransport | None = None

    def __post_init__(self) -> None:
        check_transport(self.transport)
        as_auth(self.auth, "auth=")  # Raises for what is no credential.

    def __repr__(self) -> str:
        return self.label

    def __getstate__(self) -> dict[str, Any]:
        if self.auth is not None or self.transport is not None or self.url.userinfo or self.url.query:
            refuse_pickle(self.label)
        return vars(self)

    def get(self, headers: Mapping[str, str]) -> httpx.Response:
        """A success, or a 304."""
        return with_retries(lambda: self._attempt(headers))

    def _attempt(self, headers: Mapping[str, str]) -> httpx.Response:
        secrets = Secrets()
        login = httpx.BasicAuth(self.url.username, self.url.password) if self.url.userinfo else None
        try:
            response = fetch(
                httpx.Request("GET", self.url.copy_with(userinfo=b"", fragment=None), headers=headers),
                auth=as_auth(self.auth, "auth=") or login,
                timeout=deadline.remaining(),
                max_bytes=limits.MAX_DESCRIPTION_BYTES,
                leave_origin=self.leave_origin,
                secrets=secrets,
                transport=self.transport,
            )
        except SendError as failure:
            raise source_error(self.label, failure) from None
        response.status_code, said = self.verdict(response)
        if not response.is_success and response.status_code != 304:
            self._refuse(response, secrets.mask(said))
        return response

    def _refuse(self, response: httpx.Response, said: str) -> NoReturn:
        home = origin(self.url)
        reached = origin(response.request.url)
        if target := redirects.target(response.request, response):
            where = "in a loop" if origin(target) == reached else f"to another origin, {origin(target)}"
            raise SourceError(f"{self.label} redirects {where}. Check the address, and whether it needs a credential.")
        label = self.label if reached == home else f"{self.label} redirects to {reached}, which gets no credential and"
        raise status_error(label, response, self.advice, said)


def source_error(label: str, failure: SendError) -> SourceError:
    if failure.kind == "too_large":
        return too_large(label)
    if failure.kind == "timeout":
        return too_slow(label, TIMEOUT)
    if failure.kind == "auth":
        kind = Down if _NO_TOKEN_SERVER.search(failure.text) else SourceError
        return kind(f"{label} was not asked: {failure}. Check auth=.")
    if "CERTIFICATE_REQUIRED" in failure.text:
        return SourceError(f"{label}: {failure}. Give a client certificate, through transport=.")
    if "CERTIFICATE" in failure.text:
        return SourceError(f"{label}: {failure}. Check the host's name, or name a private CA in SSL_CERT_FILE.")
    return Unreachable(f"{label}: {failure}. Check the address, and that the server is up.")


def check_transport(transport: object) -> None:
    refuse_httpx2(transport, "transport=")
    if not isinstance(transport, httpx.BaseTransport | None):
        raise SettingsError("transport= must be a sync httpx transport, such as httpx.HTTPTransport(...).")


def parse_url(text: str, what: str, base: httpx.URL | None = None) -> httpx.URL:
    """The error does not quote the URL, which may hold a secret."""
    if url := http_url(text, base):
        return url
    raise SourceError(f"{what} is not a valid http:// or https:// URL. Check its host and port, and its escapes.")


def shown(url: httpx.URL) -> str:
    """The URL without the parts that may hold a secret."""
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))


@contextmanager
def refreshing(previous: Description | None) -> Iterator[None]:
    """With an earlier description to fall back on, a source that is down is left alone until the next refresh."""
    token = _refreshing.set(previous is not None)
    try:
        yield
    finally:
        _refreshing.reset(token)


def with_retries(attempt: Callable[[], T]) -> T:
    throttle = current_throttle.get()
    return throttle.send(attempt, _retrying) if throttle else _retrying(attempt)


def _retrying(attempt: Callable[[], T]) -> T:
    async def once() -> T:
        return attempt()

    with deadline.within(TIMEOUT):
        return run_now(retry.with_retries(once, _pause_after, BLOCKING))


def _pause_after(outcome: object, retried: int) -> float | None:
    if not isinstance(outcome, StatusError | Unreachable) or retried >= _allowed(outcome):
        return None
    return retry.pause(retried, outcome.retry_after if isinstance(outcome, StatusError) else None)


def _allowed(fault: StatusError | Unreachable) -> int:
    if isinstance(fault, StatusError) and fault.status not in (502, 503, 504):
        return _WHEN_THROTTLED if fault.status == 429 else 0
    return 0 if _refreshing.get() else _WHEN_DOWN
