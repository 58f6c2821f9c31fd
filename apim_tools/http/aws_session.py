"""The botocore session behind discovery and signing."""

import re
from typing import TYPE_CHECKING, Any

from apim_tools.base.errors import SettingsError

if TYPE_CHECKING:
    from botocore.session import Session


def botocore_session(given: Any) -> "Session":
    """From a boto3 session, a botocore one, or None for the environment's."""
    try:
        from botocore.session import Session
    except ImportError:
        raise SettingsError(
            'AWS needs botocore, from the extra apim-tools[aws]: pip install ".[aws]" in a clone.'
        ) from None
    session = Session() if given is None else getattr(given, "_session", given)
    if not isinstance(session, Session):
        raise SettingsError(f"session= must be a boto3 or botocore Session, not a {type(given).__name__}.")
    return session


def dns_suffix(session: "Session", region: str) -> str:
    """The domain of the region's partition, such as amazonaws.com.cn."""
    for partition in session.get_data("endpoints")["partitions"]:
        if region in partition["regions"] or re.match(partition["regionRegex"], region):
            return str(partition["dnsSuffix"])
    return "amazonaws.com"
