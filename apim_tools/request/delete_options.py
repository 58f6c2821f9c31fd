"""Kubernetes ignores the query of a DELETE that has a body, so a `dryRun` there alone would delete for real."""

from typing import Any

from apim_tools.model.operation import Operation, SchemaTable, types_of, value_key


def with_delete_options(table: SchemaTable, operation: Operation, values: dict[str, Any]) -> dict[str, Any]:
    """The values, with each query parameter repeated in a body of `DeleteOptions` that has a place for it."""
    body = operation.body
    if body is None or not body.name.endswith("DeleteOptions") or not isinstance(values.get("body"), dict):
        return values
    options = dict(values["body"])
    for name, index in table[body.schema].get("properties", {}).items():
        value = values.get(value_key("query", name))
        if value is not None and options.get(name) in (None, []):
            needs_list = "array" in types_of(table[index]) and not isinstance(value, list)
            options[name] = [value] if needs_list else value
    return values | {"body": options}
