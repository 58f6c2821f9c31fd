"""Generator expressions, which the sandbox would turn into lists at once.

Left so, a generator could be read twice, and `any(addItem(sku=x) for x in skus)` would send every write.
"""

import ast
from collections.abc import Set

from apim_tools.toolset.code.rewriting.nodes import Refused, Rewriter, call, call_method, function, names_in, own

_READ_ALL = {"dict", "frozenset", "list", "max", "min", "set", "sorted", "sum", "tuple"}
_STOP_EARLY = {"all", "any", "next"}


class Generators(Rewriter):
    def __init__(self, script: ast.AST, bound: Set[str]) -> None:
        self._may_stop = bool(names_in(script) & {"next", "StopIteration"})
        self._bound = bound

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name(name), [ast.GeneratorExp() as items, *rest]) if self._is(name, _STOP_EARLY):
                if not any(isinstance(part, ast.Call) for default in rest for part in ast.walk(default)):
                    node.args[0] = _stopping(items, name)
            case ast.Call(ast.Name(name), [items, *_]) if self._is(name, _READ_ALL):
                if len(node.args) == 1 or name == "sum":
                    node.args[0] = _whole(items)
            case ast.Call(ast.Attribute(ast.Constant(), "join"), [items]):
                node.args[0] = _whole(items)
            case ast.Call(ast.Attribute(owner, "extend" | "update" as name), [items], []) if _may_be_lazy(items):
                node = call(own(f"iterators.{name}"), owner, items)
        return self.generic_visit(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if isinstance(node.op, ast.Add) and isinstance(node.value, ast.GeneratorExp):
            return self.generic_visit(ast.Expr(call(own("iterators.extend"), node.target, node.value)))
        return self.generic_visit(node)

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        if isinstance(node.value, ast.GeneratorExp):
            node.value = _whole(node.value)
        return self.generic_visit(node)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        """Each `for` becomes `generator(items, lambda item: [result for target in [item] if conditions])`."""
        _check_can_be_lazy(node)
        self.generic_visit(node)
        result = node.elt
        for loop in reversed(node.generators):
            results = ast.ListComp(result, [ast.comprehension(loop.target, ast.List([own("item")]), loop.ifs, 0)])
            step: ast.expr = function(ast.unparse(own("item")), results)
            if self._may_stop and any(isinstance(part, ast.Call) for part in ast.walk(node)):
                step = call(own("iterators.unstoppable"), step)  # Only where needed, since it hides an error's line.
            nested = ast.Constant(loop is not node.generators[-1])
            result = call(own("iterators.generator"), loop.iter, step, nested)
        return result

    def _is(self, name: str, builtins: Set[str]) -> bool:
        return name in builtins and name not in self._bound


def _may_be_lazy(items: ast.expr) -> bool:
    return isinstance(items, ast.GeneratorExp | ast.Name | ast.Call)


def _whole(items: ast.expr) -> ast.expr:
    """For a consumer that reads every item, a list is as good, and faster."""
    if isinstance(items, ast.GeneratorExp):
        return ast.copy_location(ast.ListComp(items.elt, items.generators), items)
    return call(own("iterators.drained"), items) if _may_be_lazy(items) else items


def _stopping(items: ast.GeneratorExp, consumer: str) -> ast.expr:
    """A list comprehension that ends at the item which settles the answer. Unlike a lambda, it can hold `:=`."""
    until = own(f"until_{items.lineno}_{items.col_offset}")
    for loop in items.generators:
        loop.iter = call_method(until, "over", loop.iter)
    start = ast.comprehension(until, ast.List([call(own("iterators.Until"), ast.Constant(consumer))]), [], 0)
    taken = ast.ListComp(call_method(until, "take", items.elt), [start, *items.generators])
    return call(own("iter"), taken)


def _check_can_be_lazy(node: ast.GeneratorExp) -> None:
    """The lambdas give each item variables of its own, which shows where an item outlives its turn."""
    targets = {name for loop in node.generators for name in names_in(loop.target)}
    results = node.elt.elts if isinstance(node.elt, ast.Tuple | ast.List) else [node.elt]
    late = [each.body for each in results if isinstance(each, ast.Lambda)]
    late += [each.elt for each in results if isinstance(each, ast.GeneratorExp)]
    assigns = any(isinstance(part, ast.NamedExpr | ast.Await) for part in ast.walk(node))
    if assigns or any(names_in(each) & targets for each in late):
        why = "The sandbox can't run this generator lazily. Write a list comprehension or a loop."
        raise Refused(why, node.lineno)
