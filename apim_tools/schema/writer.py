"""Writes the portable schema of each of a service's tools."""

from apim_tools.model.operation import Operation, Parameter, SchemaTable
from apim_tools.schema.fitting import Fitter
from apim_tools.schema.inlining import Inliner
from apim_tools.schema.layout import ToolArguments, lay_out


class SchemaWriter:
    def __init__(self, table: SchemaTable, max_bytes: int, fixed: tuple[str, ...], *, grouped: bool) -> None:
        self._table = table
        self._fixed = fixed
        self._grouped = grouped
        self._inliner = Inliner(table, max_bytes)
        self._fitter = Fitter(table, max_bytes)
        self._bodiless: dict[tuple[Parameter, ...], tuple[ToolArguments, bytes]] = {}

    def write(self, operation: Operation) -> tuple[ToolArguments, bytes]:
        """The tool's arguments, and their schema as JSON. Operations with only the same parameters share both."""
        if operation.body:
            return self._new(operation)
        if (written := self._bodiless.get(operation.parameters)) is None:
            written = self._bodiless[operation.parameters] = self._new(operation)
        return written

    def _new(self, operation: Operation) -> tuple[ToolArguments, bytes]:
        arguments = lay_out(self._table, operation, self._grouped, self._fixed)
        root = arguments.root
        kept_levels = 2 if self._grouped else 1
        return arguments, self._inliner.whole(root) or self._fitter.fit(root, kept_levels)
