"""Walks a body beside its record, and gives each field that the body sets, removes or leaves out."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any

from apim_tools.model.operation import ANYTHING, Node
from apim_tools.openapi import media
from apim_tools.request.styles import as_text
from apim_tools.schema.inlining import branches, members_of, other_values
from apim_tools.toolset.preview import kubernetes
from apim_tools.toolset.preview.fields import ABSENT, Field, Item, Missing, Path, is_name, is_number, is_objects, same
from apim_tools.toolset.preview.identity import item_key, member_meant, tells_apart
from apim_tools.toolset.preview.write import Write

_DELETE_VALUES = "$deleteFromPrimitiveList/"


class Way(Enum):
    """How a server takes a part of a body."""

    UPDATE = auto()
    """Members that are not named stay."""
    MERGE = auto()
    """A merge patch (RFC 7396): null removes a member, and a list is replaced."""
    STRATEGIC = auto()
    """A merge patch in which some lists are merged too."""
    REPLACE = auto()
    """Members that are not named go, as within a list that a merge patch replaces."""
    PUT = auto()
    """Members that are not named may go."""


def way_of(write: Write) -> Way:
    if media.essence(write.media_type) == media.STRATEGIC_PATCH or is_apply(write):
        return Way.STRATEGIC
    if media.is_merge_patch(write.media_type):
        return Way.MERGE
    return Way.PUT if write.method == "PUT" else Way.UPDATE


def is_apply(write: Write) -> bool:
    return "apply-patch" in write.media_type


class Walk:
    def __init__(self, write: Write, record: Any) -> None:
        self._write = write
        self._table = write.table
        self._is_kubernetes = kubernetes.is_resource(record)
        self.reordered: list[Path] = []

    def fields(self, path: Path, before: Any, after: Any, schema: Node, way: Way) -> Iterator[Field]:
        is_unset = before is ABSENT or before is None
        if self._is_ignored(path):
            return
        if after is None and way in (Way.MERGE, Way.STRATEGIC):
            yield Field(path, before, Missing.REMOVED)
        elif isinstance(after, dict) and (isinstance(before, dict) or (is_unset and after)):
            yield from self._members(path, {} if is_unset else before, after, schema, way)
        elif isinstance(after, list) and (isinstance(before, list) or (is_unset and after)):
            yield from self._list(path, before, after, schema, way)
        elif isinstance(before, dict) and is_name(after):
            key = member_meant([before], [after])
            yield _as_texts(path, before[key], after) if key else Field(path, before, after)
        else:
            yield _as_texts(path, before, after) if self._write.is_untyped else Field(path, before, after)

    def _members(
        self, path: Path, before: dict[str, Any], after: dict[str, Any], schema: Node, way: Way
    ) -> Iterator[Field]:
        if way is Way.STRATEGIC:
            if after.get("$patch") == "delete":
                yield Field(path, before or ABSENT, Missing.REMOVED)
                return
            way = Way.REPLACE if after.get("$patch") == "replace" else way
            after = _without_directives(before, after)
            yield from _deleted_values(path, before, after)
        for name, value in after.items():
            if not name.startswith(_DELETE_VALUES):
                member = self._member_schema(schema, name) or {}
                yield from self.fields((*path, name), before.get(name, ABSENT), value, member, way)
        if way in (Way.PUT, Way.REPLACE):
            others = {name: value for name, value in before.items() if name not in after}
            yield from self._left_out(path, others, schema, Missing.LEFT_OUT if way is Way.PUT else Missing.REMOVED)

    def _left_out(self, path: Path, members: dict[str, Any], schema: Node, fate: Missing) -> Iterator[Field]:
        for name, value in members.items():
            member = self._member_schema(schema, name)
            if member is None or value in (None, "", [], {}) or self._is_kept((*path, name), value):
                continue
            if isinstance(value, dict) and any(self._member_schema(member, inner) is None for inner in value):
                yield from self._left_out((*path, name), value, member, fate)
            else:
                yield Field((*path, name), value, fate)

    def _list(self, path: Path, before: Any, after: list[Any], schema: Node, way: Way) -> Iterator[Field]:
        items = before if isinstance(before, list) else []
        if way is Way.STRATEGIC and {"$patch": "replace"} in after:
            after = [item for item in after if item != {"$patch": "replace"}]
            way = Way.REPLACE
        if way is Way.STRATEGIC and kubernetes.merges_values(path):
            yield from (Field(path, Missing.NEW_ITEM, value) for value in after if value not in items)
        elif items and is_objects(items) and all(map(is_name, after)):
            yield _by_names(path, items, after)
        elif is_objects(items) and is_objects(after) and (items or after):
            yield from self._objects(path, before, after, self._item_schema(schema), way)
        else:
            yield _as_texts(path, before, after) if self._write.is_untyped else Field(path, before, after)

    def _objects(self, path: Path, before: Any, after: list[Any], schema: Node, way: Way) -> Iterator[Field]:
        items = before if isinstance(before, list) else []
        merge_key = kubernetes.merge_key(path) if way is Way.STRATEGIC else None
        if merge_key and tells_apart(merge_key, after):
            yield from self._named_items(path, _keyed(items, merge_key), _keyed(after, merge_key), schema, way)
            return
        way = Way.REPLACE if way in (Way.MERGE, Way.STRATEGIC) else way
        key = item_key(items, after)
        if key and isinstance(before, list):
            old = _keyed(items, key)
            new = _keyed(after, key)
            yield from self._named_items(path, old, new, schema, way)
            yield from (Field((*path, item), old[item], Missing.REMOVED) for item in old if item not in new)
            if [item for item in old if item in new] != [item for item in new if item in old]:
                self.reordered.append(path)
        elif len(items) == len(after):
            for index, (item, written) in enumerate(zip(items, after, strict=True)):
                yield from self.fields((*path, index), item, written, schema, way)
        else:
            yield Field(path, before, after)

    def _named_items(
        self, path: Path, old: dict[Item, Any], new: dict[Item, Any], schema: Node, way: Way
    ) -> Iterator[Field]:
        for item, written in new.items():
            if item in old or written.get("$patch") == "delete":
                yield from self.fields((*path, item), old.get(item, {}), written, schema, way)
            else:
                yield Field((*path, item), ABSENT, written)

    def _is_ignored(self, path: Path) -> bool:
        return self._is_kubernetes and kubernetes.is_ignored(path, self._write.path)

    def _is_kept(self, path: Path, value: Any) -> bool:
        """Whether leaving the field out does nothing. The address gives some, such as the record's id."""
        is_in_address = same(self._write.path_values.get(str(path[-1]), ABSENT), value)
        return is_in_address or self._is_ignored(path) or (self._is_kubernetes and kubernetes.is_kept(path))

    def _member_schema(self, schema: Node, name: str) -> Node | None:
        """None for a member that the schema doesn't let a write set. A `readOnly` one is not among its properties."""
        declared = members_of(self._table, schema)
        if not declared:
            member = self._table[other_values(schema) or ANYTHING]
        elif name in declared:
            indices = declared[name]
            member = self._table[indices[0]] if len(indices) == 1 else {"anyOf": indices}
        else:
            return None
        return None if "never" in member else member

    def _item_schema(self, schema: Node) -> Node:
        forms = [schema, *(self._table[index] for index in branches(self._table, schema))]
        return next((self._table[form["items"]] for form in forms if "items" in form), {})


