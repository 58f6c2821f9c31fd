"""Calls to API Gateway's management API, with botocore's errors turned into ours."""

import json
import os
import threading
import time
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any, NoReturn, TypeVar

import httpx

from apim_tools.base import limits
from apim_tools.base.errors import SendError, SourceError
from apim_tools.base.locks import ProcessLock
from apim_tools.base.shared import Shared
from apim_tools.generate.gateways.management import all_pages
from apim_tools.generate.sources import remote
from apim_tools.generate.sources.errors import (
    StatusError,
    Unreachable,
    logger,
    refuse_pickle,
    status_error,
    too_large,
    too_slow,
)
from apim_tools.generate.sources.remote import check_transport, source_error
from apim_tools.http import deadline
from apim_tools.http.aws_session import botocore_session
from apim_tools.http.fetch import fetch

REST = "apigateway"
HTTP = "apigatewayv2"
PAGE = 500  # the longest page of a list about REST APIs

_TOKENS = {REST: "position", HTTP: "NextToken"}
_LISTS = ("items", "item", "Items", "RoutingRules")
# AWS's quota of management requests a second, which the account's deployments share.
_RATE = 10
_BURST = 40
_CREDENTIALS = "Check that the session's credentials are right and have not expired"
_ADVICE = {
    400: "Check the API in AWS: one with a model that is not JSON cannot be exported.",
    401: f"{_CREDENTIALS}.",
    403: f"{_CREDENTIALS}, and that they allow apigateway:GET.",
    404: "Check that the API and its stage still exist, and endpoint_url=.",
}
_CHUNK = 2**14

T = TypeVar("T")


class _Quota:
    """A token bucket."""

    def __init__(self) -> None:
        self._lock = ProcessLock()
        self._full_at = 0.0

    def wait(self) -> None:
        with self._lock:
            now = time.monotonic()
            self._full_at = max(self._full_at, now) + 1 / _RATE
            seconds = self._full_at - now - _BURST / _RATE
        time.sleep(max(seconds, 0))


