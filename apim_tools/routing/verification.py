"""Mistakes that are caught when tools are built, and would otherwise show only once a model calls one."""

import inspect
import warnings

from apim_tools.errors import SettingsError
from apim_tools.function import Function
from apim_tools.routing.credentials import Credential
from apim_tools.routing.documents import Definition
from apim_tools.routing.table import Entry, Table

_OUR_PACKAGES = ("apim_tools", "langchain_apim", "llamaindex_apim")


def verify(table: Table, functions: list[Function]) -> None:
    for warning in table.bind([Definition(function) for function in functions]):
        _warn_user(warning)
    placed: dict[Entry, bool] = {}
    for function in functions:
        entry = table.find(Definition(function))
        if not (function._operation.server or (entry and entry.route.base_url)):
            raise SettingsError(
                f'the description of "{function._metadata["service_name"]}" gives no address for {function.name}. '
                'Pass base_url="https://..." to the FunctionGenerator, or to its Route.'
            )
        if entry and isinstance(entry.route.auth, Credential) and entry.route.auth._place is None:
            placed[entry] = placed.get(entry) or bool(function._operation.key_places)
    if placeless := next((entry for entry, found in placed.items() if not found), None):
        raise SettingsError(
            f'the ApiKey of the route "{placeless.label}" names no place, and the description has no API key scheme '
            "that does. Give it header=, query= or cookie=."
        )


def _warn_user(message: str) -> None:
    """At the program's own line, however many of our calls lie between."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _OUR_PACKAGES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
