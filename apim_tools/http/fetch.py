"""One blocking request, for a description or a gateway's listing. The caller decides about retries."""

import httpx

from apim_tools.base.errors import SendError
from apim_tools.base.limits import MAX_DESCRIPTION_BYTES
from apim_tools.base.sync_async import BLOCKING, run_now
from apim_tools.http import deadline
from apim_tools.http.exchange import Exchange
from apim_tools.http.redirects import Follow
from apim_tools.http.secrets import Secrets
from apim_tools.http.transports import Transports
from apim_tools.http.urls import origin


def fetch(
    request: httpx.Request,
    *,
    auth: httpx.Auth | None = None,
    timeout: float = 30,
    max_bytes: int = MAX_DESCRIPTION_BYTES,
    leave_origin: bool = False,
    secrets: Secrets | None = None,
    transport: httpx.BaseTransport | None = None,
) -> httpx.Response:
    """The last response, read and decompressed, whatever its status. Raises `SendError` where there is none.

    A redirect to another origin is followed only with `leave_origin`, and then without credentials. `secrets` learns
    what `auth` sent, so that the caller can mask what it quotes from the response.
    """
    home = origin(request.url)
    abroad = Follow.ANONYMOUSLY if leave_origin else Follow.NEVER
    if transport is not None:  # A source has no close(), and may be forked, so it must leave no connection open.
        request.headers["Connection"] = "close"
    transports = Transports(transport, max_connections=1)
    exchange = Exchange(transports, BLOCKING, 0, max_bytes, secrets or Secrets(), is_read=True, query_is_secret=True)
    try:
        with deadline.within(timeout):
            return run_now(
                exchange.run(request, auth, lambda url: Follow.WITH_CREDENTIALS if origin(url) == home else abroad)
            )
    except TimeoutError:
        raise SendError("timeout", f"no complete reply came within {timeout:g} s") from None
    finally:
        transports.close_idle()