def _as_texts(path: Path, before: Any, after: Any) -> Field:
    """No change where the two differ only in type, as 5 and "5" do."""
    pairs = [(before, after)]
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        pairs = list(zip(before, after, strict=True))
    is_equal = all(_is_scalar(old) and _is_scalar(new) and as_text(old) == as_text(new) for old, new in pairs)
    return Field(path, before, before if is_equal else after)


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | bool) or is_number(value)


def _by_names(path: Path, objects: list[dict[str, Any]], names: list[Any]) -> Field:
    """A list of names is a set of references, which a server gives back in its own order."""
    key = member_meant(objects, names)
    if key is None:
        return Field(path, objects, names)
    before = sorted((each[key] for each in objects), key=str)
    return Field(path, before, before if set(map(str, before)) == set(map(str, names)) else names)


def _keyed(items: list[dict[str, Any]], key: str) -> dict[Item, Any]:
    return {Item(key, str(item.get(key))): item for item in items}


def _without_directives(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """A strategic patch's members. `$retainKeys` becomes a null for each member that it doesn't retain."""
    retained = after.get("$retainKeys")
    dropped = [name for name in before if name not in retained] if isinstance(retained, list) else []
    directives = ("$patch", "$retainKeys", "$setElementOrder/")
    return dict.fromkeys(dropped) | {name: value for name, value in after.items() if not name.startswith(directives)}


def _deleted_values(path: Path, before: dict[str, Any], after: dict[str, Any]) -> Iterator[Field]:
    for directive, values in after.items():
        name = directive.removeprefix(_DELETE_VALUES)
        if name != directive and isinstance(values, list):
            held = before[name] if isinstance(before.get(name), list) else []
            for value in values:
                yield Field(
                    (*path, name, Item("value", str(value))), value if value in held else ABSENT, Missing.REMOVED
                )
