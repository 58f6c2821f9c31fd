"""What everyday words mean to an API. Nothing here belongs to one API or to one trade."""

from enum import Flag, auto

from apim_tools.search.words import terms


class Action(Flag):
    READ = auto()
    CREATE = auto()
    CHANGE = auto()
    DELETE = auto()
    WRITE = CREATE | CHANGE


_VERBS = {
    Action.READ: "browse check count describe fetch find get list query read recommend retrieve search show view",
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
PARTICLES = frozenset({"back", "down", "in", "off", "out", "up"})
