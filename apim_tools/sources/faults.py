"""Errors that several sources raise."""

from apim_tools import limits
from apim_tools.errors import SourceError


def too_large(location: str) -> SourceError:
    return SourceError(
        f"{location} is larger than the limit for a description, {limits.MAX_DESCRIPTION_BYTES // 2**20} MiB. "
        "Check that it is an OpenAPI description, or split it by service."
    )
