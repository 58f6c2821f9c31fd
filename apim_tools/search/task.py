"""A query, read as a task: its steps, what each does, and whether it names things."""

import re
from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise

from apim_tools.search.english import (
    ACTIONS,
    DETERMINERS,
    LISTING,
    ME,
    PARTICLES,
    QUESTION_WORDS,
    Action,
    split,
    stem,
    terms,
)

DETAIL = 0.3
"""The weight of a word after "with" or "as": "create an issue with a label" creates no label."""
NAME = 0.3
"""The weight of a word in a name: the folder "Old Tasks" has little to do with tasks."""
MAX_CHARACTERS = 10_000
MAX_STEPS = 32

_QUOTED = re.compile(r"""(?<!\w)(?:"[^"]+"|'[^']+'(?!\w)|\u201c[^\u201c\u201d]+\u201d|\u2018[^\u2018\u2019]+\u2019)""")
_CAPITALISED = re.compile(r"(?<=[\w,:] )[A-Z][a-z]+\b(?: (?:(?:of|the|and) )*[A-Z][a-z]+\b)*")
_BREAK = re.compile(r"[.?!;,](?:\s|$)|\n|\b(?:and|then)\b")
_COURTESY = re.compile(
    r"\b(?:please|(?:can|could|would) you|help me|i(?: want| need| would like|'d like) to|how (?:do i|can i|to))\b",
    re.I,
)
_REQUEST = re.compile(r"\b(?:(?:give|tell|show|get|find) me|i (?:want|need))\b", re.I)
_RIDDANCE = re.compile(r"\bget rid of\b", re.I)
_FIRST_PERSON = re.compile(r"\bI\b")
_DETAILS = re.compile(r"\b(?:with|as)\b")
_WHO = re.compile(r"\bwho(?:m|se)?\b", re.I)


@dataclass(frozen=True, slots=True)
class Step:
    terms: dict[str, float]
    """With their weights."""
    action: Action | None
    wants_many: bool = False


@dataclass(frozen=True, slots=True)
class Task:
    terms: dict[str, float]
    """With their weights."""
    steps: list[Step]
    names_things: bool
    asks_who: bool


def read_task(query: str, vocabulary: Container[str]) -> Task:
    """The task, in those of its terms that the catalog's vocabulary holds."""
    query = _RIDDANCE.sub("remove", query[:MAX_CHARACTERS])
    unquoted = _QUOTED.sub("_", query)
    names = _QUOTED.findall(query) + _CAPITALISED.findall(unquoted)
    plain = _CAPITALISED.sub(lambda name: name[0] if _is_known(name[0], vocabulary) else "_", unquoted)
    clauses = _BREAK.split(_COURTESY.sub("", plain))
    steps = [step for clause in clauses if (step := _step(clause, vocabulary)).terms][:MAX_STEPS]
    in_names = [term for term in terms(" ".join(names)) if term in vocabulary]
    found = dict.fromkeys(in_names, NAME if steps else 1.0) | {term: 1.0 for step in steps for term in step.terms}
    return Task(found, steps or [Step(found, None)], bool(names), bool(_WHO.search(query)))


def _is_known(name: str, vocabulary: Container[str]) -> bool:
    """Capitals may mark the API's own words, as in "list Pull Requests"."""
    return all(term in vocabulary for term in terms(name))


def _step(clause: str, vocabulary: Container[str]) -> Step:
    words = split(clause)
    main, *details = _DETAILS.split(_FIRST_PERSON.sub(ME, _REQUEST.sub("", clause)))
    weights = dict.fromkeys(terms(" ".join(details)), DETAIL) | dict.fromkeys(terms(main) + _compounds(words), 1.0)
    action = Action.READ if _REQUEST.search(clause) else _action(words, named="_" in clause.split()[1:2])
    if action is Action.READ and not DETERMINERS.isdisjoint(words[1:2]):  # "Review the diff" asks for no review.
        weights |= dict.fromkeys(set(terms(words[0])) - set(terms(" ".join(words[1:]))), DETAIL)
    wants_many = action is Action.READ and not LISTING.isdisjoint(words[:3])
    return Step({term: weight for term, weight in weights.items() if term in vocabulary}, action, wants_many)


def _compounds(words: list[str]) -> list[str]:
    """Identifiers often join what prose keeps apart: `web hook`, `roll it back`."""
    pairs = [*pairwise(words), *((words[0], word) for word in words[2:] if word in PARTICLES)]
    return [stem(first + second) for first, second in pairs if len(first) > 2 and len(second) > 1]


def _action(words: list[str], named: bool) -> Action | None:
    if not words:
        return None
    if words[0] in QUESTION_WORDS:
        return Action.READ
    # Any other word that opens a clause and takes an object is an order to do something.
    takes_object = named or not DETERMINERS.isdisjoint(words[1:2])
    verb = terms(words[0])
    return ACTIONS.get(verb[0], Action.WRITE if takes_object else None) if verb else None
