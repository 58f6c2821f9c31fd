"""A form that walks down a gateway's choices, and ends in a generator."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from apim_tools.base.errors import APIMError, SettingsError, SourceError
from apim_tools.base.html import block, panel
from apim_tools.base.progress import watching
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.display import catalog_html
from apim_tools.catalog.function import blueprint_of
from apim_tools.generate.gateways.folder import Folder
from apim_tools.generate.gateways.gateway import Gateway
from apim_tools.generate.generator import FunctionGenerator
from apim_tools.generate.sources.address import whole_address
from apim_tools.model.description import Source
from apim_tools.notebook.preview import Preview, names_of, tools_by_label
from apim_tools.notebook.selection import Selection
from apim_tools.notebook.status import Status
from apim_tools.notebook.ticks import Ticks, show

_ALL = "All paths"
_TAGS = "Tags"
_PATHS = "Paths and methods"
_SEARCH_HINTS = {_TAGS: "Search the tags", _PATHS: "Search by method, path or tool name"}
_NO_PREFERENCE = "No preference (JSON first)"
# These follow the service's own, since an operation that takes `*/*` can be sent any of them.
_COMMON_TYPES = ("application/json", "application/xml", "application/x-www-form-urlencoded", "multipart/form-data")
_STAGES = ("projects", "services", "versions", "base URLs", "description", "tools")
_HEIGHT = "17em"  # The form, the table and the code then fit on one screen.


class Picker(widgets.VBox):  # type: ignore[misc]
    """A Jupyter form in which you choose a service and tick its operations, and see the resulting tools at once.

    The result is `generator`, and `code` is the Python that makes the same. The picker asks the gateway again at
    each change, and remembers each service's ticks and base URL. It needs the extra "jupyter".

    Args:
        gateway: Where the services are, such as `Folder("apis")` or `SnapLogic("acme")`.

    Example:
        picker = Picker(Folder("apis"))
        picker  # As a cell's last line, this shows the form.

        catalog = picker.generator.generate()  # In a later cell.
    """

    def __init__(self, gateway: Gateway) -> None:
        if not isinstance(gateway, Gateway):
            raise SettingsError('the picker takes a gateway, such as Folder("apis") or SnapLogic("acme").')
        self._gateway = gateway
        self._busy = False
        self._chosen: dict[tuple[str, ...], str] = {}
        self._source: Source | None = None
        self._preview: Preview | None = None
        self._choices: dict[str, dict[str, str]] = {}
        self._tools: dict[str, Blueprint] = {}
        self._result: Selection | str = ""
        self._status = Status()
        self._ticks = {kind: Ticks(hint, partial(self._update, self._refresh)) for kind, hint in _SEARCH_HINTS.items()}
        super().__init__([self._build_form(), *(ticks.widget for ticks in self._ticks.values()), self._status.widget])
        with self._status.shown_alone():
            self._update(self._list_projects)

    @property
    def generator(self) -> FunctionGenerator:
        """A generator for the present choices. Raises `SettingsError` while they are incomplete."""
        return self._selection().generator()

    @property
    def code(self) -> str:
        """The Python that makes that generator."""
        return self._selection().code()

    def __repr__(self) -> str:
        return f"Picker({self._gateway!r})"

    def _selection(self) -> Selection:
        if isinstance(self._result, str):
            raise SettingsError(f"the picker has no result yet: {self._result}")
        return self._result

    def _build_form(self) -> Any:
        self._project = self._field(widgets.Dropdown, "Project", self._list_services)
        self._service = self._field(widgets.Dropdown, "Service", self._list_versions)
        self._version = self._field(widgets.Dropdown, "Version", self._list_base_urls)
        self._base_url = self._field(widgets.Dropdown, "Base URL", self._refresh)
        self._own_url = self._field(widgets.Text, "Your URL", self._refresh, continuous_update=False)
        self._content_type = self._field(widgets.Dropdown, "Content type", self._refresh, options=[_NO_PREFERENCE])
        self._filter = self._field(widgets.Dropdown, "Filter type", self._refresh, options=[_ALL, _TAGS, _PATHS])
        self._cascade = [self._project, self._service, self._version, self._base_url]
        reload = widgets.Button(description="Reload", icon="refresh", tooltip="Ask the gateway again")
        reload.on_click(lambda _: self._update(self._list_projects))
        rows = [self._cascade[:3], [self._base_url, self._own_url, self._content_type], [self._filter, reload]]
        self._filter.layout.flex = "0 1 auto"
        self._base_url.layout.flex = self._own_url.layout.flex = "2 1 480px"
        return widgets.VBox([widgets.HBox(row, layout={"flex_flow": "row wrap"}) for row in rows])

    def _field(self, kind: Any, label: str, next_step: Callable[[], None], **settings: Any) -> Any:
        def changed(change: Any) -> None:
            if not self._busy:
                self._chosen[self._key(field)] = change.new
                self._update(next_step)

        field = kind(description=label, layout={"flex": "1 1 240px"}, style={"description_width": "92px"}, **settings)
        field.observe(changed, "value")
        return field

    def _key(self, field: Any) -> tuple[str, ...]:
        """A choice is remembered under the project and service that it was made in, so it holds across versions."""
        depth = {self._project: 0, self._service: 1}.get(field, 2)
        return field.description, *self._names()[:depth]

    def _update(self, step: Callable[[], None]) -> None:
        """Run a step and those after it. Refilling a dropdown fires its observer, so nested calls are ignored."""
        if self._busy:
            return
        self._busy = True
        try:
            with watching(self._status.show_progress):
                step()
        except Exception as error:  # Jupyter would hide it in a log, and leave the last table standing.
            self._result = str(error) if isinstance(error, APIMError) else f"{type(error).__name__}: {error}"
            self._status.show_fault(self._result)
        finally:
            self._busy = False
            needs_url = self._source is not None and not self._base_url.options
            show(self._own_url, needs_url)
            show(self._base_url, not needs_url)
            self._show_ticks()

    def _show_ticks(self) -> None:
        for kind, ticks in self._ticks.items():
            show(ticks.widget, self._filter.value == kind and bool(self._choices.get(kind)))

    def _list_projects(self) -> None:
        self._refill(self._project, self._gateway.projects)
        self._list_services()

    def _list_services(self) -> None:
        self._refill(self._service, self._gateway.services)
        self._list_versions()

    def _list_versions(self) -> None:
        self._refill(self._version, self._gateway.versions)
        self._list_base_urls()

    def _list_base_urls(self) -> None:
        self._refill(self._base_url, self._gateway.base_urls)
        self._own_url.value = self._chosen.get(self._key(self._own_url), "")
        # Remember the defaults too, or a reload would jump to a new service that is listed first.
        self._chosen |= {self._key(dropdown): dropdown.value for dropdown in self._cascade[:3]}
        self._source = self._gateway.service(*self._names())
        self._refresh()

    def _refill(self, dropdown: Any, look_up: Callable[..., Sequence[str]]) -> None:
        level = self._cascade.index(dropdown)
        self._begin_loading(_STAGES[level])
        self._source = None
        self._preview = None
        self._choices = {}
        self._show_ticks()
        for later in self._cascade[level:]:
            later.options = ()
        self._offer(dropdown, look_up(*self._names()[:level]))
        if not dropdown.options and dropdown is not self._base_url:
            advice = _advice_when_empty(self._gateway, level)
            raise SourceError(f"There is no {dropdown.description.lower()} to choose here. {advice}")

    def _offer(self, dropdown: Any, options: Sequence[str]) -> None:
        """Fills a dropdown, and selects what the user last chose in it, or else the first."""
        chosen = self._chosen.get(self._key(dropdown), "")
        if dropdown is self._base_url:
            chosen = _nearest_url(chosen, options)
        if tuple(options) != dropdown.options:
            dropdown.options = tuple(options)
        if options:
            dropdown.value = chosen if chosen in options else options[0]

    def _refresh(self) -> None:
        """Asks for the description again, so that the table shows what the code would give."""
        if self._source is None:
            self._list_projects()
            return
        self._begin_loading("description")
        description = self._source.fetch(self._preview.description if self._preview else None)
        if self._preview is None or description != self._preview.description:
            self._preview = Preview(description)
        self._begin_loading("tools")
        self._offer_choices(self._preview)
        filters = self._filters()
        if all(filters.values()):
            catalog = self._preview.catalog(self._settings(), filters)
            self._result = Selection(self._gateway, self._names(), self._source, self._settings() | filters)
            table = catalog_html(map(blueprint_of, catalog), catalog.warnings, _HEIGHT)
            self._status.show(table + panel(block(self._result.code(), _HEIGHT)))
        elif self._filter.value == _TAGS and not self._choices[_TAGS]:
            self._wait_for(f'This service has no tags. Set the filter type to "{_PATHS}" instead.')
        else:
            self._wait_for(f"To see the tools, tick at least one of the {next(iter(filters))}.")

    def _offer_choices(self, preview: Preview) -> None:
        self._offer(self._content_type, list(dict.fromkeys([_NO_PREFERENCE, *preview.content_types, *_COMMON_TYPES])))
        everything = preview.catalog(self._settings(), {})
        self._tools = tools_by_label(everything)
        names = {label: names_of(tool) for label, tool in self._tools.items()}
        self._choices = {_TAGS: dict.fromkeys(everything.tags(), ""), _PATHS: names}
        for kind, ticks in self._ticks.items():
            ticks.offer(self._names()[:2], self._choices[kind])

    def _begin_loading(self, stage: str) -> None:
        """Takes the last table away, which would otherwise pass for that of the new choice."""
        self._result = f"Loading the {stage}..."
        self._status.show_bar(self._result, _STAGES.index(stage), len(_STAGES))

    def _wait_for(self, message: str) -> None:
        self._result = message
        self._status.show(panel(message))

    def _names(self) -> tuple[str, str, str]:
        return self._project.value, self._service.value, self._version.value

    def _settings(self) -> dict[str, Any]:
        """Only what differs from the defaults, so that the generator follows a gateway whose first address changes."""
        listed_url = self._base_url.value if self._base_url.index else None
        settings = {
            "base_url": listed_url if self._base_url.options else self._own_url.value.strip(),
            "preferred_content_type": self._content_type.value if self._content_type.index else None,
        }
        return {name: value for name, value in settings.items() if value}

    def _filters(self) -> dict[str, Any]:
        if self._filter.value == _TAGS:
            return {"tags": self._ticks[_TAGS].ticked()}
        if self._filter.value == _PATHS:
            # `paths=` would select every tool that shares a path, and would read a `*` in one as a glob.
            return {"operations": [self._tools[label].name for label in self._ticks[_PATHS].ticked()]}
        return {}


def _nearest_url(chosen: str, urls: Sequence[str]) -> str:
    """A base URL often ends in its version. Whoever chose `https://staging/v1` then wants `https://staging/v2`."""
    same_host = [url for url in urls if url.split("/")[:3] == chosen.split("/")[:3]]
    return next(iter(get_close_matches(chosen, same_host, n=1, cutoff=0)), "")


def _advice_when_empty(gateway: Gateway, level: int) -> str:
    """`level` is 0 where there is no project, 1 where there is no service, and 2 where there is no version."""
    if not isinstance(gateway, Folder):
        return "Change a choice above, or check that the gateway's credential may list them."
    layout = "A Folder holds <project>/<service>/<version>.yaml or .json."
    if level == 2:
        return f"{layout} If the descriptions lie deeper than that, name a folder further down."
    root = Path(whole_address(gateway)).resolve()
    kind, above = ("project", root.parent) if level else ("service", root.parent.parent)
    return f'{layout} If "{root.name}" is itself a {kind}, use {Folder(above)!r}.'
