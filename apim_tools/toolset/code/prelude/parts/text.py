"""Formatting, where the sandbox pads a value that CPython refuses to, and what it lacks of `str` and `string`."""

import datetime
import decimal
import re
from typing import Any

__all__ = [
    "ascii_letters",
    "ascii_lowercase",
    "ascii_uppercase",
    "digits",
    "format_text",
    "formatted",
    "maketrans",
    "punctuation",
    "translate",
    "whitespace",
]

ascii_lowercase = "abcdefghijklmnopqrstuvwxyz"
ascii_uppercase = ascii_lowercase.upper()
ascii_letters = ascii_lowercase + ascii_uppercase
digits = "0123456789"
punctuation = "".join([chr(code) for code in range(33, 127) if not chr(code).isalnum()])
whitespace = " \t\n\r\v\f"

_TAKE_A_FORMAT = (str, int, float, complex, decimal.Decimal, datetime.date, datetime.time)


def formatted(value: Any, spec: str = "") -> str:
    if spec and not isinstance(value, _TAKE_A_FORMAT):
        raise TypeError(f"unsupported format string passed to {type(value).__name__}.__format__")
    return format(value, spec)


def format_text(*given: Any, **kwargs: Any) -> Any:
    template, *args = given  # A field may be named `template`.
    text = template.format(*args, **kwargs)
    position = 0
    for name, path, rest in (
        re.findall(r"\{\{|\{(\w*)([^{}:!]*)(:[^}]|.)", template) if isinstance(template, str) else ()
    ):
        if len(rest) == 2:
            value = kwargs[name] if name in kwargs else args[int(name or position)]
            for key, attribute in re.findall(r"\[([^\]]*)\]|\.(\w+)", path):
                value = getattr(value, attribute) if attribute else value[int(key) if key.isdigit() else key]
            formatted(value, "" if isinstance(value, _TAKE_A_FORMAT) else rest)
        if rest and not name:
            position += 2 if rest == ":{" else 1
    return text


def maketrans(owner: Any, old: Any, *more: str) -> Any:
    if owner is not str and not isinstance(owner, str):
        return owner.maketrans(old, *more)
    if not more:
        return {ord(key) if isinstance(key, str) else key: value for key, value in old.items()}
    table = {ord(key): ord(value) for key, value in zip(old, more[0], strict=True)}
    return {**table, **dict.fromkeys(map(ord, "".join(more[1:])))}


def translate(text: Any, *args: Any) -> Any:
    if not isinstance(text, str):
        return text.translate(*args)
    [table] = args
    mapped = [table.get(ord(char), char) for char in text]
    return "".join([chr(each) if isinstance(each, int) else each or "" for each in mapped])
