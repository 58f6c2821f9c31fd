"""Short ways to build and search a syntax tree."""

import ast

from apim_tools.toolset.code.prelude.loading import PREFIX


class Refused(Exception):
    """The script can't be run faithfully. The text gives the way round."""

    def __init__(self, why: str, line: int | None) -> None:
        super().__init__(why)
        self.line = line


class Rewriter(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        """A new node has the line of the one that it replaces. The patterns of a `match` allow no calls."""
        if isinstance(node, ast.pattern):
            return node
        new: ast.AST = super().visit(node)
        return ast.copy_location(new, node) if isinstance(new, ast.AST) else new


def own(place: str) -> ast.expr:
    """One of the prelude's names, such as "iterators.zip"."""
    part, _, name = place.partition(".")
    return ast.Attribute(ast.Name(PREFIX + part), name) if name else ast.Name(PREFIX + part)


def call(function: ast.expr, *args: ast.expr) -> ast.Call:
    return ast.Call(function, list(args), [])


def call_method(owner: ast.expr, name: str, *args: ast.expr) -> ast.Call:
    return call(ast.Attribute(owner, name), *args)


def function(parameters: str, body: ast.expr) -> ast.Lambda:
    [empty] = [node for node in ast.walk(ast.parse(f"lambda {parameters}: 0")) if isinstance(node, ast.Lambda)]
    return ast.Lambda(empty.args, body)


def names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def bound_names(tree: ast.AST) -> set[str]:
    """The names that the script gives a meaning of its own, in any scope."""
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name) | ast.FunctionDef(name) | ast.ClassDef(name):
                names.add(name)
            case ast.AsyncFunctionDef(name) | ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                names.add(name)
            case ast.alias():
                names.add(node.asname or node.name)
    return names
