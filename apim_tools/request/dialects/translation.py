"""One tool in one dialect: the schema that a model is shown, and the conversion of its arguments."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from msgspec import Struct
from msgspec.json import decode, encode

from apim_tools.model.operation import Node, Operation, SchemaTable
from apim_tools.request.arguments.repair import from_json
from apim_tools.request.dialects.dropped_nulls import noting_dropped_nulls
from apim_tools.request.dialects.set_null import Field, SetNull, is_merge_patch
from apim_tools.request.dialects.values import Converter
from apim_tools.schema.dialects.outside_json import marked
from apim_tools.schema.dialects.schemas import WRITERS
from apim_tools.schema.dialects.shapes import Form, Shape, arguments_form
from apim_tools.schema.fitting import Fitter
from apim_tools.schema.layout import Layout
from apim_tools.schema.portable import Schema

DIALECTS = ("portable", *WRITERS)
_SMALLEST_CUT = 0.95


class Portable(Struct, frozen=True, gc=False):
    """A tool's arguments before any dialect, and so without `set_null`."""

    root: Node
    schema: bytes
    max_bytes: int


def needs_translation(dialect: str, operation: Operation) -> bool:
    return dialect != "portable" or is_merge_patch(operation)


class Translation:
    def __init__(
        self, dialect: str, portable: Portable, table: SchemaTable, operation: Operation, layout: Layout
    ) -> None:
        self._table = table
        self._operation = operation
        self._layout = layout
        self._root = portable.root
        self._is_merge_patch = is_merge_patch(operation)
        self._writer = WRITERS.get(dialect)
        self._converter = Converter(null_is_absent=dialect == "strict")
        self._set_null = SetNull(table, operation, layout, portable.root)
        self._shape, schema = self._fitted(portable, kept_levels=2 if layout.places is None else 1)
        self._has_set_null = self._set_null.name in schema["properties"]
        self.schema = encode(schema)

    def check(self, arguments: Any, check_plain: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        """Valid arguments, which a second check leaves as they are. Raises `ArgumentError`.

        They are plain, for predicates and reviewers to read, and keep `set_null` beside the nulls that it made.
        """
        plain, fields = self._read(arguments)
        checked = check_plain(self._set_null.applied(plain, fields, for_check=True))
        stable: dict[str, Any] = self.from_plain(self._set_null.applied(checked, fields))
        stable = stable | self._listed(fields)
        if self._is_merge_patch:
            return noting_dropped_nulls(self._set_null.in_body(arguments), stable, self._set_null.name)
        return stable

    def to_send(self, checked: Mapping[str, Any]) -> dict[str, Any]:
        """The plain form of what `check` gave."""
        return self._set_null.applied(*self._read(checked))

    def to_plain(self, arguments: Any) -> Any:
        return self._converter.plain(self._shape, arguments)

    def from_plain(self, arguments: Any) -> Any:
        return self._converter.stable(self._shape, arguments)

    def to_portable(self, arguments: Any) -> Any:
        """Unchecked arguments, as the same tool takes them in the portable dialect. Raises `ArgumentError`."""
        plain, fields = self._read(arguments)
        return (
            plain | self._listed(fields) if self._is_merge_patch and fields else self._set_null.applied(plain, fields)
        )

    def _read(self, arguments: Any) -> tuple[Any, list[Field]]:
        arguments = from_json(arguments, dict)
        if not isinstance(arguments, Mapping):
            return arguments, []
        arguments = dict(arguments)
        fields = self._set_null.fields(arguments.pop(self._set_null.name, None)) if self._has_set_null else []
        return self.to_plain(arguments), fields

    def _listed(self, fields: list[Field]) -> dict[str, list[str]]:
        return {self._set_null.name: [field.text for field in fields]} if fields else {}

    def _fitted(self, portable: Portable, kept_levels: int) -> tuple[Shape, Schema]:
        """A dialect takes more bytes, so the portable schema is cut further until the result is within the budget."""
        source = portable.schema
        room = portable.max_bytes
        while True:
            shape, schema = self._translated(decode(source))
            size = len(encode(schema))
            fits = size <= portable.max_bytes and (self._writer is None or self._writer.accepts(schema))
            if fits or len(source) > room:  # Only the bare arguments are past the room that they were given.
                return shape, schema
            room = int(len(source) * min(_SMALLEST_CUT, portable.max_bytes / size))
            source = Fitter(self._table, room).fit(self._root, kept_levels)

    def _translated(self, portable: Schema) -> tuple[Shape, Schema]:
        if self._writer is None:
            portable["properties"][self._set_null.name] = self._set_null.schema(None)
            return Shape([]), portable
        form = arguments_form(self._table, self._layout, self._root, portable)
        form = shown = marked(form, self._operation, self._layout)
        if set_null := self._set_null.schema(form if self._writer.strict else None):
            paths = Form("array", set_null, items=Shape([Form("string", {})]))
            shown = replace(form, members={**form.members, self._set_null.name: Shape([paths])})
        return Shape([form]), self._writer.form(shown)
