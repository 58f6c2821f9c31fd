"""The way round what the sandbox lacks, by the words of its error."""

import re

from apim_tools.toolset.code.manual import MODULES

_ADVICE = {
    "cannot suspend": "Tools and the clock can't be used within map(), filter(), itertools or a key=. Use a loop.",
    "can't be awaited": "Tools are plain functions: leave out await.",
    "an awaitable is required": "Tools are plain functions. For parallel calls, use call_each.",
    "no attribute 'utcnow'": "Use datetime.now(), which is in UTC.",
    "no attribute 'today'": "Use datetime.now() or date.today().",
    "no attribute 'exit'|name 'exit' is not": "To end early, use return.",
    "name 'call_tool' is not": "In a script, call the tool itself: toolName(arg=value).",
    "name 'read_reply' is not": "In a script, use load(handle).",
    "PermissionError: Permission denied": "A script has no files. Use load(handle) and save(value, filename).",
    "support yield": "Return a list, or use a generator expression.",
    "support method decorators": "Use a plain method or function.",
    "support subclassing": "Use the built-in class itself, as in raise ValueError(text).",
    "unknown encoding": "The sandbox has UTF-8 and ASCII. load(handle) gives text that is decoded already.",
    "zero or one string argument": "Give an exception one string.",
    "OrderedDict": "A dict keeps its order.",
    "No module named": f"The modules are: {MODULES}.",
    "cannot import name|module'? .*has no attribute": "The sandbox has only a part of this module. Write it out.",
    "'(int|bytes|set|Match|datetime.*)' object has no attr": "The sandbox lacks some methods. Write this one out.",
    r"^KeyError: -?\d+$": "Test for the key with `in`, or use .get().",
}


def with_advice(error: str) -> str:
    """A tool's failure is a plain `RuntimeError`, whose text is the server's."""
    if error.startswith("RuntimeError") and not error.startswith("RuntimeError: Internal error in monty"):
        return error
    advice = next((advice for symptom, advice in _ADVICE.items() if re.search(symptom, error[:500])), None)
    return f"{error}\n{advice}" if advice else error
