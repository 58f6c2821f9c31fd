"""How far a route's credential and headers follow a redirect.

One gateway serves many endpoints and services from one origin, so the same origin is not enough.
"""

import posixpath
import re
from collections.abc import Iterator
from itertools import takewhile

import httpx

from apim_tools.call.routes.latecomers import has_secret_fixed, may_take
from apim_tools.call.routes.table import FunctionDocument, RouteEntry, RouteTable
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.function import Function, blueprint_of
from apim_tools.catalog.membership import Standing
from apim_tools.http.redirects import Follow
from apim_tools.http.retry import READS
from apim_tools.http.urls import origin


def how_to_follow(
    table: RouteTable, entry: RouteEntry, function: Function, called: httpx.URL, target: httpx.URL
) -> Follow:
    """A secret `fixed` value goes no further than a credential would."""
    if origin(target) != origin(called):
        return Follow.NEVER
    is_secret = has_secret_fixed(function)
    if (table.empty and not is_secret) or _stays_on_route(table, entry, function, called, target):
        return Follow.WITH_CREDENTIALS
    operation = blueprint_of(function).operation
    keeps_body = operation.method in READS and operation.body is not None  # An anonymous read loses only its headers.
    return Follow.NEVER if is_secret and keeps_body else Follow.ANONYMOUSLY


def _stays_on_route(
    table: RouteTable, entry: RouteEntry, function: Function, called: httpx.URL, target: httpx.URL
) -> bool:
    """Whether the target is within the service, at a path whose own call would take the same route."""
    blueprint = blueprint_of(function)
    base = _segments(httpx.URL(entry.route.base_url or blueprint.operation.server or "").path)
    path = _segments(target.path)
    if path == _segments(called.path):
        return True
    if path[: len(base)] != base:
        return False
    metadata = {**blueprint.metadata, "url": str(target.copy_with(query=None))}
    path = path[len(base) :]
    endpoint = blueprint.endpoints.of("/".join(path))[0]
    is_described = endpoint in blueprint.endpoints.names
    if not _in_endpoint(blueprint, path) and not _renamed(table, blueprint, path):
        metadata |= {"endpoint_name": endpoint, "tags": []}
        # A service at the origin's root has the gateway's other services below it, at paths that it does not describe.
        if entry.is_whole_service and not base and not is_described:
            return False
    others = list(_services_at(target, called, blueprint, len(base), is_described))
    if not all(may_take(entry, function, name, standing) for name, standing in others):
        return False
    services = [metadata["service_name"], *(name for name, _ in others)]
    routes = (table.find(FunctionDocument(function, metadata | {"service_name": name})) for name in services)
    return table.empty or all(route is entry for route in routes)


def _services_at(
    target: httpx.URL, called: httpx.URL, blueprint: Blueprint, depth: int, is_described: bool
) -> Iterator[tuple[str, Standing]]:
    """The project's services that may answer at the target, since they share the caller's base URL or lie below it."""
    for name, server, standing in blueprint.membership.servers.copy() if blueprint.membership else ():
        base = _segments(httpx.URL(server).path)
        has_target, has_call = (_segments(url.path)[: len(base)] == base for url in (target, called))
        if origin(server) == origin(target) and len(base) >= depth and has_target and not (has_call and is_described):
            yield name, standing


def _segments(decoded_path: str) -> list[str]:
    """The path as the laxest server would read it: some take `..%2f`, `..;` and `..\\` for the parent folder."""
    path = re.sub(r";[^/]*", "", decoded_path.replace("\\", "/"))
    return [segment for segment in posixpath.normpath(f"/{path}").split("/") if segment]


def _in_endpoint(blueprint: Blueprint, path: list[str]) -> bool:
    template = _segments(blueprint.operation.path)
    endpoint = blueprint.operation.endpoint
    if declared := blueprint.endpoints.declared(path):
        return declared[0] == endpoint
    if endpoint in template:
        own = template[: template.index(endpoint) + 1]
    else:
        own = list(takewhile(lambda segment: "{" not in segment, template))
    agree = (mine == theirs or "{" in mine for mine, theirs in zip(own, path, strict=False))
    return len(path) >= len(own) and all(agree) and endpoint != "root" and bool(own)


def _renamed(table: RouteTable, blueprint: Blueprint, path: list[str]) -> bool:
    """Whether the endpoint itself has moved: no other is described at the path, and the router has no other service."""
    endpoints = blueprint.endpoints
    if not table.keyed_within(blueprint.metadata["service_name"], endpoints.names):
        return False
    mentioned = {endpoints.of("/".join(path))[0].lower(), *map(str.lower, path)}
    return not endpoints.declared(path) and mentioned.isdisjoint(map(str.lower, endpoints.names))
