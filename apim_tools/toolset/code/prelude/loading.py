"""The text of a script's prelude. Each part that the script needs becomes an object named `_apim_<part>`."""

import ast
import builtins
import collections
import csv
import datetime
import decimal
import hashlib
import io
import re
import types
from collections.abc import Set
from functools import cache
from importlib.resources import files
from textwrap import indent

PREFIX = "_apim_"
BUILTINS = {
    "enumerate": "iterators.enumerate",
    "reversed": "iterators.reversed",
    "zip": "iterators.zip",
    "callable": "objects.callable",
    "format": "text.formatted",
    "getattr": "objects.get_attribute",
    "hasattr": "objects.has_attribute",
}
"""The builtins that a part replaces."""

_PARTS = ("arguments", "dates", "iterators", "library", "objects", "patterns", "text")
_TYPES = [
    *(str, bytes, int, bool, float, complex, list, tuple, range, dict, set, frozenset, type(None), map, filter),
    *(type({}.keys()), type({}.values()), type({}.items()), type(iter([])), type(len), type(lambda: 0)),
    *(types.GeneratorType, re.Match, re.Pattern, io.StringIO, csv.DictReader, type(hashlib.sha256())),
    *(collections.Counter, collections.defaultdict, collections.deque, decimal.Decimal),
    *(datetime.date, datetime.datetime, datetime.time, datetime.timedelta, datetime.timezone),
]
_ERRORS = {"JSONDecodeError": " msg doc pos lineno colno ", "UnicodeDecodeError": " start end reason encoding "}


def prelude_for(names: Set[str]) -> str:
    """`names` are those that the rewritten script uses."""
    replaced = {name: BUILTINS[name] for name in sorted(names & BUILTINS.keys())}
    needed = {name.removeprefix(PREFIX) for name in names if name.startswith(PREFIX)}
    needed |= {place.partition(".")[0] for place in replaced.values()}
    parts = [_loader(part) for part in _PARTS if part in needed]
    return "\n".join([*parts, *(f"{name} = {PREFIX}{place}" for name, place in replaced.items())])


@cache
def _loader(part: str) -> str:
    """A part runs in a function that holds its own builtins, because a script may name a variable `type` or `list`."""
    tree = ast.parse(files("apim_tools.toolset.code.prelude.parts").joinpath(f"{part}.py").read_text("utf-8"))
    tree.body = [node for node in tree.body if not isinstance(node, ast.ImportFrom)]  # They serve annotations alone.
    source = ast.unparse(tree).replace("CPYTHON: dict[str, str] = {}", f"CPYTHON = {_attributes()!r}")
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    defined = {node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    held = ", ".join(f"{name}={name}" for name in sorted(used & vars(builtins).keys() - defined))
    offered = next(node.value for node in tree.body if isinstance(node, ast.Assign))
    lines = [source, "class module: pass", "part = module()"]
    lines += [f"part.{name} = {name}" for name in ast.literal_eval(offered)]
    body = indent("\n".join([*lines, "return part"]), " ")
    return f"def {PREFIX}load({held}):\n{body}\n{PREFIX}{part} = {PREFIX}load()"


def _attributes() -> dict[str, str]:
    found = {kind.__name__: f" {' '.join(dir(kind))} " for kind in _TYPES}
    return {**found, **_ERRORS, "builtins": f" {' '.join(dir(builtins))} "}
