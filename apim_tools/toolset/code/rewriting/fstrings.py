"""F-strings. Python 3.11 can neither read nor write all that the sandbox allows in them, such as `f"{row["id"]}"`."""

import ast
import re
import sys
import warnings

from apim_tools.toolset.code.rewriting.nodes import Rewriter, call, call_method, own

_HIDDEN = "_apim_hex_"
_TOKEN = re.compile(r"""#.*|(?P<prefix>\w*)(?P<quote>'''|\"\"\"|'|")|\w+|!=|(?s:.)""")


def parse(code: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # Such as for "\d", which is no concern of the program's.
        try:
            return ast.parse(code)
        except SyntaxError:
            if sys.version_info >= (3, 12):
                raise
            return ast.parse(_Scanner(code).code(""))


class FStrings(Rewriter):
    """`f"a{x:>3}"` becomes `"".join(["a", format(x, ">3")])`."""

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        for part in ast.walk(node) if sys.version_info < (3, 12) else ():
            ast.copy_location(part, node)  # Python 3.11 reports wrong positions within an f-string.
        self.generic_visit(node)
        if len(node.values) == 1:
            return node.values[0]
        return call_method(ast.Constant(""), "join", ast.List(node.values))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        if isinstance(node.value, ast.Name) and node.value.id.startswith(_HIDDEN):
            source = bytes.fromhex(node.value.id.removeprefix(_HIDDEN)).decode()
            [node.value] = [each.value for each in parse(f"({source})").body if isinstance(each, ast.Expr)]
            for part in ast.walk(node.value):
                ast.copy_location(part, node)
        self.generic_visit(node)
        conversion = "" if node.conversion < 0 else f"!{chr(node.conversion)}"
        text = call_method(ast.Constant("{" + conversion + "}"), "format", node.value)
        if node.format_spec is None:
            return text
        return call(own("text.formatted"), text if conversion else node.value, node.format_spec)


class _Scanner:
    """Copies a script, and hides each expression of an f-string that has quotes in it as a name in hexadecimal."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._at = 0

    def code(self, ends: str) -> str:
        """Reads up to one of the characters `ends`, outside any brackets."""
        parts = []
        depth = 0
        while token := _TOKEN.match(self._source, self._at):
            if depth == 0 and token[0] in ends:
                break
            self._at = token.end()
            depth += (token[0] in "([{") - (token[0] in ")]}")
            parts.append(token[0])
            if token["quote"]:
                parts.append(self._string(token["quote"], token["prefix"].lower() in ("f", "fr", "rf")))
        return "".join(parts)

    def _string(self, quote: str, has_fields: bool) -> str:
        parts = []
        pieces = re.compile(rf"(?s){quote}|\\[^{{]|\{{\{{|.")
        while piece := pieces.match(self._source, self._at):
            self._at = piece.end()
            parts.append(piece[0])
            if piece[0] == quote:
                break
            if piece[0] == "{" and has_fields:
                parts.append(self._field())
        return "".join(parts)

    def _field(self) -> str:
        text = self.code("}:!")
        stays = "\n" in text or text.rstrip().endswith("=") or not re.search("['\"]", text)
        return text if stays else _HIDDEN + text.encode().hex()
