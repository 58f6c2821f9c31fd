"""Whether the filters and settings fit the services. A name in them need match only one service of a project."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from apim_tools.base.errors import APIMError, FilterError, SettingsError, SourceError, hint
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.function import blueprint_of
from apim_tools.generate.builder import BuiltService
from apim_tools.generate.fetched import Fetched
from apim_tools.generate.filters import Filters
from apim_tools.generate.settings import Settings
from apim_tools.openapi.service import ListedOperation
from apim_tools.schema.fixed import record_properties


class Review:
    def __init__(
        self,
        fetched: Fetched,
        parts: Mapping[str, BuiltService],
        settings: Settings,
        filters: Filters,
        own_fixed: Mapping[str, Mapping[str, str]],
        source_warnings: Sequence[str],
    ) -> None:
        self._fetched = fetched
        self._parts = parts
        self._settings = settings
        self._filters = filters
        self._own_fixed = own_fixed
        self._source_warnings = source_warnings
        self.subject: Any = fetched.subject
        """Names the project or the lone service in messages."""

    @cached_property
    def _entries(self) -> list[ListedOperation]:
        return [entry for part in self._parts.values() for entry in part.entries]

    def require_sound(self, *, settings_too: bool) -> None:
        """Raises where there is no tool. The settings can't be judged while a service that they may name is missing."""
        if not any(part.functions for part in self._parts.values()):
            raise self._why_empty()
        if settings_too and (unmet := self._unmet()):
            raise SettingsError("\n".join(unmet))

    def _why_empty(self) -> APIMError:
        if any(part.filtered_out for part in self._parts.values()):
            error = self._filters.nothing_selected(self.subject, self._entries)
            return FilterError("\n".join([str(error), *self._source_warnings]))
        causes = [*self._source_warnings, *map(_no_operations, self._parts.values())]
        heading = [f"No service of {self.subject} can be read."] if self._fetched.project else []
        return SourceError("\n".join(heading + causes))

    def _unmet(self) -> list[str]:
        """What is wrong with the settings that name operations."""
        parts = self._parts.values()
        unmet = []
        for given in self._settings.overrides:
            if not any(given in part.override_names for part in parts):
                advice = hint(given, (name for part in parts for name in part.override_names), "Its tools")
                unmet.append(f'overrides names "{given}", which is no one tool of {self.subject}. {advice}')
        unmet += (problem for part in parts for problem in part.override_problems)
        for setting, names in (("reads", self._settings.reads), ("writes", self._settings.writes)):
            misses = names.misses(self._entries) if names else ()
            unmet += (f"{setting}: no operation of {self.subject} {miss}" for miss in misses)
        return unmet

    def unused_fixed(self) -> SettingsError | None:
        """The error for a fixed name that no function takes."""
        for name in self._settings.fixed:
            if not self._reached_by(name):
                built = (blueprint_of(function) for part in self._parts.values() for function in part.functions)
                advice = hint(name, (known for one in built for known in _wire_names(one)), "Their arguments")
                return SettingsError(
                    f'fixed names "{name}", which no selected operation of {self.subject} has. {advice}'
                )
        return None

    def _reached_by(self, name: str) -> set[str]:
        own = self._own_fixed
        return {service for service, part in self._parts.items() if own.get(service, {}).get(name, name) in part.fixed}

    @cached_property
    def urgent_warnings(self) -> list[str]:
        """Where a setting does less than the user may think."""
        return [*self._fixed_but_offered(), *self._fixed_unreached(), *self._unmatched_overlays()]

    def _fixed_but_offered(self) -> Iterator[str]:
        for name in dict.fromkeys(name for part in self._parts.values() for name in part.still_offered):
            tools = [tool for part in self._parts.values() for tool in part.still_offered.get(name, ())]
            yield (
                f'fixed does not set "{name}" where it is nested or has another mark, such as "$", and these tools '
                f"still offer it: {', '.join(tools)}. Add a name with such a mark to fixed, or filter the tools out."
            )

    def _fixed_unreached(self) -> Iterator[str]:
        for name in self._settings.fixed if self._fetched.project else ():
            reached = self._reached_by(name)
            meant = [service for service, own in self._own_fixed.items() if name in own] or self._parts
            if others := [s for s, part in self._parts.items() if part.functions and s in meant and s not in reached]:
                yield (
                    f'fixed does not limit these services, as none of their tools has "{name}": {", ".join(others)}. '
                    "If it must, leave them out with services=."
                )

    def _unmatched_overlays(self) -> list[str]:
        """An overlay is usually meant for one service of a project, so only an action that changes none is told."""
        unmatched = [part.service.unmatched for part in self._parts.values()]
        if self._fetched.project is None:
            return unmatched[0]
        actions = self._fetched.actions
        failures = self._fetched.failures
        if any(cause.startswith(action.label) for action in actions for cause in failures.values()):
            return []  # What the actions matched in the service that one failed on is not known.
        where = f"the services of {self.subject} that could be read" if failures else self.subject
        return [
            action.changes_nothing(where)
            for action in actions
            if all(any(warning.startswith(action.label) for warning in warnings) for warnings in unmatched)
        ]

    def other_warnings(self) -> list[str]:
        warnings = self._filters.misses(self.subject, self._entries) + self._unmet()
        if self._fetched.project:
            if unmatched := [name for name, part in self._parts.items() if part.filtered_out]:
                warnings.append(f"The filters select no operation of these services: {', '.join(unmatched)}.")
            empty = {name: part for name, part in self._parts.items() if not (part.functions or part.filtered_out)}
            warnings += (f"{name}: {_no_operations(part)}" for name, part in empty.items())
        return [warning.replace("\n", " ") for warning in warnings]


def _no_operations(part: BuiltService) -> str:
    why = " ".join(part.warnings[-5:]) or "Check that this is the right file."
    return f"{part.service.location} has no operations to call. {why}"


def _wire_names(blueprint: Blueprint) -> list[str]:
    body = blueprint.operation.body
    return [
        *(p.name for p in blueprint.operation.parameters),
        *(record_properties(blueprint.table, body.schema) if body else ()),
    ]
