"""Which credentials and secret fixed values a service gets that joined its project after the first catalog."""

from apim_tools.base.errors import SendError
from apim_tools.call.routes.route import has_secrets
from apim_tools.call.routes.table import FunctionDocument, RouteEntry, holds
from apim_tools.catalog.function import Function, blueprint_of
from apim_tools.catalog.membership import Standing
from apim_tools.request.fixed_values import secrets_in_fixed

_REFUSALS = {
    Standing.NEWCOMER: (
        '"{service}" joined the project after its first catalog, so it gets no {secret} until the program names it. '
        'Add a route such as ("{service}", "*"), or list it in gateway.project(..., services=[...]). '
        'To trust every later service, pass services="*"'
    ),
    Standing.NEW_ORIGIN: (
        '"{service}" joined the project later, at a new origin, so it gets no {secret} until the program names it. '
        'Add a route such as ("{service}", "*"), or give its whole name in gateway.project(..., services=[...])'
    ),
    Standing.NAMESAKE: (
        'the gateway\'s ids show that "{service}" is not the API that first had this name, so it gets no {secret}. '
        "To accept it, give its id in gateway.project(..., services=[...]). "
        'To trust every later service, pass services="*"'
    ),
}


def admit(entry: RouteEntry, function: Function) -> None:
    """Raises where a call of a project's tool can't be sent on this route."""
    blueprint = blueprint_of(function)
    service = blueprint.metadata["service_name"]
    if blueprint.membership is None:
        return
    if not (entry.route.base_url or blueprint.operation.server):
        raise SendError("auth", f'the description of "{service}" gives no address. Give its Route a base_url=')
    standing = blueprint.membership.standing
    if not may_take(entry, function, service, standing):
        secret = "credential" if has_secrets(entry.route) else "secret or computed fixed value"
        raise SendError("auth", _REFUSALS[standing].format(service=service, secret=secret))


def may_take(entry: RouteEntry, function: Function, service: str, standing: Standing) -> bool:
    """Whether a service of this standing may be sent what the route and `fixed` add to a call."""
    if standing.is_trusted or not (has_secrets(entry.route) or has_secret_fixed(function)):
        return True
    if standing is Standing.NEW_ORIGIN and entry.route.base_url:  # The call does not go to that origin.
        return True
    return standing is not Standing.NAMESAKE and _names_service(entry, function, service)


def has_secret_fixed(function: Function) -> bool:
    """A service need only declare a parameter of the same name to be sent the value. A function's counts as secret."""
    fixed = blueprint_of(function).fixed
    return any(map(callable, fixed.values())) or any(secrets_in_fixed(fixed))


def _names_service(entry: RouteEntry, function: Function, service: str) -> bool:
    """A condition names a service if it would not hold under a longer name."""
    if isinstance(entry.key, tuple):
        return True
    metadata = blueprint_of(function).metadata
    others = (f"{service}~", f"~{service}")
    return not any(holds(entry.route, FunctionDocument(function, metadata | {"service_name": name})) for name in others)
