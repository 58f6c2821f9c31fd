"""A gateway's management API, and the replies that it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

import httpx
from pydantic import BaseModel, ConfigDict, ValidationError, WrapValidator, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import from_json

from apim_tools.base.errors import SettingsError, SourceError
from apim_tools.generate.sources.errors import StatusError, logger
from apim_tools.generate.sources.remote import Remote, Verdict, parse_url
from apim_tools.http.auth_flow import Auth
from apim_tools.http.urls import origin

_MAX_PAGES = 1_000
_LONGEST_ERROR = 2**14

R = TypeVar("R", bound="Record")
T = TypeVar("T")


class Record(BaseModel):
    """Part of a reply. Unknown fields are ignored, and null counts as absent."""

    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, value: Any) -> Any:
        return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else value


class CamelRecord(Record):
    model_config = ConfigDict(alias_generator=to_camel)


@dataclass(frozen=True)
class _Malformed:
    cause: str


def _or_malformed(value: Any, validate: Callable[[Any], Any]) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        name = value.get("name") or value.get("id") if isinstance(value, dict) else None
        return _Malformed(f"{name}: {_cause(error)}" if isinstance(name, str) else _cause(error))


Item = Annotated[T, WrapValidator(_or_malformed)]
"""An item of a page. One that can't be read fails no other, and `Management.readable` leaves it out."""


def _cause(error: ValidationError) -> str:
    first = error.errors(include_input=False)[0]
    return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))


class Management:
    """The credential goes to the root's origin, and nowhere else."""

    def __init__(
        self,
        label: str,
        root: str,
        auth: Auth | None,
        advice: Mapping[int, str],
        verdict: Verdict,
        transport: httpx.BaseTransport | None,
    ) -> None:
        url = parse_url(root, f"the url= of {label}")
        self._root = Remote(f"{label} at {origin(url)}", url, auth, advice, verdict=verdict, transport=transport)

    @property
    def address(self) -> str:
        """The root as it was given, so never for a message."""
        return str(self._root.url)

    def get(self, route: str, query: Mapping[str, str]) -> bytes:
        root = self._root.url
        return self._get(root.copy_with(raw_path=root.raw_path.rstrip(b"/") + route.encode()).copy_merge_params(query))

    def follow(self, link: str, defaults: Mapping[str, str]) -> bytes:
        """The page at a link that a reply gave."""
        url = parse_url(link, f"a link from {self._root.label} to the next page", self._root.url)
        if origin(url) != origin(self._root.url):
            raise SourceError(
                f"{self._root.label} continues a list at another origin, {origin(url)}, "
                "to which its credential is not sent. Check url=."
            )
        missing = {name: value for name, value in defaults.items() if name not in url.params}
        return self._get(url.copy_merge_params(missing) if missing else url)

    def read(self, model: type[R], content: bytes) -> R:
        try:
            return model.model_validate_json(content.removeprefix(b"\xef\xbb\xbf").strip() or b"{}")
        except ValidationError as error:
            cause = _cause(error)
        if content.lstrip().startswith(b"<"):
            cause = "it is a web page, perhaps one for signing in"
        raise self._unreadable(cause)

    def pages(self, page_at: Callable[[str], tuple[Sequence[T], str]]) -> list[T]:
        return self.readable(all_pages(self._root.label, page_at, "url="))

    def readable(self, items: Sequence[T], member: str = "") -> list[T]:
        """`member` is the list's name in the reply."""
        causes = [item.cause for item in items if isinstance(item, _Malformed)]
        if causes and len(causes) == len(items):  # A reply of another shape must not pass for an empty list.
            raise self._unreadable(f"{member}.0.{causes[0]}" if member else causes[0])
        for cause in causes:
            logger.warning("%s listed an item that cannot be read (%s). It is left out.", self._root.label, cause)
        return [item for item in items if not isinstance(item, _Malformed)]

    def absence(self, cause: str) -> StatusError:
        """A success that lacks what was asked for, which callers treat as they do a 404."""
        error = StatusError(f"{self._root.label} did not give what was asked for ({cause}). {self._root.advice[404]}")
        error.status = 404
        error.cause = cause
        error.retry_after = None
        return error

    def _unreadable(self, cause: str) -> SourceError:
        return SourceError(
            f"{self._root.label} gave a reply that cannot be read ({cause}). Check url= and the credential."
        )

    def _get(self, url: httpx.URL) -> bytes:
        return replace(self._root, url=url).get({"Accept": "application/json"}).content


def all_pages(label: str, page_at: Callable[[str], tuple[Sequence[T], str]], setting: str) -> list[T]:
    """`page_at(position)` gives a page's items and the next position. "" comes before the first and after the last."""
    items: list[T] = []
    position = ""
    visited = set[str]()
    while position not in visited and len(visited) < _MAX_PAGES:
        visited.add(position)
        found, position = page_at(position)
        items += found
        if not position:
            return items
    raise SourceError(f"{label} gives a list whose pages never end. Check {setting}.")


def required(value: object, gateway: str, what: str) -> str:
    """An environment variable that is not set is the usual cause."""
    if isinstance(value, str) and value.strip():
        return value
    raise SettingsError(f"{gateway} was given {value!r} as its first argument. Give {what}, as text.")


def error_body(response: httpx.Response) -> Any:
    """The reply as JSON, where it is short enough to be an error's; else None."""
    try:
        return from_json(response.content) if len(response.content) < _LONGEST_ERROR else None
    except ValueError:
        return None
