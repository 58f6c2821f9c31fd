"""Turn the APIs behind a gateway into tools for LLM agents."""

import importlib
from typing import TYPE_CHECKING

from apim_tools.call import Call, context
from apim_tools.catalog import Catalog
from apim_tools.changes import Changes
from apim_tools.errors import (
    APIMError,
    ArgumentError,
    ExpressionError,
    FilterError,
    SettingsError,
    SourceError,
    UnknownToolError,
)
from apim_tools.function import Function
from apim_tools.generator import FunctionGenerator
from apim_tools.routing.credentials import ApiKey, Basic, Bearer
from apim_tools.routing.oauth import ClientCredentials
from apim_tools.routing.reply import Reply
from apim_tools.routing.route import Route
from apim_tools.routing.router import Router
from apim_tools.sources.base import Description
from apim_tools.sources.folder import Folder
from apim_tools.sources.gateway import Gateway
from apim_tools.sources.openapi import OpenAPI

if TYPE_CHECKING:
    from apim_tools.routing.sigv4 import SigV4
    from apim_tools.sources.aws import AWSGateway
    from apim_tools.sources.azure import AzureAPIM
    from apim_tools.sources.snaplogic import SnapLogic

__all__ = [
    "APIMError",
    "AWSGateway",
    "ApiKey",
    "ArgumentError",
    "AzureAPIM",
    "Basic",
    "Bearer",
    "Call",
    "Catalog",
    "Changes",
    "ClientCredentials",
    "Description",
    "ExpressionError",
    "FilterError",
    "Folder",
    "Function",
    "FunctionGenerator",
    "Gateway",
    "OpenAPI",
    "Reply",
    "Route",
    "Router",
    "SettingsError",
    "SigV4",
    "SnapLogic",
    "SourceError",
    "UnknownToolError",
    "context",
]

# A program uses one vendor at most, so each is loaded when it is first asked for.
_VENDORS = {
    "AWSGateway": "sources.aws",
    "AzureAPIM": "sources.azure",
    "SigV4": "routing.sigv4",
    "SnapLogic": "sources.snaplogic",
}

if not TYPE_CHECKING:  # A type checker would take any mistyped name for one of these.

    def __getattr__(name: str) -> object:
        if name not in _VENDORS:
            raise AttributeError(f"module 'apim_tools' has no attribute {name!r}")
        return getattr(importlib.import_module(f"apim_tools.{_VENDORS[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
