"""httpx2 is a separate library, whose classes have the same names as httpx's. Authlib builds on it."""

from apim_tools.base.errors import SettingsError

_FOR_AUTH = (
    "Use ClientCredentials(...), Basic(...) or an httpx.Auth. To keep an Authlib client, hand over its token: "
    'Bearer(lambda: client.token["access_token"]).'
)
_FOR_TRANSPORT = "Make the same transport with httpx, such as httpx.HTTPTransport(...)."


def refuse_httpx2(given: object, setting: str) -> None:
    """Raises for an object of httpx2's. "Must be an httpx.Auth" would puzzle someone who seems to have given one."""
    bases = {kind.__name__ for kind in type(given).__mro__ if kind.__module__.partition(".")[0] == "httpx2"}
    if bases:
        advice = _FOR_AUTH if "Auth" in bases else _FOR_TRANSPORT
        raise SettingsError(
            f"{setting} is a {type(given).__name__} that builds on httpx2, and this library uses httpx. {advice}"
        )
