"""Reads a selected operation in full."""

from typing import Any
from urllib.parse import quote, urlencode

from msgspec.structs import replace

from apim_tools.model.operation import Body, Operation, Parameter, Place, place
from apim_tools.openapi.bodies import BodyReader
from apim_tools.openapi.content_types import content_type_parameter
from apim_tools.openapi.credentials import with_optional_credentials
from apim_tools.openapi.document import Warn
from apim_tools.openapi.exports import exporter_of
from apim_tools.openapi.parameters import ParameterReader
from apim_tools.openapi.responses import Unread
from apim_tools.openapi.schemas.reader import SchemaReader
from apim_tools.openapi.servers import Servers
from apim_tools.openapi.service import ListedOperation, Service
from apim_tools.openapi.syntax.json_text import whole
from apim_tools.openapi.values import flag, keyword, listed, mapping, text, words

_WITH_BODY = ("POST", "PUT", "PATCH")
_PAGING = frozenset({"x-speakeasy-pagination", "x-ms-pageable"})


class OperationReader:
    """Reads operations. All their schemas go into one shared `table`."""

    def __init__(self, service: Service, base_url: str | None, preferred: str | None, warn: Warn) -> None:
        self._document = document = service.document
        self._base_url = base_url
        self._preferred = preferred
        schemas = SchemaReader(document, warn)
        self.table = schemas.table
        self._servers = Servers(document)
        self._security = _Security(service, warn)
        self._exporter = exporter_of(service)
        self._parameters = ParameterReader(document, schemas, warn, enums_are_samples=self._exporter == "azure")
        self._bodies = BodyReader(document, schemas, preferred, warn)
        self._query = urlencode(document.description.query, quote_via=quote)
        self._headers = dict(document.description.headers)

    def read(self, entry: ListedOperation) -> Operation:
        fields = entry.fields
        declared = self._parameters.declared(entry.item, fields)
        path, parameters = self._parameters.read(declared, entry.path)
        security, key_places = self._security.of(fields)
        summary, description = _prose(fields)
        if not (summary or description):
            summary, description = _prose(entry.item)
        parameters = self._with_open_query(entry, self._security.offered(parameters, fields))
        body = self._bodies.read(entry.method, fields, declared) or self._open_body(entry)
        if body and body.text_types:
            parameters = (*parameters, content_type_parameter(self.table, body))
        operation = Operation(
            method=entry.method,
            path=path.template,
            operation_id=entry.operation_id,
            summary=summary,
            description=description,
            deprecated=flag(fields.get("deprecated")),
            endpoint=entry.endpoint,
            tags=entry.tags,
            server=self._base_url or self._servers.of(entry.item, fields),
            parameters=parameters,
            wildcards=path.wildcards,
            query=f"{path.query}&{self._query}".strip("&"),
            headers=self._headers,
            body=body,
            security=security,
            key_places=key_places,
            responses=Unread(self._document, fields, self._preferred),
            paging={} if _PAGING.isdisjoint(fields) else {key: mapping(fields.get(key)) for key in sorted(_PAGING)},
        )
        return with_optional_credentials(self.table, operation)

    def _open_body(self, entry: ListedOperation) -> Body | None:
        """Gateways leave bodies out of their exports, and a wildcard stands for operations that nobody described."""
        return self._bodies.open() if entry.method in _WITH_BODY and (self._exporter or entry.path.wildcards) else None

    def _with_open_query(self, entry: ListedOperation, parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
        is_open = entry.path.wildcards or self._exporter == "aws-http"
        if not is_open or any(parameter.style.name == "querystring" for parameter in parameters):
            return parameters
        return (*parameters, self._parameters.open_query())


def _prose(fields: dict[str, Any]) -> tuple[str, str]:
    return text(fields.get("summary", "")), text(fields.get("description", ""))


class _Security:
    """Which security requirements an operation has, and where API keys go."""

    def __init__(self, service: Service, warn: Warn) -> None:
        document = service.document
        self._keys: dict[str, Place] = {}
        for name, given in document.security_schemes().items():
            scheme = document.follow(whole(given), warn)
            location = keyword(scheme.get("in"))
            key = text(scheme.get("name"))
            if keyword(scheme.get("type")) == "apikey" and location in ("header", "query", "cookie") and key:
                self._keys[text(name)] = location, key
        self._of_gateway = [(location, name) for location, name in document.description.key_places]
        self._shared = self._read(document.root.get("security"))
        self._places = frozenset(place(*found) for found in self._shared[1])
        # Where nothing says which operations use a scheme, any may.
        self._is_stated = "security" in document.root or any("security" in entry.fields for entry in service.entries)

    def of(self, fields: dict[str, Any]) -> tuple[list[Any], tuple[Place, ...]]:
        """The operation's requirements, and the places for its key, best first."""
        return self._read(fields["security"]) if "security" in fields else self._shared

    def offered(self, parameters: tuple[Parameter, ...], fields: dict[str, Any]) -> tuple[Parameter, ...]:
        """Leaves out the parameters that carry this operation's key.

        One that only an unused scheme names is made optional, because a route's key may still be sent there.
        """
        if not self._places:
            return parameters
        return tuple(
            replace(p, required=False, named_last=True) if place(p.location, p.name) in self._places else p
            for p in parameters
            if place(p.location, p.name) not in self._places or not self._carries_key(p, fields)
        )

    def _carries_key(self, parameter: Parameter, fields: dict[str, Any]) -> bool:
        # Unless the operation states its own security, an optional one is most likely another way to give the key.
        if not self._is_stated or not (parameter.required or "security" in fields):
            return True
        own = self._own_places(self.of(fields)[0])
        return place(parameter.location, parameter.name) in [place(*found) for found in own]

    def _read(self, given: Any) -> tuple[list[Any], tuple[Place, ...]]:
        requirements = [{text(k): words(scopes) for k, scopes in mapping(one).items()} for one in listed(given)]
        return requirements, tuple(dict.fromkeys([*self._own_places(requirements), *self._keys.values()]))

    def _own_places(self, requirements: list[Any]) -> list[Place]:
        return [*self._of_gateway, *(self._keys[name] for one in requirements for name in one if name in self._keys)]
