"""Tells half a YAML file, which may well parse, from an edit."""

import re
from typing import Any

# Where an edit that only drops the end of a file would begin: at a path, a method, or an item of a list.
_DROPPED_WHOLE = re.compile(
    rb"""\s*+(?:\Z|\#|- |["']?(?:/|x-|(?:get|put|post|delete|options|head|patch|trace|query|tags|deprecated)["']?:))"""
)
_SHARED_SECTION = re.compile(rb"^(components|definitions|parameters):", re.M)


def is_cut_short(content: Any, earlier: Any) -> bool:
    if not (isinstance(content, bytes) and isinstance(earlier, bytes)):
        return False
    if len(content) >= len(earlier) or not earlier.startswith(content) or not earlier[len(content) :].strip():
        return False
    rest = earlier[len(content) :]
    mid_line = not content.endswith(b"\n") and not rest.startswith((b"\n", b"\r"))
    lost_targets = any(b"#/" + name + b"/" in content for name in _SHARED_SECTION.findall(rest))
    return mid_line or lost_targets or not _DROPPED_WHOLE.match(rest)
