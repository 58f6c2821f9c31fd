"""One request carried to its final response, through redirects, retries and the credential's flow."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import httpx

from apim_tools.base.errors import APIMError, SendError
from apim_tools.base.sync_async import Mode
from apim_tools.http import redirects, retry, spool
from apim_tools.http.auth_flow import authenticate, parts, users_failure
from apim_tools.http.body import ACCEPT_ENCODING
from apim_tools.http.deadline import remaining
from apim_tools.http.instrumentation import untraced_if_secret
from apim_tools.http.redirects import Follow
from apim_tools.http.secrets import Secrets, secrets_added
from apim_tools.http.trace import Trace
from apim_tools.http.transports import Transports
from apim_tools.http.urls import origin, pair_name, pairs_without, query_pairs, with_pairs

REPEATABLE = "apim_tools.repeatable"
"""A request extension, with which a credential marks a token request as harmless to retry."""
REMAKE = "apim_tools.remake"
"""A request extension for a token request that is good only once: an async function that makes another, for a retry."""

_DEFAULT_HEADERS = (("Accept", "*/*"), ("Accept-Encoding", ACCEPT_ENCODING), ("User-Agent", "apim-tools"))
_MAX_TOKEN_BYTES = 2**20
_UNDERSTOOD = (APIMError, httpx.TransportError, TimeoutError)
_NOT_APPLIED = (307, 308, 401, 407, 429)


@dataclass(slots=True, repr=False)
class Exchange:
    transports: Transports
    mode: Mode
    retries: int
    max_bytes: int
    secrets: Secrets
    is_read: bool
    """Whether the first request changes nothing, and so may be sent twice."""
    download_from: Sequence[str] = ()
    """The other hosts to which a GET's redirect is followed."""
    spool_folder: Path | None = None
    query_is_secret: bool = False
    """Whether the first request's query may hold a key, as a signed link's does, and not only a call's arguments."""
    attempts: int = 0
    maybe_written: bool = False
    """A write went out, and no response has said that it was turned away."""
    credential_query: set[str] = field(default_factory=set)
    """The names of the query parameters that the credential added."""
    _last: Trace | None = None
    _is_redirected: bool = False
    _argument_pairs: Sequence[str] = ()

    async def run(
        self, request: httpx.Request, auth: httpx.Auth | None, judge: Callable[[httpx.URL], Follow]
    ) -> httpx.Response:
        """The last response, whatever its status. Raises `SendError`, or `TimeoutError` at the deadline."""
        _add_defaults(request)
        self._argument_pairs = () if self.query_is_secret else query_pairs(request.url)
        try:
            return await self._following(request, auth, judge)
        except httpx.TimeoutException:
            raise TimeoutError from None
        except httpx.TransportError as error:
            raise SendError("network", self._explain(error)) from None

    def unfinished_stream(self) -> httpx.Response | None:
        """After the deadline: the events or lines that arrived, if the response is a stream of them."""
        return self._last.body.unfinished_stream() if self._last and self._last.body else None

    async def _following(
        self, request: httpx.Request, auth: httpx.Auth | None, judge: Callable[[httpx.URL], Follow]
    ) -> httpx.Response:
        earlier: list[httpx.Request] = []
        while True:
            harmless = self._is_harmless(request)
            response = await self._retrying(partial(self._authenticated, request, parts(auth)), harmless=harmless)
            earlier.append(request)
            self._is_redirected = True
            url = redirects.target(request, response)
            if url is None or len(earlier) > redirects.MAX_REDIRECTS:
                return response
            if self.download_from and earlier[0].method == "GET" and origin(url) != origin(request.url):
                return await self._downloading(response, len(earlier))
            url = with_pairs(url, pairs_without(url, self.credential_query))
            method = redirects.next_method(request.method, response.status_code)
            follow = judge(url)
            if method is None or not self._may_follow(method, url, follow, earlier):
                return response
            request = redirects.redirected(request, method, url, follow)
            auth = auth if follow is Follow.WITH_CREDENTIALS else None

    async def _downloading(self, response: httpx.Response, hops: int) -> httpx.Response:
        """Follows redirects to other hosts. Each request is made afresh, so none has a header of the call's."""
        for _ in range(hops, redirects.MAX_REDIRECTS + 1):
            url = redirects.target(response.request, response)
            if url is None or not redirects.may_download(self.download_from, response.request.url, url):
                break
            if self._holds_secret(url):  # The server passed the call's query on.
                url = with_pairs(url, pairs_without(url, self.credential_query))
            if self._holds_secret(url):
                break
            _add_defaults(request := httpx.Request("GET", url))
            response = await self._retrying(partial(self._send_call, request), harmless=True)
        return response

    def _holds_secret(self, url: httpx.URL) -> bool:
        return self.secrets.mask(str(url)) != str(url)

    def _is_harmless(self, request: httpx.Request) -> bool:
        # A redirect can turn a write into a GET. The first request may be a GET that writes.
        return self.is_read or (self._is_redirected and request.method in retry.READS)

    def _may_follow(self, method: str, url: httpx.URL, follow: Follow, earlier: list[httpx.Request]) -> bool:
        if follow is Follow.ANONYMOUSLY:
            return method in retry.READS and not self._holds_secret(url)
        return follow is Follow.WITH_CREDENTIALS and not any((one.method, one.url) == (method, url) for one in earlier)

    async def _retrying(self, attempt: Callable[[], Awaitable[httpx.Response]], *, harmless: bool) -> httpx.Response:
        return await retry.with_retries(attempt, partial(self._pause, harmless=harmless), self.mode)

    def _pause(self, outcome: httpx.Response | Exception, retried: int, *, harmless: bool) -> float | None:
        if retried >= self.retries or (self.maybe_written and not harmless):
            return None
        if not retry.worth_repeating(outcome, harmless=harmless):
            return None
        return retry.pause(retried, retry.retry_after(outcome) if isinstance(outcome, httpx.Response) else None)

    async def _authenticated(self, plain: httpx.Request, credentials: Sequence[httpx.Auth]) -> httpx.Response:
        if not credentials:
            return await self._send_call(plain)
        auth = credentials[0]
        send = partial(self._send_for_credential, plain, credentials[1:])
        try:
            # A credential changes the request that it is given, and each attempt must start from the plain one.
            return await authenticate(auth, _copy(plain), send, self.mode)
        except _UNDERSTOOD:
            raise
        except Exception as error:
            raise users_failure(f"the credential {type(auth).__name__}", error) from None

    async def _send_for_credential(
        self, plain: httpx.Request, others: Sequence[httpx.Auth], request: httpx.Request
    ) -> httpx.Response:
        same_call = _is_same_call(plain, request)
        for secret in secrets_added(plain, request, same_call=same_call):
            self.secrets.add(secret)
        if not same_call:
            return await self._send_aside(plain, request)
        if request.url is not plain.url:
            self._protect_query(plain, request)
        return await self._authenticated(request, others)

    def _protect_query(self, plain: httpx.Request, request: httpx.Request) -> None:
        """Where a credential added a parameter that an argument had set too, only the credential's is sent."""
        before = query_pairs(plain.url)
        after = query_pairs(request.url)
        given = Counter(map(pair_name, before))
        added = Counter(map(pair_name, after)) - given
        self.credential_query |= added.keys()
        if added.keys() & given.keys():
            kept = []
            for pair in after:
                given[name := pair_name(pair)] -= 1
                if name not in added or given[name] < 0:
                    kept.append(pair)
            request.url = with_pairs(request.url, kept)

    async def _send_call(self, request: httpx.Request) -> httpx.Response:
        trace = Trace()
        turned_away = False
        self._last = trace
        if self.spool_folder is not None:
            request.extensions[spool.FOLDER] = self.spool_folder
        try:
            response = await self._send(request, self.max_bytes, trace)
            turned_away = response.status_code in _NOT_APPLIED
            self._last = None
            return response
        except retry.NEVER_CONNECTED:
            turned_away = True
            raise
        finally:
            self.attempts += trace.left_queue
            self.maybe_written |= not (turned_away or trace.unsent or self._is_harmless(request))

    async def _send_aside(self, plain: httpx.Request, request: httpx.Request) -> httpx.Response:
        """A credential's own request, such as for a token."""
        unsent = [request]

        async def attempt() -> httpx.Response:
            step = unsent.pop() if unsent else await self._for_retry(plain, request)
            _add_defaults(step)
            return await self._send(step, _MAX_TOKEN_BYTES, Trace())

        try:
            return await self._retrying(attempt, harmless=REPEATABLE in request.extensions)
        except httpx.TimeoutException:
            raise TimeoutError from None
        except httpx.TransportError as error:
            raise SendError("auth", f"no token came from {origin(request.url)}: {self._explain(error)}") from None

    async def _for_retry(self, plain: httpx.Request, request: httpx.Request) -> httpx.Request:
        if REMAKE not in request.extensions:
            return request
        fresh: httpx.Request = await request.extensions[REMAKE](self.mode)
        for secret in secrets_added(plain, fresh, same_call=False):
            self.secrets.add(secret)
        return fresh

    async def _send(self, request: httpx.Request, max_bytes: int, trace: Trace) -> httpx.Response:
        try:
            with untraced_if_secret(request.url, self._argument_pairs, self.secrets):
                return await self.transports.send(request, max_bytes, self.mode, trace)
        except (APIMError, TimeoutError):
            raise
        except Exception as error:
            if isinstance(error, httpx.ProxyError) or (isinstance(error, httpx.TimeoutException) and remaining() <= 0):
                raise
            if trace.left_queue and trace.unsent:  # A proxy that hangs up raises the same errors as a server.
                raise httpx.ConnectError(str(error) or type(error).__name__) from None
            if isinstance(error, httpx.TransportError):
                raise
            raise httpx.NetworkError(f"{type(error).__name__}: {error}") from None  # from another library's transport

    def _explain(self, error: httpx.TransportError) -> str:
        what = "could not connect" if isinstance(error, retry.NEVER_CONNECTED) else "the connection failed"
        what += " through the proxy" if isinstance(error, httpx.ProxyError) else ""
        return f"{what} ({self.secrets.mask(str(error))[:300].rstrip('.') or type(error).__name__})"


def _copy(request: httpx.Request) -> httpx.Request:
    """A cheap copy. `copy.copy` won't do: it uses httpx's hooks for pickling, which drop the body."""
    twin = httpx.Request.__new__(type(request))
    vars(twin).update(vars(request), headers=request.headers.copy(), extensions=dict(request.extensions))
    return twin


def _add_defaults(request: httpx.Request) -> None:
    present = {name.lower() for name, _ in request.headers.raw}
    for name, value in _DEFAULT_HEADERS:
        if name.lower().encode() not in present:
            request.headers[name] = value


def _is_same_call(plain: httpx.Request, request: httpx.Request) -> bool:
    """Whether a credential's request is the call itself, changed or rebuilt, and not one for a token."""
    if REPEATABLE in request.extensions or request.method != plain.method:
        return False
    return request.stream is plain.stream or request.url.path.endswith(plain.url.path)
