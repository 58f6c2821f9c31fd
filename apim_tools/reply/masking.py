"""The mask step: secrets are taken out of a response's headers and content. JSON stays JSON."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import httpx

from apim_tools.http.secrets import MASK, Secrets
from apim_tools.http.spool import Spool
from apim_tools.model.content import Content
from apim_tools.reply.decoding import compact, parse

_OVERLAP_BYTES = 2**16  # More than any spelling of a secret takes.
_MASKED_NUMBER = re.compile(r"([:,\[])[-\d.]*+\*\*\*[\d.*]*+(?=[,\]}])")


def mask_headers(headers: httpx.Headers, secrets: Secrets) -> httpx.Headers:
    """Cookies are dropped too, because they stand for the user's session."""
    lines = b"\n".join(map(b":".join, headers.raw))
    if secrets.mask_bytes(lines) == lines and b"set-cookie" not in lines.lower():
        return headers
    pairs = [pair for pair in headers.raw if pair[0].lower() != b"set-cookie"]
    return httpx.Headers([(secrets.mask_bytes(name), secrets.mask_bytes(value)) for name, value in pairs])


def is_masked(headers: httpx.Headers) -> bool:
    return any(MASK.encode() in value for _, value in headers.raw)


def mask(content: Content, secrets: Secrets) -> Content:
    """The same object where it holds no secret."""
    if content.kind == "binary":
        data = secrets.mask_bytes(content.data)
        return content if data == content.data else content._replace(data=data)
    if (text := secrets.mask(content.text)) == content.text:
        return content
    if content.kind == "text":
        return content._replace(
            data=secrets.mask_bytes(content.data) if type(content.data) is bytes else text, text=text
        )
    with suppress(ValueError):
        return content._replace(data=parse(text), text=text)
    with suppress(ValueError):  # A secret that was a number has left a mask that needs quotes.
        text = _MASKED_NUMBER.sub(lambda number: f'{number[1]}"{MASK}"', text)
        return content._replace(data=parse(text), text=text)
    try:  # A secret overlapped an escape, so only the slow way, value by value, keeps the JSON valid.
        masked = _masked_value(content.data, secrets)
    except RecursionError:
        return content._replace(kind="text", data=text, text=text)
    return content._replace(data=masked, text=compact(masked))


def _masked_value(value: Any, secrets: Secrets) -> Any:
    if isinstance(value, dict):
        return {secrets.mask(key): _masked_value(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked_value(item, secrets) for item in value]
    if isinstance(value, str):
        return secrets.mask(value)
    return value if secrets.mask(str(value)) == str(value) else MASK


class MaskedDownload:
    """A body without its secrets, chunk by chunk. The end of each is held back, as a secret may lie across two."""

    def __init__(self, spool: Spool, secrets: Secrets) -> None:
        self._spool = spool
        self._secrets = secrets
        self.masked = False

    def __len__(self) -> int:
        return len(self._spool)

    def __iter__(self) -> Iterator[bytes]:
        held = b""
        for chunk in self._spool:
            plain = held + chunk
            masked = self._secrets.mask_bytes(plain)
            self.masked |= masked != plain
            held = masked[-_OVERLAP_BYTES:]
            yield masked[:-_OVERLAP_BYTES]
        yield held
