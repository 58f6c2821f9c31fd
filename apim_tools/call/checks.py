"""Checks on settings that routes and credentials share. No message quotes a value: it may be a secret."""

import re
from typing import NoReturn

import httpx

from apim_tools.base.errors import SettingsError, UnpicklableError
from apim_tools.http.urls import http_url

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def refuse_pickle(what: str) -> NoReturn:
    raise UnpicklableError(
        f"{what} can't be pickled, because it may hold a secret. Send the catalog to the other process and make the "
        "Router there, or give each secret as a function that looks it up."
    )


def is_header_name(name: object) -> bool:
    return isinstance(name, str) and _HEADER_NAME.fullmatch(name) is not None


def is_header_value(value: str) -> bool:
    return value.isascii() and value.isprintable()


def checked_url(value: object, setting: str) -> httpx.URL:
    url = http_url(value) if isinstance(value, str | httpx.URL) else None
    if url is None:
        raise SettingsError(f'{setting} must be a whole URL, such as "https://api.example.com/v1".')
    if url.userinfo:
        raise SettingsError(f"{setting} holds a user or password. Give those as a credential, such as Basic(...).")
    return url
