"""Stored names for keys and users."""

import hashlib


def digest(text: str) -> str:
    """32 hexadecimal digits, which suit an index or a file's name whatever the text's length and characters."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def user_digest(user: object) -> str | None:
    """The user 7 and the user "7" are the same."""
    return None if user is None else digest(str(user))
