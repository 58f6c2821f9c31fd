"""The parts of the DeveloperHub's replies that we read."""

from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeVar

import httpx
from pydantic import Field
from pydantic_core import to_json

from apim_tools.generate.gateways.management import Item, Record, error_body

T = TypeVar("T")


class Envelope(Record, Generic[T]):
    response_map: T = Field(default_factory=dict, validate_default=True)


class Listed(Record):
    service_name: str
    version_name: str


class Published(Record):
    entries: Sequence[Item[Listed]] = ()


class Server(Record):
    url: str = ""


class Details(Record):
    service_name: str = ""
    servers: Sequence[Server] = ()
    endpoints: Any = None  # The vendor does not document the shapes of these two.
    spec: Any = None

    def urls(self) -> list[str]:
        return list(dict.fromkeys(server.url for server in self.servers if server.url))

    def document(self) -> bytes:
        if not self.spec:
            return b""
        return self.spec.encode() if isinstance(self.spec, str) else to_json(self.spec)

    def plain_endpoints(self) -> tuple[Mapping[str, Any], ...]:
        """One that gives no path stands for the paths that begin with its name, unless another claims those."""
        placed = []
        unplaced = []
        for entry in self.endpoints if isinstance(self.endpoints, list) else ():
            match entry:
                case {"name": str(name), "path": str(path)} if name and path:
                    placed.append(_endpoint(name, path, entry.get("tags")))
                case {"name": str(name), "tags": [_, *_] as tags} if name.strip("/") and "path" not in entry:
                    unplaced.append(_endpoint(name, name, tags))
        return (*placed, *unplaced)


def _endpoint(name: str, path: str, tags: Any) -> Mapping[str, Any]:
    plain = [tag for tag in tags if isinstance(tag, str)] if isinstance(tags, list) else []
    return {"name": name, "path": "/" + path.lstrip("/"), "tags": plain}


def verdict(response: httpx.Response) -> tuple[int, str]:
    """The envelope has a status of its own, which may tell of an error that the reply's does not."""
    body = error_body(response)
    said = ""
    match body:
        case {"response_map": {"error_list": [{"message": str(message)}, *_]}}:
            said = message
    if not response.is_success:
        return response.status_code, said
    match body:
        case {"http_status_code": int(status)} if status >= 400:
            return status, said
    return (400 if said else response.status_code), said
