"""A google-auth credential as an httpx one."""

import inspect
import os
from collections.abc import Generator
from contextlib import suppress
from typing import Any, NoReturn

import httpx

from apim_tools.base.errors import SettingsError, SourceError
from apim_tools.base.locks import ProcessLock
from apim_tools.base.shared import Shared
from apim_tools.generate.sources.errors import Unreachable, refuse_pickle
from apim_tools.generate.sources.principal import holder_of
from apim_tools.http.renewal import send_with_renewal

SIGN_IN = "Run `gcloud auth application-default login`, or check credentials="
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_NAMES = ("service_account_email", "_subject", "refresh_token", "_audience", "_credential_source")


class GoogleToken(httpx.Auth, Shared):
    """With no credentials, it looks for the environment's at the first request, because looking may use the network."""

    def __init__(self, credentials: Any) -> None:
        try:
            from google.auth.transport.requests import Request
        except ImportError:
            raise SettingsError(
                'Apigee needs google-auth, from the extra apim-tools[google]: pip install ".[google]" in a clone.'
            ) from None
        sign = getattr(credentials, "before_request", None)
        if credentials is not None and (sign is None or inspect.iscoroutinefunction(sign)):
            kind = type(credentials).__name__
            raise SettingsError(f"Apigee's credentials must be sync ones from google-auth, not a {kind}.")
        self._credentials = credentials.with_scopes(_SCOPES) if _lacks_scopes(credentials) else credentials
        self._project: str | None = getattr(credentials, "project_id", None)
        self._new_transport = Request
        self._lock = ProcessLock()

    def __reduce__(self) -> NoReturn:
        refuse_pickle("Apigee")

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        request.headers.update(self._headers(request))
        yield from send_with_renewal(request, lambda: self._renew(request))

    def project(self) -> str | None:
        """The Google Cloud project that the credentials or the environment name."""
        with self._lock:
            quota = getattr(self._found(), "quota_project_id", None)
        return self._project or quota or os.environ.get("GOOGLE_CLOUD_PROJECT")

    def _principal(self) -> str:
        """Who the credentials stand for. Where they don't say, their token has to."""
        with self._lock:
            credentials = self._found()
        names = _names(credentials)
        if not any(names) or "default" in names:  # A machine's account is named with its first token.
            self._headers(httpx.Request("GET", _SCOPES[0]))
            names = _names(credentials)
        return repr(names) if any(names) else holder_of(credentials.token)

    def _headers(self, request: httpx.Request) -> dict[str, str]:
        from google.auth.exceptions import GoogleAuthError, TransportError

        headers: dict[str, str] = {}
        try:
            with self._lock:
                self._found().before_request(self._new_transport(), request.method, str(request.url), headers)
        except TransportError:
            raise Unreachable("Google's sign-in cannot be reached. Check the network.") from None
        except GoogleAuthError as error:
            raise _no_token(error) from None
        return headers

    def _renew(self, request: httpx.Request) -> None:
        from google.auth.exceptions import GoogleAuthError

        with suppress(GoogleAuthError):  # A bare token can't be renewed, and its 401 says what is wrong.
            with self._lock:
                self._credentials.refresh(self._new_transport())
            request.headers.update(self._headers(request))

    def _found(self) -> Any:
        import google.auth
        from google.auth.exceptions import GoogleAuthError

        if self._credentials is None:
            try:
                self._credentials, self._project = google.auth.default(scopes=_SCOPES)
            except GoogleAuthError as error:
                raise _no_token(error) from None
        return self._credentials


def _names(credentials: Any) -> list[object]:
    return [getattr(credentials, name, None) for name in _NAMES]


def _lacks_scopes(credentials: Any) -> bool:
    return bool(getattr(credentials, "requires_scopes", False))


def _no_token(error: Exception) -> SourceError:
    # A later argument of the error is the token endpoint's whole reply.
    said = str(error.args[0])[:600] if error.args else type(error).__name__
    return SourceError(f"Google's sign-in gave no token for Apigee. {SIGN_IN}. It says: {said}")
