"""Secrets: which values count as one, where a credential puts them, and how a server may spell them in its response."""

import re
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from html.entities import codepoint2name
from urllib.parse import unquote, unquote_plus

import httpx

from apim_tools.http.urls import pair_name, query_pairs

MASK = "***"

_SECRET_NAME = re.compile(
    r"key|token|secret|auth(?!or(?!i[sz]))|pass(?!enger)|(?<!as|de)sig|cookie|session|credential|assertion"
    r"|pwd|jwt|hmac|\b(pin|otp)\b",
    re.IGNORECASE,
)
_SECRET_WORD = re.compile(r"(?<![a-z])(key|token|secret|pass(word)?|bearer|basic)(?![a-z])", re.IGNORECASE)
_PROTOCOL_NAME = re.compile(
    r"^(accept|content|cache)\b|^(host|origin|referer|prefer|user-agent|connection|transfer-encoding)$"
    r"|version|date$|timestamp|locale|language|region|tenant|sha256",
    re.IGNORECASE,
)
_LABEL_NAME = re.compile(
    r"(^|[-_])(org|organi[sz]ation|company|account|project|workspace|team|customer|user|env|environment|stage|source"
    r"|channel|trace|correlation|request)([-_]?(id|name))?$",
    re.IGNORECASE,
)
# Some gateways take a client's or an application's id as its key.
_ID_NAME = re.compile(r"(?!.*(client|app|consumer)).*([-_]id|(?-i:[a-z]I[dD]))$", re.IGNORECASE)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_IRREGULARITY = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])|[+=&!#$%^*~]")
_WORD = re.compile(r"[A-Za-z0-9]+")
_FIELD = re.compile(r"""(?<![\w.-])([\w.-]{1,64}+)"?\s?[=:]\s?"?([^\s"&,;]+)""")
_PLACEHOLDER_PASSWORDS = ("x-oauth-basic", "api_token")
_ESCAPES = ("%{:02X}", "%{:02x}", r"\u{:04x}", r"\u{:04X}", r"\\u{:04x}")
_TWINS = {"+": "- ", "/": "_", " ": "+"}  # As URL-safe base64 and forms write them.
_LINE_BREAK = r"(?:\\[rn]|[\r\n]){0,2}"  # As it is, or as JSON escapes it.
_HALF_A_LINE = 30
_FEW_CLUES = 16
_LARGE_BYTES = 2**16


class Secrets:
    """What to mask: the secrets that one call sent, in any encoding, and those of other routes, as they are."""

    def __init__(self, others: Iterable[str] = ()) -> None:
        self._sent: set[str] = set()
        self._others = {_utf8(secret) for secret in others if _long_enough(secret)}

    def for_one_call(self) -> "Secrets":
        secrets = Secrets()
        secrets._others = self._others
        return secrets

    def add(self, value: str) -> None:
        if _long_enough(value):
            self._sent.add(value)

    def mask(self, text: str) -> str:
        if not (self._sent or self._others):
            return text
        masked = self.mask_bytes(raw := _utf8(text))
        return text if masked is raw else masked.decode(errors="surrogatepass")

    def mask_bytes(self, content: bytes) -> bytes:
        clues, sought = _clues_of_all(frozenset(self._sent))
        found = _found_in(content, sought | self._others)
        if not found:
            return content
        forms = {form for clue, form in clues if clue in found} | (found & self._others)
        for form in sorted(forms, key=len, reverse=True):
            content = _without(content, form, found)
        for form in {form for clue, form in clues if isinstance(form, _Base64) and clue in found and clue in content}:
            content = _without_wrapped(content, form)
        return content

    def __repr__(self) -> str:
        return "<Secrets>"


# Which values are secrets.


def secrets_in_setting(name: str, value: str) -> Iterator[str]:
    """The secrets in a route's header. An id or a label is none, because masking it would garble replies."""
    is_id = _LABEL_NAME.search(name) or (_ID_NAME.match(name) and _UUID.fullmatch(value))
    if _SECRET_NAME.search(name) or _SECRET_WORD.search(value) or (_looks_random(value) and not is_id):
        yield from _in_header(name, value)


def secrets_added(plain: httpx.Request, sent: httpx.Request, *, same_call: bool) -> Iterator[str]:
    """The secrets that a credential added to `plain` to make `sent`. `same_call` is false for a token request."""
    known = plain.headers.raw
    for name, value in sent.headers.raw:
        if (name, value) not in known:
            yield from _new_in_header(plain, name.decode("latin-1"), value.decode(errors="replace"))
    if sent.url is not plain.url:
        yield from _new_in_url(plain.url, sent.url, same_call=same_call)
    if sent.stream is not plain.stream:
        with suppress(httpx.RequestNotRead):
            before = set(_in_fields(plain.content.decode(errors="replace"))) if same_call else set()
            yield from set(_in_fields(sent.content.decode(errors="replace"))) - before


def _long_enough(value: str) -> bool:
    """Whether a value can be masked without garbling ordinary words and numbers."""
    return len(value) >= 8 or (len(value) >= 6 and not value.isalpha() and not value.isdigit())


def _looks_random(value: str) -> bool:
    """True for "a8Kq2mZx" and "9f86d081884c7d65", and false for "10002345" and "warehouse-eu1"."""
    mixed = all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", "[0-9]"))
    irregular = len(_IRREGULARITY.findall(value)) >= 4
    return len(_longest_word(value)) >= 20 or (irregular and (mixed or len(value) >= 16))


def _is_plain(name: str, value: str) -> bool:
    """Whatever a credential adds counts as a secret, unless it is as plain as a date or `X-Company-Id: 10002345`."""
    is_id = _ID_NAME.match(name) and not _looks_random(value) and not _SECRET_WORD.search(value)
    return bool(is_id or _PROTOCOL_NAME.search(name)) and not _SECRET_NAME.search(name)


@lru_cache(maxsize=1024)
def _in_header(name: str, value: str) -> tuple[str, ...]:
    """The value, and each part of it that a server may echo alone, such as the token after "Bearer"."""
    if _is_plain(name, value):
        return ()
    scheme, _, rest = value.partition(" ")
    if name.lower() == "cookie":
        return value, *(cookie.partition("=")[2].strip('" ') for cookie in value.split(";"))
    if rest and _SECRET_NAME.search(f"{name} {scheme}"):
        return value, rest, *(_in_basic(rest) if scheme.lower() == "basic" else _in_fields(rest))
    return (value,)


def _new_in_header(plain: httpx.Request, name: str, value: str) -> list[str]:
    before = plain.headers.get(name, "") if name.lower() == "cookie" else ""
    return [secret for secret in _in_header(name, value) if secret not in before]


def _new_in_url(plain: httpx.URL, sent: httpx.URL, *, same_call: bool) -> Iterator[str]:
    before = {unquote_plus(pair) for pair in query_pairs(plain)}
    for pair in query_pairs(sent):
        value = unquote_plus(pair.partition("=")[2])
        if unquote_plus(pair) not in before and not _is_plain(pair_name(pair), value):
            yield value
    if same_call:
        yield from set(sent.path.split("/")) - set(plain.path.split("/"))


def _in_basic(encoded: str) -> Iterator[str]:
    with suppress(ValueError):
        user, _, password = b64decode(encoded).decode().partition(":")
        user_is_key = len(password) <= 1 or password in _PLACEHOLDER_PASSWORDS
        yield from (user,) if user_is_key else (password, unquote(password))


def _in_fields(text: str) -> Iterator[str]:
    for name, value in _FIELD.findall(text):
        if _SECRET_NAME.search(name):
            yield from (value, unquote_plus(value))


# How a secret is found in a response. Encoders either leave its letters and digits alone, or escape every one.


class _Base64(bytes):
    """A form of a secret that may be broken into lines."""


@lru_cache(maxsize=1024)
def _clues_of_all(secrets: frozenset[str]) -> tuple[list[tuple[bytes, bytes]], frozenset[bytes]]:
    """The pairs of every secret, and their clues alone."""
    pairs = [pair for secret in secrets for pair in _clues(secret)]
    return pairs, frozenset(clue for clue, _ in pairs)


def _clues(secret: str) -> list[tuple[bytes, bytes]]:
    """Pairs of a clue and a form of the secret. The clue is in any text that holds the form, and is cheap to seek."""
    raw = _utf8(secret)
    word = _longest_word(secret)
    # Inside a longer text, base64 spells the secret in one of three ways, by its offset.
    inside = [b64encode(bytes(shift) + raw)[(shift * 4 + 2) // 3 : (shift + len(raw)) * 4 // 3] for shift in range(3)]
    # Base64 is often broken into lines, so each form has two clues, and one break can't fall inside both.
    half = min(min(map(len, inside)) // 2, _HALF_A_LINE)
    encoded = [
        (_longest_word(form[start : start + half].decode()).encode(), _Base64(form))
        for form in (b64encode(raw), *inside)
        for start in (0, half)
    ]
    return [(clue, raw) for clue in (word.encode(), *_escaped(word))] + encoded


def _found_in(content: bytes, clues: Collection[bytes]) -> set[bytes]:
    if len(clues) > _FEW_CLUES and len(content) > _LARGE_BYTES:
        # One pass rules out most clues: wherever 15 bytes lie, they cover one of the content's aligned 8-byte blocks.
        blocks = {clue: {memoryview(clue[i : i + 8]).cast("Q")[0] for i in range(8)} for clue in clues if clue[14:]}
        seen = set().union(*blocks.values()).intersection(memoryview(content)[: len(content) // 8 * 8].cast("Q"))
        clues = [clue for clue in clues if clue not in blocks or blocks[clue] & seen]
    return {clue for clue in clues if clue in content}


def _without(content: bytes, form: bytes, found: set[bytes]) -> bytes:
    """Compiling a pattern takes milliseconds, for each user's token, so it is done only where one may match."""
    content = content.replace(form, MASK.encode())
    text = form.decode(errors="surrogatepass")
    if not form.isalnum() and all(word.encode() in content for word in _WORD.findall(text)):
        pattern = "".join(letter if _WORD.match(letter) else _spellings(letter) for letter in text)
        content = re.sub(_utf8(pattern), MASK.encode(), content)
    if found & _escaped(_longest_word(text)):
        content = re.sub(_utf8("".join(map(_spellings, text))), MASK.encode(), content)
    return content


def _without_wrapped(content: bytes, form: bytes) -> bytes:
    letters = (letter if letter.isalnum() else _spellings(letter) for letter in form.decode())
    return re.sub(_LINE_BREAK.join(letters).encode(), MASK.encode(), content)


@lru_cache(maxsize=512)
def _spellings(character: str) -> str:
    """A pattern for the character as it is, and as URLs, JSON and HTML escape it, once or repeatedly.

    Each branch starts with a literal, which lets `re` skip quickly to the places where a match may start.
    """
    code = ord(character)
    plain = [re.escape(each) for each in character + _TWINS.get(character, "")]
    percent = "%".join(f"(?:25){{0,2}}{byte:02x}" for byte in _utf8(character))
    units = r"\\{1,4}u".join(character.encode("utf-16-be", "replace").hex(" ", 2).split())
    escapes = [f"%(?i:{percent})", rf"\\\\{{0,3}}(?i:u{units})"]
    if not _WORD.match(character):
        escapes.append(f"&(?i:#0{{0,3}}{code}|#x0{{0,3}}{code:x}|{codepoint2name.get(code, 'apos')});")
        escapes.append(rf"\\\\{{0,6}}(?:{'|'.join(plain)})")
    return f"(?:{'|'.join(escapes + plain)})"


def _escaped(word: str) -> set[bytes]:
    return {"".join(style.format(ord(letter)) for letter in word[:8]).encode() for style in _ESCAPES}


def _longest_word(text: str) -> str:
    return max(_WORD.findall(text), key=len, default="")


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
