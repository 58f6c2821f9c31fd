"""Other formats that describe an API. None is read, but each is named, with a way to convert it."""

import re
from typing import Any

from apim_tools.openapi.syntax.json_text import members, whole

_WSDL = "a WSDL, which describes a SOAP service. Convert it with a gateway's SOAP-to-REST import, such as Azure's"
_ODATA = "OData's $metadata. Convert it to OpenAPI with oasis-tcs/odata-openapi"
_RAML = "RAML. Convert it to OpenAPI with mulesoft/oas-raml-converter"
_POSTMAN = "a Postman collection. Convert it to OpenAPI with joolfe/postman-to-openapi"
_INSOMNIA = "an Insomnia export. If it has a design document, `inso export spec` converts that to OpenAPI"
_GOOGLE = "a Google discovery document. Convert it to OpenAPI with APIs-guru/google-discovery-to-swagger"

_HEAD_BYTES = 2**14
_BY_TEXT = {
    _WSDL: re.compile(rb"\s*<.*?<?(?:definitions|description)\s[^<>]*(?:xmlsoap\.org|w3\.org/ns)/wsdl", re.S),
    _ODATA: re.compile(rb"\s*(?=<).*?<(?:\w+:)?Edmx\s", re.S),
    _RAML: re.compile(rb"\s*#%RAML"),
}


def format_of_text(data: bytes) -> str | None:
    """The formats that are no JSON or plain YAML. Their marks are ASCII, so the file need not be decoded first."""
    head = data[:_HEAD_BYTES].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return next((name for name, mark in _BY_TEXT.items() if mark.match(head)), None)


def format_of_data(root: dict[str, Any]) -> str | None:
    collection = members(root.get("collection")) or root  # Postman's own API wraps a collection.
    info = members(collection.get("info"))
    if "_postman_id" in info or "postman.com" in str(whole(info.get("schema"))) or {"requests", "order"} <= root.keys():
        return _POSTMAN
    if "__export_format" in root or ".insomnia.rest/" in str(whole(root.get("type"))):
        return _INSOMNIA
    if "discoveryVersion" in root or whole(root.get("kind")) == "discovery#restDescription":
        return _GOOGLE
    return _ODATA if {"$Version", "$EntityContainer"} <= root.keys() else None
