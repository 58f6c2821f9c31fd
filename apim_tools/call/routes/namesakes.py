"""Two APIs may share a title, as those that keep their framework's default do. A route's key would then serve both."""

from collections.abc import Iterable
from itertools import combinations

from apim_tools.base.errors import SettingsError
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.http.urls import origin


def refuse_namesakes(label: str, tools: Iterable[Blueprint]) -> None:
    """`tools` take one keyed route. Descriptions with the same endpoints or a common origin count as one API."""
    origins: dict[frozenset[str], set[str]] = {}
    for tool in tools:
        if tool.operation.server:
            origins.setdefault(tool.endpoints.names, set()).add(origin(tool.operation.server))
    for one, other in combinations(origins.values(), 2):
        if one.isdisjoint(other):
            raise SettingsError(
                f'the route "{label}" matches two APIs with one title, at {min(one)} and {min(other)}, so one would '
                "get the other's credential. Give each generator its own service_name=, and key the routes on those."
            )
