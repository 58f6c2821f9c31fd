"""What one refresh brought: a lone service, or the services of a project."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from apim_tools.base.errors import APIMError
from apim_tools.catalog.membership import Standing
from apim_tools.generate.compression import Parsed
from apim_tools.generate.gateways.gateway import Project
from apim_tools.generate.overlays import Action

ALONE = ""
"""The name of a service that is in no project."""


@dataclass(frozen=True)
class Fetched:
    services: Mapping[str, Parsed]
    """By name. A service that failed this time is here as it was last read."""
    actions: Sequence[Action]
    """What the overlays did to each of them."""
    warnings: Sequence[str]
    project: Project | None = None
    failures: Mapping[str, str] = field(default_factory=dict)
    """Why each service of a project that failed did so."""
    standings: Mapping[str, Standing] = field(default_factory=dict)
    """How each service came into the project, as far as its listings tell."""
    joined_later: frozenset[str] = frozenset()
    """The services that the project's first listing lacked, even where `services=` trusts them."""

    @property
    def listed(self) -> frozenset[str]:
        return frozenset({*self.services, *self.failures})

    @property
    def subject(self) -> Project | Parsed:
        """Names the project or the lone service in messages."""
        return self.project or self.services[ALONE]


def cause_of(error: Exception) -> str:
    """Of another library's error only the type is told, as its text may hold a secret."""
    return str(error) if isinstance(error, APIMError) else type(error).__name__
