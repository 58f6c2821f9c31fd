"""Keeps the pieces of an address out of the cache, since any of them may be a key."""

import re
from collections.abc import Iterable
from hashlib import sha256
from urllib.parse import unquote

_PIECE = re.compile(r"""[^/\\?&=:@#\s'"]{6,}""")


def pieces_of(address: str) -> frozenset[bytes]:
    pieces = {*_PIECE.findall(address), *_PIECE.findall(unquote(address))}
    return frozenset(piece.encode(errors="replace") for piece in pieces)


class Placeholders:
    """Stands in for each piece, so that only a reader who has the pieces and the entry's key can fill them in again."""

    def __init__(self, pieces: Iterable[bytes], key: str) -> None:
        longest_first = sorted(pieces, key=lambda piece: (-len(piece), piece))
        mark = sha256(b"placeholder" + key.encode(errors="replace")).digest()[:8]
        self._pairs = [(piece, mark + number.to_bytes(2)) for number, piece in enumerate(longest_first)]

    def hide(self, data: bytes) -> bytes:
        for piece, placeholder in self._pairs:
            data = data.replace(piece, placeholder)
        return data

    def fill(self, data: bytes) -> bytes:
        for piece, placeholder in reversed(self._pairs):
            data = data.replace(placeholder, piece)
        return data
