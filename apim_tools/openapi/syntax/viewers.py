"""What a documentation page, such as Swagger UI's or Redoc's, says of its description. No script is run."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

_PAGE = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<")
_VIEWER = re.compile(r"swagger|redoc|rapi-?doc|stoplight|scalar", re.I)
_STARTS_VIEWER = re.compile(r"SwaggerUI|Redoc|__redoc_state|Scalar")
_SETTINGS_SCRIPT = re.compile(r"(?:init|initializer|index|config)(?:\.min)?\.js(?:\?|$)")
_ADDRESS_ATTRIBUTES = {"spec-url", "apidescriptionurl"}
_ADDRESS_ATTRIBUTES_BY_ID = {"swagger-ui": "data-source", "api-reference": "data-url"}  # Gitea's page, and Scalar's

# A string may lack its end, or else the search would start again at each quote in it.
_STRING = r"""(?:"(?:[^"\\\n]++|\\.)*+"?+|'(?:[^'\\\n]++|\\.)*+'?+|`(?:[^`\\]++|\\.)*+`?+)"""
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_JSON_PARSE = re.compile(rf"JSON\.parse\(\s*({_STRING})")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
_TOKEN = re.compile(rf"""(?P<version>["']?\b(?:openapi|swagger)["']?\s*+:\s*+(?=["']?[23]))|[{{}}]|{_STRING}""")
_VALUE = rf"\s*+(?:(?:window\.)?location\.origin\s*+\+\s*+)?({_STRING}|[\w$]++)\s*+(?![+.(])"
_ADDRESS = re.compile(rf"""(?:(?<![\w$.])url["']?\s*+:|Redoc\.init\(){_VALUE}""")
_CONFIG = re.compile(rf"""\bconfigUrl["']?\s*+:{_VALUE}""")
_VARIABLE = re.compile(rf"\b(?:var|let|const)\s++([\w$]++)\s*+={_VALUE}")


@dataclass
class Clues:
    """Every address is as the page wrote it, and is relative to the page."""

    inline: bytes | None = None
    """The description itself."""
    addresses: list[str] = field(default_factory=list)
    config: str | None = None
    """Swagger UI's `configUrl`, whose settings win over the page's."""
    scripts: list[str] = field(default_factory=list)
    """Scripts that may hold the viewer's settings."""
    base: str = ""


def is_page(data: bytes) -> bool:
    return _PAGE.match(data) is not None


def clues_in_page(data: bytes) -> Clues:
    text = data.decode(errors="surrogateescape")
    if not _VIEWER.search(text):
        return Clues()
    page = _Page()
    try:
        page.feed(text)
    except AssertionError:  # This is how the parser refuses a malformed declaration.
        return Clues()
    code = [_plain(script) for script in page.code]
    clues = _named_in("\n".join(filter(_STARTS_VIEWER.search, code)))
    clues.inline = next(filter(None, map(_inline, code)), None)
    clues.addresses += page.addresses
    clues.scripts = page.scripts
    clues.base = page.base
    return clues


def clues_in_settings(data: bytes) -> Clues:
    """Reads a script such as swagger-initializer.js, or the JSON at a `configUrl`."""
    code = _plain(data.decode(errors="surrogateescape"))
    is_settings = code.lstrip().startswith("{") or _STARTS_VIEWER.search(code)
    clues = _named_in(code) if is_settings else Clues()
    clues.inline = _inline(code)
    return clues


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.addresses: list[str] = []
        self.scripts: list[str] = []
        self.code: list[str] = []
        self.base = ""
        self._in_script = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value for name, value in attrs if value}
        names = {*_ADDRESS_ATTRIBUTES, _ADDRESS_ATTRIBUTES_BY_ID.get(attributes.get("id", ""))}
        self.addresses += [value for name, value in attributes.items() if name in names]
        self._in_script = tag == "script"
        if self._in_script and _SETTINGS_SCRIPT.search(attributes.get("src", "")):
            self.scripts.append(attributes["src"])
        if tag == "base":
            self.base = attributes.get("href", "")

    def handle_endtag(self, tag: str) -> None:
        self._in_script = False

    def handle_data(self, data: str) -> None:
        if self._in_script:
            self.code.append(data)


def _plain(code: str) -> str:
    """The code without its comments, and with the text of each `JSON.parse("...")` written out."""
    code = _COMMENT.sub(lambda found: found[1] or "", code)
    return _JSON_PARSE.sub(lambda found: "(" + _unquoted(found[1]), code)


def _named_in(code: str) -> Clues:
    variables = dict(_VARIABLE.findall(code))

    def values(setting: re.Pattern[str]) -> list[str]:
        literals = (variables.get(value, value) for value in setting.findall(code))
        texts = (_unquoted(literal) for literal in literals if literal[0] in "\"'`")
        return [text for text in texts if text and "${" not in text]

    return Clues(addresses=values(_ADDRESS), config=next(iter(values(_CONFIG)), None))


def _unquoted(literal: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2]
        return chr(int(code, 16)) if code else {"n": "\n", "r": "\r", "t": "\t"}.get(escape[3], escape[3])

    text = _ESCAPE.sub(character, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Joins the halves of an emoji.


def _inline(code: str) -> bytes | None:
    """The first object that has an `openapi` or `swagger` version. Where it is no JSON, it still reads as YAML."""
    opened: list[int] = []
    start = None
    for token in _TOKEN.finditer(code):
        if token["version"] and opened and start is None:
            start = opened[-1]
        elif token[0] == "{":
            opened.append(token.start())
        elif token[0] == "}" and opened and opened.pop() == start:
            return code[start : token.end()].encode(errors="surrogateescape")
    return None
