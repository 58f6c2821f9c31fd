"""An API's export, which Azure gives in five shapes."""

from codecs import BOM_UTF8
from typing import Any

import httpx
import msgspec

from apim_tools.base.errors import SourceError
from apim_tools.generate.sources.remote import Remote, parse_url

_ADVICE = dict.fromkeys((401, 403, 404), "The link is valid for five minutes. Check the clock and any firewall.")


def document(reply: bytes, location: str, *, secure: bool, transport: httpx.BaseTransport | None) -> bytes:
    """The document that the reply is, holds or links to."""
    try:
        value = msgspec.json.decode(reply.removeprefix(BOM_UTF8))
    except (ValueError, RecursionError):
        return reply  # YAML, or something for the parser to complain of.
    if _is_document(value):
        return reply
    match _innermost(value):
        case {"link": str(link)} if link:
            return _download(link, location, secure, transport)
        case str(text) if text.strip():
            return text.encode()
        case inner if _is_document(inner):
            return msgspec.json.encode(inner)
    raise SourceError(f"Azure's export of {location} holds neither a description nor a link. Check the API in Azure.")


def _is_document(value: Any) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(("openapi", "swagger", "paths"))


def _innermost(value: Any) -> Any:
    match value:
        case {"value": inner} if inner:
            return inner
        case {"properties": dict(properties)}:
            return _innermost(properties)
    return value


def _download(link: str, location: str, secure: bool, transport: httpx.BaseTransport | None) -> bytes:
    url = parse_url(link, f"the link to Azure's export of {location}")
    if secure and url.scheme != "https":
        raise SourceError(f"Azure's export of {location} links to an address that is not https. Check url=.")
    # The link is signed and on another host: it gets no token, and no message shows it.
    label = f"Azure's storage of the export of {location}"
    return Remote(label, url, advice=_ADVICE, leave_origin=True, transport=transport).get({}).content
