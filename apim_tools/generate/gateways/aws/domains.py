"""The addresses of a stage at custom domains, which mappings and routing rules give."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from apim_tools.generate.gateways.aws.client import HTTP, PAGE, REST, Client
from apim_tools.generate.gateways.aws.records import Stage
from apim_tools.generate.gateways.gateway import once_per_refresh
from apim_tools.generate.sources.errors import Optionals

Item = dict[str, Any]


@dataclass(frozen=True)
class Address:
    domain: str
    path: str
    headers: Mapping[str, str] = field(default_factory=dict)
    """What a call must carry for a routing rule to match it."""

    @property
    def url(self) -> str:
        return f"https://{self.domain}/{self.path}".rstrip("/")


@dataclass(frozen=True)
class _Rule:
    target: tuple[str | None, str | None]
    """An API's id and a stage."""
    paths: list[str]
    strips_path: bool
    headers: dict[str, str]

    def takes(self, path: str, headers: Mapping[str, str]) -> bool:
        """Whether the rule matches every call below this path that has these headers."""
        below = any(not base or f"{path}/".startswith(f"{base}/") for base in self.paths)
        return below and self.headers.items() <= headers.items()


class Domains:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._optional = Optionals()
        self._unknown_rules: set[tuple[str, str]] = set()

    def with_unknown_rules(self, region: str) -> list[str]:
        """The domains that were passed over, because their routing rules may not be listed."""
        return sorted(domain for at, domain in self._unknown_rules.copy() if at == region)

    def addresses(self, stage: Stage, first: str | None = None) -> Iterator[Address]:
        """Each domain costs requests, so it is read only when it is reached, and `first` before the others."""
        domains = self._list(stage, stage.api.kind, "get_domain_names", "domainname")
        if not domains and stage.api.kind == HTTP:
            domains = self._list(stage, REST, "get_domain_names", "domainname")
        for domain in sorted(domains, key=lambda domain: (domain["domainname"] != first, domain["domainname"])):
            if "*" not in domain["domainname"]:
                yield from self._at(domain, stage)

    def _at(self, domain: Item, stage: Stage) -> Iterator[Address]:
        name = domain["domainname"]
        mode = domain.get("routingmode") or ""
        rules = self._rules(domain, stage) if mode.startswith("ROUTING_RULE") else []
        if rules is None:  # Any rule may lead a mapping's path to another API.
            self._unknown_rules.add((stage.api.region, name))
            return
        self._unknown_rules.discard((stage.api.region, name))
        yield from _routed(name, rules, stage)
        if mode != "ROUTING_RULE_ONLY":
            for path in _mapped(self._mappings(domain, stage), stage):
                if not any(rule.takes(path, {}) for rule in rules):  # Rules come before mappings.
                    yield Address(name, path)

    def _rules(self, domain: Item, stage: Stage) -> list[_Rule] | None:
        """None where they may not be listed."""
        private = {"DomainNameId": domain["domainnameid"]} if _is_private(domain) else {}
        arguments = {"DomainName": domain["domainname"], **private}
        found = self._list(stage, HTTP, "list_routing_rules", **arguments)
        if self._optional.is_denied(_key(stage, HTTP, "list_routing_rules", arguments)):
            return None
        return [_rule(item) for item in sorted(found, key=lambda item: item.get("priority", 0))]

    def _mappings(self, domain: Item, stage: Stage) -> Iterator[Item]:
        name = domain["domainname"]
        private = {"domainNameId": domain["domainnameid"]} if _is_private(domain) else {}
        if stage.api.kind == REST:
            yield from self._list(stage, REST, "get_base_path_mappings", domainName=name, **private)
        # A mapping of several segments shows only in the newer API, which knows only regional domains.
        if not private and "EDGE" not in domain.get("endpointconfiguration", {}).get("types", ()):
            yield from self._list(stage, HTTP, "get_api_mappings", DomainName=name)

    def _list(self, stage: Stage, kind: str, operation: str, *required: str, **arguments: str) -> list[Item]:
        region = stage.api.region
        size = {"limit": PAGE} if kind == REST else {}
        key = _key(stage, kind, operation, arguments)

        def ask() -> list[Item]:
            return self._client.items(region, kind, operation, *required, **arguments, **size)

        return once_per_refresh((self, key), lambda: self._optional.ask(key, ask, "Custom domains may be missing."))


def _key(stage: Stage, kind: str, operation: str, arguments: Mapping[str, str]) -> str:
    return f"{stage.api.region} {kind} {operation} {arguments}"


def _is_private(domain: Item) -> bool:
    """Private domains may share a name, so AWS gives each an id, and wants it in every request."""
    return bool(domain.get("domainnameid"))


def _rule(item: Item) -> _Rule:
    action: Item = next((each["InvokeApi"] for each in item.get("actions", ()) if "InvokeApi" in each), {})
    conditions = item.get("conditions", ())
    paths = [path.strip("/") for each in conditions for path in each.get("MatchBasePaths", {}).get("AnyOf", ())]
    headers = [header for each in conditions for header in each.get("MatchHeaders", {}).get("AnyOf", ())[:1]]
    return _Rule(
        target=(action.get("ApiId"), action.get("Stage")),
        paths=paths or [""],
        strips_path=action.get("StripBasePath", False),
        headers={header.get("Header", "").lower(): header.get("ValueGlob", "*") for header in headers},
    )


def _routed(domain: str, rules: list[_Rule], stage: Stage) -> Iterator[Address]:
    for index, rule in enumerate(rules):
        # A header's pattern does not say which value to send.
        if rule.target != (stage.api.id, stage.name) or "*" in "".join(rule.headers.values()):
            continue
        for path in rule.paths:
            if not any(earlier.takes(path, rule.headers) for earlier in rules[:index]):
                # A base path that is not stripped is already part of the API's own paths.
                yield Address(domain, path if rule.strips_path else "", rule.headers)


def _mapped(mappings: Iterator[Item], stage: Stage) -> Iterator[str]:
    for mapping in mappings:
        path = (mapping.get("basepath") or mapping.get("apimappingkey") or "").replace("(none)", "").strip("/")
        if stage.api.id not in (mapping.get("restapiid"), mapping.get("apiid")):
            continue
        if mapping.get("stage") == stage.name:
            yield path
        elif not mapping.get("stage"):  # The caller then names the stage.
            yield f"{path}/{stage.name}".lstrip("/")
