"""Keeps secrets out of the spans of OpenTelemetry's httpx instrumentation, which records each whole URL.

The instrumentation reads the same request as mocks and transports do, so it can't be shown a masked one. It is turned
off for that request instead.
"""

import sys
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from urllib.parse import unquote_plus

import httpx

from apim_tools.http.secrets import Secrets, secrets_in_setting
from apim_tools.http.urls import pair_name, query_pairs


def untraced_if_secret(url: httpx.URL, arguments: Collection[str], secrets: Secrets) -> AbstractContextManager[object]:
    """`arguments` are the query's pairs that came from a call's arguments. Any other pair may be a key."""
    # A program that has not imported this has instrumented nothing, so it is never imported here.
    suppress = getattr(sys.modules.get("opentelemetry.instrumentation.utils"), "suppress_http_instrumentation", None)
    if suppress is None:
        return nullcontext()
    has_key = any(pair not in arguments or _looks_secret(pair) for pair in query_pairs(url))
    return suppress() if has_key or secrets.mask(str(url)) != str(url) else nullcontext()


def _looks_secret(pair: str) -> bool:
    """A key may also be given as a `fixed` argument, or in a server's URL."""
    return any(secrets_in_setting(pair_name(pair), unquote_plus(pair.partition("=")[2])))
