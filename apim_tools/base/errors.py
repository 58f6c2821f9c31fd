"""Errors and warnings for the programmer, with the hints that name their fix."""

import inspect
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from heapq import nlargest
from itertools import pairwise
from typing import Literal


class APIMError(Exception):
    """The base of every error that this library raises. A call that fails raises nothing: it gives a `Reply`.

    Example:
        try:
            tools = toolkit.get_tools()
        except APIMError as error:
            sys.exit(str(error))
    """


class SourceError(APIMError):
    """A description or a gateway could not be reached, or what it gave could not be read.

    Example:
        FunctionGenerator("no-such-file.yaml").generate()  # Raises it.
    """


class FilterError(APIMError):
    """A filter is malformed, or selects nothing.

    Example:
        generator.filter(tags="no such tag").generate()  # Raises it.
    """


class ExpressionError(APIMError):
    """A route's expression is malformed.

    Example:
        Route("$sl_tool_metadata.method ==")  # Raises it.
    """


class SettingsError(APIMError):
    """A generator, router or toolkit was set up in a way that cannot work.

    Example:
        Route(timeout=-1)  # Raises it.
    """


class ArgumentError(APIMError):
    """A call's arguments were refused. The text is written for the model that made them.

    Example:
        catalog["listOrders"].request({"limit": "many"})  # Raises it.
    """


class SignInRequired(APIMError):
    """Raise it in a credential's function where the end user has no token yet. The model is told where they sign in.

    Args:
        url: The address at which the user signs in. The model reads it, so it must hold no secret.

    Example:
        def token(call):
            if call.context.token is None:
                raise SignInRequired("https://example.com/connect")
            return call.context.token
    """

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._url = str(url)

    def __str__(self) -> str:
        return f"the user must sign in first. Give them this address, and call again once they have: {self._url}"


class DatabaseError(APIMError):
    """The database could not be reached, read or written. Nothing is sent until it can.

    Example:
        list(Database("postgresql://127.0.0.1:9/down").calls())  # Raises it.
    """


class UnpicklableError(SettingsError, TypeError):
    """Pickling would store a secret. Also a `TypeError`, which is what callers of pickle expect."""


class UnknownToolError(APIMError, KeyError):
    """A catalog has no function of that name.

    Example:
        catalog["no_such_tool"]  # Raises it.
    """

    def __str__(self) -> str:
        return Exception.__str__(self)  # KeyError would print the message's repr.


_LISTED = 12
_COMPARED = 300


def nearest(name: str, choices: Iterable[str], count: int = 3) -> list[str]:
    """The choices most like the name, whatever the letter case, best first."""
    folded = {choice.casefold(): choice for choice in choices}
    wanted = name[:200].casefold()
    return [folded[match] for match in get_close_matches(wanted, _shortlist(wanted, folded), count)]


def _shortlist(name: str, choices: Collection[str]) -> Collection[str]:
    """Comparing is slow, so of many choices only those are kept that share the most pairs of letters with the name."""
    if len(choices) <= _COMPARED:
        return choices
    pairs = set(map("".join, pairwise(name)))

    def likeness(choice: str) -> float:
        return sum(map(choice.__contains__, pairs)) / (1 + len(name) + len(choice))

    return nlargest(_COMPARED, choices, key=likeness)


def hint(name: str, choices: Iterable[str], label: str) -> str:
    """For example: 'Did you mean "sales"? Its tags are: admin, sales.', with the label "Its tags"."""
    known = sorted(set(choices))
    if not known:
        return f"{label} are: none."
    close = " or ".join(f'"{match}"' for match in nearest(name, known))
    more = f" and {len(known) - _LISTED} more" if len(known) > _LISTED else ""
    listed = f"{label} are: {', '.join(known[:_LISTED])}{more}."
    return f"Did you mean {close}? {listed}" if close else listed


_OUR_PACKAGES = ("apim_tools", "langchain_apim", "llamaindex_apim")


def warn_user(message: str) -> None:
    """Blames the nearest caller outside this library, however many of our calls lie between."""
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _OUR_PACKAGES:
        frame = frame.f_back
        level = level + 1
    warnings.warn(message, stacklevel=level)


@contextmanager
def needs_extra(feature: str, extra: str, *packages: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        if error.name and error.name.partition(".")[0] not in packages:
            raise
        fix = f'Install apim-tools[{extra}]: in a clone, pip install ".[{extra}]".'
        raise ModuleNotFoundError(f'{feature} needs the "{extra}" extra. {fix}', name=error.name) from error


def unsupported_version(library: str, symptom: str) -> SettingsError:
    """For a framework that no longer has a part which we rely on."""
    return SettingsError(f"this version of {library} {symptom}. Upgrade apim-tools, or go back to an older {library}.")


class SendError(APIMError):
    """The text is a clause that holds no secret, for the caller to put in a sentence of its own."""

    def __init__(
        self, kind: Literal["auth", "network", "timeout", "too_large"], text: str, status: int | None = None
    ) -> None:
        super().__init__(kind, text, status)
        self.kind = kind
        self.text = text
        self.status = status

    def __str__(self) -> str:
        return self.text
