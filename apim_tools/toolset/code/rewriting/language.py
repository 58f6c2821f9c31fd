"""Statements, attributes and imports that the sandbox gets wrong or lacks."""

import ast
import datetime
from collections.abc import Set

from apim_tools.toolset.code.rewriting.nodes import Refused, Rewriter, call, call_method, function, names_in, own

_METHODS = {
    name
    for kind in (str, list, dict, set, datetime.datetime)
    for name in dir(kind)
    if callable(getattr(kind, name)) and not name.startswith("_")
}
_REPLACED_METHODS = {
    "fromisoformat": "dates.fromisoformat",
    "isocalendar": "dates.isocalendar",
    "strptime": "dates.strptime",
    "format": "text.format_text",
    "maketrans": "text.maketrans",
    "translate": "text.translate",
    "union": "library.union",
    "intersection": "library.intersection",
    "difference": "library.difference",
}
_ADDED_MODULES = {"re": "patterns", "heapq": "library", "io": "library", "operator": "library", "string": "text"}
_ADDED_NAMES = {("datetime", "UTC"): "dates.UTC", ("dataclasses", "asdict"): "library.asdict"}


class Language(Rewriter):
    def __init__(self, script: ast.AST, bound: Set[str]) -> None:
        self._bound = bound
        self._uses_decimal = bool(names_in(script) & {"decimal", "Decimal"})
        self._methods = {node.name for node in ast.walk(script) if isinstance(node, ast.FunctionDef)}

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in ("eval", "exec") and node.id not in self._bound:
            raise Refused(f"The sandbox has no {node.id}. Write the code out, or use json.loads.", node.lineno)
        return node

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        return [
            _assign(each, own(_ADDED_MODULES[each.name]))
            if each.name in _ADDED_MODULES
            else _at(ast.Import([each]), each)
            for each in node.names
        ]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        statements = []
        for each in node.names:
            place = _ADDED_NAMES.get((node.module or "", each.name))
            if node.module in _ADDED_MODULES and each.name != "*":
                place = f"{_ADDED_MODULES[node.module]}.{each.name}"
            kept = _at(ast.ImportFrom(node.module, [each], node.level), each)
            statements.append(_assign(each, own(place)) if place else kept)
        return statements

    def visit_Delete(self, node: ast.Delete) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        for target in node.targets:
            if not isinstance(target, ast.Subscript):
                raise Refused("The sandbox has del only for an item, as in del record[key].", node.lineno)
            self.generic_visit(target)
            key = target.slice
            if isinstance(key, ast.Slice):
                key = call(own("slice"), *(part or ast.Constant(None) for part in (key.lower, key.upper, key.step)))
            statements.append(_at(ast.Expr(call(own("objects.delete"), target.value, key)), node))
        return statements

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        """A handler passes on an error that only the sandbox raises, unless it asks whether a module is there."""
        self.generic_visit(node)
        if node.type and names_in(node.type) & {"ImportError", "ModuleNotFoundError"}:
            return node
        is_read = any(node.name in names_in(statement) for statement in node.body)
        node.type = node.type or own("BaseException")
        node.name = node.name or ast.unparse(own(f"error_{node.lineno}"))
        is_gap = call(own("objects.is_gap"), ast.Name(node.name), ast.Constant(is_read))
        node.body.insert(0, ast.If(is_gap, [ast.Raise()], []))
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node.func:
            case ast.Attribute(ast.Constant(str(template)), "format") if ":" not in template:
                pass
            case ast.Attribute(owner, name) if name in _REPLACED_METHODS and name not in self._methods:
                node = ast.Call(own(_REPLACED_METHODS[name]), [owner, *node.args], node.keywords)
            case ast.Attribute(ast.Name("str" | "list" | "dict" | "set" | "dataclasses")):
                return self.generic_visit(node)
            case ast.Name("timedelta") | ast.Attribute(_, "timedelta"):
                node = ast.Call(own("dates.timedelta"), [node.func, *node.args], node.keywords)
            case ast.Attribute(_, "elements") if "elements" not in self._methods:
                return call(own("iter"), self._visit_parts(node))
        return self._visit_parts(node)

    def _visit_parts(self, node: ast.Call) -> ast.Call:
        """The sandbox can call a built-in method, so one that is called at once stays as it is."""
        method = node.func
        if not isinstance(method, ast.Attribute):
            self.generic_visit(node)
            return node
        node.func = method.value
        self.generic_visit(node)
        method.value = node.func
        node.func = method
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.value, ast.Name) and (node.value.id, node.attr) in _ADDED_NAMES:
            return own(_ADDED_NAMES[node.value.id, node.attr])
        if node.attr == "QUOTE_NONNUMERIC" and self._uses_decimal:
            raise Refused("The sandbox's QUOTE_NONNUMERIC would quote a Decimal. Use QUOTE_MINIMAL.", node.lineno)
        if node.attr == "__class__":
            return call(own("type"), node.value)
        if node.attr not in _METHODS or not isinstance(getattr(node, "ctx", None), ast.Load):
            return node
        owner = ast.Name("owner")
        rest = ast.Starred(ast.Name("args"))
        calling = call_method(owner, node.attr, rest)
        if node.attr in _REPLACED_METHODS:
            calling = call(own(_REPLACED_METHODS[node.attr]), owner, rest)
        calling.keywords = [ast.keyword(None, ast.Name("kwargs"))]
        return call(
            own("objects.method"), node.value, ast.Constant(node.attr), function("owner, *args, **kwargs", calling)
        )


def _assign(name: ast.alias, value: ast.expr) -> ast.stmt:
    return _at(ast.Assign([ast.Name(name.asname or name.name)], value), name)


def _at(statement: ast.stmt, original: ast.AST) -> ast.stmt:
    return ast.copy_location(statement, original)
