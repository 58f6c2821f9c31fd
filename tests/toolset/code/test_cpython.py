"""Everyday snippets, run in the sandbox and in CPython. A snippet is one line, in which ¶ begins a new line."""

import ast
import re
import warnings
from pathlib import Path

import pytest

from langchain_apim import APIMToolkit
from tests.toolset.shop import shop

IMPORTS = """\
import base64, bisect, collections, copy, csv, dataclasses, decimal, functools, hashlib, io, itertools, json, math
import random, re, statistics, time
from collections import Counter, defaultdict, deque, namedtuple
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
rows = [{"id": 1, "n": "Bob", "p": 2.5, "t": ["a"]}, {"id": 2, "n": "al", "p": 10, "t": []},
  {"id": 3, "n": "Éa", "p": None}]
"""
FAILED = "fails"


def in_cpython(code):
    names = {"__name__": "__main__"}
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(code, names)
    except Exception:
        return FAILED
    return repr(names["r"])


def program(snippet):
    """The value of the snippet's last statement, or else what it gives to `r`."""
    tree = ast.parse(snippet)
    last = tree.body[-1]
    if not isinstance(last, ast.Expr):
        return IMPORTS + snippet
    start = len(b"".join(snippet.encode().splitlines(keepends=True)[: last.lineno - 1])) + last.col_offset
    return IMPORTS + (snippet.encode()[:start] + b"r = " + snippet.encode()[start:]).decode()


@pytest.fixture(scope="module")
def run_python():
    [tool] = [
        each for each in APIMToolkit(shop("http://127.0.0.1:9"), code=True).get_tools() if each.name == "run_python"
    ]
    return lambda code: tool.invoke({"code": code})


def test_no_snippet_differs_silently_and_few_are_refused(run_python):
    files = sorted(Path(__file__).with_name("snippets").iterdir())
    snippets = [line.replace("¶", "\n") for path in files for line in path.read_text("utf-8").splitlines()]
    different = []
    refused = []
    for snippet in snippets:
        code = program(snippet)
        expected = in_cpython(code)
        text = run_python(f"{code}\nrepr(r)")
        if not text.startswith("The script failed"):
            different += [] if text == expected else [f"{snippet}\n  CPython: {expected}\n  sandbox: {text}"]
        elif expected != FAILED:
            refused.append(f"{snippet[:70]!r}: {text.splitlines()[1]}")
    print(f"{len(refused)} of {len(snippets)} refused:", *refused, sep="\n")
    assert not different, "\n".join(different)
    assert len(snippets) > 400 and len(refused) <= len(snippets) / 10


PATTERNS = [
    *(r"\w+", r"\W", r"\b", r"\B", r"\s*", r"\S+$", r"^\s*|\s*$", r"a*?", r"|a", r"(a)|(b)?", r"[^,]*", r"$", r".*"),
    *(r"(?<=,)|\d", r"\b\w", r"[\w-]+", r"[^\W\d]+", r"(\w)\1", r"(?m)^|$", r"(?=(a))", r"(?a)\w+\b", r"(?i)[a-c]+"),
    *(r"(?x) a \ ? # or [b$ ", r"(a*)(b*)", r"x{0,2}", r"\d+|", r"(?s).?\Z", r"(?a)[\s\d]", r"[$]|\$"),
    r"(?:a|ab)(c|bc)?",
]  # fmt: skip
TEXTS = ["a", "a,,b", " ab  aa \n", "abc\n\n", "m² ½ e\u0301 ٣\x1cé_", "हिन्दी ❤️ ok", "a\nb$ 12\n", "AxxxB\u00a0"]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pattern_matches_where_cpython_s_does(run_python, pattern):
    code = rf"""import re
p = re.compile({pattern!r})
r = [
    [p.findall(s), p.split(s), p.sub("-", s), p.subn(r"<\g<0>>", s, 2), [m.span() for m in p.finditer(s)]]
    + [m and (m.span(), m.groups()) for m in (p.search(s), p.match(s), p.fullmatch(s))]
    for s in {TEXTS!r}
]"""
    assert ast.literal_eval(run_python(f"{code}\nrepr(r)")) == ast.literal_eval(in_cpython(code))


@pytest.mark.parametrize(
    "code",
    [
        "x = [\n  1,\n  1 / 0,  # here\n]",
        "é = 'é' * 2; g = (\n  x.y  # here\n  for x in é\n)\nnext(g)",
        "import re, json\n\n# A comment.\n'''a\nb'''\nre.sub('(', '', 'a')  # here",
        "def f(x):\n  return f'{x:d}'  # here\nsorted('ab', key=f)",
        "if 1:\n  pass\nelif 2: pass\nx = 1; y = 2\nprint(x,\n  addItem(sku=len))  # here",
        "class A:\n  x = 1\n  def __len__(self): return 0  # here",
        "try:\n  x = 1\n  dir(x)\nexcept Exception:  # here\n  pass",
        "x = 1\nx = (]  # here",
        "for i in range(3):\n  pass\nfor i in zip([1], [2]):\n  listItems(limit='x')  # here",
    ],
)
def test_an_error_names_the_script_s_own_line(run_python, code):
    assert re.match(r"The script failed at line \d+: .*# here\n", run_python(code))
