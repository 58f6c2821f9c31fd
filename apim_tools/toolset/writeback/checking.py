"""Finds what a write would damage, given what its user was shown."""

from collections.abc import Iterator
from typing import Any

from apim_tools.catalog.blueprint import Blueprint
from apim_tools.model.operation import ANYTHING, Node
from apim_tools.schema.inlining import members_of
from apim_tools.storage.entry import HANDLE
from apim_tools.toolset.workspace.arguments import Expanded
from apim_tools.toolset.workspace.fields import leaves
from apim_tools.toolset.workspace.workspace import Workspace
from apim_tools.toolset.writeback.losses import EACH, Hidden, Loss, Path, values_at
from apim_tools.toolset.writeback.markers import IS_CUT
from apim_tools.toolset.writeback.memory import Read
from apim_tools.toolset.writeback.noting import name_of, names_of
from apim_tools.toolset.writeback.records import Target, ids_of, is_id, unwrapped

Problems = Iterator[tuple[str, str]]

_SHAPED = "holds a value that was simplified for you to read, and is not the record's own"
HIDDEN_BY_SHAPE = "the record has this field, but you are not shown it in full, and this call would erase it"
_HIDDEN_BY_CUT = (
    "the record has this field, but the reply that you read did not show it in full, and this call would erase it. "
    "Take its value from a script or from read_reply"
)


def altered_handles(arguments: dict[str, Any], workspace: Workspace | None) -> Problems:
    if workspace is None or not isinstance(arguments, Expanded):
        return
    for place, value in leaves(arguments.given):
        if isinstance(value, str) and HANDLE.fullmatch(value) and workspace.get(value).about.changed:
            yield place, f"{value} was masked, shaped or cut short, so it would be a damaged copy"


def repeated_losses(tool: Blueprint, target: Target, reads: list[Read], *, from_model: bool) -> Problems:
    """A script is given each reply uncut, so a cut counts only for a write `from_model`."""
    has_own_read = is_read_already(target, reads)
    for prefix, record in _records_in(target.body):
        ids = set(names_of(ids_of(record) if EACH in prefix else target.ids + ids_of(record)))
        for read in reads:
            if ids.isdisjoint(read.ids):
                continue
            is_here = read.path == name_of(target.path) and EACH not in prefix
            may_drop = is_here and (read.is_own or not has_own_read)
            for loss, hidden, altered in _explained(read, from_model=from_model):
                dropped = _dropped(tool, prefix, record, loss.path or ()) if may_drop else None
                if dropped:
                    yield _label(prefix, dropped), hidden
                elif not isinstance(loss, Hidden) and any(map(loss.is_repeated_by, values_at(record, loss.path))):
                    yield _label(prefix, loss.path or ()), altered


def is_read_already(target: Target, reads: list[Read]) -> bool:
    path = name_of(target.path)
    return any(read.is_own and read.path == path for read in reads)


def is_mentioned(target: Target, reads: list[Read]) -> bool:
    path = name_of(target.path)
    return any(read.path == path for read in reads)


def _explained(read: Read, *, from_model: bool) -> Iterator[tuple[Loss, str, str]]:
    yield from ((loss, HIDDEN_BY_SHAPE, _SHAPED) for loss in read.by_route)
    if from_model:
        yield from ((loss, _HIDDEN_BY_CUT, IS_CUT) for loss in read.by_cut)


def _records_in(body: Any) -> Iterator[tuple[Path, Any]]:
    """The body itself, the record that it wraps, and those of a bulk write."""
    if unwrapped(body) is body:
        yield (), body
    if isinstance(body, list):
        yield from (((EACH,), item) for item in body if ids_of(item))
    for name, member in body.items() if isinstance(body, dict) else ():
        if isinstance(member, list):
            yield from (((name, EACH), item) for item in member if ids_of(item))
        elif isinstance(member, dict) and (member is unwrapped(body) or len(body) == 1):
            yield (name,), member


def _dropped(tool: Blueprint, prefix: Path, record: Any, path: Path) -> Path | None:
    """The first member on this path that the write leaves out, and so erases.

    A `PUT` replaces the record. Any write replaces a list, with the members of its items.
    """
    for depth, name in enumerate(path):
        holders = [holder for holder in values_at(record, path[:depth]) if isinstance(holder, dict)]
        if name == EACH or not holders or any(name in holder for holder in holders):
            continue
        is_replaced = tool.operation.method == "PUT" or EACH in path[:depth]
        is_given_otherwise = depth == 0 and (name in tool.fixed or is_id(name))
        member = path[: depth + 1]
        return member if is_replaced and not is_given_otherwise and _can_set(tool, prefix + member) else None
    return None


def _can_set(tool: Blueprint, path: Path) -> bool:
    """A field that the body can't hold, such as the time of the last change, is the server's to keep."""
    if tool.layout.body is None:
        return False
    node: Node = tool.table[tool.layout.body]
    for step in path:
        if step == EACH:
            node = tool.table[node.get("items", ANYTHING)]
            continue
        members = members_of(tool.table, node)
        if not members:
            return True
        if step not in members:
            return False
        node = tool.table[members[step][0]]
    return not node.keys() & {"readOnly", "never"}


def _label(prefix: Path, path: Path) -> str:
    return ".".join(prefix + path).replace(f".{EACH}", EACH) or "body"
