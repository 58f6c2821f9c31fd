"""SnapLogic's expressions, as far as a router needs them."""

from collections.abc import Mapping
from typing import Any

from apim_tools.call.routes.expression.parser import parse
from apim_tools.call.routes.expression.values import Missing, truthy


class Expression:
    def __init__(self, source: str) -> None:
        self._source = source
        self._evaluate = parse(source)

    def matches(self, document: Mapping[str, Any]) -> bool:
        try:
            return truthy(self._evaluate(document))
        except Missing:
            return False

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self._source,)
