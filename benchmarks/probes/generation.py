"""From a description to tools."""

import json
import signal
from contextlib import suppress

from benchmarks.probes.libraries import LIBRARIES, Definition
from benchmarks.probes.meter import Figures, peak_bytes, timed

SECONDS_FOR_A_DESCRIPTION = 120


def definitions(library: str, path: str) -> Figures:
    generate = LIBRARIES[library]().definitions
    seconds, tools = timed(lambda: generate(path))
    return {"seconds": seconds, "peak": peak_bytes(), "tools": len(tools), "bytes": sum(map(_size, tools))}


def coverage(library: str, *paths: str) -> Figures:
    """How many tools each description gives: none where the library raises or takes too long."""
    generate = LIBRARIES[library]().definitions
    counts = dict.fromkeys(paths, 0)
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    for path in paths:
        signal.setitimer(signal.ITIMER_PROF, SECONDS_FOR_A_DESCRIPTION)
        with suppress(Exception, KeyboardInterrupt):
            counts[path] = len({name for name, _, _ in generate(path)})
        signal.setitimer(signal.ITIMER_PROF, 0)
    return counts


def _size(tool: Definition) -> int:
    name, description, schema = tool
    compact = json.dumps(schema, separators=(",", ":"), ensure_ascii=False)
    return len(f"{name}{description or ''}{compact}".encode())
