"""A toolset's settings, checked when it is made."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias

from apim_tools.base.errors import SettingsError
from apim_tools.call.router import Router, sender_of
from apim_tools.call.sender import NO_ROUTES, Sender
from apim_tools.storage.counts import Counts, ProcessCounts
from apim_tools.storage.database import Database, chosen_database, counts_of
from apim_tools.toolset.retrieval import checked_embeddings
from apim_tools.toolset.rules.book import Approve, Denied, RuleBook, rule_book
from apim_tools.toolset.rules.kinds import Rule
from apim_tools.toolset.script_limits import Code, chosen_code
from apim_tools.toolset.workspace.workspace import Workspace, chosen_workspace, for_user

UserFunction: TypeAlias = Callable[[Any], object]
DatabaseSetting: TypeAlias = Database | str | PathLike[str] | None

_counts_in_process = ProcessCounts()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Settings:
    router: Router
    rules: RuleBook
    user: UserFunction | None
    database: Database | None
    workspace: Workspace | None
    code: Code | None
    search: bool
    embeddings: Any

    @property
    def sender(self) -> Sender:
        return sender_of(self.router)

    @property
    def counts(self) -> Counts:
        return _counts_in_process if self.database is None else counts_of(self.database)

    @property
    def max_reply_chars(self) -> int:
        """The length of a text that belongs to no one route, such as a script's output: the strictest route's."""
        return min(entry.route.max_reply_chars for entry in self.sender.table.entries or [NO_ROUTES])

    def user_of(self, context: Any) -> str | None:
        """The name of the user with this context. Raises `Denied` where `user=` fails on a context."""
        if self.user is None:
            user = context.get("user_id") if isinstance(context, Mapping) else getattr(context, "user_id", None)
        else:
            try:
                user = self.user(context)
            except Exception as error:  # Its message may quote the context, and so a token.
                if context is None:
                    return None
                raise Denied(f"The program's user= raised {type(error).__name__}, so the user is unknown.") from None
        return None if user is None else str(user)

    def workspace_for(self, user: str | None) -> Workspace | None:
        """The workspace as this user's calls see it."""
        return None if self.workspace is None else for_user(self.workspace, user)


def checked_settings(
    *,
    router: Router | None = None,
    approve: Approve = None,
    rules: Iterable[Rule] = (),
    user: UserFunction | None = None,
    database: DatabaseSetting = None,
    workspace: Workspace | bool | None = None,
    code: Code | bool | None = None,
    search: bool = False,
    embeddings: Any = None,
) -> Settings:
    if router is not None and not isinstance(router, Router):
        raise SettingsError(f"router= takes a Router, not a {type(router).__name__}. Wrap it in Router(...).")
    if user is not None and (not callable(user) or inspect.iscoroutinefunction(user)):
        raise SettingsError('user= takes a function (not async) of the context, such as lambda user: user["sub"].')
    limits = chosen_code(code)
    shared = chosen_database(database)
    return Settings(
        router=Router() if router is None else router,
        rules=rule_book(rules, approve),
        user=user,
        database=shared,
        workspace=chosen_workspace(workspace, shared) or chosen_workspace(limits is not None, shared),
        code=limits,
        search=search,
        embeddings=checked_embeddings(embeddings),
    )
