"""Applies a toolset's rules: to a user, who may never call some tools, and to one call."""

import inspect
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from apim_tools.base.errors import SettingsError
from apim_tools.base.sync_async import Mode, NeedsAsync
from apim_tools.catalog.blueprint import Blueprint
from apim_tools.catalog.function import Call
from apim_tools.toolset.rules.kinds import Allow, Ask, Deny, Limit, Predicate, Rule
from apim_tools.toolset.rules.matching import check_names, names_operation
from apim_tools.toolset.rules.quotas import shared_names
from apim_tools.toolset.workspace.arguments import in_the_open

logger = logging.getLogger("apim_tools.approval")

Approve = Literal["writes"] | Predicate | None

_NOT_ALLOWED = "The rules don't allow this call."
_CHECK_FAILED = "The check of whether this call is allowed or needs approval failed."
_NO_CONTEXT = "A rule needs to know the user, and the program gave this call no context."
_ASK_ABOUT_WRITES = Ask(writes=True)


class _Approve(Ask):
    """An `approve=` predicate. Toolkits with the same predicate have the same rule."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Approve) and self.when == other.when

    def __hash__(self) -> int:
        return hash(_Approve)


class Denied(Exception):
    """The call may not be sent. The text tells the model why."""


class Demands(NamedTuple):
    """What the rules ask of a call that they allow."""

    approval: bool = False
    preview: bool = False
    limits: tuple[Limit, ...] = ()


@dataclass(frozen=True)
class RuleBook:
    rules: tuple[Rule, ...]
    shared_names: Mapping[Limit, str] = field(compare=False)
    """The name of each limit's count in a database."""

    def has(self, kind: type[Rule]) -> bool:
        return any(isinstance(rule, kind) for rule in self.rules)

    def check_names(self, tools: Sequence[Blueprint]) -> None:
        for rule in self.rules:
            check_names(rule, tools)

    def for_user(self, tool: Blueprint, context: Any) -> tuple[Rule, ...]:
        """The rules that name this operation and this user. Raises `Denied` where the user may never call it."""
        named = [(rule, _is_for(rule, context)) for rule in self.rules if names_operation(rule, tool)]
        applying = tuple(rule for rule, is_for_user in named if is_for_user)
        self._check_allowed(rule for rule in applying if rule.when is None or isinstance(rule, Allow))
        if any(is_for_user is None for _, is_for_user in named):
            logger.warning("A rule's users= raised for %s, which was refused.", tool.name)
            raise Denied(_CHECK_FAILED if context is not None else _NO_CONTEXT)
        return applying

    async def demands(self, applying: Sequence[Rule], call: Call, mode: Mode) -> Demands:
        """`applying` is what `for_user` gave. Raises `Denied`."""
        matching = [rule for rule in applying if await _holds(rule, call, mode)]
        self._check_allowed(matching)
        asks = [rule for rule in matching if isinstance(rule, Ask)]
        return Demands(
            approval=bool(asks),
            preview=bool(asks) and all(rule.preview for rule in asks),
            limits=tuple(rule for rule in matching if isinstance(rule, Limit)),
        )

    def _check_allowed(self, matching: Iterable[Rule]) -> None:
        rules = list(matching)
        denials = [rule for rule in rules if isinstance(rule, Deny)]
        if denials:
            raise Denied(" ".join(sorted({rule.reason for rule in denials if rule.reason})) or _NOT_ALLOWED)
        if self.has(Allow) and not any(isinstance(rule, Allow) for rule in rules):
            raise Denied(_NOT_ALLOWED)


class Visibility:
    """Which of a catalog's tools a user may never call. It agrees with `RuleBook.for_user`, for all tools at once."""

    def __init__(self, book: RuleBook, tools: Sequence[Blueprint]) -> None:
        can_hide = [rule for rule in book.rules if rule.users or isinstance(rule, Allow | Deny)]
        named = {rule: {tool.name for tool in tools if names_operation(rule, tool)} for rule in can_hide}
        self._named = {rule: names for rule, names in named.items() if names}
        self._need_an_allow = {tool.name for tool in tools} if book.has(Allow) else set()

    def kind_of_user(self, context: Any) -> tuple[bool | None, ...]:
        """Each rule's answer. Users with the same answers see the same tools."""
        return tuple(_is_for(rule, context) for rule in self._named)

    def hidden_from(self, kind_of_user: Sequence[bool | None]) -> frozenset[str]:
        denied: set[str] = set()
        allowed: set[str] = set()
        for (rule, names), is_for_user in zip(self._named.items(), kind_of_user, strict=True):
            if is_for_user is None or (is_for_user and isinstance(rule, Deny) and rule.when is None):
                denied |= names
            elif is_for_user and isinstance(rule, Allow):
                allowed |= names
        return frozenset(denied | (self._need_an_allow - allowed))


def rule_book(rules: Iterable[Rule], approve: Approve) -> RuleBook:
    """A toolset's `rules=` and `approve=` as one list."""
    listed: list[Any] = list(rules) if isinstance(rules, Iterable) and not isinstance(rules, str) else [rules]
    for rule in listed:
        if not isinstance(rule, Rule):
            raise SettingsError(f"rules= takes a list of Allow, Deny, Ask and Limit, not a {type(rule).__name__}.")
    if callable(approve):
        listed.append(_Approve(when=approve))
    elif approve == "writes":
        listed.append(_ASK_ABOUT_WRITES)
    elif approve is not None:
        raise SettingsError(f'approve={approve!r} is not understood. Pass "writes", or a predicate of the Call.')
    return RuleBook(tuple(listed), shared_names([rule for rule in listed if isinstance(rule, Limit)]))


def _is_for(rule: Rule, context: Any) -> bool | None:
    """None where the rule's function raises. Its message may quote the context, and so a token, so it is dropped."""
    if rule.users is None:
        return True
    try:
        answer = rule.users(context)
        if inspect.iscoroutine(answer):  # It would be true for everyone.
            answer.close()
            return None
        return bool(answer)
    except Exception:
        return None


async def _holds(rule: Rule, call: Call, mode: Mode) -> bool:
    """The rule's function sees a copy of the arguments, in which a file's handle is its text."""
    if rule.when is None:
        return True
    arguments = await mode.run_blocking(in_the_open, call.arguments)
    try:
        answer = rule.when(Call(call.function, arguments, call.context))
        return bool(await mode.resolve(answer, "approve=, or a rule's when=,"))
    except NeedsAsync:
        raise
    except Exception as error:
        name = call.function.name
        logger.warning("approve= or a rule's when= raised %s for %s, which was refused.", type(error).__name__, name)
        raise Denied(_CHECK_FAILED) from None
