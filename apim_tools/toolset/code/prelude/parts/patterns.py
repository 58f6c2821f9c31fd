"""The module `re`. The sandbox's engine finds the matches, for a pattern that is rewritten to mean what CPython's does.

That engine differs in what `$`, `\\w`, `\\s` and `\\b` match, ignores `re.ASCII`, and skips some empty matches.
"""

import re
from typing import Any

__all__ = [
    "ASCII", "DOTALL", "IGNORECASE", "MULTILINE", "NOFLAG", "UNICODE", "VERBOSE", "A", "I", "M", "Match", "Pattern",
    "S", "U", "X", "compile", "error", "escape", "findall", "finditer", "fullmatch", "match", "search", "split", "sub",
    "subn",
]  # fmt: skip

NOFLAG = 0
I = IGNORECASE = 2  # noqa: E741
M = MULTILINE = 8
S = DOTALL = 16
U = UNICODE = 32
X = VERBOSE = 64
A = ASCII = 256
error = re.error

_FLAGS = {"i": I, "m": M, "s": S, "u": U, "x": X, "a": A}
_TOKEN = re.compile(
    r"(?s)\\[0-9]+|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?#[^)]*\)|\(\?P<[^>]+>|\(\?P=[^)]+\)|\(\?\([^)]+\)|\(\?<?[=!]|\(\?>"
    r"|\(\?[a-z]*(?:-[a-z]+)?:|[*+?}]\?|."
)
_TEMPLATE = r"(?s)\\g<[^>]*>|\\0[0-7]{0,2}|\\[0-7]{3}|\\[0-9]{1,2}|\\.?|[^\\]+"
_ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\\": "\\"}
_CLASSES = (r"\w", r"\W", r"\s", r"\S", r"\d", r"\D")
_ANCHORS = ("^", "$", r"\A", r"\Z", r"\b", r"\B")
_ENGINE_CLASSES = [(kind, re.compile("\\" + kind)) for kind in "wsd"]
_compiled: dict[Any, Any] = {}


def escape(pattern: str) -> str:
    return re.escape(pattern)


def _is_in(letter: str, char: str, flags: int) -> bool:
    """Whether CPython's class of this letter, such as "W" for `\\W`, matches the character."""
    if flags & A and (not char.isascii() or char in "\x1c\x1d\x1e\x1f"):
        return letter.isupper()
    found = {"w": char.isalnum() or char == "_", "s": char.isspace() or "\x1c" <= char <= "\x1f", "d": char.isdecimal()}
    return found[letter.lower()] != letter.isupper()


def _engine_agrees(string: str, flags: int) -> bool:
    chars = set(re.findall(r"[^\x00-\x1b -\x7f]", string))
    return all(_is_in(kind, char, flags) == bool(own.match(char)) for char in chars for kind, own in _ENGINE_CLASSES)


def _members(escaped: str, string: str, flags: int) -> str:
    """A class as a list of those of the string's characters that are in it."""
    codes = [ord(char) for char in set(string) if _is_in(escaped[1], char, flags)]
    return "".join([f"\\U{code:08x}" for code in sorted(codes)]) or r"\U0010fffe"


def _spelt_out(token: str, string: str, flags: int) -> str:
    if token in _CLASSES:
        return f"(?-i:[{_members(token, string, flags)}])"
    if token in (r"\b", r"\B"):
        word = _spelt_out(r"\w", string, flags)
        edge = f"(?<={word})(?!{word})|(?<!{word})(?={word})"
        return f"(?:{edge})" if token == r"\b" else f"(?!{edge})"
    if not token.startswith("["):
        return token
    parts = re.findall(r"(?s)\\.|.", token)
    return "".join([_members(part, string, flags) if part in _CLASSES else part for part in parts])


def _tokens(pattern: str, flags: int) -> list[str]:
    tokens = []
    while pattern:
        rest = ""
        for found in _TOKEN.finditer(pattern):
            if flags & X and found[0] == "#":
                rest = pattern[found.end() :].partition("\n")[2]
                break
            if not (flags & X and found[0].isspace()) and not found[0].startswith("(?#"):
                tokens.append(found[0])
        pattern = rest
    for token in tokens:
        if re.fullmatch(r"\(\?[a-z-]*[amux][a-z-]*:", token):
            raise NotImplementedError(f"The sandbox lacks {token}...). Set the flag for the whole pattern.")
    return tokens


def _without_conditions(token: str) -> str:
    """In a pattern that matches "" wherever the real one might have an empty match."""
    if token in _ANCHORS or re.match(r"\\[1-9]|\(\?P=", token):
        return "(?:a?)"
    return "(?:|" if re.match(r"\(\?(<?[=!]|\()", token) else token


def _may_be_empty(tokens: list[str]) -> bool:
    return bool(re.fullmatch("".join(map(_without_conditions, tokens)), ""))


