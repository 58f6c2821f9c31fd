"""The generator that both frameworks share."""

from collections.abc import Iterable, Mapping
from copy import copy
from os import PathLike
from typing import Any, Literal, Self, TypeAlias

from apim_tools.base.errors import SettingsError
from apim_tools.base.shared import Shared
from apim_tools.base.sync_async import ASYNC
from apim_tools.catalog.catalog import Catalog
from apim_tools.generate.filters import Exclude, Filters, Names, Paths
from apim_tools.generate.gateways.gateway import Project
from apim_tools.generate.overlays import Overlay, Overlays
from apim_tools.generate.refresh.fetcher import Fetcher
from apim_tools.generate.refresh.live import LiveCatalog
from apim_tools.generate.settings import checked_settings
from apim_tools.generate.sources.openapi import Location, as_source
from apim_tools.model.description import Source

GeneratorSource: TypeAlias = Location | Source | Project


class FunctionGenerator(Shared):
    """Makes function definitions from a service's live description. Nothing is fetched until they are needed.

    Args:
        source: A path, a URL, a dict, `OpenAPI(location, auth=...)`, `gateway.service(...)` or
            `gateway.project(...)`.
        base_url: Replaces the description's whole server URL, for every operation.
        tags: Selects operations with any of these at endpoint, path or method level, in any letter case.
        paths: Selects path templates or globs; or a mapping from those to methods.
        methods: Selects HTTP methods.
        exclude: Leaves out each operation for whose `sl_tool_metadata` it is true.
        operations: Selects tool names, operationIds or globs of them.
        read_only: Selects only the operations that read, by their method or by `reads`.
        reads: Operations that only read, whatever their method, named as for `operations`.
        writes: Operations that change something, whatever their method. It wins over `reads`.
        overlays: OpenAPI Overlays, as paths or dicts, which are applied in order at every refresh.
        preferred_content_type: For the body and `Accept`, where the operation offers it; else JSON comes first.
        layout: "flat" puts parameters and body properties side by side; "grouped" is SnapLogic's form.
        dialect: "portable" schemas suit every provider; "strict" is for strict modes, and "gemini" for Gemini.
        service_name: For `sl_tool_metadata`, in place of the description's title.
        prefix: Begins every tool's name.
        overrides: A new "name" or "description" for a tool, by its name or operationId.
        fixed: Arguments that the model can neither see nor set, by wire name: values, or callables of the `Call`.
        max_schema_bytes: The budget of each tool's schema.
        validate: Whether arguments that break their schema are refused.
        refresh: Seconds that live tools may lag behind the service; 0 asks before every use, and None never.
        cache: A folder that makes a restart quick, and stands in for a source that is down at start-up.

    Example:
        catalog = FunctionGenerator("https://api.example.com/openapi.json", tags="orders").generate()
    """

    def __init__(
        self,
        source: GeneratorSource,
        *,
        base_url: str | None = None,
        tags: Names | None = None,
        paths: Paths | None = None,
        methods: Names | None = None,
        exclude: Exclude | None = None,
        operations: Names | None = None,
        read_only: bool = False,
        reads: Names | None = None,
        writes: Names | None = None,
        overlays: Overlay | Iterable[Overlay] | None = None,
        preferred_content_type: str | None = None,
        layout: Literal["flat", "grouped"] = "flat",
        dialect: Literal["portable", "strict", "gemini"] = "portable",
        service_name: str | None = None,
        prefix: str | None = None,
        overrides: Mapping[str, Mapping[str, str]] | None = None,
        fixed: Mapping[str, Any] | None = None,
        max_schema_bytes: int = 16_384,
        validate: bool = True,
        refresh: float | None = 60,
        cache: str | PathLike[str] | None = None,
    ) -> None:
        settings = checked_settings(
            base_url=base_url,
            preferred_content_type=preferred_content_type,
            layout=layout,
            dialect=dialect,
            service_name=service_name,
            prefix=prefix,
            overrides=overrides,
            fixed=fixed,
            reads=reads,
            writes=writes,
            max_schema_bytes=max_schema_bytes,
            validate=validate,
            refresh=refresh,
            cache=cache,
        )
        if isinstance(source, Project) and service_name:
            raise SettingsError("service_name can't name all the services of a project: routes must tell them apart.")
        self._live = LiveCatalog(
            Fetcher(source if isinstance(source, Project) else as_source(source), Overlays(overlays), settings.cache),
            settings,
            Filters().narrowed(tags, paths, methods, exclude, operations, read_only),
        )

    def generate(self) -> Catalog:
        """Asks the source for its description. An unchanged one is not parsed again, and gives the same catalog."""
        return self._live.generate()

    async def agenerate(self) -> Catalog:
        return await ASYNC.run_blocking(self.generate)

    def filter(
        self,
        *,
        tags: Names | None = None,
        paths: Paths | None = None,
        methods: Names | None = None,
        exclude: Exclude | None = None,
        operations: Names | None = None,
        read_only: bool = False,
    ) -> Self:
        """A generator with these filters on top of this one's, which shares its settings and its fetch."""
        narrower = copy(self)
        vars(narrower)["_live"] = self._live.narrowed(
            self._live.filters.narrowed(tags, paths, methods, exclude, operations, read_only)
        )
        return narrower


def live_catalog(generator: FunctionGenerator) -> LiveCatalog:
    return generator._live  # noqa: SLF001
