"""Warnings that point at the program's own line."""

import inspect
import warnings

_OUR_PACKAGES = ("apim_tools", "langchain_apim", "llamaindex_apim")


def warn_user(message: str) -> None:
    """Blames the nearest caller outside this library, however many of our calls lie between."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _OUR_PACKAGES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