class Client(Shared):
    """`kind` is `REST` or `HTTP`, and `operation` the name of a method of botocore's client for it."""

    def __init__(self, session: Any, endpoint_url: str | None, transport: httpx.BaseTransport | None) -> None:
        check_transport(transport)
        self.session = botocore_session(session)
        self._own_session = session is None
        self._endpoint_url = endpoint_url
        self._transport = transport
        self._lock = threading.Lock()  # botocore's clients may be shared between threads, but not its sessions.
        self._clients: dict[tuple[str, str], Any] = {}
        self._quota = _Quota()

    def __reduce__(self) -> NoReturn:
        refuse_pickle("AWSGateway")

    @property
    def address(self) -> str:
        return str(self._endpoint_url)

    def principal(self) -> str:
        """Temporary keys rotate, so they are known by their role and account, where the session tells those."""
        with self._lock:
            credentials = self.session.get_credentials()
            profile = self.session.get_scoped_config()
        if credentials is None:
            raise SourceError(f"AWSGateway found no credentials. {_CREDENTIALS}.")
        if credentials.method.startswith("assume-role") or credentials.method == "sso":
            role = [profile.get(name) for name in ("role_arn", "sso_account_id", "sso_role_name")]
            role.append(os.environ.get("AWS_ROLE_ARN"))
            if any(role):
                return repr(role)
        keys = credentials.get_frozen_credentials()
        account = getattr(keys, "account_id", None)
        if account and hasattr(credentials, "refresh_needed"):
            return repr([account, credentials.method, self.session.get_config_variable("profile")])
        return str(keys.access_key)

    def items(self, region: str, kind: str, operation: str, *required: str, **arguments: Any) -> list[dict[str, Any]]:
        """The items of every page that have the `required` fields.

        The two kinds of API name most fields alike, but for the first letter, so the names are given in lower case.
        """

        def page_at(position: str) -> tuple[list[dict[str, Any]], str]:
            paged = arguments | ({_TOKENS[kind]: position} if position else {})
            page = self._call(region, kind, lambda client: getattr(client, operation)(**paged))
            return [item for key in _LISTS for item in page.get(key) or ()], page.get(_TOKENS[kind]) or ""

        listed = all_pages(_label(region), page_at, "endpoint_url=")
        items = [{name.lower(): value for name, value in (item or {}).items()} for item in listed]
        whole = [item for item in items if all(item.get(name) for name in required)]
        if len(whole) < len(items):
            logger.warning(
                "%s answered %s with an item that has no %s. It is left out.",
                _label(region),
                operation,
                " or ".join(required),
            )
        return whole

    def export(self, region: str, kind: str, operation: str, **arguments: Any) -> bytes:
        return self._call(region, kind, lambda client: _read(getattr(client, operation)(**arguments)["body"], region))

    def _call(self, region: str, kind: str, use: Callable[[Any], T]) -> T:
        return remote.with_retries(lambda: self._attempt(region, kind, use))

    def _attempt(self, region: str, kind: str, use: Callable[[Any], T]) -> T:
        from botocore import exceptions

        self._quota.wait()
        try:
            return use(self._client(region, kind))
        except SourceError:
            raise
        except exceptions.ClientError as error:
            raise self._refusal(region, error.response) from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError) as error:
            cause = type(error).__name__  # Its text holds the URL.
            raise Unreachable(
                f"{_label(region)} gave no whole reply ({cause}). Check the network, and endpoint_url=."
            ) from None
        except Exception as error:  # Credential providers and botocore's parsers share no base class.
            self._forget_credentials()
            raise SourceError(
                f"{_label(region)} could not be asked: {error}. {_CREDENTIALS}, and endpoint_url=."
            ) from None

    def _refusal(self, region: str, reply: Any) -> StatusError:
        metadata = reply.get("ResponseMetadata", {})
        error = reply.get("Error", {})
        status = metadata.get("HTTPStatusCode", 500)
        if status in (401, 403):
            self._forget_credentials()
        # The rest of a complaint about a signature quotes the request, with its session token.
        message = str(error.get("Message") or "").partition("\n")[0]
        said = ": ".join(part for part in (error.get("Code"), message) if part and not part.isdigit())
        response = httpx.Response(status, headers=metadata.get("HTTPHeaders"))
        return status_error(_label(region), response, _ADVICE, said)

    def _forget_credentials(self) -> None:
        """botocore reads keys from a file or the environment only once, though they may have been replaced since."""
        if self._own_session:
            with self._lock:
                self.session = botocore_session(None)
                self._clients = {}

    def _client(self, region: str, kind: str) -> Any:
        from botocore.config import Config

        # Retries are ours, as botocore's take no notice of Retry-After.
        config = Config(retries={"total_max_attempts": 1}, connect_timeout=10, read_timeout=remote.TIMEOUT)
        with self._lock:
            if (region, kind) not in self._clients:
                client = self.session.create_client(kind, region, endpoint_url=self._endpoint_url, config=config)
                client.meta.events.register("after-call", partial(_require_json, region))
                if self._transport is not None:
                    client.meta.events.register("before-send", partial(_send_through, self._transport, region))
                self._clients[region, kind] = client
            return self._clients[region, kind]


def _label(region: str) -> str:
    return f"AWS API Gateway in {region}"


def _send_through(transport: httpx.BaseTransport, region: str, request: Any, **_: Any) -> Any:
    """botocore sends nothing itself where a `before-send` handler gives it a response."""
    from botocore.awsrequest import AWSResponse
    from urllib3 import HTTPResponse

    signed = httpx.Request(request.method, request.url, headers=dict(request.headers), content=request.body)
    try:
        response = fetch(signed, timeout=deadline.remaining(), transport=transport)
    except SendError as failure:
        raise source_error(_label(region), failure) from None
    headers: Any = response.headers
    body = HTTPResponse(BytesIO(response.content), preload_content=False)
    return AWSResponse(request.url, response.status_code, headers, body)


def _require_json(region: str, http_response: Any, model: Any, **_: Any) -> None:
    """botocore would take any other reply for an empty list."""
    if http_response.status_code == 200 and not model.has_streaming_output:
        try:
            json.loads(http_response.content or b"{}")
        except ValueError:
            raise SourceError(f"{_label(region)} gave a web page or a broken list. Check endpoint_url=.") from None


def _read(body: Any, region: str) -> bytes:
    content = bytearray()
    try:
        while chunk := body.read(_CHUNK):
            content += chunk
            if len(content) > limits.MAX_DESCRIPTION_BYTES:
                raise too_large(f"the export of {_label(region)}")
            if deadline.remaining() < 0:
                raise too_slow(_label(region), remote.TIMEOUT)
    finally:
        body.close()
    return bytes(content)
