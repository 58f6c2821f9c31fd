"""How the calls that match a condition are sent."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import Any, Self, cast
from uuid import UUID

import httpx
from pydantic import SecretStr

from apim_tools.base.errors import SendError, SettingsError
from apim_tools.base.shared import Shared
from apim_tools.call.auth.credentials import is_ours, of_the_call, places_of, secrets_in
from apim_tools.call.checks import checked_url, is_header_name, is_header_value, refuse_pickle
from apim_tools.call.routes.expression import Expression
from apim_tools.catalog.blueprint import Evaluate
from apim_tools.catalog.function import Call
from apim_tools.http.auth_flow import Auth, as_auth
from apim_tools.http.secrets import secrets_in_setting
from apim_tools.model.operation import place

_MAX_TIMEOUT = 10**6
_MINIMUMS = {"retries": 0, "max_reply_chars": 1, "max_response_bytes": 1}
_HOST = re.compile(r"[\w.*?:-]+")
_FRAMING = ("content-length", "transfer-encoding")


@dataclass(frozen=True, eq=False, repr=False)
class Route(Shared):
    """How the calls that match a condition are sent, and how their replies are read.

    Args:
        when: A SnapLogic expression, or a predicate over `sl_tool_metadata`. Without it, every call matches.
        name: The route's name in logs.
        auth: A credential or any `httpx.Auth`, or a list of them, which are all sent.
        base_url: Replaces the description's base URL.
        headers: Sent with every call: values, or functions of the `Call`. A `SecretStr` is always masked in replies,
            and a plain id never is.
        timeout: Seconds for the whole call, retries included.
        retries: How often a call is sent again, where that is safe.
        max_reply_chars: The length to which the model's text is cut.
        max_response_bytes: The largest body that is read, after decompression.
        shape: Maps a successful reply's parsed body to what the model reads. JSON that it can't map is withheld.
        download_from: Other hosts, or globs of them, to which a GET's redirect is followed, without any credential.

    Example:
        Route(auth=Bearer(token), timeout=10, shape=lambda items: [item["name"] for item in items])
    """

    when: str | Callable[[dict[str, Any]], object] | None = None
    _: KW_ONLY
    name: str | None = None
    auth: Auth | None = None
    base_url: str | None = None
    headers: Mapping[str, str | SecretStr | Callable[[Call], Any]] | None = None
    timeout: float = 30
    retries: int = 2
    max_reply_chars: int = 20_000
    max_response_bytes: int = 32 * 2**20
    shape: Callable[[Any], Any] | None = None
    download_from: Sequence[str] | None = None

    def __post_init__(self) -> None:
        vars(self).update(auth=as_auth(self.auth, "Route: auth"))
        self._check_kinds()
        self._check_numbers()
        self._header_secrets: tuple[SecretStr, ...]
        if isinstance(self.when, str):
            compiled(self.when)  # Raises for a malformed expression.
        headers = _checked_headers(self.headers)
        vars(self).update(
            base_url=None if self.base_url is None else _checked_base_url(self.base_url),
            headers=None if self.headers is None else headers,
            download_from=None if self.download_from is None else _checked_hosts(self.download_from),
            _header_secrets=tuple(map(SecretStr, _secrets_in(headers))),
        )

    def _check_kinds(self) -> None:
        if not (self.when is None or isinstance(self.when, str) or _is_plain_function(self.when)):
            raise SettingsError("Route: when must be an expression, or a function (not async) of sl_tool_metadata.")
        if not (self.shape is None or _is_plain_function(self.shape)):
            raise SettingsError("Route: shape must be a function (not async) of the parsed body.")
        if not isinstance(self.name, str | None):
            raise SettingsError("Route: name must be a str.")
        places = [place(*found) for found in places_of(credentials_of(self)) if found]
        if len(set(places)) < len(places):
            raise SettingsError("Route: two credentials of auth go to the same place, so only one would be sent.")

    def _check_numbers(self) -> None:
        timeout = self.timeout
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout <= _MAX_TIMEOUT:
            raise SettingsError(f"Route: timeout must be a number of seconds above 0, and at most {_MAX_TIMEOUT}.")
        for setting, minimum in _MINIMUMS.items():
            value = getattr(self, setting)
            if isinstance(value, bool) or not isinstance(value, int) or value < minimum:
                raise SettingsError(f"Route: {setting} must be a whole number, {minimum} or more.")

    def __repr__(self) -> str:
        auth = self.auth if is_ours(credentials_of(self)) else _Shown(f"{type(self.auth).__name__}(***)")
        when = _Shown("<function>") if callable(self.when) else self.when
        settings = {"when": when, "name": self.name, "auth": auth, "base_url": self.base_url, "headers": self.headers}
        return f"Route({', '.join(f'{key}={value!r}' for key, value in settings.items() if value is not None)})"

    def __copy__(self) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        if self._header_secrets or not is_ours(credentials_of(self)):
            refuse_pickle("A Route with such headers or auth")
        return vars(self)


def credentials_of(route: Route) -> httpx.Auth | None:
    return cast(httpx.Auth | None, route.auth)  # A list became one credential when the route was made.


async def headers_for_call(route: Route, evaluate: Evaluate) -> tuple[dict[str, str], list[str]]:
    """The route's headers with their functions asked, and the secrets in what those gave."""
    headers = {}
    secrets = list[str]()
    for name, value in (route.headers or {}).items():
        if callable(value):
            value = await evaluate(value, f"the header {name}")
            value = str(value) if isinstance(value, int | UUID) else value
            if not _fits_header(value):
                raise SendError("auth", f"the function for the header {name} gave no str of ASCII on one line")
            secrets += _secrets_in_header(name, value, marked=isinstance(value, SecretStr))
        headers[name] = _revealed(value)
    return headers, secrets


