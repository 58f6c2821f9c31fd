"""Turn the APIs behind a gateway into tools for LLM agents."""

import importlib
from typing import TYPE_CHECKING

from apim_tools.base.context import context
from apim_tools.base.errors import (
    APIMError,
    ArgumentError,
    DatabaseError,
    ExpressionError,
    FilterError,
    SettingsError,
    SignInRequired,
    SourceError,
    UnknownToolError,
)
from apim_tools.call.auth.credentials import ApiKey, Basic, Bearer
from apim_tools.call.auth.oauth import ClientCredentials, TokenExchange
from apim_tools.call.router import Router
from apim_tools.call.routes.route import Route
from apim_tools.catalog.catalog import Catalog, Changes
from apim_tools.catalog.function import Call, Function
from apim_tools.generate.gateways.folder import Folder
from apim_tools.generate.gateways.gateway import Gateway
from apim_tools.generate.generator import FunctionGenerator
from apim_tools.generate.sources.openapi import OpenAPI
from apim_tools.model.description import Description
from apim_tools.reply.reply import Reply
from apim_tools.storage.database import Database
from apim_tools.toolset.result import Question, Result
from apim_tools.toolset.rules.kinds import Allow, Ask, Deny, Limit
from apim_tools.toolset.script_limits import Code
from apim_tools.toolset.toolset import Toolset
from apim_tools.toolset.workspace.workspace import Workspace

if TYPE_CHECKING:
    from apim_tools.call.auth.sigv4 import SigV4
    from apim_tools.generate.gateways.api_catalog.gateway import APICatalog
    from apim_tools.generate.gateways.apigee.gateway import Apigee
    from apim_tools.generate.gateways.aws.gateway import AWSGateway
    from apim_tools.generate.gateways.azure.gateway import AzureAPIM
    from apim_tools.generate.gateways.backstage import Backstage
    from apim_tools.generate.gateways.kong import Kong
    from apim_tools.generate.gateways.snaplogic.gateway import SnapLogic

__all__ = [
    "APICatalog",
    "APIMError",
    "AWSGateway",
    "Allow",
    "ApiKey",
    "Apigee",
    "ArgumentError",
    "Ask",
    "AzureAPIM",
    "Backstage",
    "Basic",
    "Bearer",
    "Call",
    "Catalog",
    "Changes",
    "ClientCredentials",
    "Code",
    "Database",
    "DatabaseError",
    "Deny",
    "Description",
    "ExpressionError",
    "FilterError",
    "Folder",
    "Function",
    "FunctionGenerator",
    "Gateway",
    "Kong",
    "Limit",
    "OpenAPI",
    "Question",
    "Reply",
    "Result",
    "Route",
    "Router",
    "SettingsError",
    "SigV4",
    "SignInRequired",
    "SnapLogic",
    "SourceError",
    "TokenExchange",
    "Toolset",
    "UnknownToolError",
    "Workspace",
    "context",
]

# A program uses one vendor at most, so each is loaded when it is first asked for.
_VENDORS = {
    "APICatalog": "generate.gateways.api_catalog.gateway",
    "Apigee": "generate.gateways.apigee.gateway",
    "AWSGateway": "generate.gateways.aws.gateway",
    "AzureAPIM": "generate.gateways.azure.gateway",
    "Backstage": "generate.gateways.backstage",
    "Kong": "generate.gateways.kong",
    "SigV4": "call.auth.sigv4",
    "SnapLogic": "generate.gateways.snaplogic.gateway",
}

if not TYPE_CHECKING:  # A type checker would take any mistyped name for one of these.

    def __getattr__(name: str) -> object:
        if name not in _VENDORS:
            raise AttributeError(f"module 'apim_tools' has no attribute {name!r}")
        return getattr(importlib.import_module(f"apim_tools.{_VENDORS[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
