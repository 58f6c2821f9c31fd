"""Finds the required parameters that only repeat the caller's credential, as Slack's `token` does.

A model has no such value, so they are made optional. A call without one is refused only if its route has no credential.
"""

import re

from msgspec.structs import replace

from apim_tools.model.operation import Node, Operation, Place, SchemaTable, add

_NAME = re.compile(r"(x[-_]?)?(?P<kind>(access|o?auth|api|bearer|private)[-_]?)?(token|key)", re.IGNORECASE)
_ABOUT_THE_CALLER = re.compile(
    r"\W*((the|an?|your|valid|user|bot|personal)\s+)*"
    r"(auth(entication|ori[sz]ation)?|access|api|oauth ?2?( access)?|bearer)[ -](token|key)\b",
    re.IGNORECASE,
)
# An operation that acts on a token needs to be told which.
_ABOUT_ANOTHER = re.compile(
    r"\bto (be )?(revok|introspect|inspect|check|verif|validat|exchang|delet|refresh|stor|sav)"
    r"|\b(third.party|device)\b",
    re.IGNORECASE,
)
_PATH_OF_TOKENS = re.compile(r"tokens?\b|keys?\b|introspect|/revoke", re.IGNORECASE)
_NOTE = "Leave it out unless you are asked for it: the application sends its own credential."


def with_optional_credentials(table: SchemaTable, operation: Operation) -> Operation:
    found = _required_credentials(table, operation)
    if not found or _PATH_OF_TOKENS.search(operation.path):
        return operation
    noted = {place: _noted(table, table[index]) for place, index in found.items()}
    parameters = tuple(
        replace(p, required=False, schema=noted[p.location, p.name]) if (p.location, p.name) in noted else p
        for p in operation.parameters
    )
    body = operation.body
    members = {name: index for (location, name), index in noted.items() if location == "body"}
    if body and members:
        node = table[body.schema]
        required = [name for name in node["required"] if name not in members]
        node = {**node, "properties": node["properties"] | members, "required": required}
        body = replace(body, schema=add(table, node))
    return replace(operation, parameters=parameters, body=body, credential_places=tuple(found))


def _required_credentials(table: SchemaTable, operation: Operation) -> dict[Place, int]:
    """Each one's place and schema."""
    found = {
        (p.location, p.name): p.schema
        for p in operation.parameters
        if p.required and p.location != "path" and _is_credential(p.name, table[p.schema])
    }
    body = operation.body
    if body and body.kind in ("form", "multipart"):
        node = table[body.schema]
        for name, index in node.get("properties", {}).items():
            if name in node.get("required", ()) and _is_credential(name, table[index]):
                found["body", name] = index
    return found


def _is_credential(name: str, node: Node) -> bool:
    """A bare `token` may as well be an invitation's, so its description must say what it is."""
    named = _NAME.fullmatch(name)
    if named is None:
        return False
    description = node.get("description", "")
    if not description:
        return bool(named["kind"])
    return bool(_ABOUT_THE_CALLER.match(description)) and not _ABOUT_ANOTHER.search(description)


def _noted(table: SchemaTable, node: Node) -> int:
    return add(table, {**node, "description": f"{node.get('description', '')} {_NOTE}".lstrip()})
