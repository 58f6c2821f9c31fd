"""Classes. The sandbox accepts any special method, but calls only some."""

import ast
import re

from apim_tools.toolset.code.rewriting.nodes import Refused, Rewriter

_SPECIAL_METHODS = {
    *("init", "post_init", "repr", "str", "eq", "hash", "iter", "next", "contains", "call", "enter", "exit"),
    *("getitem", "setitem", "add", "sub", "mul", "truediv", "floordiv", "mod", "and", "or"),
}


class Classes(Rewriter):
    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self.generic_visit(node)
        if node.bases and node.decorator_list:
            raise Refused("The sandbox's dataclasses inherit no fields. List them all in one class.", node.lineno)
        for member in node.body:
            match member:
                case ast.FunctionDef(name) | ast.Assign([ast.Name(name), *_]) if re.fullmatch(r"__\w+__", name):
                    if name.strip("_") not in _SPECIAL_METHODS:
                        why = f"The sandbox ignores {name}. Use an ordinary method or function, or a key=."
                        raise Refused(why, member.lineno)
            if isinstance(member, ast.FunctionDef) and member.args.args and len(node.bases) == 1:
                _name_the_base(member, node.bases[0])
        _mangle_private_names(node)
        return node


def _name_the_base(method: ast.FunctionDef, base: ast.expr) -> None:
    """`super().save(x)` becomes `Base.save(self, x)`."""
    for node in ast.walk(method):
        match node:
            case ast.Call(ast.Attribute(ast.Call(ast.Name("super"), [])) as inherited):
                inherited.value = base
                node.args.insert(0, ast.Name(method.args.args[0].arg))


def _mangle_private_names(definition: ast.ClassDef) -> None:
    """Within `class Cart`, `self.__total` is `self._Cart__total`, so that a subclass has its own."""

    def mangled(name: str) -> str:
        is_private = name.startswith("__") and not name.endswith("__")
        return f"_{definition.name.lstrip('_')}{name}" if is_private else name

    for node in ast.walk(definition):
        match node:
            case ast.Attribute():
                node.attr = mangled(node.attr)
            case ast.Name():
                node.id = mangled(node.id)
            case ast.FunctionDef():
                node.name = mangled(node.name)
