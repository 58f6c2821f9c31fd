"""One function for each command. Each gives the exit status."""

import json
import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from apim_tools.base.terminal import echo, one_line
from apim_tools.catalog import overview
from apim_tools.catalog.function import blueprint_of
from apim_tools.cli import inputs
from apim_tools.cli.audit import audit
from apim_tools.cli.calling import call
from apim_tools.cli.differences import differences
from apim_tools.cli.output import complain, progress, show_table, warn_once, warning


def demo(options: Namespace) -> int:
    from apim_tools.demo.story import tell

    with _loopback_without_proxy():
        tell(options.framework, options.model, options.city, progress, options.task)
    return 0


def serve(options: Namespace) -> int:
    from apim_tools.cli import serving  # Late, since it needs the extra "mcp".

    return serving.serve(options)


def list_tools(options: Namespace) -> int:
    catalog = inputs.catalog(options.source, options)
    rows = overview.rows(map(blueprint_of, catalog))
    show_table(rows)
    echo("\n".join(["", overview.total(rows), *map(warning, catalog.warnings)]))
    return 0


def generate(options: Namespace) -> int:
    catalog = inputs.catalog(options.source, options)
    echo(json.dumps(catalog.definitions(), indent=2, ensure_ascii=False))
    for line in catalog.warnings:
        warn_once(line)
    return 0


def search(options: Namespace) -> int:
    catalog = inputs.catalog(options.source, options)
    with progress("Searching"):
        found = catalog.search(options.query)
    if found:
        show_table(overview.rows(map(blueprint_of, found)))
    else:
        complain("no tool matches. Try the API's own words; `list` shows its tools.")
    return 0 if found else 1


def browse(options: Namespace) -> int:
    gateway = inputs.gateway(options)
    chosen = [name for name in (options.project, options.service, options.version) if name is not None]
    levels: list[tuple[str, Callable[..., list[str]]]] = [
        ("projects", gateway.projects),
        ("services", gateway.services),
        ("versions", gateway.versions),
        ("base URLs", gateway.base_urls),
    ]
    level, look_up = levels[len(chosen)]
    with progress(f"Asking the gateway for its {level}"):
        choices = look_up(*chosen)
    for choice in choices:
        echo(one_line(choice))
    if not choices:
        complain(f"there are no {level} here.")
    return 0


def diff(options: Namespace) -> int:
    old = inputs.catalog(options.old, options)
    new = inputs.catalog(options.new, options)
    changes = old.diff(new)
    for kind, names in asdict(changes).items():
        for name in names:
            echo(f"{kind}: {name}")
            if options.details and kind == "removed":
                echo("  can break a call: the tool is gone")
            elif options.details and kind == "changed":
                for text, can_break in differences(blueprint_of(old[name]), blueprint_of(new[name])):
                    echo(f"  {'can break a call' if can_break else 'compatible'}: {one_line(text)}")
    if not changes:
        echo("no changes")
    return 1 if changes else 0


@contextmanager
def _loopback_without_proxy() -> Iterator[None]:
    """A company's proxy cannot reach the store on this machine."""
    before = os.environ.get("no_proxy")
    os.environ["no_proxy"] = f"127.0.0.1,{before or os.environ.get('NO_PROXY', '')}"
    try:
        yield
    finally:
        del os.environ["no_proxy"]
        if before is not None:
            os.environ["no_proxy"] = before


BY_NAME = {
    "demo": demo,
    "list": list_tools,
    "generate": generate,
    "search": search,
    "call": call,
    "browse": browse,
    "diff": diff,
    "serve": serve,
    "audit": audit,
}
