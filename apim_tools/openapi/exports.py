"""Recognises a gateway's export, which leaves out bodies and queries that its operations do take."""

import re
from typing import Any, Literal

from apim_tools.model.description import Export
from apim_tools.openapi.service import Service
from apim_tools.openapi.syntax.json_text import members, whole
from apim_tools.openapi.values import keyword, listed, mapping, text

Exporter = Literal["aws-rest", "aws-http", "azure"]
_AWS = "x-amazon-apigateway-"
_AWS_HOST = re.compile(r"\bexecute-api\.[^/]*amazonaws\.com\b")
_AZURE_HOST = re.compile(r"\.azure-api\.(?:net|cn|us)\b")
_AWS_VERSION = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:Z|UTC)")
_SAMPLE = 10


def exporter_of(service: Service) -> Exporter | None:
    """The gateway says so itself. A saved file is known by what its gateway always writes."""
    if isinstance(service.document.description, Export):
        return service.document.description.exporter
    root = service.document.root
    servers = [text(mapping(server).get("url")) for server in listed(root.get("servers"))]
    addresses = " ".join([text(root.get("host")), *servers]).lower()
    operations = [entry.fields for entry in service.entries[:_SAMPLE]]
    if _AZURE_HOST.search(addresses) or _is_azure(service, operations):
        return "azure"
    if f"{_AWS}importexport-version" in root or f"{_AWS}cors" in root or any(map(_is_http_route, operations)):
        return "aws-http"
    extended = any(str(key).startswith(_AWS) for holder in (root, *operations) for key in holder)
    # Exported without extensions and under a custom domain, only the server's variable and the version are left.
    bare = "{basepath}" in addresses and _AWS_VERSION.fullmatch(text(service.document.section("info").get("version")))
    return "aws-rest" if extended or bare or _AWS_HOST.search(addresses) else None


def _is_azure(service: Service, operations: list[dict[str, Any]]) -> bool:
    schemes = service.document.security_schemes()
    names = {keyword(mapping(scheme).get("name")) for scheme in schemes.values()}
    if {"apiKeyHeader", "apiKeyQuery"} <= schemes.keys() or "ocp-apim-subscription-key" in names:
        return True
    # Swagger demands a response of every operation, but Azure writes none where the portal was given none.
    return service.document.dialect.swagger and all(whole(fields.get("responses")) == {} for fields in operations)


def _is_http_route(operation: dict[str, Any]) -> bool:
    """Only an HTTP API has payload formats, and AWS describes the response of each of its routes in the same words."""
    response = members(members(operation.get("responses")).get("default"))
    integration = members(operation.get(f"{_AWS}integration"))
    return "payloadFormatVersion" in integration or text(response.get("description")).startswith(
        "Default response for "
    )
