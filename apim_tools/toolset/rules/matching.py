"""Which operations a rule names. Its `users` and `when` are not asked here."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from http import HTTPMethod

from apim_tools.base.errors import FilterError, hint
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.toolset.rules.kinds import NAMING, Rule


def names_operation(rule: Rule, tool: Blueprint) -> bool:
    if rule.writes is not None and rule.writes == tool.is_read:
        return False
    for setting in NAMING:
        wanted = getattr(rule, setting)
        if wanted is not None and not _any_matches(setting, wanted, _values(setting, tool)):
            return False
    return True


def check_names(rule: Rule, tools: Sequence[Blueprint]) -> None:
    """Raises for a name that matches nothing, since a misspelt `Deny` or `Ask` would let every call through."""
    for setting in NAMING:
        wanted = getattr(rule, setting)
        if wanted is None:
            continue
        known = {value for tool in tools for value in _values(setting, tool)}
        if setting == "methods":  # A rule may guard against a method that no operation has yet.
            known |= {*map(str, HTTPMethod), "QUERY"}
        for name in wanted:
            if not _any_matches(setting, [name], known):
                advice = hint(name, known, f"The {setting}")
                raise FilterError(f'{type(rule).__name__}({setting}="{name}") matches no tool.\n{advice}')


def _values(setting: str, tool: Blueprint) -> Sequence[str]:
    match setting:
        case "operations":
            return (tool.name, *tool.aliases)
        case "tags":
            return tool.operation.tags
        case "methods":
            return (tool.operation.method,)
    return (tool.metadata["service_name"],)


def _any_matches(setting: str, wanted: Iterable[str], values: Iterable[str]) -> bool:
    if setting in ("tags", "methods"):
        return not set(map(str.casefold, wanted)).isdisjoint(map(str.casefold, values))
    return any(value == pattern or fnmatchcase(value, pattern) for value in values for pattern in wanted)
