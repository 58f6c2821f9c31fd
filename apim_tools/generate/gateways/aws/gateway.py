"""AWS's regions, APIs and stages as projects, services and versions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import httpx

from apim_tools.generate.gateways.aws.client import HTTP, PAGE, REST, Client
from apim_tools.generate.gateways.aws.domains import Address, Domains
from apim_tools.generate.gateways.aws.records import Api, Stage
from apim_tools.generate.gateways.gateway import Choices, Gateway, natural, pick
from apim_tools.generate.sources.errors import Optionals, StatusError
from apim_tools.http.aws_session import dns_suffix
from apim_tools.model.description import Description, Export

_DEFAULT_STAGE = "$default"


@dataclass(frozen=True)
class _Seen:
    """What a description was made from, so that a refresh can ask less."""

    stage: Stage
    address: Address | None


class AWSGateway(Gateway):
    """The REST and HTTP APIs of an AWS account. A project is a region, a service an API, and a version a stage.

    Args:
        session: A boto3 or botocore session. By default, the environment's.
        endpoint_url: The address of the management API, if it is not the region's usual one.
        transport: An httpx transport for the management API. The session fetches its credentials without it.

    Example:
        AWSGateway().service("eu-west-1", "Orders", "prod")
    """

    def __init__(
        self, session: Any = None, endpoint_url: str | None = None, *, transport: httpx.BaseTransport | None = None
    ) -> None:
        self._client = Client(session, endpoint_url, transport)
        self._domains = Domains(self._client)
        self._optional = Optionals()

    def __repr__(self) -> str:
        return "AWSGateway()"

    def list_projects(self) -> Mapping[str, str]:
        session = self._client.session
        own = session.get_config_variable("region")
        partitions = [session.get_available_regions(REST, name) for name in session.get_available_partitions()]
        regions = next((each for each in partitions if own in each), session.get_available_regions(REST))
        return {region: region for region in (own, *regions) if region}

    def list_services(self, project: str) -> Mapping[str, Api]:
        items = self._apis(project)
        suffix = dns_suffix(self._client.session, project)
        apis = [_api(project, item, suffix) for item in items if item.get("protocoltype") != "WEBSOCKET"]
        sockets = [item.get("name") or item["apiid"] for item in items if item.get("protocoltype") == "WEBSOCKET"]
        listed = Choices((api.name, api.id, api) for api in sorted(apis, key=lambda api: natural(api.name)))
        return Choices(
            ((name, api.id, replace(api, name=name)) for name, api in listed.items()),
            dict.fromkeys(sockets, "it is a WebSocket API, which has no OpenAPI description"),
        )

    def list_versions(self, service: Api) -> Mapping[str, Stage]:
        api = {"restApiId" if service.kind == REST else "ApiId": service.id}
        items = self._client.items(service.region, service.kind, "get_stages", "stagename", **api)
        stages = sorted((_stage(service, item) for item in items), key=lambda stage: natural(stage.name))
        return {stage.name: stage for stage in stages}

    def list_base_urls(self, version: Stage) -> list[str]:
        """The default endpoint alone, because custom domains cost requests that a refresh seldom needs."""
        if not (endpoint := version.api.endpoint):
            return []
        return [endpoint if version.name == _DEFAULT_STAGE else f"{endpoint}/{version.name}"]

    def describe(self, version: Stage, previous: Description | None) -> Description:
        api = version.api
        seen = previous.revision if previous and isinstance(previous.revision, _Seen) else None
        address = None if api.endpoint else self._custom_address(version, seen)
        if previous and version.deployed and seen == _Seen(version, address):
            return previous
        location = f'"{api.name}" {version.name} of AWS API Gateway in {api.region}'
        is_reachable = bool(api.endpoint or address)
        unknown = [] if is_reachable else self._domains.with_unknown_rules(api.region)
        return Export(
            exporter="aws-rest" if api.kind == REST else "aws-http",
            content=self._export(api, version.name),
            location=location,
            revision=_Seen(version, address),
            service_name=api.name,
            base_url=address.url if address else None,
            headers=address.headers if address else {},
            key_places=(("header", "x-api-key"),) if api.kind == REST else (),
            warnings=() if is_reachable or unknown else (_unreachable(location),),
            no_address=_rules_denied(unknown) if unknown else "",
        )

    def base_urls(self, project: str, service: str, version: str) -> list[str]:
        # The export's own server is the default endpoint, even where that is turned off.
        stage = self._find_version(project, service, version)
        custom = list(self._domains.addresses(stage))
        urls = [*self.list_base_urls(stage), *(address.url for address in custom if not address.headers)]
        return list(dict.fromkeys(urls)) or [address.url for address in custom[:1]]

    def _find_project(self, project: str) -> str:
        session = self._client.session
        for partition in session.get_available_partitions():
            if project in session.get_available_regions(REST, partition):
                return project
        return pick(self.list_projects(), project, "region", repr(self))

    def _api_id(self, version: Stage) -> str:
        return version.api.id

    def _service_ids(self, service: Api, api_id: str | None = None) -> list[str]:
        return [service.id]

    def _principal(self) -> str:
        return self._client.principal()

    def _whole_address(self) -> str:
        return f"{self!r} {self._client.address}"

    def _apis(self, region: str) -> list[dict[str, Any]]:
        """A policy may allow only one of the two kinds."""
        http_apis = partial(self._client.items, region, HTTP, "get_apis", "apiid")
        try:
            rest = self._client.items(region, REST, "get_rest_apis", "id", limit=PAGE)
        except StatusError as fault:
            if fault.status not in (403, 404) or not (http := http_apis()):
                raise
            self._optional.excuse(f"{region} REST", fault, "REST APIs are left out.")
            return http
        return rest + self._optional.ask(f"{region} HTTP", http_apis, "HTTP APIs are left out.")

    def _custom_address(self, stage: Stage, seen: _Seen | None) -> Address | None:
        """The first address that needs no header, else the first. A refresh begins where it last found one."""
        last = seen.address if seen else None
        if seen and seen.stage == stage and last is None:
            return None  # Searching every domain again is no use, as a generator refuses to move to a new origin.
        fallback = None
        for address in self._domains.addresses(stage, first=last.domain if last else None):
            if address == last or not address.headers:
                return address
            fallback = fallback or address
        return fallback

    def _export(self, api: Api, stage: str) -> bytes:
        if api.kind == HTTP:
            arguments = {"ApiId": api.id, "StageName": stage, "Specification": "OAS30", "OutputType": "JSON"}
            return self._client.export(api.region, HTTP, "export_api", **arguments)
        arguments = {"restApiId": api.id, "stageName": stage, "exportType": "oas30", "accepts": "application/json"}
        # Operations' tags and descriptions come only with this extension.
        return self._client.export(
            api.region, REST, "get_export", parameters={"extensions": "documentation"}, **arguments
        )


def _api(region: str, item: Mapping[str, Any], suffix: str) -> Api:
    kind, api_id = (REST, item["id"]) if "id" in item else (HTTP, item["apiid"])
    endpoint = (item.get("apiendpoint") or f"https://{api_id}.execute-api.{region}.{suffix}").rstrip("/")
    reachable = not item.get("disableexecuteapiendpoint")
    return Api(region, kind, api_id, item.get("name") or api_id, endpoint if reachable else None)


def _stage(api: Api, item: Mapping[str, Any]) -> Stage:
    stamp = (item.get("deploymentid"), item.get("lastupdateddate"), item.get("documentationversion"))
    return Stage(api, item["stagename"], stamp if item.get("deploymentid") else None)


def _rules_denied(domains: list[str]) -> str:
    return f"AWS denied the routing rules of {', '.join(domains)}. Allow apigateway:ListRoutingRules"


def _unreachable(location: str) -> str:
    return (
        f"{location} has its execute-api endpoint disabled, and no custom domain is known to lead to it. "
        "AWS refuses calls to that endpoint: give an address with base_url=, unless you have."
    )
