"""What every credential with a renewable token does after a 401."""

from collections.abc import Callable, Generator, Iterable
from typing import Any

import httpx


def send_with_renewal(request: httpx.Request, renew: Callable[[], Iterable[Any] | None]) -> Generator[Any, Any, None]:
    """An auth flow that sends the request and, after a 401, renews its token and tries once more.

    `renew` puts the new token in the request's `Authorization` header. If that is unchanged, the 401 stands.
    Where renewing has steps for the caller to run, such as a request to a token server, `renew` returns them.
    """
    sent = request.headers.get("Authorization")
    response = yield request
    if response.status_code != 401:
        return
    yield from renew() or ()
    if request.headers.get("Authorization") != sent:
        yield request
