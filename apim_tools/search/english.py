"""How text becomes search terms, and what everyday words mean to any API."""

import re
import unicodedata
from enum import Flag, auto
from functools import lru_cache

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W\d_{_UNSPACED}]+|\d+")
_UNSPACED_WORD = re.compile(f"[{_UNSPACED}]")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("[\u0300-\u036f]")
_INFLECTION = re.compile(r"(?<=...)(?:ing|(?<!e)ed)$")
_DOUBLED = re.compile(r"(?<=..)([bgmnprt])\1$")
_DERIVATION = re.compile(r"(?<=....)(?:ation|ition|ator|ment|ness|ion|ity|anc|enc|iv|er|or|al|ly|at)$")

_STOP_TEXT = """
a about after all also am an and any anyone anything are as at be been before being both but by can could did do does
each for from had has have he her here him his how i if in into is it its just like may more most much must of on one
only or other our out please s she should so some someone something such t than that the their them then there these
they this those to us ve very via want was we were what when where which while who whom whose why will with would you
your
"""
STOP_WORDS = frozenset(_STOP_TEXT.split())

# Irregular plurals, and the abbreviations that programmers put in paths.
_SAME_AS = {
    "administration": "admin",
    "administrative": "admin",
    "administrator": "admin",
    "app": "application",
    "auth": "authentication",
    "children": "child",
    "config": "configuration",
    "doc": "document",
    "env": "environment",
    "indices": "index",
    "info": "information",
    "mine": "me",
    "msg": "message",
    "my": "me",
    "myself": "me",
    "org": "organization",
    "organisation": "organization",
    "people": "person",
    "repo": "repository",
    "self": "me",
    "sent": "send",
}


def split(text: str) -> list[str]:
    """The words of prose or of an identifier, in lower case."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return _WORD.findall(_HUMP.sub(" ", text).casefold())


def terms(text: str) -> list[str]:
    return [term for chunk in text.split() for term in _chunk_terms(chunk)]


@lru_cache(maxsize=2**14)
def stem(word: str) -> str:
    word = _singular(word)
    word = _SAME_AS.get(word, word)
    word = _DOUBLED.sub(r"\1", _INFLECTION.sub("", word[:-3] + "y" if word.endswith("ied") else word))
    return word.removesuffix("e") if len(word) > 3 else word


def root(term: str) -> str:
    """What related terms share: `approval` and `approve`, `creator` and `creation`."""
    return _DERIVATION.sub("", term)


@lru_cache(maxsize=2**14)
def _chunk_terms(chunk: str) -> tuple[str, ...]:
    return tuple(term for word in split(chunk) if word not in STOP_WORDS for term in _word_terms(word))


def _word_terms(word: str) -> list[str]:
    if _UNSPACED_WORD.match(word):
        # These scripts mark no word's end, so each pair of characters stands for one.
        return [word[start : start + 2] for start in range(max(1, len(word) - 1))]
    return [stem(word)]


def _singular(word: str) -> str:
    if len(word) < 3 or word.endswith(("ss", "us")) or word == "news":
        return word
    if len(word) > 4 and word.endswith(("ies", "ie")):
        return word.removesuffix("s")[:-2] + "y"
    if word.endswith("lf") and word not in _SAME_AS:
        return word[:-1] + "ve"  # As its plural will be.
    return word.removesuffix("s")


class Action(Flag):
    READ = auto()
    CREATE = auto()
    CHANGE = auto()
    DELETE = auto()
    WRITE = CREATE | CHANGE


_VERBS = {
    Action.READ: """
        browse check count describe download fetch find get inspect list monitor query read recommend retrieve review
        search show view
    """,
    Action.CREATE: "add append create generate insert make post put register submit",
    Action.CHANGE: "adjust change decrease edit increase modify patch rename replace set switch turn update",
    Action.DELETE: "clear delete destroy discard drop erase remove",
}
ACTIONS = {term: action for action, verbs in _VERBS.items() for term in terms(verbs)}

_ALIKE = [
    "add append insert attach put",
    "save store keep",
    "create make new",
    "update change edit modify rename set",
    "delete remove clear erase",
    "search find lookup",
    "start begin resume",
    "stop pause cancel",
    "copy duplicate clone",
    "recommend suggest",
    "similar related",
    "latest newest recent last",
    "current now",
    "top best favorite favourite",
    "image photo picture",
    "detail information",
    "user person",
]
SYNONYMS = {term: group for group in map(terms, _ALIKE) for term in group}

ADMIN = "admin"
ME = "me"
USER = "user"
PEOPLE = terms("user person member")
SEARCHING = frozenset(terms("search find lookup query"))
IDS = frozenset(terms("id identifier uuid guid uri urn"))
KEYS = IDS | frozenset(terms("key slug number name code"))
KINDS = frozenset(terms("type kind"))

# These are stop words, so they are compared before stemming.
QUESTION_WORDS = frozenset({"are", "does", "how", "is", "was", "what", "when", "where", "which", "who", "whose", "why"})
DETERMINERS = frozenset({"a", "all", "an", "every", "her", "his", "it", "my", "our", "some", "the", "them", "this"})
LISTING = frozenset({"all", "every", "list"})
PARTICLES = frozenset({"back", "down", "in", "off", "out", "up"})
