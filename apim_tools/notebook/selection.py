"""What was picked, as a generator and as the Python that makes it."""

from dataclasses import dataclass
from textwrap import indent
from typing import Any

from apim_tools.generate.gateways.folder import Folder
from apim_tools.generate.gateways.gateway import Gateway
from apim_tools.generate.generator import FunctionGenerator
from apim_tools.model.description import Source

_WIDEST = 100


@dataclass(frozen=True)
class Selection:
    gateway: Gateway
    names: tuple[str, str, str]
    source: Source
    settings: dict[str, Any]

    def generator(self) -> FunctionGenerator:
        return FunctionGenerator(self.source, **self.settings)

    def code(self) -> str:
        if type(self.gateway) is Folder:
            head = f"from apim_tools import Folder, FunctionGenerator\n\ngateway = {self.gateway!r}"
        else:  # The code for any other gateway would have to show its credential.
            head = "from apim_tools import FunctionGenerator\n\n# gateway is the one that the picker was given."
        settings = [f"{name}={_literal(value)}" for name, value in self.settings.items()]
        return f"{head}\ngenerator = FunctionGenerator({_lines([f'gateway.service{self.names!r}', *settings])})"


def _literal(value: Any) -> str:
    if isinstance(value, str) or len(repr(value)) <= _WIDEST:
        return repr(value)
    return "[" + _lines([repr(inner) for inner in value]) + "]"


def _lines(items: list[str]) -> str:
    return "\n" + indent("".join(f"{item},\n" for item in items), "    ")
