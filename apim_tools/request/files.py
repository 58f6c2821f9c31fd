"""A file that a model gave by its content, or by a handle."""

import base64
import posixpath
import re
from dataclasses import dataclass
from functools import cache
from mimetypes import MimeTypes
from typing import Any

from apim_tools.http.upload import Upload
from apim_tools.request.arguments.problems import Unsendable

OCTETS = "application/octet-stream"

_FOLDERS = re.compile(r"(?:\S*|(?:[/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]|file:).*)[/\\]")
_LONGEST_PATH = 4096
_ONLY_A_PATH = (
    "is only the file's path, and no tool can read a path. Give the file's handle (ref:...) if you have one, its text "
    'as "content", or its bytes as "base64"; else ask the user for it. To send this very text, give it as "base64"'
)


@dataclass(frozen=True)
class File:
    name: str | None
    body: bytes | Upload
    own_type: str = OCTETS

    def media_type(self, declared: str | None) -> str:
        """The declared type. If several or a range are declared, the file's own type or its extension chooses."""
        choices = [choice.strip() for choice in (declared or "*/*").split(",")]
        own = guessed_type(self.name) if self.own_type == OCTETS else self.own_type
        return own if own in choices or "*" in choices[0] else choices[0]


class FileHandle(str):
    """A handle as a file's `content`, with the file that it stands for. No JSON value is one, so none is forged."""

    file: File


def guessed_type(filename: str | None) -> str:
    return _known_types().get(posixpath.splitext(filename or "")[1].lower(), OCTETS)


@cache
def _known_types() -> dict[str, str]:
    lines = dict.fromkeys([".ndjson", ".jsonl"], "application/x-ndjson")
    return {".md": "text/markdown", ".webp": "image/webp"} | lines | MimeTypes().types_map[True]


def plain_name(filename: str | None) -> str | None:
    """The name without its folders."""
    return re.split(r"[/\\]", filename or "")[-1] or None


def looks_like_file(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() in ({"filename", "content"}, {"filename", "base64"})


def read_file(value: Any, path: tuple[Any, ...]) -> File:
    given = {key: value.get(key) for key in ("content", "base64")} if isinstance(value, dict) else {}
    if isinstance(handle := given.get("content"), FileHandle):
        return handle.file
    texts = {key: text for key, text in given.items() if isinstance(text, str)}
    if len(texts) == 2 and not all(texts.values()):  # A model may fill in the member that it doesn't need.
        del texts["base64" if not texts["base64"] else "content"]
    if len(texts) != 1:
        raise Unsendable(path, 'a file is {"filename": ..., "content": "text"} or {"filename": ..., "base64": ...}')
    name = str(value["filename"]) if value.get("filename") else None
    if "content" in texts:
        if _is_path_to(plain_name(name), texts["content"]):
            raise Unsendable((*path, "content"), _ONLY_A_PATH)
        return File(name, texts["content"].encode())
    compact = "".join(texts["base64"].split()).rstrip("=")
    try:
        return File(name, base64.b64decode(compact + "=" * (-len(compact) % 4), b"-_", validate=True))
    except ValueError:
        raise Unsendable((*path, "base64"), "is not valid base64") from None


def _is_path_to(name: str | None, content: str) -> bool:
    """True for "/home/me/My Pictures/cup.png" and "cup.png", and false for "See pictures/cup.png"."""
    if not name or len(content) > _LONGEST_PATH or not (content := content.strip()).endswith(name):
        return False
    folders = content.removesuffix(name)
    return bool(_FOLDERS.fullmatch(folders)) if folders else "." in name
