"""The `call` command: one reply as a model would read it, a whole body, or every page of a list."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from apim_tools.base.errors import ArgumentError, SettingsError
from apim_tools.base.sync_async import BLOCKING, blocking, run_now
from apim_tools.base.terminal import echo
from apim_tools.call.router import Router, page_outcomes, sender_of
from apim_tools.call.routes.route import Route
from apim_tools.catalog.function import Function
from apim_tools.cli import inputs
from apim_tools.cli.output import complain, progress, show_request, warn_once
from apim_tools.model.outcome import Outcome
from apim_tools.reply.decoding import compact
from apim_tools.reply.paging.shown import as_written

_FOR_A_FILE: dict[str, Any] = {"timeout": 3600, "max_response_bytes": 2**31}
_MOST_PAGES = 10_000


def call(options: Namespace) -> int:
    arguments = inputs.arguments(options.arguments)
    auth = inputs.credential(options.auth_env)
    function = inputs.catalog(options.source, options)[options.tool]
    if options.dry_run:
        show_request(function.request(arguments))
        return 0
    write = _writer(options.output)
    items = None
    with Router(default=Route(auth=auth, **_FOR_A_FILE if options.output else {})) as router:
        if options.all_pages:
            reply, items = _all_pages(router, function, arguments)
        else:
            with progress(f"Calling {function.name}"):
                reply = run_now(sender_of(router).call(function, arguments, None, BLOCKING))
    if items is not None:
        write(compact(items).encode())
        if not reply.ok:
            warn_once(f"the list is incomplete: a page failed after {len(items):,} items.")
    elif reply.ok and options.output:
        write(_body(reply))
    elif reply.ok:
        _show(reply)
    if not reply.ok:
        return _explain_failure(reply, options)
    return _check_whole(reply) if options.all_pages else 0


def _writer(output: str | None) -> Callable[[bytes], object]:
    """Checks the file before anything is sent, so that the reply to a write can't be lost."""
    if output is None:
        return lambda content: echo(content.decode())
    if output == "-":
        return sys.stdout.buffer.write
    path = Path(output).expanduser()
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise SettingsError(f"--output cannot write {output}. Name a file in a folder that exists, or - for a pipe.")
    return path.write_bytes


def _all_pages(router: Router, function: Function, arguments: dict[str, Any]) -> tuple[Outcome, list[Any] | None]:
    """The last reply, and the items that came, even where a later page failed."""
    items: list[Any] | None = None
    with progress(lambda: f"Calling {function.name}: {len(items or ()):,} items"):
        for reply in blocking(page_outcomes(router, function, arguments, None, _MOST_PAGES, BLOCKING)):
            if reply.items is not None:
                items = items or []
                items += as_written(reply, reply.items)
    return reply, items


def _check_whole(last: Outcome) -> int:
    if last.items is None:
        complain("the reply is no list, so it has no pages to join. Leave out --all-pages.")
    elif last.has_more:
        complain("the list is incomplete: it has more pages than were read. For a POST that reads, add --read TOOL.")
    return int(last.items is None or last.has_more)


def _body(reply: Outcome) -> bytes:
    body = reply.body
    assert body is not None
    for name, note in reply.notes.items():
        echo(f"{name}: {note}", sys.stderr)
    if body.raw is not None:
        return bytes(body.raw)
    warn_once("the reply held the credential, which is masked in the output.")
    return bytes(body.content.data) if body.content.kind == "binary" else body.content.text.encode()


def _show(reply: Outcome) -> None:
    echo(reply.text)
    if isinstance(reply.data, bytes):
        warn_once("the reply is binary, so it was only described. Save it with --output FILE.")
    elif reply.truncated:
        warn_once("the reply was cut, as it would be for a model. Save all of it with --output FILE.")


def _explain_failure(reply: Outcome, options: Namespace) -> int:
    if reply.error == "arguments":
        raise ArgumentError(reply.text)
    complain(reply.text.rstrip())
    if reply.status == 401 and not options.auth_env:
        echo("Give a credential with --auth-env.", sys.stderr)
    if reply.status == 404 and options.base_url:
        echo("--base-url replaces the whole server URL, path included. --dry-run shows the request.", sys.stderr)
    return 1
