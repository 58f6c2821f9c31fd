"""Credentials that are put on the request as they are, and how any credential is made ready for one call."""

import inspect
import re
from base64 import b64encode
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self
from urllib.parse import quote

import httpx
from pydantic import SecretStr

from apim_tools.base.errors import SendError, SettingsError
from apim_tools.base.shared import Shared
from apim_tools.base.sync_async import BLOCKING, Mode, run_now
from apim_tools.call.checks import is_header_name, is_header_value, refuse_pickle
from apim_tools.catalog.blueprint import Evaluate
from apim_tools.catalog.function import Call
from apim_tools.http.auth_flow import parts, together
from apim_tools.http.renewal import send_with_renewal
from apim_tools.http.urls import pairs_without, with_pairs
from apim_tools.model.operation import Place, place

_Given = str | SecretStr | Awaitable[str | SecretStr | None] | None
Value = str | SecretStr | Callable[[Call], _Given] | Callable[[], _Given]
Flow = Generator[httpx.Request, httpx.Response, None]


@dataclass(frozen=True)
class _Provider:
    """A function of no arguments that gives a token, such as those of azure-identity."""

    function: Callable[[], Any]

    def __call__(self, call: Call) -> Any:
        return self.function()


def of_the_call(function: Callable[..., Any]) -> Callable[[Call], Any]:
    """A function of the `Call` as it is, and one of no arguments wrapped as one."""
    try:
        signature = inspect.signature(function)
        [name] = signature.bind(None).arguments
    except TypeError:
        return _Provider(function)
    except ValueError:  # Some built-in functions have no signature.
        return function
    return function if _is_for_the_call(signature.parameters[name]) else _Provider(function)


def _is_for_the_call(parameter: inspect.Parameter) -> bool:
    """True for `call`, `c` and `c=None`, and false for `scope="api"` and `scope: str | None = None`."""
    annotation = str(parameter.annotation)
    if parameter.default is parameter.empty or parameter.name == "call" or re.search(r"\bCall\b", annotation):
        return True
    return parameter.default is None and not re.search(r"\bstr\b", annotation)


class Credential(Shared, httpx.Auth):
    """The base of our own credentials. Each value is text or a function of the call, and the last is the secret."""

    _place: Place | None = ("header", "Authorization")
    _on_demand: tuple[str, ...] = ()
    """The values whose functions are asked each time that the value is needed, and not once for each call."""
    _ask_for: Callable[[str], Awaitable[object]] | None = None
    """Asks a value's function about the present call. Only the copy that is made for one call has this."""

    def __init__(self, **values: Value) -> None:
        self._values: dict[str, Any] = {
            name: of_the_call(value) if callable(value) else self._kept(name, value) for name, value in values.items()
        }

    def _kept(self, name: str, value: object) -> SecretStr:
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        if not isinstance(text, str):
            raise self._mistake(name, f"is {'None' if text is None else type(text).__name__}, where a str is needed")
        return SecretStr(self._cleaned(name, text))

    def _cleaned(self, name: str, text: str) -> str:
        text = text.strip()  # A key read from a file ends in a line break.
        if not text:
            raise self._mistake(name, "is empty")
        if not text.isprintable():
            raise self._mistake(name, "holds a line break or another control character")
        return text

    def _mistake(self, name: str, problem: str) -> SettingsError:
        return SettingsError(f"{type(self).__name__}: the {name} {problem}. Check where it comes from.")

    def _reveal(self, name: str) -> str:
        value = self._values[name]
        if isinstance(value, SecretStr):
            return value.get_secret_value()
        if isinstance(value, _Provider):  # It needs no call, so it also serves where a description is fetched.
            given = run_now(BLOCKING.resolve(value.function(), f"the function for the {name}"))
            return self._kept(name, given).get_secret_value()
        raise SettingsError(
            f"{type(self).__name__}: the {name} is a function of the call, which needs a Router. Give a str here."
        )

    async def _fresh(self, name: str, mode: Mode) -> str:
        """What the value's function gives now."""
        function = self._values[name]
        if self._ask_for is not None:
            given = await self._ask_for(name)
        elif isinstance(function, _Provider):
            given = await mode.resolve(await mode.run_blocking(function.function), f"the function for the {name}")
        else:
            raise self._mistake(name, "is a function of the call, which needs a Router")
        try:
            return self._kept(name, given).get_secret_value()
        except SettingsError as error:
            raise SendError("auth", str(error)) from None

    def _known(self, name: str) -> str:
        """The value, or "" while it is still a function."""
        value = self._values[name]
        return value.get_secret_value() if isinstance(value, SecretStr) else ""

    def _secrets(self) -> list[str]:
        return [self._known(list(self._values)[-1])]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(***)"

    def __copy__(self) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        *_, last = self._values.values()
        return vars(self) if callable(last) and not any(self._secrets()) else refuse_pickle(type(self).__name__)