def _check_repeats(tokens: list[str]) -> None:
    """CPython repeats `(a*)+` once more than the engine does, and so captures an empty string."""
    opened = []
    for index, token in enumerate(tokens):
        if token.startswith("(") and not token.startswith("(?P="):
            opened.append(index)
        elif token == ")":
            group = tokens[opened.pop() : index + 1]
            is_repeated = tokens[index + 1 : index + 2] in (["*"], ["+"])
            if is_repeated and (group[0] == "(" or group[0].startswith("(?P<")) and _may_be_empty(group):
                raise NotImplementedError("The sandbox can't repeat a group that may be empty. Write (a+)* for (a*)*.")


class Pattern:
    def __init__(self, pattern: str, flags: int) -> None:
        inline = re.match(r"(?:\(\?[aimsux]+\))*", pattern)
        letters = inline[0] if inline else ""
        for letter in letters:
            flags |= _FLAGS.get(letter, 0)
        self.pattern = pattern
        self.flags = flags if flags & A else flags | U
        self._tokens = _tokens(pattern[len(letters) :], flags)
        self._source = "".join(self._tokens)
        self._engines: dict[str, Any] = {}
        self._plain = self._engine(self._source)
        groups = [token for token in self._tokens if token == "(" or token.startswith("(?P<")]
        self.groups = len(groups)
        self.groupindex = {token[4:-1]: index + 1 for index, token in enumerate(groups) if token != "("}
        self._may_be_empty = _may_be_empty(self._tokens)
        _check_repeats(self._tokens)

    def __repr__(self) -> str:
        names = [("IGNORECASE", I), ("MULTILINE", M), ("DOTALL", S), ("VERBOSE", X), ("ASCII", A)]
        flags = "|".join([f"re.{name}" for name, flag in names if self.flags & flag])
        return f"re.compile({self.pattern!r}, {flags})" if flags else f"re.compile({self.pattern!r})"

    def _engine(self, source: str) -> Any:
        if source not in self._engines:
            if len(self._engines) > 4:
                self._engines.clear()
            self._engines[source] = re.compile(source, self.flags & (I | M | S))
        return self._engines[source]

    def _for(self, string: str) -> Any:
        """The engine's pattern that means, for this string, what the script's means in CPython."""
        if not isinstance(string, str):
            raise TypeError(f"expected string or bytes-like object, got '{type(string).__name__}'")
        tokens = self._tokens
        if string.endswith("\n") and not self.flags & M:
            tokens = [r"(?=\n?\Z)" if token == "$" else token for token in tokens]
        if not (string.isascii() and string.isprintable()):
            self._check_case(string)
            if "\\" in self._source and not _engine_agrees(string, self.flags):
                tokens = [_spelt_out(token, string, self.flags) for token in tokens]
        return self._plain if tokens is self._tokens else self._engine("".join(tokens))

    def _check_case(self, string: str) -> None:
        if not self.flags & I:
            return
        is_turkish = re.search("[\u0130\u0131]", string + self._source) and re.search("(?i)i|-z|\u0131", self._source)
        if is_turkish or (self.flags & A and not self._source.isascii()):
            raise NotImplementedError("The sandbox's IGNORECASE differs for this text. Use .lower() and no flag.")

    def _match(self, found: Any, string: str) -> Any:
        return Match(self, string, [found.span(group) for group in range(self.groups + 1)]) if found else None

    def search(self, string: str) -> Any:
        return self._match(self._for(string).search(string), string)

    def match(self, string: str) -> Any:
        return self._match(self._for(string).match(string), string)

    def fullmatch(self, string: str) -> Any:
        return self._match(self._for(string).fullmatch(string), string)

    def finditer(self, string: str) -> Any:
        engine = self._for(string)
        if self._may_be_empty:
            return iter(self._with_empty_matches(engine.pattern, string))
        return map(lambda found: self._match(found, string), engine.finditer(string))  # noqa: C417

    def _with_empty_matches(self, source: str, string: str) -> list[Any]:
        """CPython allows an empty match just after another match, and then tries a longer one at the same place."""
        preferred = self._at_every_place(f"(?=(?:{source})())", string, 0)
        longer = None
        matches = []
        end = 0
        for start, found in preferred.items():
            if start < end:
                continue
            matches.append(found)
            if found.end() == start and longer is None:
                longer = self._longer_matches(source, string)
            if found.end() == start and longer and start in longer:
                matches.append(longer[start])
            end = matches[-1].end()
        return matches

    def _longer_matches(self, source: str, string: str) -> dict[int, Any]:
        """Only a choice or a lazy repeat can prefer an empty match to a longer one."""
        if not any(token in ("|", "*?", "??", "}?") for token in self._tokens):
            return {}
        if any(re.match(r"\\[1-9]|\(\?\(", token) for token in self._tokens):
            raise NotImplementedError("The sandbox lacks backreferences in a pattern that can match an empty string.")
        return self._at_every_place(f"(?=((?s:.*)))(?=(?:{source})()(?!\\1\\Z))", string, 1)

    def _at_every_place(self, lookahead: str, string: str, skipped: int) -> dict[int, Any]:
        """The pattern's own groups follow `skipped` others, and one more marks the end of the match."""
        matches = {}
        for found in self._engine(lookahead).finditer(string):
            groups = [found.span(skipped + group + 1) for group in range(self.groups + 1)]
            matches[found.start()] = Match(self, string, [(found.start(), groups[-1][0]), *groups[:-1]])
        return matches

    def findall(self, string: str) -> Any:
        if not self._may_be_empty:
            return self._for(string).findall(string)
        rows = [found.groups("") or (found[0],) for found in self.finditer(string)]
        return rows if self.groups > 1 else [row[0] for row in rows]

    def _first(self, string: str, count: int) -> list[Any]:
        matches = list(self.finditer(string))
        return matches[: max(count, 0)] if count else matches

    def split(self, string: str, maxsplit: int = 0) -> list[Any]:
        parts = []
        end = 0
        for found in self._first(string, maxsplit):
            parts += [string[end : found.start()], *found.groups()]
            end = found.end()
        return [*parts, string[end:]]

    def sub(self, repl: Any, string: str, count: int = 0) -> Any:
        if isinstance(repl, str) and "\\" not in repl and "$" not in repl and not self._may_be_empty and not count:
            return self._for(string).sub(repl, string)
        return self.subn(repl, string, count)[0]

    def subn(self, repl: Any, string: str, count: int = 0) -> tuple[str, int]:
        replace = _template(repl, self) if isinstance(repl, str) else repl
        matches = self._first(string, count)
        parts = []
        end = 0
        for found in matches:
            text = replace(found)
            parts += [string[end : found.start()], "" if text is None else text]
            end = found.end()
        return "".join([*parts, string[end:]]), len(matches)


