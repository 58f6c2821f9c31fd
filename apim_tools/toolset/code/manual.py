"""What a model is told of `run_python`."""

from apim_tools.toolset.script_limits import Code

DESCRIPTION = """\
Run a Python script that calls the API's tools. Use it to count, sum, join or filter, and for many calls; for one \
look-up, call the tool. You read only what it prints and its last expression: keep that short. In a script:
- toolName(arg=value): the whole parsed reply (a handle if binary); RuntimeError on failure. Write _ for - in a name.
- all_items("toolName", **args): the items of every page, as one list.
- call_each("toolName", [args, ...]): parallel calls, with one approval; use it for several writes. Gives for each \
{"ok": True, "data": ...} or {"ok": False, "error": ...}: check them.
- load(handle): its data, str or bytes. save(value, filename): a handle, to pass as a file."""
MODULES = (
    "json, re, math, datetime, time, random, collections, itertools, functools, statistics, decimal, csv, base64, "
    "hashlib, dataclasses, copy, bisect, io.StringIO"
)
_SANDBOX = """\
A subset of Python. Modules: {modules}; few others. No files, network, yield, await, method decorators or \
exception classes. Nothing is kept between runs. No tool calls in map(), filter(), itertools or key=. Fields may be \
missing or None. A 202's job is in reply["_response"]. Limits: {limits.seconds:g} s, {limits.wait_seconds:g} s of \
sleep, {limits.max_calls} calls. Tool names that are Python builtins or helpers end in _."""


def about_the_sandbox(limits: Code) -> str:
    return _SANDBOX.format(modules=MODULES, limits=limits)
