"""A body that a call gives as CSV, JSON Lines or other text, where its `Content-Type` argument says so."""

from typing import Any

from msgspec.structs import replace

from apim_tools.model.operation import CONTENT_TYPE, Body, value_key
from apim_tools.openapi import media
from apim_tools.request.arguments.problems import Problem

TYPE_KEY = value_key("header", CONTENT_TYPE)
"""The key of the `Content-Type` argument among a call's values."""


def in_chosen_type(body: Body, values: dict[str, Any]) -> Body:
    chosen = values.get(TYPE_KEY)
    if chosen not in body.text_types:
        return body
    return replace(body, media_type=chosen, kind=media.kind_of(chosen))


def type_problems(body: Body, values: dict[str, Any]) -> list[Problem]:
    """Text is never sent as a JSON string, nor JSON under the name of another type."""
    if "body" not in values:
        return []
    chosen = in_chosen_type(body, values)
    is_text = isinstance(values["body"], str)
    if is_text and chosen.kind == "json":
        choices = " or ".join(body.text_types)
        return [Problem((TYPE_KEY,), f"the body is not a JSON object or array, so say whether it is {choices}")]
    if not is_text and chosen.kind in ("text", "xml"):
        return [Problem(("body",), f"must be a string of {chosen.media_type}")]
    return []
