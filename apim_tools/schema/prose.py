"""Text for a model: without markup or link addresses, and short enough."""

import re
from operator import itemgetter

from apim_tools.model.operation import Operation

MAX_DESCRIPTION = 1_024
# The target must look like an address, or `[a-z]([a-z]*)` would be a link.
_LINK = re.compile(
    r"\[((?:[^\[\]]++|\[[^\[\]]*+\])*+)\]"
    r"\((?=[/#]|[\w.-]++[:/#]|[\w-]++\.\w)(?:[^()\s]++|\([^()\s]*+\))*+(?: \"[^\"]*+\")?\)"
)
_BLOCK_TAG = re.compile(r"</?(?:p|br|li|ul|ol|div|tr|td|th|table|thead|tbody|pre|hr|h[1-6])(?:\s[^<>]*+)?/?>", re.I)
_INLINE_TAG = re.compile(r"</?(?:a|b|i|em|strong|span|img|small|sup|tt)(?:\s[^<>]*+)?/?>|</code>", re.I)
_BOLD = re.compile(r"\*\*(\w[^*\n]*+)\*\*")
_CALLOUT = re.compile(r"\[!([A-Z]+)\]")
_LINE_START = re.compile(r"\n\s*+(?:>[ \t]*+)*+(?:#{1,6} )?")
_SPACES = re.compile(r"  +")
_SENTENCE_END = re.compile(r"[.!?](?=\s)|\n")
# A sentence about media types, and then a list of the JSON variants that a reply comes in.
_MEDIA_TYPES = re.compile(
    r"(?:^|(?<=\. ))[^.\n]*media types[^\n]*+(?=\n[-*] [*`]*+application/[\w.+-]*json)"
    r"(?:\n[-*] [*`]*+(?:application|text)/[^\n]*+)++\n?",
    re.M,
)
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+")
_label = itemgetter(1)


def plain(text: str) -> str:
    # A cheap substring test guards each regex, because most texts have no markup and this runs for every argument.
    if "](" in text:
        text = _LINK.sub(_label, text)
    if "<" in text:
        code = text.replace("<code>", "") if "</code>" in text else text
        text = _INLINE_TAG.sub("", _BLOCK_TAG.sub("\n", code))
    if "**" in text:
        text = _BOLD.sub(_label, text)
    if "[!" in text:
        text = _CALLOUT.sub(lambda found: f"{found[1].capitalize()}:", text.removeprefix("> "))
    if "\n" in text:
        text = _LINE_START.sub("\n", text.replace("\r", "")).replace("\n\n", "\n")
    if "  " in text:
        text = _SPACES.sub(" ", text)
    return text.strip()


def shortened(text: str, limit: int) -> str:
    """At most `limit` characters, ending with a sentence where one ends late enough."""
    if len(text) <= limit:
        return text
    ends = [found.end() for found in _SENTENCE_END.finditer(text, limit // 2, limit)]
    return text[: ends[-1]].rstrip() if ends else (text[:limit].rpartition(" ")[0] or text[: limit - 1]) + "…"


def first_sentence(text: str, limit: int) -> str:
    end = _SENTENCE_END.search(text, 12, limit)
    return text[: end.end()].rstrip() if end else shortened(text, limit)


def describe(operation: Operation, about_body: str, note: str) -> str:
    """The tool's description. The note, which says what its schema can't, is never cut."""
    summary = plain(operation.summary)
    details = plain(operation.description[: 16 * MAX_DESCRIPTION])
    if (found := details.find("media types")) >= 0:  # A model can't set `Accept`, so the choice is of no use to it.
        line = details.rfind("\n", 0, found) + 1
        details = (details[:line] + _MEDIA_TYPES.sub("", details[line:])).rstrip()
    if not summary or _begins_with(details, summary.rstrip(".")):
        text = details or _from_names(operation)
    else:
        text = f"{summary}\n{details}" if details else summary
    if operation.deprecated:
        text = f"Deprecated. {text}"
    if about_body and (about_body := plain(about_body[: 4 * MAX_DESCRIPTION])) not in text:
        text = f"{text}\nBody: {about_body}"
    return f"{shortened(text, MAX_DESCRIPTION - len(note) - 1)}\n{note}" if note else shortened(text, MAX_DESCRIPTION)


def _begins_with(text: str, words: str) -> bool:
    return text[: len(words)].lower() == words.lower() and not text[len(words) : len(words) + 1].isalnum()


def _from_names(operation: Operation) -> str:
    words = _HUMP.sub(" ", operation.operation_id).strip().capitalize()
    request = f"{operation.method} {operation.path}"
    return f"{words} ({request})" if words else request
