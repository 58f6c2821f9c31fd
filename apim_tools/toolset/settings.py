"""A toolset's settings, checked when it is made."""

from dataclasses import dataclass
from typing import Any

from apim_tools.base.errors import SettingsError
from apim_tools.call.router import Router, sender_of
from apim_tools.call.sender import Sender
from apim_tools.toolset.approval import Approve, Predicate, policy
from apim_tools.toolset.retrieval import checked_embeddings
from apim_tools.toolset.script_limits import Code, chosen_code
from apim_tools.toolset.workspace.workspace import Workspace, chosen_workspace


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Settings:
    router: Router
    needs_approval: Predicate | None
    workspace: Workspace | None
    code: Code | None
    search: bool
    embeddings: Any

    @property
    def sender(self) -> Sender:
        return sender_of(self.router)


def checked_settings(
    *,
    router: Router | None = None,
    approve: Approve = None,
    workspace: Workspace | bool | None = None,
    code: Code | bool | None = None,
    search: bool = False,
    embeddings: Any = None,
) -> Settings:
    if router is not None and not isinstance(router, Router):
        raise SettingsError(f"router= takes a Router, not a {type(router).__name__}. Wrap it in Router(...).")
    limits = chosen_code(code)
    return Settings(
        router=Router() if router is None else router,
        needs_approval=policy(approve),
        workspace=chosen_workspace(workspace) or (Workspace() if limits else None),
        code=limits,
        search=search,
        embeddings=checked_embeddings(embeddings),
    )
