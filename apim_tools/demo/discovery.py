"""The two routes by which a SnapLogic gateway lists and describes its services."""

from typing import Any

from apim_tools.demo.description import TITLE, VERSION
from apim_tools.demo.server import Answer, Request

ORGANISATION = "demo"
SERVICE = "APIMToolsDemo"
SLUG = SERVICE.lower()


def answer(request: Request, path: list[str], url: str, description: dict[str, Any]) -> Answer:
    query = request.query
    entry = {"service_name": SERVICE, "version_name": VERSION, "description": TITLE, "tags": [], "documentation": {}}
    if query.get("org_name") != ORGANISATION:
        return _missing(f'No such organisation. The demo\'s is "{ORGANISATION}".')
    if path == ["services", "versions", "published"]:
        return _wrap(200, {"entries": [{**entry, "version_snid": "1"}]})
    if path == ["details"] and (query.get("service_slug", "").lower(), query.get("version_name")) == (SLUG, VERSION):
        servers = [{"name": "loopback", "url": url}]
        return _wrap(200, {**entry, "subscribable": False, "servers": servers, "endpoints": [], "spec": description})
    return _missing("No such service or version.")


def _missing(message: str) -> Answer:
    return _wrap(404, {"error_list": [{"message": message}]})


def _wrap(status: int, value: dict[str, Any]) -> Answer:
    return status, {"response_map": value, "http_status_code": status}