def _template(text: str, pattern: Pattern) -> Any:
    parts = [_template_part(token, pattern) for token in re.findall(_TEMPLATE, text)]
    return lambda found: "".join([part if isinstance(part, str) else found[part] or "" for part in parts])


def _template_part(token: str, pattern: Pattern) -> Any:
    """Text, or the number of a group."""
    if not token.startswith("\\"):
        return token
    name = token[3:-1] if token.startswith("\\g<") else token[1:]
    if token.startswith("\\g<") and not name.isdigit():
        if name not in pattern.groupindex:
            raise IndexError(f"unknown group name '{name}'")
        return pattern.groupindex[name]
    if re.fullmatch(r"\\(0[0-9]*|[0-9]{3})", token):
        return chr(int(name, 8))
    if name.isdigit():
        if int(name) > pattern.groups:
            raise error(f"invalid group reference {name}")
        return int(name)
    if name not in _ESCAPES and re.fullmatch("[a-zA-Z]?", name):
        raise error(f"bad escape {token}")
    return _ESCAPES.get(name, token)


class Match:
    def __init__(self, pattern: Pattern, string: str, spans: list[tuple[int, int]]) -> None:
        self.re = pattern
        self.string = string
        self._spans = spans

    def __repr__(self) -> str:
        return f"<re.Match object; span={self.span()}, match={self[0]!r:.50}>"

    def __getitem__(self, group: Any) -> Any:
        start, end = self.span(group)
        return None if start < 0 else self.string[start:end]

    def span(self, group: Any = 0) -> tuple[int, int]:
        index: Any = self.re.groupindex.get(group, group)
        if not isinstance(index, int) or not 0 <= index < len(self._spans):
            raise IndexError("no such group")
        return self._spans[index]

    def start(self, group: Any = 0) -> int:
        return self.span(group)[0]

    def end(self, group: Any = 0) -> int:
        return self.span(group)[1]

    def group(self, *groups: Any) -> Any:
        return tuple(self[group] for group in groups) if len(groups) > 1 else self[groups[0] if groups else 0]

    def groups(self, default: Any = None) -> tuple[Any, ...]:
        return tuple(default if start < 0 else self.string[start:end] for start, end in self._spans[1:])

    def groupdict(self, default: Any = None) -> dict[str, Any]:
        groups = self.groups(default)
        return {name: groups[index - 1] for name, index in self.re.groupindex.items()}

    def expand(self, template: str) -> Any:
        return _template(template, self.re)(self)


def compile(pattern: Any, flags: int = 0) -> Any:
    if isinstance(pattern, Pattern):
        if flags:
            raise ValueError("cannot process flags argument with a compiled pattern")
        return pattern
    if isinstance(pattern, bytes):
        raise NotImplementedError("The sandbox has no patterns of bytes. Decode them first.")
    if (pattern, flags) not in _compiled:
        if len(_compiled) > 100:
            _compiled.clear()
        _compiled[pattern, flags] = Pattern(pattern, flags)
    return _compiled[pattern, flags]


def search(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).search(string)


def match(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).match(string)


def fullmatch(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).fullmatch(string)


def findall(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).findall(string)


def finditer(pattern: Any, string: str, flags: int = 0) -> Any:
    return compile(pattern, flags).finditer(string)


def split(pattern: Any, string: str, maxsplit: int = 0, flags: int = 0) -> Any:
    return compile(pattern, flags).split(string, maxsplit)


def sub(pattern: Any, repl: Any, string: str, count: int = 0, flags: int = 0) -> Any:
    return compile(pattern, flags).sub(repl, string, count)


def subn(pattern: Any, repl: Any, string: str, count: int = 0, flags: int = 0) -> Any:
    return compile(pattern, flags).subn(repl, string, count)
