"""Parses an expression into a function of the document, by recursive descent.

Chains (`a || b || c`, `a.b.c`) become loops, so only brackets and prefixes deepen the stack, and those are counted.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from apim_tools.base.errors import ExpressionError, hint
from apim_tools.call.routes.expression.values import EQUALITIES, METHODS, RELATIONS, member, number, truthy

_TOKEN = re.compile(
    r"""(?P<space>\s+)
      | (?P<number>[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)
      | (?P<string>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')
      | (?P<field>\$[^\W\d]\w*)
      | (?P<name>[^\W\d]\w*)
      | (?P<symbol>[=!]=(?!=)|[<>]=?|&&|\|\||!(?!==)|[-$.,?:()\[\]])""",
    re.VERBOSE,
)
_FIXES = {
    "===": 'there is no "==="; use "=="',
    "!==": 'there is no "!=="; use "!="',
    "=": 'use "==" to compare',
    "&": 'use "&&" for "and"',
    "|": 'use "||" for "or"',
    '"': "this string is never closed",
    "'": "this string is never closed",
}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_SHOWN = 60

Node = Callable[[Any], Any]
_Step = Callable[[Any, Any], Any]  # From the value so far and the document to the next value.

_MAX_DEPTH = 40
_CONSTANTS = {"true": True, "false": False, "null": None}
_PREFIXES: dict[str, Node] = {"!": lambda value: not truthy(value), "-": lambda value: -number(value)}


class Token(NamedTuple):
    kind: str
    text: str
    position: int


def tokens(source: str) -> Iterator[Token]:
    position = 0
    while position < len(source):
        match = _TOKEN.match(source, position)
        if match is None:
            fixes = (fix for start, fix in _FIXES.items() if source.startswith(start, position))
            raise error_at(source, position, next(fixes, f"{source[position]!r} has no meaning here"))
        if match.lastgroup != "space":
            yield Token(str(match.lastgroup), match[0], position)
        position = match.end()
    yield Token("end", "", len(source.rstrip()))


def string_value(literal: str) -> str:
    def unescaped(match: re.Match[str]) -> str:
        return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else _CONTROLS.get(match[1], match[1])

    halves = _ESCAPE.sub(unescaped, literal[1:-1]).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "replace")  # Joins each pair of \u escapes that stands for one character.


def error_at(source: str, position: int, problem: str) -> ExpressionError:
    *earlier, before = source[:position].split("\n")
    lead = before[-_SHOWN:].replace("\t", " ")
    rest = source[position:].partition("\n")[0][:_SHOWN].rstrip()
    return ExpressionError(
        f"the route's expression is malformed at line {len(earlier) + 1}, column {len(before) + 1}: {problem}.\n"
        f"  {lead}{rest}\n  {' ' * len(lead)}^"
    )


def parse(source: str) -> Node:
    parser = _Parser(source)
    node = parser.conditional()
    parser.expect("", 'an operator such as "&&", or the end')
    return node


class _Parser:
    def __init__(self, source: str) -> None:
        self._source = source
        self._tokens = tokens(source)
        self._depth = 0
        self._next = next(self._tokens)

    def conditional(self) -> Node:
        test = self._either()
        if not self._accept("?"):
            return test
        then = self._branch()
        self.expect(":")
        otherwise = self._branch()
        return lambda document: then(document) if truthy(test(document)) else otherwise(document)

    def expect(self, text: str, wanted: str = "") -> None:
        if not self._accept(text):
            raise self._unexpected(wanted or f'"{text}"')

    def _branch(self) -> Node:
        node = self._either()
        if self._next.text == "?":
            raise self._error(self._next, "a conditional inside another needs parentheses")
        return node

    def _either(self) -> Node:
        return self._logical("||", self._both, stop_at=True)

    def _both(self) -> Node:
        return self._logical("&&", self._equality, stop_at=False)

    def _equality(self) -> Node:
        return self._binary(EQUALITIES, self._relation)

    def _relation(self) -> Node:
        return self._binary(RELATIONS, self._prefixed)

    def _logical(self, symbol: str, operand: Callable[[], Node], *, stop_at: bool) -> Node:
        first = operand()
        steps = []
        while self._accept(symbol):
            steps.append(partial(_short_circuit, stop_at, operand()))
        return _chain(first, steps)

    def _binary(self, operators: Mapping[str, Callable[..., Any]], operand: Callable[[], Node]) -> Node:
        first = operand()
        steps = []
        while self._next.text in operators:
            steps.append(partial(_apply, operators[self._take().text], [operand()]))
        return _chain(first, steps)

    def _prefixed(self) -> Node:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise self._error(self._next, f"it is nested more than {_MAX_DEPTH} levels deep; split it into routes")
        if self._next.text in _PREFIXES:
            prefix = _PREFIXES[self._take().text]
            node = _chain(self._prefixed(), [partial(_apply, prefix, [])])
        else:
            node = _chain(self._primary(), list(iter(self._suffix, None)))
        self._depth -= 1
        return node

    def _suffix(self) -> _Step | None:
        if self._accept("["):
            key = self.conditional()
            self.expect("]")
            return partial(_apply, member, [key])
        if not self._accept("."):
            return None
        if self._next.kind != "name":
            raise self._unexpected("a field or method name")
        name = self._take()
        return self._method(name) if self._accept("(") else lambda value, _: member(value, name.text)

    def _method(self, name: Token) -> _Step:
        if name.text == "includes":
            raise self._error(name, 'there is no "includes"; use indexOf(value) != -1')
        if name.text not in METHODS:
            advice = hint(name.text, METHODS, "The methods").removesuffix(".")
            raise self._error(name, f'there is no method "{name.text}". {advice}')
        method = METHODS[name.text]
        arguments = self._items(")")
        if len(arguments) not in method.argument_counts:
            counts = " or ".join(map(str, method.argument_counts))
            raise self._error(name, f"{name.text} takes {counts} argument(s), not {len(arguments)}")
        return partial(_apply, method.run, arguments)

    def _primary(self) -> Node:
        if self._accept("("):
            node = self.conditional()
            self.expect(")")
            return node
        if self._accept("["):
            items = self._items("]")
            return lambda document: [item(document) for item in items]
        if self._accept("$"):
            return lambda document: document
        if self._next.kind == "field":
            name = self._take().text[1:]
            return lambda document: member(document, name)
        constant = self._constant()
        return lambda _: constant

    def _constant(self) -> Any:
        token = self._next
        if token.kind == "number":
            return float(self._take().text)
        if token.kind == "string":
            return string_value(self._take().text)
        if token.text in _CONSTANTS:
            return _CONSTANTS[self._take().text]
        if token.kind == "name":
            raise self._error(token, f'write the field as ${token.text}, or the text as "{token.text}"')
        raise self._unexpected("a value")

    def _items(self, closer: str) -> list[Node]:
        items: list[Node] = []
        while not self._accept(closer):
            if items:
                self.expect(",", f'"," or "{closer}"')
            items.append(self.conditional())
        return items

    def _accept(self, text: str) -> bool:
        if self._next.text != text:
            return False
        self._take()
        return True

    def _take(self) -> Token:
        taken = self._next
        self._next = next(self._tokens, self._next)
        return taken

    def _unexpected(self, wanted: str) -> ExpressionError:
        found = "the end" if self._next.kind == "end" else self._next.text[:40]
        return self._error(self._next, f"expected {wanted}, but found {found}")

    def _error(self, token: Token, problem: str) -> ExpressionError:
        return error_at(self._source, token.position, problem)


def _chain(first: Node, steps: Sequence[_Step]) -> Node:
    def evaluate(document: Any) -> Any:
        value = first(document)
        for step in steps:
            value = step(value, document)
        return value

    return evaluate if steps else first


def _apply(function: Callable[..., Any], arguments: list[Node], value: Any, document: Any) -> Any:
    return function(value, *[argument(document) for argument in arguments])


def _short_circuit(stop_at: bool, operand: Node, value: Any, document: Any) -> Any:
    return value if truthy(value) == stop_at else operand(document)
