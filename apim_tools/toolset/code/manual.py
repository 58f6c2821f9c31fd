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
_SANDBOX = """\
A subset of Python. Modules: json, re, math, datetime, time, random, collections, itertools, functools, statistics, \
decimal, csv, base64, hashlib, dataclasses. No others, and no files, network, environment, del, yield, await or \
exception classes. Nothing is kept between runs. Generator expressions are eager, so make writes in a for loop or \
call_each. No tool calls in map(), filter() or key=. Fields may be missing or None. Limits: {seconds:g} s, \
{max_calls} calls. Tool names that are Python builtins or helpers end in _."""


def about_the_sandbox(limits: Code) -> str:
    return _SANDBOX.format(seconds=limits.seconds, max_calls=limits.max_calls)
