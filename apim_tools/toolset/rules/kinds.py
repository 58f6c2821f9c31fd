"""The rules that a program gives a toolset. A rule matches a call where all that it names does."""

import inspect
import math
import secrets
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from datetime import timedelta
from typing import Any

from apim_tools.base.errors import SettingsError
from apim_tools.catalog.function import Call

Names = str | Iterable[str]
Predicate = Callable[[Call], bool | Awaitable[bool]]

NAMING = ("operations", "tags", "methods", "services")
"""The settings of a rule that take names."""


@dataclass(frozen=True, eq=False)
class Rule:
    operations: Names | None = None
    _: KW_ONLY
    tags: Names | None = None
    methods: Names | None = None
    services: Names | None = None
    writes: bool | None = None
    users: Callable[[Any], object] | None = None
    when: Predicate | None = None

    def __post_init__(self) -> None:
        kind = type(self).__name__
        for setting in NAMING:
            given = getattr(self, setting)
            if given is not None:
                object.__setattr__(self, setting, _checked_names(given, f"{kind}: {setting}"))
        if not isinstance(self.writes, bool | None):
            raise SettingsError(f"{kind}: writes is True, False or None, not {self.writes!r}.")
        if self.users is not None and (not callable(self.users) or inspect.iscoroutinefunction(self.users)):
            raise SettingsError(
                f'{kind}: users takes a function (not async) of the context, such as lambda user: user["role"] == "a".'
            )
        if self.when is not None and not callable(self.when):
            raise SettingsError(f"{kind}: when takes a function of the Call.")


@dataclass(frozen=True, eq=False)
class Allow(Rule):
    """Lets calls through. Where a toolset has any `Allow`, a call must match one.

    Args:
        operations: Tool names, operationIds or globs of them.
        tags: Operations with any of these, in any letter case.
        methods: HTTP methods.
        services: Service names or globs of them.
        writes: True matches the operations that write, and False those that read.
        users: A function of the context: whether the rule is for this user. If it raises, the call is denied.
        when: A function of the `Call`: whether the rule is for this call. If it raises, the call is denied.

    Example:
        rules = [Allow(writes=False), Allow(tags="orders", users=lambda user: user["role"] == "clerk")]
    """


@dataclass(frozen=True, eq=False)
class Deny(Rule):
    """Refuses calls, whatever the other rules say. Without `when`, it also hides their tools from the user.

    Args:
        operations: Tool names, operationIds or globs of them.
        tags: Operations with any of these, in any letter case.
        methods: HTTP methods.
        services: Service names or globs of them.
        writes: True matches the operations that write, and False those that read.
        users: A function of the context: whether the rule is for this user. If it raises, the call is denied.
        when: A function of the `Call`: whether the rule is for this call. If it raises, the call is denied.
        reason: What the model is told.

    Example:
        Deny(tags="admin", users=lambda user: user["role"] != "admin", reason="Only admins may do this.")
    """

    reason: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.reason, str | None):
            raise SettingsError("Deny: reason must be a str.")


@dataclass(frozen=True, eq=False)
class Ask(Rule):
    """Makes calls wait for a person's approval.

    Args:
        operations: Tool names, operationIds or globs of them.
        tags: Operations with any of these, in any letter case.
        methods: HTTP methods.
        services: Service names or globs of them.
        writes: True matches the operations that write, and False those that read.
        users: A function of the context: whether the rule is for this user. If it raises, the call is denied.
        when: A function of the `Call`: whether the rule is for this call. If it raises, the call is denied.
        preview: Whether the record is read first, to show the reviewer what changes. False wins over another `Ask`.

    Example:
        Ask(writes=True)
    """

    preview: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.preview, bool):
            raise SettingsError("Ask: preview is True or False.")


@dataclass(frozen=True, eq=False)
class _Rate:
    calls: int
    per: float | timedelta


@dataclass(frozen=True, eq=False)
class Limit(Rule, _Rate):
    """Limits how many calls are sent for each user. Calls without a user share one count.

    Args:
        calls: How many may be sent. Each page counts; retries and a preview's reads don't.
        per: The time over which they are counted, in seconds or as a `timedelta`.
        operations: Tool names, operationIds or globs of them.
        tags: Operations with any of these, in any letter case.
        methods: HTTP methods.
        services: Service names or globs of them.
        writes: True matches the operations that write, and False those that read.
        users: A function of the context: whether the rule is for this user. If it raises, the call is denied.
        when: A function of the `Call`: whether the rule is for this call. If it raises, the call is denied.

    Example:
        Limit(200, per=3600, writes=True)
    """

    _id: str = field(init=False, repr=False, default_factory=secrets.token_hex)

    def __post_init__(self) -> None:
        super().__post_init__()
        if type(self.calls) is not int or self.calls < 1:
            raise SettingsError("Limit: calls must be a whole number, 1 or more. To allow none, use Deny.")
        is_a_time = isinstance(self.per, int | float | timedelta) and not isinstance(self.per, bool)
        if not (is_a_time and 0 < seconds_of(self) < math.inf):
            raise SettingsError("Limit: per must be a number of seconds above 0, or a timedelta.")


def seconds_of(limit: Limit) -> float:
    return limit.per.total_seconds() if isinstance(limit.per, timedelta) else float(limit.per)


def id_of(limit: Limit) -> str:
    """Tells this object from every other `Limit`, even an equal one. It names the count in a process."""
    return limit._id  # noqa: SLF001


def _checked_names(given: Any, setting: str) -> tuple[str, ...]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not names:
        raise SettingsError(f"{setting} is empty, so the rule would match nothing. Leave it out to match every call.")
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise SettingsError(f"{setting} takes a non-empty string or a list of them, not {name!r}.")
    return tuple(name.strip() for name in names)
