"""The tools on offer, as a function of the user's context."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from apim_tools.base.context import context_or_ambient
from apim_tools.base.errors import nearest
from apim_tools.catalog.catalog import Catalog
from apim_tools.catalog.function import blueprint_of
from apim_tools.toolset.rules.book import RuleBook, Visibility
from apim_tools.toolset.tool import Tool

AnyTool = TypeVar("AnyTool", bound=Tool)

_MOST_OFFERS = 64


@dataclass(frozen=True, eq=False)
class Offer(Generic[AnyTool]):
    """What one user may be told of. Adapters, search and scripts all go by it."""

    catalog: Catalog
    """It has the hidden operations too, so that all users share one search index."""
    hidden: frozenset[str]
    """The operations that this user may never call."""
    _tools: Mapping[str, AnyTool]
    _shown: Mapping[str, Tool]

    @cached_property
    def tools(self) -> Mapping[str, AnyTool]:
        """The operations that this user may call."""
        return _without(self._tools, self.hidden)

    @cached_property
    def shown(self) -> Mapping[str, Tool]:
        """What this user's model is shown: the built-in tools, and the operations unless it searches for them."""
        return _without(self._shown, self.hidden)

    def no_such_tool(self, name: object) -> str:
        close = nearest(str(name), self.shown)
        advice = f" Did you mean {' or '.join(close)}?" if close else ""
        return f"Not sent. There is no tool {name!r:.100}.{advice}"


class Snapshot(Generic[AnyTool]):
    """All of a toolset's tools at one moment, for whichever user."""

    def __init__(
        self, catalog: Catalog, tools: Mapping[str, AnyTool], offered: Mapping[str, Tool], rules: RuleBook
    ) -> None:
        self.catalog = catalog
        self.tools = tools
        self.offered = offered
        """What a model is shown where no user is known."""
        self._visibility = Visibility(rules, list(map(blueprint_of, catalog)) if rules.rules else [])
        self._offers: dict[tuple[bool | None, ...], Offer[AnyTool]] = {}

    def offer(self, context: Any) -> Offer[AnyTool]:
        """Users whom the rules treat alike share one offer."""
        kind_of_user = self._visibility.kind_of_user(context_or_ambient(context))
        offer = self._offers.get(kind_of_user)
        if offer is None:
            if len(self._offers) >= _MOST_OFFERS:
                self._offers.clear()
            offer = Offer(self.catalog, self._visibility.hidden_from(kind_of_user), self.tools, self.offered)
            self._offers[kind_of_user] = offer
        return offer


def _without(tools: Mapping[str, AnyTool], hidden: frozenset[str]) -> Mapping[str, AnyTool]:
    return {name: tool for name, tool in tools.items() if name not in hidden} if hidden else tools
