"""Tells our mask from anyone else's three stars, by the characters that stood beside it in a reply."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from apim_tools.http.secrets import MASK, Secrets
from apim_tools.reply.decoding import parse
from apim_tools.storage.digests import digest
from apim_tools.toolset.workspace.fields import leaves

_IS_MASKED = f"holds {MASK} where a reply had a secret, and would replace the secret. You can't send this value"

_ALONE = "alone:"
_CONTEXT_CHARS = 12
_LEAST_CONTEXT_CHARS = 2
_MOST_MASKS = 2000
_ANY_MASK = re.compile(re.escape(MASK))
# Emphasis, a rule between paragraphs, a row of stars, and stars within a word.
_ORDINARY_STARS = re.compile(r"\*{3}\w[^*\n]*(?<!\s)\*{3}|(?<=\n)[ \t]*\*{3}[ \t]*(?=\r?\n)|\*{4,}|\w\*{3}|\*{3}\w")


class WatchedSecrets(Secrets):
    """The same secrets, which also notice the stars that a reply had before it was masked."""

    def __init__(self, secrets: Secrets) -> None:
        vars(self).update(vars(secrets))
        self._with_stars: list[str] = []

    def mask(self, text: str) -> str:
        if MASK in text:
            self._with_stars.append(text)
        return super().mask(text)

    def servers_own(self) -> set[str]:
        """The fingerprints of the stars that the server sent."""
        found: set[str] = set()
        for text in self._with_stars:
            data = text
            with suppress(ValueError, RecursionError):
                data = parse(text)
            found.update(fingerprints(data))
        return found


def fingerprints(data: Any) -> Iterator[str]:
    """For each mask, digests of it with what is before and after it, or of its place where it is alone."""
    for place, value in leaves(data):
        if not isinstance(value, str):
            continue
        for start in _starts(value):
            contexts = [each for each in _contexts(value, start, _CONTEXT_CHARS) if _is_telling(each)]
            yield from map(digest, contexts) if contexts else [f"{_ALONE}{digest(place)}"]


def masks_in(arguments: dict[str, Any], seen: Collection[str]) -> Iterator[tuple[str, str]]:
    """The places that hold a mask which was `seen`. After one that was alone, so do all stars that stand alone."""
    was_alone = _ALONE in map(mask_of, seen)
    for place, value in leaves(arguments):
        if not isinstance(value, str) or MASK not in value:
            continue
        is_alone = was_alone and MASK in _ORDINARY_STARS.sub("", value)
        if is_alone or any(digest(context) in seen for context in _all_contexts(value)):
            yield place, _IS_MASKED


def mask_of(fingerprint: str) -> str:
    """The fingerprint, less the place of a mask that is alone."""
    return _ALONE if fingerprint.startswith(_ALONE) else fingerprint


def _starts(text: str) -> Iterator[int]:
    return (match.start() for match in islice(_ANY_MASK.finditer(text), _MOST_MASKS))


def _contexts(text: str, start: int, length: int) -> tuple[str, str]:
    end = start + len(MASK)
    return text[max(start - length, 0) : end], text[start : end + length]


def _all_contexts(text: str) -> Iterator[str]:
    """A value may have been put into a longer text, so its context may have had any length."""
    for start in _starts(text):
        before, after = _contexts(text, start, _CONTEXT_CHARS)
        yield from (before[index:] for index in range(len(before) - len(MASK)))
        yield after


def _is_telling(context: str) -> bool:
    """A short word after the stars, as in "*** daily", could as well follow Markdown's."""
    if context.endswith(MASK):
        return len(context.removesuffix(MASK).strip()) >= _LEAST_CONTEXT_CHARS
    return len(context) == len(MASK) + _CONTEXT_CHARS
