"""Takes fixed arguments out of a body's schema."""

from collections.abc import Collection

from apim_tools.openapi.model import Table, add

_DEEPEST_UNION = 4


def without(table: Table, index: int, names: Collection[str], found: set[str], depth: int = 0) -> int:
    """The body's schema less these top-level properties, in each of its alternatives. Adds those met to `found`."""
    node = dict(table[index])
    met = [name for name in names if name in node.get("properties", ())]
    found.update(met)
    if met:
        node["properties"] = {name: child for name, child in node["properties"].items() if name not in met}
        node["required"] = [name for name in node.get("required", ()) if name not in met]
        node["minProperties"] = max(0, node.get("minProperties", 0) - len(met))
        rules = node.get("dependentRequired", {})
        node["dependentRequired"] = {name: [o for o in others if o not in met] for name, others in rules.items()}
        node = {key: value for key, value in node.items() if value or key not in _MAY_EMPTY}
    if "anyOf" in node and depth < _DEEPEST_UNION:
        node["anyOf"] = [without(table, branch, names, found, depth + 1) for branch in node["anyOf"]]
    return index if node == table[index] else add(table, node)


_MAY_EMPTY = ("properties", "required", "minProperties", "dependentRequired")