def secrets_of(route: Route) -> list[str]:
    """The route's secrets that are known before any call."""
    return [*(secret.get_secret_value() for secret in route._header_secrets), *secrets_in(credentials_of(route))]  # noqa: SLF001


@lru_cache(maxsize=4096)
def compiled(expression: str) -> Expression:
    return Expression(expression)


class _Headers(dict[str, Any]):
    """Every value is hidden from `repr`. `plain` names those given as a `str`, so that a copied route can tell."""

    plain: frozenset[str] = frozenset()


class _Shown(str):
    __repr__ = str.__str__


def _is_plain_function(value: object) -> bool:
    return callable(value) and not inspect.iscoroutinefunction(value)


def _revealed(value: str | SecretStr) -> str:
    return (value.get_secret_value() if isinstance(value, SecretStr) else value).strip()


def _checked_base_url(value: object) -> str:
    url = checked_url(value, "Route: base_url")
    if url.query or url.fragment:
        raise SettingsError("Route: base_url can't have a query or fragment. For a key, use ApiKey(key, query=...).")
    return str(value)


def _checked_hosts(given: object) -> tuple[str, ...]:
    hosts: list[Any] = list(given) if isinstance(given, list | tuple | set | frozenset) else [given]
    if not all(isinstance(host, str) and _HOST.fullmatch(host) for host in hosts):
        raise SettingsError('Route: download_from takes hosts or globs, such as ["*.example.com"], and no URLs.')
    return tuple(host.lower() for host in hosts)


def _checked_headers(headers: object) -> _Headers:
    if not isinstance(headers, Mapping | None):
        raise SettingsError('Route: headers must be a mapping, such as {"X-Tenant": "acme"}.')
    for name, value in (headers or {}).items():
        if not is_header_name(name) or name.lower() in _FRAMING:
            raise SettingsError('Route: each key of headers must be a name such as "X-Tenant", and not Content-Length.')
        if not (callable(value) or _fits_header(value)):
            raise SettingsError(
                f"Route: the header {name} must be a str of ASCII on one line, or a function of the Call."
            )
    checked = _Headers(
        {name: of_the_call(v) if callable(v) else SecretStr(_revealed(v)) for name, v in (headers or {}).items()}
    )
    plain = frozenset(name for name, value in (headers or {}).items() if isinstance(value, str))
    checked.plain = headers.plain if isinstance(headers, _Headers) else plain
    return checked


def _fits_header(value: object) -> bool:
    return isinstance(value, str | SecretStr) and is_header_value(_revealed(value))


def _secrets_in(headers: _Headers) -> Iterator[str]:
    for name, value in headers.items():
        if not callable(value):
            yield from _secrets_in_header(name, value, marked=name not in headers.plain)


def _secrets_in_header(name: str, value: str | SecretStr, *, marked: bool) -> list[str]:
    return [_revealed(value)] * marked + list(secrets_in_setting(name, _revealed(value)))


def has_secrets(route: Route) -> bool:
    """What a header's function will give is not known, so it counts as a secret."""
    has_function = any(map(callable, (route.headers or {}).values()))
    return route.auth is not None or has_function or bool(secrets_of(route))
