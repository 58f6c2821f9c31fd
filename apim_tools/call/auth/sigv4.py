"""AWS Signature Version 4, for APIs behind IAM authorization."""

import asyncio
import re
from collections.abc import AsyncGenerator, Generator
from datetime import UTC, datetime
from typing import Any, NoReturn
from urllib.parse import parse_qsl

import httpx

from apim_tools.base.errors import SendError
from apim_tools.base.shared import Shared
from apim_tools.call.checks import refuse_pickle
from apim_tools.http.aws_session import botocore_session

_HOST = re.compile(r"\.execute-api\.([a-z0-9-]+)\.")
_SIGNED = ("host", "content-type", "x-amz-date", "x-amz-security-token")


class SigV4(Shared, httpx.Auth):
    """Signs each call with AWS's Signature Version 4.

    Args:
        session: The boto3 or botocore session whose credentials sign. By default, the environment's.
        region: By default the one in the API's host name, else the session's.

    Example:
        Router(default=SigV4(boto3.Session(profile_name="agent")))
    """

    requires_request_body = True

    def __init__(self, session: Any = None, *, region: str | None = None) -> None:
        self._session = botocore_session(session)
        self._region = region

    def __repr__(self) -> str:
        return f"SigV4(region={self._region!r})"

    def __reduce__(self) -> NoReturn:
        refuse_pickle("SigV4")

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        yield self._signed(request, self._credentials())

    async def async_auth_flow(self, request: httpx.Request) -> AsyncGenerator[httpx.Request, httpx.Response]:
        await request.aread()
        # botocore blocks while it renews temporary credentials.
        yield self._signed(request, await asyncio.to_thread(self._credentials))

    def _credentials(self) -> Any:
        credentials = self._session.get_credentials()
        if credentials is None:
            raise SendError("auth", "SigV4 found no AWS credentials in its session or the environment")
        return credentials.get_frozen_credentials()

    def _region_of(self, url: httpx.URL) -> str:
        in_host = _HOST.search(url.host)
        region = self._region or (in_host[1] if in_host else self._session.get_config_variable("region"))
        if not region:
            raise SendError("auth", "SigV4 cannot tell the API's region from its host, and needs region=")
        return str(region)

    def _signed(self, request: httpx.Request, credentials: Any) -> httpx.Request:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        now = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
        request.headers["X-Amz-Date"] = now
        if credentials.token:
            request.headers["X-Amz-Security-Token"] = credentials.token
        # AWS checks the signature against its own encoding of the query, which may not be that on the wire.
        query: Any = parse_qsl(request.url.query.decode(), keep_blank_values=True)
        headers = {name: value for name, value in request.headers.items() if name in _SIGNED}
        aws = AWSRequest(request.method, str(request.url.copy_with(query=None)), headers, request.content, query)
        aws.context["timestamp"] = now
        # These are the steps of the signer's add_auth, which would also write the session token to a debug log.
        signer = SigV4Auth(credentials, "execute-api", self._region_of(request.url))
        signature = signer.signature(signer.string_to_sign(aws, signer.canonical_request(aws)), aws)
        names = ";".join(sorted(headers))
        request.headers["Authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={signer.scope(aws)}, SignedHeaders={names}, Signature={signature}"
        )
        return request
