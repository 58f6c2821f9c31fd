"""References that .NET writes relative to a schema, and not to the document: `#/components/schemas/#/items`."""

import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from apim_tools.openapi.document import Document, member_of, pointer_keys
from apim_tools.openapi.files import Unresolved, objects
from apim_tools.openapi.values import text

_RELATIVE = re.compile(
    r"(?:#/components/schemas/)?#(/(?:properties|items|additionalProperties|(?:any|one|all)Of)\b.*)?"
)


def is_relative(reference: str) -> bool:
    return _RELATIVE.fullmatch(reference) is not None


class RelativeReferences:
    def __init__(self, document: Document) -> None:
        self._document = document
        self.root: Any = None
        """The schema of the body or parameter that is being read."""
        self.met = False
        """Whether the document has any. If so, two schemas with the same text may mean different things."""

    def target(self, holder: dict[str, Any]) -> Any:
        """Starts from the schema that holds the reference, else from the one being read, else from any other."""
        self.met = True
        keys = pointer_keys(holder["$ref"].rpartition("#")[2])
        for start in (self._owners.get(id(holder)), self.root, *(self._components if keys else ())):
            found = start
            for key in keys:
                found = member_of(self._behind(found), key)
            if isinstance(found, dict) and found is not holder:
                return found
        return None

    def _behind(self, schema: Any) -> Any:
        """The pointer was made before schemas were moved into components, so it passes through references."""
        if isinstance(schema, dict) and "$ref" in schema:
            with suppress(Unresolved):
                return self._document.target(text(schema["$ref"]), fetch=False)
        return schema

    @cached_property
    def _components(self) -> list[Any]:
        home = self._document.dialect.schemas
        return [self._behind({"$ref": f"{home}/{name}"}) for name in self._document.section(*home.split("/")[1:])]

    @cached_property
    def _owners(self) -> dict[int, Any]:
        return {id(node): schema for schema in self._components for node in objects(schema) if "$ref" in node}
