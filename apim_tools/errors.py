"""The errors that a caller may want to catch apart."""


class APIMError(Exception):
    """The base of every error that this library raises."""


class SourceError(APIMError):
    """A description or a gateway could not be reached, or what it gave could not be read."""


class FilterError(APIMError):
    """A filter is malformed, or selects nothing."""


class ExpressionError(APIMError):
    """A route's expression is malformed."""


class SettingsError(APIMError):
    """A generator, router or toolkit was set up in a way that cannot work."""


class ArgumentError(APIMError):
    """A call's arguments were refused. The text is written for the model that made them."""


class UnpicklableError(SettingsError, TypeError):
    """Pickling would store a secret. Also a `TypeError`, which is what callers of pickle expect."""


class UnknownToolError(APIMError, KeyError):
    """A catalog has no function of that name."""

    def __str__(self) -> str:
        return Exception.__str__(self)  # KeyError would print the message's repr.
