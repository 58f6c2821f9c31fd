"""An azure-identity credential as an httpx one."""

import inspect
import threading
import time
from collections.abc import Generator
from typing import Any

import httpx

from apim_tools.base.errors import SettingsError, SourceError
from apim_tools.generate.gateways.gateway import once_per_refresh
from apim_tools.generate.sources.principal import holder_of
from apim_tools.http.renewal import send_with_renewal

_EARLY = 300  # seconds before it expires at which a token is renewed
_APPLICATIONS = ("ClientSecretCredential", "CertificateCredential")


class EntraToken(httpx.Auth):
    """Keeps the token, because some credentials start a program to get each one."""

    def __init__(self, credential: Any, scope: str) -> None:
        self._credential = _default_credential() if credential is None else credential
        get_token = getattr(self._credential, "get_token", None)
        if get_token is None or inspect.iscoroutinefunction(get_token):
            raise SettingsError("AzureAPIM's credential must be one from azure.identity, and not azure.identity.aio.")
        self._scope = scope
        self._lock = threading.Lock()
        self._token = ""
        self._expires = 0.0

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        def sign(refused: str | None = None) -> None:
            request.headers["Authorization"] = f"Bearer {self._current(refused)}"

        sign()
        token = request.headers["Authorization"].removeprefix("Bearer ")
        yield from send_with_renewal(request, lambda: sign(refused=token))

    def _principal(self) -> str:
        """An application's credential knows who it is without asking Entra. Any other's token has to tell."""
        application = [getattr(self._credential, name, None) for name in ("_tenant_id", "_client_id")]
        is_application = type(self._credential).__name__ in _APPLICATIONS and all(application)
        return repr(application) if is_application else holder_of(self._current())

    def _current(self, refused: str | None = None) -> str:
        with self._lock:
            if self._token == refused:
                self._renew()
            elif time.time() > self._expires - _EARLY:
                once_per_refresh(self, self._renew)  # The new token may be about to expire as well.
            return self._token

    def _renew(self) -> None:
        try:
            token = self._credential.get_token(self._scope)
        except Exception as error:
            raise SourceError(
                f"Azure's sign-in (Microsoft Entra ID) gave no token to {type(self._credential).__name__}. "
                f"Run `az login`, or check credential=. It says: {str(error)[:600]}"
            ) from None
        self._token = token.token
        self._expires = token.expires_on


def _default_credential() -> Any:
    try:
        from azure.identity import DefaultAzureCredential
    except ImportError:
        raise SettingsError(
            'AzureAPIM needs azure-identity, from the extra apim-tools[azure]: pip install ".[azure]" in a clone.'
        ) from None
    return DefaultAzureCredential()
