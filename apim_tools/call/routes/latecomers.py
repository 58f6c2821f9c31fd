"""Which credentials a service gets that joined its project after the first catalog."""

from apim_tools.base.errors import SendError
from apim_tools.call.routes.table import FunctionDocument, RouteEntry, RouteTable, has_secrets, holds
from apim_tools.catalog.function import Function, blueprint_of
from apim_tools.http.urls import origin


def admit(table: RouteTable, entry: RouteEntry, function: Function) -> None:
    """Raises where a call of a project's tool can't be sent on this route.

    Whoever can publish a service could otherwise collect the default credential at a server of their own.
    """
    blueprint, route = blueprint_of(function), entry.route
    membership, service = blueprint.membership, blueprint.metadata["service_name"]
    if membership is None:
        return
    if not (route.base_url or blueprint.operation.server):
        raise SendError("auth", f'the description of "{service}" gives no address. Give its Route a base_url=')
    if membership.at_new_origin and not route.base_url and has_secrets(route) and not _names_service(entry, function):
        raise SendError(
            "auth",
            f'"{service}" joined the project later, at the new origin {origin(blueprint.operation.server or "")}, so '
            f'it gets a credential only from a route that names it, such as ("{service}", "*")',
        )
    if membership.is_late and membership.is_open:
        table.warn_of_default(entry, log=True)


def _names_service(entry: RouteEntry, function: Function) -> bool:
    """A condition names a service if it would not hold under a longer name."""
    if isinstance(entry.key, tuple):
        return True
    metadata = blueprint_of(function).metadata
    others = (f"{metadata['service_name']}~", f"~{metadata['service_name']}")
    return not any(holds(entry.route, FunctionDocument(function, metadata | {"service_name": name})) for name in others)
