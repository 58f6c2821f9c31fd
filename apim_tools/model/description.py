"""What every source gives to the generator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable


@dataclass(frozen=True, kw_only=True)
class Description:
    """An OpenAPI document as a source gave it, with what its gateway knows besides.

    Equal descriptions are not parsed twice.

    Args:
        content: The document.
        location: Names the description in messages, so it holds no secret.
        url: The document's own address, against which a relative server is resolved.
        revision: For the source's own use at its next fetch: an ETag, for example.
        neighbour: Gives the source of a file that this one refers to, or raises `SourceError` if that is out of bounds.
        service_name: The gateway's name for the service.
        version_name: The gateway's name for the version.
        asset_path: The `path` of `sl_tool_metadata`.
        base_url: Wins over the document's servers.
        tags: Tags of every operation.
        endpoints: As in `x-endpoints`: each has a `name`, a `path` and perhaps `tags`.
        query: Query parameters of every call, such as a version. Never a secret.
        headers: Headers of every call. Never a secret.
        key_places: Where the gateway takes an API key, best first: `("header", "x-api-key")`.

    Example:
        Description(content=response.content, location="Orders v1", revision=response.headers["ETag"])
    """

    content: bytes | str | Mapping[str, Any] = field(repr=False)
    location: str
    url: str | None = None
    revision: Any = field(default=None, compare=False, repr=False)
    neighbour: "Callable[[str], Source] | None" = field(default=None, compare=False, repr=False)

    service_name: str | None = None
    version_name: str | None = None
    asset_path: str | None = None
    base_url: str | None = None
    tags: Sequence[str] = ()
    endpoints: Sequence[Mapping[str, Any]] = ()
    query: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    key_places: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True, kw_only=True)
class Export(Description):
    """A description that a gateway wrote itself, and which therefore leaves out what that vendor is known to."""

    exporter: Literal["aws-rest", "aws-http", "azure"]
    warnings: Sequence[str] = ()
    """What the gateway knows to be amiss, for the catalog's warnings."""
    no_address: str = ""
    """Why the gateway can't tell where calls go, and which right would mend that. Its servers are then not used."""


@runtime_checkable
class Source(Protocol):
    def fetch(self, previous: Description | None) -> Description:
        """The description as it is now; `previous` itself where it is known not to have changed."""
