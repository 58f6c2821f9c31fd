"""How a service came into its project."""

from msgspec import Struct

Servers = set[tuple[str, str]]
"""The name and base URL of each service that a project has had."""


class Membership(Struct, frozen=True, gc=False):
    """How a function's service came into its project, which decides what credentials it may get."""

    is_open: bool
    """Whether the project takes in any service that appears, as it does without `services=`."""
    is_late: bool
    """Whether the service had no tools in the first catalog."""
    at_new_origin: bool
    """Whether it is late, and the function's origin was not in the first catalog either."""
    servers: Servers
    """The generator adds to this set after each refresh, and all the project's functions share it.

    A program may keep a function for long, and its credential must follow no redirect into a service that came later.
    """
