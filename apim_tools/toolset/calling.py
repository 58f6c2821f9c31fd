"""Begins a call for the steps, and lets them use the toolset's other operations on behalf of the same user."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from apim_tools.catalog.catalog import Catalog, by_name
from apim_tools.catalog.function import Function, blueprint_of
from apim_tools.model.definition import Definition
from apim_tools.model.outcome import Outcome
from apim_tools.openapi.paths import TEMPLATE
from apim_tools.toolset.approval.attempt import Attempt
from apim_tools.toolset.preview.write import can_read
from apim_tools.toolset.rules.book import Denied
from apim_tools.toolset.settings import Settings
from apim_tools.toolset.steps import order
from apim_tools.toolset.steps.approving import with_fixed_values
from apim_tools.toolset.steps.call import ToolCall
from apim_tools.toolset.tool import Caller


@dataclass(frozen=True, repr=False)
class Operations:
    """A toolset's operations at one moment."""

    catalog: Catalog
    settings: Settings

    @cached_property
    def readers(self) -> dict[tuple[str, str], Function]:
        """Each `GET`, by its service and path."""
        return {_place(each): each for each in self.catalog if blueprint_of(each).operation.method == "GET"}

    def begin_call(
        self, tool: Definition, latest: Function | None, arguments: Any, caller: Caller, attempt: Attempt
    ) -> ToolCall:
        """The call is refused already where its operation was withdrawn."""
        call = ToolCall(
            id=attempt.next_call_id(is_write=latest is not None and not blueprint_of(latest).is_read),
            tool=tool,
            latest=latest,
            arguments=arguments,
            caller=caller,
            settings=self.settings,
            attempt=attempt,
            others=_OtherTools(self, caller),
            secrets=self.settings.sender.secrets.for_one_call(),
        )
        if latest is not None:
            return call
        return call.refused(
            "invalid", "removed", f"Not sent. {tool.name} was removed, or changed into another operation."
        )


@dataclass(frozen=True, repr=False)
class _OtherTools:
    """The rules are asked only about the operation in question, so this costs a call nothing until it is used."""

    _operations: Operations
    _caller: Caller

    def __contains__(self, name: object) -> bool:
        function = by_name(self._operations.catalog).get(str(name))
        if function is None:
            return False
        try:
            self._operations.settings.rules.for_user(blueprint_of(function), self._caller.context)
        except Denied:
            return False
        return True

    def reader_of(self, function: Function) -> Function | None:
        reader = self._operations.readers.get(_place(function))
        return reader if reader is not None and can_read(blueprint_of(function), blueprint_of(reader)) else None

    async def read(self, function: Function, arguments: Mapping[str, Any], fixed: Mapping[str, Any]) -> Outcome | None:
        attempt = Attempt(None, self._caller.mode)
        call = self._operations.begin_call(blueprint_of(function), function, arguments, self._caller, attempt)
        call = replace(call, for_preview=True)
        checked = await order.examine(call, order.CHECKS)
        if checked.verdict == "denied" or checked.must_ask or checked.is_write:
            return None
        if checked.refusal:
            return Outcome(text=checked.refusal.text, error=checked.refusal.error)
        if fixed:
            call = await with_fixed_values(call)
            own = call.fixed or {}
            call = replace(call, fixed={name: fixed.get(name, value) for name, value in own.items()})
        return await order.run(call)


def _place(function: Function) -> tuple[str, str]:
    """The names of a path's parameters make no difference."""
    tool = blueprint_of(function)
    return tool.metadata["service_name"], TEMPLATE.sub("{}", tool.operation.path).rstrip("/")
