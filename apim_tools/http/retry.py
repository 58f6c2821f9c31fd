"""What may be sent again, and after how long."""

import re
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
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
_NUMBER = r"[0-9]++(?:\.[0-9]++)?"
_DURATION = rf"({_NUMBER})(ms|s|m|h)"
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_UNIX_TIME = 10**9  # As a wait this would be 31 years, so a larger number is a time, in seconds or milliseconds.
_RESET = re.compile("(limit|quota).*reset")
_NONE_LEFT = re.compile(r"0+(\.0+)?|-[0-9]+")
_SPENT_LIMIT = re.compile(r"\b(?:r|remaining)=0\s*[;,]\s*(?:t|reset)=([0-9]+)")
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
    """The seconds for which the server asks not to be called: by `Retry-After`, or until a spent limit is reset."""
    headers = response.headers
    now = _moment(headers.get("date", "")) or time.time()  # The server's clock may differ from ours.
    asked = _seconds(headers.get("retry-after", ""), now)
    if asked is not None:
        return asked
    waits = []
    for name, value in _resets(response):
        seconds = _seconds(f"{value}ms" if name.endswith("-ms") else value, now)
        if seconds is not None:
            waits.append(seconds)
    return max(waits, default=None)


def _resets(response: httpx.Response) -> Iterator[tuple[str, str]]:
    """Servers send reset times with every reply. One counts where its limit is spent, or is all that a 429 tells."""
    is_throttled = response.status_code == 429
    for name, value in response.headers.items():
        if "retry-after" in name:
            yield name, value
        elif name == "ratelimit":
            yield from ((name, reset) for reset in _SPENT_LIMIT.findall(value))
        elif _RESET.search(name):
            left = response.headers.get(re.sub("reset(-after|-ms)?", "remaining", name))
            if is_throttled if left is None else _NONE_LEFT.fullmatch(left):
                yield name, value


def _seconds(value: str, now: float) -> float | None:
    """The wait that is meant by a number of seconds, a Unix time, a duration such as "6m30s", or a date."""
    value = value.strip()
    if re.fullmatch(_NUMBER, value):
        number = float(value)
        if not _UNIX_TIME <= number < _UNIX_TIME * 10_000:
            return number
        return max(0.0, (number / 1000 if number >= _UNIX_TIME * 1000 else number) - now)
    if re.fullmatch(f"(?:{_DURATION})+", value):
        return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_DURATION, value))
    moment = _moment(value)
    return None if moment is None else max(0.0, moment - now)


def _moment(date: str) -> float | None:
    for parse in (parsedate_to_datetime, datetime.fromisoformat):
        with suppress(ValueError, OverflowError):
            moment = parse(date)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
