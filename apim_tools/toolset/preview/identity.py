"""Which members of an object say what it is: for a `DELETE`, to match items, and where a name stands for it."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from apim_tools.schema.argument_names import spelling
from apim_tools.toolset.preview.fields import Field, Missing, Path, is_name, is_objects

_NAMES = ("name", "login", "username", "title", "slug", "key", "email", "fullname", "displayname", "filename")
_IDS = ("id", "uid", "uuid", "guid", "number", "sku", "sha")
_TEXTS = ("subject", "summary", "label", "body", "text")
_HOLDERS = ("metadata", "attributes")
_ITEM_KEYS = ("id", "name")


def identifying(record: Any, path_names: Collection[str] = ()) -> list[Field]:
    """What a `DELETE` shows. A list is identified by its items, and a record without a name by its text."""
    if isinstance(record, list):
        return [Field((), [_short_name(item) for item in record], Missing.REMOVED)]
    if not isinstance(record, dict):
        return []
    fields = [Field(path, value, Missing.REMOVED) for path, value in _identifiers(record, path_names)]
    if fields and not any(spelling(str(field.path[-1])) in _NAMES for field in fields):
        texts = [name for name in _TEXTS if isinstance(record.get(name), str)]
        fields += [Field((name,), record[name], Missing.REMOVED) for name in texts[:1]]
    lists = [name for name, value in record.items() if is_objects(value)]
    if not fields and len(lists) == 1:
        return [Field((lists[0],), [_short_name(item) for item in record[lists[0]]], Missing.REMOVED)]
    return fields


def has_identity(record: dict[str, Any]) -> bool:
    return any(_identifiers(record, ()))


def item_key(*lists: Sequence[dict[str, Any]]) -> str | None:
    """The member that tells the items of each list apart."""
    return next((key for key in _ITEM_KEYS if all(tells_apart(key, items) for items in lists)), None)


def tells_apart(key: str, items: Sequence[dict[str, Any]]) -> bool:
    return len({str(item[key]) for item in items if is_name(item.get(key))}) == len(items)


def member_meant(objects: Sequence[dict[str, Any]], given: Sequence[Any]) -> str | None:
    """The member of these objects that the given names or ids stand for."""
    spelled = {spelling(name): name for name in objects[0]}
    keys = [spelled[name] for name in (*_NAMES, *_IDS) if name in spelled]
    keys = [key for key in keys if all(is_name(each.get(key)) and each[key] != "" for each in objects)]
    wanted = set(map(str, given))
    matching = [key for key in keys if any(str(each[key]) in wanted for each in objects)]
    of_same_type = [key for key in keys if given and isinstance(objects[0][key], str) == isinstance(given[0], str)]
    return next(iter(matching or of_same_type or keys), None)


def _identifiers(record: dict[str, Any], path_names: Collection[str]) -> Iterator[tuple[Path, Any]]:
    wanted = {*_NAMES, *_IDS, *map(spelling, path_names)}
    holders: dict[Path, Any] = {(): record, **{(name,): record.get(name) for name in _HOLDERS}}
    for path, holder in holders.items():
        for name, value in holder.items() if isinstance(holder, dict) else ():
            if is_name(value) and value != "" and spelling(name).lstrip("_") in wanted:
                yield (*path, name), value


def _short_name(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    found = {spelling(str(path[-1])).lstrip("_"): value for path, value in _identifiers(item, ())}
    return next((found[name] for name in (*_NAMES, *_IDS) if name in found), "(unnamed)")
