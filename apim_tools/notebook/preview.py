"""A service's latest tools, and the choices that they give a form."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.catalog import Catalog
from apim_tools.catalog.function import blueprint_of
from apim_tools.generate.generator import FunctionGenerator
from apim_tools.model.description import Description
from apim_tools.openapi import media
from apim_tools.openapi.document import Document
from apim_tools.openapi.service import Service
from apim_tools.openapi.syntax.json_text import members
from apim_tools.openapi.values import mapping, text, words


class Preview:
    """One state of a description. It is its generators' source, so that they cost no further trip to the gateway.

    A changed description needs a new preview: a generator keeps the names that it has given, and pasted code would not.
    """

    def __init__(self, description: Description) -> None:
        self.description = description
        self._settings: dict[str, Any] = {}
        self._generator = FunctionGenerator(self)

    def fetch(self, previous: Description | None) -> Description:
        return self.description

    def catalog(self, settings: dict[str, Any], filters: dict[str, Any]) -> Catalog:
        if settings != self._settings:
            self._generator = FunctionGenerator(self, **settings)
            self._settings = settings
        return (self._generator.filter(**filters) if filters else self._generator).generate()

    @cached_property
    def content_types(self) -> list[str]:
        """Those of request bodies and successful responses. A range such as `*/*` is nothing to prefer."""
        service = Service(Document(self.description))
        found = {name for entry in service.entries for name in _content_types(service.document, entry.fields)}
        return sorted(name for name in found if media.is_sendable(name) and "*" not in name)


def tools_by_label(catalog: Catalog) -> dict[str, Blueprint]:
    """A tool's label is "METHOD /path". Where several tools share that, each label ends with its tool's name."""
    tools = [blueprint_of(function) for function in catalog]
    sharing = Counter(map(_route, tools))
    return {_route(tool) if sharing[_route(tool)] == 1 else f"{_route(tool)} ({tool.name})": tool for tool in tools}


def names_of(tool: Blueprint) -> str:
    """The tool's name, and its operationId where that differs."""
    return " ".join(dict.fromkeys([tool.name, tool.operation.operation_id]))


def _route(tool: Blueprint) -> str:
    return f"{tool.operation.method} {tool.operation.path}"


def _content_types(document: Document, operation: dict[str, Any]) -> Iterator[str]:
    for key in ("consumes", "produces"):
        yield from words(operation.get(key)) or words(document.root.get(key))
    responses = members(operation.get("responses"))
    successes = [response for status, response in responses.items() if str(status).startswith("2")]
    for holder in (operation.get("requestBody"), *(successes or [responses.get("default")])):
        yield from map(text, members(document.follow(mapping(holder), lambda _: None).get("content")))
