"""Turn the APIs behind a gateway into tools for LLM agents."""

from importlib import import_module
from typing import Any

_HOMES = {
    "errors": "APIMError SourceError FilterError ExpressionError SettingsError ArgumentError UnknownToolError",
    "call": "Call context",
    "generator": "FunctionGenerator",
    "catalog": "Catalog",
    "changes": "Changes",
    "function": "Function",
    "routing.router": "Router",
    "routing.route": "Route",
    "routing.reply": "Reply",
    "routing.credentials": "ApiKey Bearer Basic",
    "routing.oauth": "ClientCredentials",
    "routing.sigv4": "SigV4",
    "sources.base": "Description",
    "sources.openapi": "OpenAPI",
    "sources.gateway": "Gateway",
    "sources.folder": "Folder",
    "sources.snaplogic": "SnapLogic",
    "sources.azure": "AzureAPIM",
    "sources.aws": "AWSGateway",
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"apim_tools.{home}"), name)
    raise AttributeError(name)
