"""What may be sent again, and after how long."""

import re
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from random import SystemRandom
from typing import TypeVar

import httpx

from apim_tools.base.sync_async import Mode
from apim_tools.http.deadline import remaining

READS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "QUERY"})
NEVER_CONNECTED = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)

_FIRST_BACKOFF = 0.4
_MAX_DOUBLINGS = 4
_random = SystemRandom()  # Draws nothing from a program's seeded generator, and differs between forked workers.

T = TypeVar("T")


async def with_retries(
    attempt: Callable[[], Awaitable[T]], pause_after: Callable[[T | Exception, int], float | None], mode: Mode
) -> T:
    """`pause_after(outcome, retries so far)` gives the seconds to wait, or `None` where the outcome is final."""
    retried = 0
    while True:
        try:
            result = await attempt()
        except Exception as error:
            if (seconds := pause_after(error, retried)) is None:
                raise
        else:
            if (seconds := pause_after(result, retried)) is None:
                return result
        await mode.sleep(seconds)
        retried += 1


def worth_repeating(outcome: httpx.Response | Exception, *, harmless: bool) -> bool:
    """`harmless` says that the request does no damage if it arrives twice."""
    if isinstance(outcome, httpx.Response):
        return outcome.status_code == 429 or (harmless and outcome.status_code in (502, 503, 504))
    if isinstance(outcome, httpx.LocalProtocolError | httpx.UnsupportedProtocol) or "CERTIFICATE" in str(outcome):
        return False
    return isinstance(outcome, httpx.TransportError if harmless else NEVER_CONNECTED)


def pause(retries_so_far: int, asked: float | None) -> float | None:
    """Seconds to wait, or `None` where what the server asked for outlasts the deadline."""
    spare = remaining() - (asked or 0)
    if spare <= 0:
        return None
    backoff = _FIRST_BACKOFF * 2.0 ** min(retries_so_far, _MAX_DOUBLINGS)
    # Jitter comes on top of Retry-After too, or a throttled burst would come back as one.
    return (asked or 0) + min(backoff, spare / 2) * _random.uniform(0.5 if asked is None else 0, 1)


def retry_after(response: httpx.Response) -> float | None:
    """The seconds that the header asks for, whether as a number or as a date."""
    value = response.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    try:
        moment = parsedate_to_datetime(value)
        return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
    except (ValueError, OverflowError):
        return None
