"""How sources fail, in words that name the cause and the fix."""

import logging
import re
import traceback
from collections.abc import Callable, Mapping
from typing import NoReturn, TypeVar

import httpx

from apim_tools.base import limits
from apim_tools.base.errors import SourceError, UnpicklableError
from apim_tools.http.retry import retry_after

logger = logging.getLogger("apim_tools.sources")

_NOT_ON_OFFER = (400, 403, 404, 405, 501)
_REFUSAL = re.compile(r"(?<![\w.:/])40[134]\b|unauthori[sz]ed|forbidden|not found|denied", re.I)

T = TypeVar("T")


class Down(SourceError):
    """The source could not answer, and may later. A cache stands in for it."""


class Unreachable(Down):
    """No whole reply came."""


class StatusError(SourceError):
    """A reply came, with an error's status."""

    status: int
    cause: str
    retry_after: float | None


def status_error(label: str, response: httpx.Response, advice: Mapping[int, str], said: str = "") -> StatusError:
    """`advice` is the fix for each status, and `said` the server's own complaint, free of secrets."""
    status = response.status_code
    cause = f"{status} {httpx.codes.get_reason_phrase(status)}".strip() + (
        f": {said[:300].rstrip('.')}" if said else ""
    )
    verb = "refused access" if status in (401, 403) else "is throttling requests" if status == 429 else "gave an error"
    fix = advice.get(status) or ("Try again later." if status == 429 or status >= 500 else "Check the address.")
    error = StatusError(f"{label} {verb} ({cause}). {fix}")
    error.status = status
    error.cause = cause
    error.retry_after = retry_after(response)
    return error


def is_down(error: BaseException) -> bool:
    """Whether the source failed to answer. One that refuses, or says that there is no such thing, has answered."""
    if isinstance(error, Down | httpx.TransportError | ConnectionError | TimeoutError):
        return True
    if isinstance(status := _status(error), int):
        return status in (408, 429) or status >= 500
    if error.__cause__:
        return is_down(error.__cause__)
    # A user's own source says only that it failed, so its words must tell.
    unexplained = isinstance(error, SourceError | OSError) and not _raised_here(error)
    return (
        unexplained and not isinstance(error, FileNotFoundError | PermissionError) and not _REFUSAL.search(str(error))
    )


def _status(error: BaseException) -> object:
    """The status in an error of ours or urllib's, or in the response that one of httpx or requests holds."""
    return getattr(error, "status", None) or getattr(getattr(error, "response", None), "status_code", None)


def _raised_here(error: BaseException) -> bool:
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return not modules or modules[-1].startswith("apim_tools.")


def too_large(location: str) -> SourceError:
    return SourceError(
        f"{location} is larger than the limit for a description, {limits.MAX_DESCRIPTION_BYTES // 2**20} MiB. "
        "Check that it is an OpenAPI description, or split it by service."
    )


def too_slow(label: str, seconds: float) -> SourceError:
    return Down(f"{label} timed out: no whole reply came within {seconds:g} s. Check the server and the network.")


def refuse_pickle(label: str) -> NoReturn:
    raise UnpicklableError(
        f"{label} is not pickled, as it may hold a secret. Send the catalog, or make this anew there."
    )


class Optionals:
    """Listings that a gateway can do without, where they are denied or missing.

    A listing that has answered once is required from then on, or a refresh could silently change the tools.
    """

    def __init__(self) -> None:
        self._answered: set[str] = set()
        self._excused: dict[str, int] = {}

    def ask(self, key: str, listing: Callable[[], list[T]], consequence: str) -> list[T]:
        try:
            found = listing()
        except StatusError as fault:
            self.excuse(key, fault, consequence)
            return []
        self._answered.add(key)
        return found

    def is_denied(self, key: str) -> bool:
        """Whether the listing gave nothing for want of a right, so that what it holds is unknown."""
        return self._excused.get(key) == 403 and key not in self._answered

    def excuse(self, key: str, fault: StatusError, consequence: str) -> None:
        """Warns once that the listing is unavailable. Raises the fault if the listing is required."""
        # AWS gives 403 for expired keys too, which says nothing of the right to this listing.
        if fault.status not in _NOT_ON_OFFER or "expired" in fault.cause.lower() or key in self._answered:
            raise fault
        if key not in self._excused:
            self._excused[key] = fault.status
            logger.warning("%s %s", consequence, fault)