def places_of(auth: httpx.Auth | None) -> list[Place | None]:
    """Where each of our own credentials goes in a request. None for an `ApiKey` that leaves it to the description."""
    return [part._place for part in parts(auth) if isinstance(part, Credential)]


def secrets_in(auth: httpx.Auth | None) -> list[str]:
    """The values to mask, as far as they are known yet."""
    return [secret for part in parts(auth) if isinstance(part, Credential) for secret in part._secrets()]


def is_ours(auth: httpx.Auth | None) -> bool:
    """Whether we know what it holds, and so how to show and pickle it without a secret."""
    return all(isinstance(part, Credential) for part in parts(auth))


async def for_call(
    auth: httpx.Auth | None, key_places: Sequence[Place], evaluate: Evaluate, mode: Mode
) -> httpx.Auth | None:
    """The credentials for one call: their functions have been asked, and each `ApiKey` has a place of its own."""
    ready = []
    taken = {place(*found) for found in places_of(auth) if found}
    for part in parts(auth):
        if isinstance(part, Credential):
            found = part._place or next((offered for offered in key_places if place(*offered) not in taken), None)
            if found is None:
                raise SendError(
                    "auth", "nothing says where the API key goes; its ApiKey needs header=, query= or cookie="
                )
            taken.add(place(*found))
            part = await _resolved(part, found, evaluate, mode)
        ready.append(part)
    return together(ready)


async def _resolved(credential: Credential, where: Place, evaluate: Evaluate, mode: Mode) -> Credential:
    async def ask(name: str) -> object:
        function = credential._values[name]
        if isinstance(function, _Provider) and not mode.blocking:  # Most providers block while they fetch a token.
            function = partial(_in_background, function, mode)
        return await evaluate(function, f"the {name} of {type(credential).__name__}")

    functions = [name for name, value in credential._values.items() if callable(value)]
    given = {name: await ask(name) for name in functions if name not in credential._on_demand}
    if credential._place and not functions:
        return credential
    twin = object.__new__(type(credential))
    vars(twin).update(vars(credential), _place=where, _ask_for=ask)
    try:
        twin._values = credential._values | {name: twin._kept(name, value) for name, value in given.items()}
    except SettingsError as error:
        raise SendError("auth", str(error)) from None
    return _RenewingBearer(twin._values["token"], partial(ask, "token")) if type(twin) is Bearer else twin


async def _in_background(provider: _Provider, mode: Mode, call: Call) -> Any:
    return await mode.resolve(await mode.run_blocking(provider.function), "the token's provider")


class ApiKey(Credential):
    """An API key. With no place named, it goes where the description says.

    Args:
        value: The key, or a function that gives it: of the `Call`, or of no arguments.
        header: The name of the header to send it in.
        query: The name of the query parameter to send it in.
        cookie: The name of the cookie to send it in.

    Example:
        Router(default=ApiKey(key, header="X-API-Key"))
    """

    def __init__(
        self, value: Value, *, header: str | None = None, query: str | None = None, cookie: str | None = None
    ) -> None:
        named = {"header": header, "query": query, "cookie": cookie}
        places = [(location, name) for location, name in named.items() if name is not None]
        if len(places) > 1:
            raise SettingsError("ApiKey: give only one of header=, query= and cookie=.")
        for location, name in places:
            if not (isinstance(name, str) and name if location == "query" else is_header_name(name)):
                raise SettingsError(f'ApiKey: {location}= must be a name alone, such as "X-API-Key".')
        self._place = places[0] if places else None
        super().__init__(value=value)

    def _cleaned(self, name: str, text: str) -> str:
        text = super()._cleaned(name, text)
        location = self._place and self._place[0]
        if (location == "header" and not text.isascii()) or (location == "cookie" and not _fits_cookie(text)):
            raise self._mistake(name, f"holds a character that a {location} can't carry")
        return text

    def auth_flow(self, request: httpx.Request) -> Flow:
        if self._place is None:
            raise SettingsError("ApiKey: nothing says where the key goes. Give header=, query= or cookie=.")
        location, name = self._place
        _SETTERS[location](request, name, self._cleaned("value", self._reveal("value")))  # The place may be new.
        yield request

    def __repr__(self) -> str:
        return f"ApiKey(***, {self._place[0]}={self._place[1]!r})" if self._place else "ApiKey(***)"


