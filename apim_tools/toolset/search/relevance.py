"""Which of a tool's arguments matter most to a query, since a match has no room for them all."""

from collections.abc import Iterator, Set
from dataclasses import dataclass

from apim_tools.catalog.blueprint import Blueprint
from apim_tools.schema.argument_names import letters
from apim_tools.schema.portable import Schema
from apim_tools.search.english import ACTIONS, root, terms
from apim_tools.toolset.search.notation import Member, members, objects

_DEPTH = 3
_BY_A_CHOICE = 0.5
"""How surely "close the ticket" names the argument that can be "closed", where its own name would have 1."""


@dataclass(frozen=True)
class Relevance:
    asked: Set[str] = frozenset()
    """The roots of the query's words."""
    subject: Set[str] = frozenset()
    """Words that only choose the tool: in "create a folder", "folder" doesn't name `folder_color`."""
    common: Set[str] = frozenset()
    """The letters of those of the tool's parameters that most tools of its service have too."""

    def arranged(self, schema: Schema, depth: int = _DEPTH) -> Schema:
        """The schema with the properties that the query names first, and the common ones last."""
        if not depth or not schema.get("properties"):
            return schema
        ordered = sorted(members(schema), key=lambda member: (-self.weight(member), self.is_common(member)))
        return {**schema, "properties": {each.name: self.arranged(each.schema, depth - 1) for each in ordered}}

    def is_common(self, member: Member) -> bool:
        return not member.required and letters(member.name) in self.common

    def weight(self, member: Member) -> float:
        """How surely the query names this member, or a field inside it. 0 is not at all."""
        return max((weight for weight, _ in self._within(member, "", 1)), default=0)

    def named(self, arguments: list[Member]) -> list[Member]:
        """The arguments and nested fields that the query names, the surest first, each under its dotted path."""
        found = [pair for argument in arguments for pair in self._within(argument, "", 1)]
        return [member for _, member in sorted(found, key=lambda pair: -pair[0])]

    def _within(self, member: Member, holder: str, level: int) -> Iterator[tuple[float, Member]]:
        path = holder + member.name
        sureness = self._sureness(member)
        # A word of a nested field's name is too often chance, so such a field must be named in full.
        if sureness == 1 or (sureness and level == 1):
            yield sureness / level, member._replace(name=path)
        if level < _DEPTH:
            fields = {field.name: field for shape in objects(member.schema) for field in members(shape)}
            for field in fields.values():
                yield from self._within(field, f"{path}.", level + 1)

    def _sureness(self, member: Member) -> float:
        telling = self.asked - self.subject
        own = _roots(member.name)
        is_named_in_full = bool(own) and own <= self.asked and not member.required
        if own & telling or is_named_in_full:
            return len(own & self.asked) / len(own)
        choices = (_roots(str(choice)) for choice in member.schema.get("enum", ()))
        return _BY_A_CHOICE if any(choice and choice <= telling for choice in choices) else 0


def relevance(blueprint: Blueprint, query: str, common: Set[str]) -> Relevance:
    """`common` holds the names of the parameters that most tools of the service have."""
    operation = blueprint.operation
    fixed_path = " ".join(segment for segment in operation.path.split("/") if "{" not in segment)
    own_common = {letters(parameter.name) for parameter in operation.parameters if parameter.name in common}
    verbs = {*map(root, ACTIONS), *_roots(blueprint.description.partition(" ")[0])}
    return Relevance(_roots(query), _roots(fixed_path) | verbs, own_common)


def _roots(text: str) -> set[str]:
    return set(map(root, terms(text)))
