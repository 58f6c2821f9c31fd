"""What the user typed, as the library's own objects."""

import json
import os
import re
import sys
from argparse import Namespace
from typing import Any

import httpx

from apim_tools.base.errors import SettingsError, SourceError
from apim_tools.call.auth.credentials import ApiKey, Basic, Bearer
from apim_tools.catalog.catalog import Catalog
from apim_tools.cli.output import progress
from apim_tools.cli.parser import CREDENTIAL_FORMS, GATEWAY_FORMS
from apim_tools.generate.gateways.api_catalog.gateway import APICatalog
from apim_tools.generate.gateways.apigee.gateway import Apigee
from apim_tools.generate.gateways.aws.gateway import AWSGateway
from apim_tools.generate.gateways.azure.gateway import AzureAPIM
from apim_tools.generate.gateways.backstage import Backstage
from apim_tools.generate.gateways.folder import Folder
from apim_tools.generate.gateways.gateway import Gateway
from apim_tools.generate.gateways.kong import Kong
from apim_tools.generate.gateways.snaplogic.gateway import SnapLogic
from apim_tools.generate.generator import FunctionGenerator
from apim_tools.generate.sources.openapi import OpenAPI
from apim_tools.model.description import Source
from apim_tools.model.numbers import exact


def catalog(location: str, options: Namespace) -> Catalog:
    is_project = _is_project(location, options)
    with progress("Reading the project's descriptions" if is_project else "Reading the description"):
        try:
            return generator(location, options).generate()
        except SourceError as error:
            if not is_project:
                raise
            raise SourceError(f"{error}\nWith --gateway, a source is PROJECT or PROJECT/SERVICE/VERSION.") from None


def _is_project(location: str, options: Namespace) -> bool:
    return options.gateway is not None and location.count("/") < 2


def generator(location: str, options: Namespace) -> FunctionGenerator:
    return FunctionGenerator(
        gateway(options).project(location) if _is_project(location, options) else _source(location, options),
        base_url=options.base_url,
        tags=options.tag,
        paths=options.path,
        methods=options.method,
        operations=options.operation,
        read_only=options.read_only,
        reads=options.read,
        overlays=options.overlay,
        layout=options.layout or "flat",
    )


def gateway(options: Namespace) -> Gateway:
    auth = credential(options.source_auth_env)
    url = options.gateway_url
    address = {"url": url} if url else {}
    match options.gateway.split(":", 1):
        case ["snaplogic", organisation] if organisation:
            return SnapLogic(organisation, auth=auth, **address)
        case ["azure" | "aws" | "apigee", _] if auth:
            raise SettingsError("Azure, AWS and Apigee find their own credentials. Leave out --source-auth-env.")
        case ["azure", subscription] if subscription:
            return AzureAPIM(subscription, **address)
        case ["aws", ""]:
            return AWSGateway(endpoint_url=url)
        case ["apigee", ""]:
            return Apigee(None, **address)
        case ["kong", ""]:
            return Kong(auth=auth, **address)
        case ["backstage" | "catalog" as kind, given] if given or url:
            return (Backstage if kind == "backstage" else APICatalog)(url or given, auth)
        case _ if os.path.isdir(options.gateway):
            return Folder(options.gateway)
    raise SettingsError(f'"{options.gateway}" is not a folder or a gateway. Give {GATEWAY_FORMS}.')


def credential(form: str | None) -> httpx.Auth | None:
    if form is None:
        return None
    match form.split(":"):
        case ["bearer", variable]:
            return Bearer(_secret(variable))
        case ["basic", variable]:
            return _basic(variable)
        case ["key", variable]:
            return ApiKey(_secret(variable))
        case ["header" | "query" | "cookie" as place, name, variable]:
            return ApiKey(_secret(variable), **{place: name})
    raise SettingsError(f"a credential takes one of these forms, with an environment variable:\n{CREDENTIAL_FORMS}")


def arguments(text: str) -> dict[str, Any]:
    fix = """Quote it for the shell, as in '{"id": 7}'."""
    if text == "-":
        text = sys.stdin.read()
        fix = 'Send one such as {"id": 7} to standard input.'
    try:
        value = json.loads(text, parse_float=exact)
    except ValueError as error:
        raise SettingsError(f"ARGUMENTS is not valid JSON: {error}. {fix}") from None
    if not isinstance(value, dict):
        raise SettingsError(f"ARGUMENTS must be a JSON object. {fix}")
    return value


def _source(location: str, options: Namespace) -> Source:
    if options.gateway is None:
        if options.gateway_url:
            raise SettingsError("--gateway-url needs --gateway, such as --gateway snaplogic:ORG.")
        return OpenAPI(location, auth=credential(options.source_auth_env))
    chosen, (project, service, version) = gateway(options), location.rsplit("/", 2)
    if isinstance(chosen, Kong | APICatalog):  # Here a service's name may hold slashes; elsewhere a project's may.
        project, service = f"{project}/{service}".split("/", 1)
    return chosen.service(project, service, version)


def _basic(variable: str) -> Basic:
    user, colon, password = _secret(variable).partition(":")
    if not colon:
        raise SettingsError(f"the environment variable {variable} must hold user:password.")
    return Basic(user, password)


def _secret(variable: str) -> str:
    if value := os.environ.get(variable):
        return value
    # What doesn't look like a variable's name may be the secret itself, so it isn't repeated.
    name = variable if re.fullmatch(r"[A-Z][A-Z0-9_]*", variable) else "that the credential names"
    raise SettingsError(
        f"the environment variable {name} is empty or not set. Export it, and give its name, without $."
    )
