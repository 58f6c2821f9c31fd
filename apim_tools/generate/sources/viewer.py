"""Finds the description that a documentation page shows, such as Swagger UI's or Redoc's."""

from collections.abc import Callable

import httpx

from apim_tools.base.errors import SourceError
from apim_tools.generate.sources.remote import shown
from apim_tools.http.urls import http_url, origin
from apim_tools.openapi.syntax.viewers import Clues, clues_in_page, clues_in_settings

_MAX_SCRIPTS = 3
_MAX_LISTED = 20


def find_description(page: bytes, url: httpx.URL, get: Callable[[httpx.URL], bytes]) -> httpx.URL | bytes | None:
    """Its address, or its text where the page or a script holds that. `get` is asked only for the page's origin."""
    clues = clues_in_page(page)
    base = http_url(clues.base, url) or url
    scripts = [script for script in _resolved(clues.scripts, base) if origin(script) == origin(url)]
    for script in scripts[:_MAX_SCRIPTS]:
        if _is_blank(clues):
            clues = clues_in_settings(get(script))
    if clues.config and not clues.inline:
        for config in _resolved([clues.config], base):
            configured = clues_in_settings(get(_at_home(config, url, "its settings")))
            clues = clues if _is_blank(configured) else configured
    if clues.inline:
        return clues.inline
    addresses = _resolved(clues.addresses, base)
    if len(addresses) > 1:
        listed = ", ".join(map(shown, addresses[:_MAX_LISTED]))
        raise SourceError(f"{shown(url)} is a page that shows {len(addresses)} descriptions. Give one of: {listed}")
    return _at_home(addresses[0], url, "its description") if addresses else None


def _is_blank(clues: Clues) -> bool:
    return not (clues.inline or clues.addresses or clues.config)


def _resolved(references: list[str], base: httpx.URL) -> list[httpx.URL]:
    urls = (http_url(reference.strip(), base) for reference in references)
    return list(dict.fromkeys(filter(None, urls)))


def _at_home(address: httpx.URL, page: httpx.URL, what: str) -> httpx.URL:
    if origin(address) != origin(page):
        raise SourceError(
            f"{shown(page)} is a page that takes {what} from another origin, which is not followed: {shown(address)} "
            "(without any query). If you trust that origin, give the description's own address."
        )
    return address