class Bearer(Credential):
    """A token, sent as `Authorization: Bearer <token>`.

    Args:
        token: The token, or a function that gives it: of the `Call`, or of no arguments. After a 401 the function is
            asked once more, and the request is sent again if the token differs.

    Example:
        Router(default=Bearer(lambda call: call.context["token"]))
    """

    def __init__(self, token: Value) -> None:
        super().__init__(token=token)

    def _cleaned(self, name: str, text: str) -> str:
        if not is_header_value(text := super()._cleaned(name, text)):
            raise self._mistake(name, "holds a character that a header can't carry")
        return text

    def auth_flow(self, request: httpx.Request) -> Flow:
        self._sign(request)
        yield from send_with_renewal(request, lambda: self._sign_again(request))

    def _sign(self, request: httpx.Request) -> None:
        request.headers["Authorization"] = f"Bearer {self._reveal('token')}"

    def _sign_again(self, request: httpx.Request) -> None:
        """Asks the token's function again, if it has one. Where the function fails, the 401 stands."""
        with suppress(Exception):
            self._sign(request)


class _RenewingBearer(Bearer):
    """One call's token from a function. The flow runs for each request, so a 401 repeats only the one that got it."""

    def __init__(self, token: SecretStr, ask: Callable[[], Awaitable[object]]) -> None:
        super().__init__(token)
        self._ask: Callable[[], Awaitable[object]] | None = ask

    def sync_auth_flow(self, request: httpx.Request) -> Flow:
        self._sign(request)
        yield from send_with_renewal(request, lambda: run_now(self._renew(request)))

    async def async_auth_flow(self, request: httpx.Request) -> AsyncGenerator[httpx.Request, httpx.Response]:
        self._sign(request)
        flow = send_with_renewal(request, lambda: [self._renew(request)])
        response = yield next(flow)
        with suppress(StopIteration):  # The flow ends early where there is nothing to renew, or no new token.
            await flow.send(response)
            yield next(flow)

    async def _renew(self, request: httpx.Request) -> None:
        """Asks for a new token, at most once in a call. Where the function fails, the 401 stands."""
        ask = self._ask
        self._ask = None
        if ask is not None:
            with suppress(SendError, SettingsError):
                self._values["token"] = self._kept("token", await ask())
                self._sign(request)


class Basic(Credential):
    """HTTP Basic authentication. Either part may be empty, as where an API key stands for the user.

    Args:
        user: The user's name, or a function that gives it.
        password: The password, or a function that gives it.

    Example:
        Router(default=Basic("reports", password))
    """

    def __init__(self, user: Value, password: Value) -> None:
        super().__init__(user=user, password=password)

    def _cleaned(self, name: str, text: str) -> str:
        if name == "user" and ":" in text:
            raise self._mistake(name, "holds a colon, which the server would take for its end")
        return text

    def _secrets(self) -> list[str]:
        return [self._known("password") or self._known("user")]

    def auth_flow(self, request: httpx.Request) -> Flow:
        request.headers["Authorization"] = basic_header(self._reveal("user"), self._reveal("password"))
        yield request


def basic_header(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode(errors="replace")).decode()


def _fits_cookie(text: str) -> bool:
    return text.isascii() and ";" not in text


def _set_header(request: httpx.Request, name: str, value: str) -> None:
    request.headers[name] = value


def _set_query(request: httpx.Request, name: str, value: str) -> None:
    # httpx's own parameter methods would decode and re-encode the rest, losing a style's commas and brackets.
    pair = f"{quote(name, safe='')}={quote(value, safe='')}"
    request.url = with_pairs(request.url, [*pairs_without(request.url, {name}), pair])


def _set_cookie(request: httpx.Request, name: str, value: str) -> None:
    cookies = (cookie.strip() for cookie in request.headers.get("Cookie", "").split(";"))
    others = [cookie for cookie in cookies if cookie and cookie.partition("=")[0].strip() != name]
    request.headers["Cookie"] = "; ".join([*others, f"{name}={value}"])


_SETTERS = {"header": _set_header, "query": _set_query, "cookie": _set_cookie}
