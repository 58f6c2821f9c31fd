"""Where a database is, and how to name it without its password."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from apim_tools.base.errors import SettingsError

_POSTGRES = re.compile(r"postgres(?:ql)?(?:\+\w+)?://(?P<rest>.*)", re.IGNORECASE | re.DOTALL)
_SQLITE = re.compile(r"sqlite(?:\+\w+)?:///(?P<path>[^?]+)", re.IGNORECASE)
_NO_PATH = re.compile(r"://|^(postgres(ql)?|sqlite|file):|(^|\s)(host|dbname|password)\s*=|^[^/\\]*:[^/\\]*@|\x00")
_LOGIN = re.compile(r"(?P<user>[^:/?@]*)(?::(?P<password>[^@]*))?@")
_HOST = re.compile(r"(\[[^]]*]|[^:/?]*)(:\d+)?([/?]|$)")
_SECRET_OPTION = re.compile(r"[?&]\w*(?:password|secret)=([^&]+)")
_FORMS = 'Give the path of a SQLite file, or a URL such as "postgresql://user:password@host/name".'


@dataclass(frozen=True)
class PostgresURL:
    url: str = field(repr=False)
    shown: str
    passwords: tuple[str, ...] = field(repr=False)

    def __str__(self) -> str:
        return self.shown


Address = Path | PostgresURL


def parse_address(given: object) -> Address:
    """No error repeats what was given, since that may hold a password."""
    if not isinstance(given, str | os.PathLike):
        raise SettingsError(f"Database: {type(given).__name__} names no database. {_FORMS}")
    text = os.fsdecode(given).strip()
    postgres = _POSTGRES.fullmatch(text)
    if postgres:
        return _postgres_url(postgres["rest"])
    sqlite = _SQLITE.fullmatch(text)
    path = sqlite["path"] if sqlite else text
    if path == ":memory:":
        raise SettingsError(f"Database: one in memory would lose its approvals and its records. {_FORMS}")
    if not path or _NO_PATH.search(path):
        raise SettingsError(f"Database: that is neither a path nor a URL of SQLite or PostgreSQL. {_FORMS}")
    return Path(path).expanduser().absolute()


def _postgres_url(rest: str) -> PostgresURL:
    login = _LOGIN.match(rest)
    place = rest[login.end() :] if login else rest
    if "@" in place:  # Part of the password would be taken for the host, and shown in errors.
        raise SettingsError('Database: the URL may have one "@", before the host. Write any other as %40.')
    if not _HOST.match(place):  # What stands there may be a password that lacks its "@".
        raise SettingsError(f"Database: the URL's port is not a number. {_FORMS}")
    passwords = _SECRET_OPTION.findall(place)
    if login and login["password"]:
        passwords.append(login["password"])
    user = f"{login['user']}@" if login else ""
    shown = f"postgresql://{user}{place.partition('?')[0]}"
    return PostgresURL(f"postgresql+psycopg://{rest}", shown, (*passwords, *map(unquote, passwords)))
