"""How a service came into its project, which decides what credentials it may get."""

from enum import Enum, auto

from msgspec import Struct


class Standing(Enum):
    """Whoever can publish a service could otherwise collect a credential that was meant for the others."""

    KNOWN = auto()
    """The first listing had the service, or a glob in `services=` covers it. It may take any route."""
    NAMED = auto()
    """`services=` has its very name or its id. It may take any route, even at a new origin."""
    NEWCOMER = auto()
    """It came later, and gets a credential only from a route that names it."""
    NEW_ORIGIN = auto()
    """The same, for a later service that would be `KNOWN` if the first catalog had had its origin."""
    NAMESAKE = auto()
    """It has a name that was another service's, so not even a route with that name is meant for it."""

    @property
    def is_trusted(self) -> bool:
        return self in (Standing.KNOWN, Standing.NAMED)


Servers = set[tuple[str, str, Standing]]
"""The name, base URL and standing of each service that a project has had."""


class Membership(Struct, frozen=True, gc=False):
    standing: Standing
    servers: Servers
    """The generator adds to this set after each refresh, and all the project's functions share it.

    A program may keep a function for long, and its credential must follow no redirect into a service that came later.
    """
