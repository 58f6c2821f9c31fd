"""A catalog at a glance, as the command line, the demo and a notebook show it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from apim_tools.catalog.blueprint import Blueprint

HEADINGS = ("Tool", "Endpoint", "Method", "Path", "Tags", "Size")


class Row(NamedTuple):
    name: str
    endpoint: str
    method: str
    path: str
    tags: str
    size: int
    """The bytes of name, description and schema: what a model is sent at every turn."""

    def cells(self) -> list[str]:
        return [*self[:-1], f"{self.size:,} B"]


def row(function: Blueprint) -> Row:
    operation = function.operation
    size = len((function.name + function.description).encode(errors="replace")) + len(function.schema)
    return Row(function.name, operation.endpoint, operation.method, operation.path, ", ".join(operation.tags), size)


def rows(functions: Iterable[Blueprint]) -> list[Row]:
    return [row(function) for function in functions]


def total(table: Sequence[Row]) -> str:
    return f"{len(table):,} tool{'' if len(table) == 1 else 's'}, {sum(line.size for line in table):,} bytes"
