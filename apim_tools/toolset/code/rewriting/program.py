"""From a script to the program that the sandbox runs, and from a place in the program back to the script's line."""

import ast
import builtins
from bisect import bisect_right
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass

from apim_tools.toolset.code.prelude.loading import PREFIX, prelude_for
from apim_tools.toolset.code.rewriting.classes import Classes
from apim_tools.toolset.code.rewriting.fstrings import FStrings, parse
from apim_tools.toolset.code.rewriting.generators import Generators
from apim_tools.toolset.code.rewriting.language import Language
from apim_tools.toolset.code.rewriting.nodes import Refused, Rewriter, bound_names, call, names_in, own

_HELD_BUILTINS = (
    "BaseException",
    "iter",
    "slice",
    "type",
)  # The rewritten script uses them, whatever it binds their names to.

Place = tuple[int, int]
"""A line, from 1, and the number of bytes before the place in that line."""


@dataclass(frozen=True)
class Program:
    prelude: str
    source: str
    _lines: dict[Place, int]
    _places: list[Place]

    def line_at(self, line: int, column: int) -> int:
        """The script's line for a line and a character of the program, both from 1. It is 0 where there is none."""
        before = self.source.split("\n")[line - 1][: column - 1]
        return self._line_of((line, len(before.encode())))

    def line_at_byte(self, offset: int) -> int:
        before = self.source.encode()[:offset]
        return self._line_of((before.count(b"\n") + 1, len(before.rpartition(b"\n")[2])))

    def _line_of(self, place: Place) -> int:
        return self._lines[self._places[max(bisect_right(self._places, place) - 1, 0)]] if self._places else 0


def program_for(code: str, is_tool: Callable[[str], bool]) -> Program:
    """Raises `Refused`."""
    try:
        tree = FStrings().visit(parse(code))
        bound = bound_names(tree)
        tools = set(filter(is_tool, names_in(tree)))
        for rewriter in (
            Classes(),
            Language(tree, bound),
            Generators(tree, bound),
            _ToolCalls(tools, bound | vars(builtins).keys()),
        ):
            tree = rewriter.visit(tree)
        source = ast.unparse(tree)
        lines = dict(_lines(tree, ast.parse(source), 1))
    except SyntaxError as error:
        raise Refused(f"SyntaxError: {error.msg}", error.lineno) from None
    except ValueError as error:
        raise Refused(f"SyntaxError: {error}", None) from None
    except (RecursionError, MemoryError):
        raise Refused("The script is nested too deeply. Split its longest expression.", None) from None
    names = names_in(tree)
    held = [f"{PREFIX}{name} = {name}\n" for name in _HELD_BUILTINS if PREFIX + name in names]
    return Program("".join(held) + prelude_for(names), source, lines, sorted(lines))


def _lines(rewritten: ast.AST, written: ast.AST, line: int) -> Iterator[tuple[Place, int]]:
    """The trees have one shape. The first has the script's lines, where it has any, and the second the program's."""
    line = getattr(rewritten, "lineno", line)
    if isinstance(written, ast.stmt | ast.expr):
        yield (written.lineno, written.col_offset), line
    for pair in zip(_parts(rewritten), _parts(written), strict=False):
        yield from _lines(*pair, line)


def _parts(node: ast.AST) -> list[ast.AST]:
    return [part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.expr_context)]


class _ToolCalls(Rewriter):
    """Has the arguments of each tool checked inside the sandbox."""

    def __init__(self, tools: Set[str], bound: Set[str]) -> None:
        self._tools = tools
        self._bound = bound

    def visit_Call(self, node: ast.Call) -> ast.AST:
        tool = node.func
        self.generic_visit(node)
        if isinstance(tool, ast.Name) and tool.id in self._tools and tool.id not in self._bound:
            node.func = tool  # A call from the script itself tells the host its line.
            first = "named" if tool.id in ("all_items", "call_each") else "checked"
            node.args = [_checked(each, "checked" if index else first) for index, each in enumerate(node.args)]
            for keyword in node.keywords:
                keyword.value = _checked(keyword.value)
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        is_read = isinstance(getattr(node, "ctx", None), ast.Load)
        return call(own("arguments.guarded"), node) if is_read and node.id in self._tools else node


def _checked(value: ast.expr, how: str = "checked") -> ast.expr:
    if isinstance(value, ast.Starred):
        return ast.Starred(_checked(value.value))
    return value if isinstance(value, ast.Constant) else call(own(f"arguments.{how}"), value)
