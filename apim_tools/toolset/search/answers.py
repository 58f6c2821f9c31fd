"""What `search_tools` answers: matches, one tool's manual, one service's tools, or the services."""

import re
from collections import Counter
from collections.abc import Container, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from apim_tools.base.errors import nearest
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.catalog import Catalog, by_name, index_of
from apim_tools.catalog.function import blueprint_of
from apim_tools.toolset.code.names import script_name
from apim_tools.toolset.outline import reply_outline
from apim_tools.toolset.search.manual import manual, nested, signature
from apim_tools.toolset.search.notation import fitting, joined
from apim_tools.toolset.search.relevance import relevance

MAX_CHARS = 6_000
MAX_MATCHES = 10

_HINTS = (700, 350, 350)
"""The room for hints about the arguments of the first matches."""
_MATCHES = 4_400
_SERVICES = 600
_LONGEST_QUERY = 2_000
_IDENTIFIER = re.compile(r"[\w-]*(?:[_-]\w|[a-z][A-Z])[\w-]*")
_AGAIN = (
    "If none fits, search again in the API's own words: other nouns and verbs, one step at a time. "
    "A tool's exact name gives all its arguments and its reply; a service's name lists its tools."
)


@dataclass(frozen=True)
class Answers:
    catalog: Catalog
    ever_offered: Container[str]
    embeddings: Any
    has_scripts: bool
    hidden: Set[str] = frozenset()
    """The tools that this user may never call. Every answer reads as if they had never existed."""

    def to(self, query: str) -> str:
        """Blocks while it searches. Raises `ArgumentError` for a path that a tool doesn't have."""
        text = self._answer(query.strip().strip("\"'`"))
        return text if len(text) <= MAX_CHARS else text[: MAX_CHARS - 1] + "…"

    def why_missing(self, name: str) -> str:
        """For a name that the catalog doesn't have."""
        if self._was_offered(name):
            return f"{name} was removed from its API."
        names = [known for known in by_name(self.catalog) if known not in self.hidden]
        prefixed = [known for known in names if known.endswith(f"_{name}")]
        close = " or ".join(f'"{match}"' for match in prefixed[:5] or nearest(name, names))
        return f'There is no tool "{name[:100]}".' + (f" Did you mean {close}?" if close else "")

    def _was_offered(self, name: str) -> bool:
        return name in self.ever_offered and name not in self.hidden

    @property
    def _visible_services(self) -> Mapping[str, Sequence[Blueprint]]:
        return index_of(self.catalog).visible(self.hidden).services

    def _answer(self, query: str) -> str:
        services = self._visible_services
        name, _, path = query.replace("[]", "").partition(".")
        if not query:
            return self._services([], MAX_CHARS - 100)
        function = by_name(self.catalog).get(name)
        if function and name not in self.hidden and not path.startswith(" "):
            blueprint = blueprint_of(function)
            return nested(blueprint, path) if path else f"{manual(blueprint)}\n{self._how_to_call(blueprint)}"
        service = next((service for service in services if service.casefold() == query.casefold()), None)
        if service:
            return self._tools_of(service)
        is_a_name = self._was_offered(name) or _IDENTIFIER.fullmatch(name)
        return "\n".join([self.why_missing(name), self._matches(query)]) if is_a_name else self._matches(query)

    def _matches(self, query: str) -> str:
        index = index_of(self.catalog)
        matches = index.search(query, MAX_MATCHES, self.embeddings, self.hidden)
        found = [blueprint_of(self.catalog[match.name]) for match in matches if not match.is_weak]
        shown = (self._match(blueprint, query, place) for place, blueprint in enumerate(found))
        lines = [*fitting(shown, _MATCHES), ""]
        lines += [self._how_to_call(found[0])] if found else ["No tool matches."]
        unknown = index.unknown_words(query, self.hidden)
        if unknown:
            lines.append(f"No tool has the words: {joined(unknown, ', ', 100)[:120]}.")
            lines += (f'Did you mean the service "{name}"?' for name in nearest(query, self._visible_services)[:1])
        return "\n".join([*lines, _AGAIN, self._services(found, _SERVICES)]).strip()

    def _match(self, blueprint: Blueprint, query: str, place: int) -> str:
        text = self._signature(blueprint, query, _HINTS[place] if place < len(_HINTS) else 0)
        outline = self.has_scripts and place < len(_HINTS) and reply_outline(blueprint, _HINTS[place] // 2)
        return f"{text}\n  Returns: {outline}" if outline else text

    def _signature(self, blueprint: Blueprint, query: str = "", hints: int = 0) -> str:
        common = index_of(self.catalog).visible(self.hidden).common_parameters(blueprint.metadata["service_name"])
        return signature(blueprint, relevance(blueprint, query[:_LONGEST_QUERY], common), hints)

    def _tools_of(self, service: str) -> str:
        functions = self._visible_services[service]
        head = f"{service} has {len(functions)} tools. {_topics(functions, _SERVICES)}".strip()
        signatures = list(fitting(map(self._signature, functions), _MATCHES))
        names = joined([function.name for function in functions], ", ", _MATCHES)
        return "\n".join([head, *(signatures if len(signatures) == len(functions) else [names]), "", _AGAIN])

    def _how_to_call(self, blueprint: Blueprint) -> str:
        direct = "Call a tool with call_tool(name, arguments)"
        if not self.has_scripts:
            return f"{direct}."
        return f"{direct}, or in run_python with keyword arguments: {script_name(blueprint.name)}(...)."

    def _services(self, found: Sequence[Blueprint], room: int) -> str:
        """The services of the matches come first. With no match, a lone service offers its topics as words to try."""
        services = self._visible_services
        if len(services) == 1:
            [(service, functions)] = services.items()
            topics = "" if found else _topics(functions, room)
            return f"Service: {service} ({len(functions)} tools). {topics}".strip()
        names = dict.fromkeys([*(each.metadata["service_name"] for each in found), *sorted(services)])
        listed = joined(list(names), ", ", room)
        more = " An empty query lists more." if room == _SERVICES and listed != ", ".join(names) else ""
        return f"Services: {listed or 'none'}.{more}"


def _topics(functions: Sequence[Blueprint], room: int) -> str:
    tags = Counter(tag for function in functions for tag in function.operation.tags)
    return f"Topics: {joined([tag for tag, _ in tags.most_common()], ', ', room)}." if tags else ""
