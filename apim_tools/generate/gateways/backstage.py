"""The API entities of a Backstage software catalog."""

from collections.abc import Mapping, Sequence

import httpx
from pydantic import AliasPath, Field

from apim_tools.base.errors import SourceError
from apim_tools.generate.gateways.gateway import Choices, Gateway, natural, pick
from apim_tools.generate.gateways.management import Item, Management, Record, error_body, required
from apim_tools.http.auth_flow import Auth
from apim_tools.model.description import Description

_ROOT = "/api/catalog"
_SUMMARY = "metadata.name,metadata.namespace,metadata.etag,metadata.tags,spec.type"
_ADVICE = {
    401: "Give a token from the backend's externalAccess settings: auth=Bearer(token).",
    403: "Check that the token's accessRestrictions allow the plugin catalog.",
    404: "Check url=: it is the address of Backstage's backend, which may not be that of its pages.",
}


class _Metadata(Record):
    name: str
    namespace: str = "default"
    etag: str = ""
    tags: Sequence[str] = ()


class _Spec(Record):
    type: str = ""
    definition: str = ""


class _Entity(Record):
    metadata: _Metadata
    spec: _Spec = Field(default_factory=_Spec)


class _Page(Record):
    items: Sequence[Item[_Entity]]
    cursor: str | None = Field(None, validation_alias=AliasPath("pageInfo", "nextCursor"))


class Backstage(Gateway):
    """The APIs in a Backstage catalog. A project is a namespace, and a service has one version, "current".

    Args:
        url: The address of Backstage's backend.
        auth: The credential for that address.
        transport: An httpx transport for that address.

    Example:
        Backstage("https://backstage.example.com", auth=Bearer(token)).service("default", "orders", "current")
    """

    def __init__(self, url: str, auth: Auth | None = None, *, transport: httpx.BaseTransport | None = None) -> None:
        root = required(url, "Backstage", "the address of its backend").rstrip("/").removesuffix(_ROOT) + _ROOT
        self._api = Management(repr(self), root, auth, _ADVICE, _verdict, transport)

    def __repr__(self) -> str:
        return "Backstage()"

    def list_projects(self) -> Mapping[str, str]:
        namespaces = {entity.metadata.namespace for entity in self._query("kind=api", _SUMMARY)}
        return Choices((name, name, name) for name in sorted(namespaces, key=natural))

    def list_services(self, project: str) -> Mapping[str, _Entity]:
        entities = self._query(f"kind=api,metadata.namespace={project}", _SUMMARY)
        if not entities:  # A namespace is only a label on entities, so an empty one may be mistyped.
            pick(self.list_projects(), project, "project", repr(self))
        named = {one.metadata.name: one for one in sorted(entities, key=lambda one: natural(one.metadata.name))}
        left_out = {
            name: f'its type is "{entity.spec.type}", not "openapi"'
            for name, entity in named.items()
            if entity.spec.type.lower() != "openapi"
        }
        return Choices(((name, name, entity) for name, entity in named.items() if name not in left_out), left_out)

    def list_versions(self, service: _Entity) -> Mapping[str, _Entity]:
        return {"current": service}

    def describe(self, version: _Entity, previous: Description | None) -> Description:
        name = version.metadata.name
        namespace = version.metadata.namespace
        etag = version.metadata.etag
        if previous and etag and previous.revision == etag:
            return previous
        location = f"api:{namespace}/{name} of {self!r}"
        selector = f"kind=api,metadata.namespace={namespace},metadata.name={name}"
        for entity in self._query(selector, f"{_SUMMARY},spec.definition"):
            if entity.metadata.name == name and entity.spec.definition:
                return Description(
                    content=entity.spec.definition,
                    location=location,
                    revision=entity.metadata.etag,
                    service_name=name,
                    tags=tuple(entity.metadata.tags),
                )
        raise SourceError(f"{location} has no spec.definition. Check the entity in Backstage.")

    def _find_project(self, project: str) -> str:
        return project or "default"

    def _whole_address(self) -> str:
        return self._api.address

    def _query(self, selector: str, fields: str) -> list[_Entity]:
        def page_at(cursor: str) -> tuple[Sequence[_Entity], str]:
            # A cursor holds its own filter, and Backstage refuses a second one.
            query = {"cursor": cursor} if cursor else {"filter": selector}
            content = self._api.get("/entities/by-query", {**query, "fields": fields, "limit": "500"})
            page = self._api.read(_Page, content)
            return page.items, page.cursor or ""

        return self._api.pages(page_at)


def _verdict(response: httpx.Response) -> tuple[int, str]:
    match error_body(response):
        case {"error": {"message": str(message)}}:
            return response.status_code, message
    return response.status_code, ""
