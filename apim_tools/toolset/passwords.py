"""The names of fields whose values neither a preview nor the audit trail may show."""

import re

_WORDS = r"pass(word|wd|phrase)|secret|(api|private|secret)[-_]?key|(access|refresh|auth|bearer|id)[-_]?token"
_NAME = re.compile(rf"({_WORDS})$|^(token|authorization)$", re.IGNORECASE)
_IN_JSON = re.compile(rf"""({_WORDS})["']\s*:""", re.IGNORECASE)
_CONTENTS = frozenset({"data", "stringData", "value", "encrypted_value", "payload", "annotations"})


def is_password(name: str) -> bool:
    return _NAME.search(name) is not None


def holds_password(text: str) -> bool:
    """Whether JSON text has such a field. A model may give arguments, or a part of them, as text."""
    return _IN_JSON.search(text) is not None


def secret_contents(path: str) -> frozenset[str]:
    """Where an operation's path is that of a stored secret, the fields that hold it, or may repeat it."""
    return _CONTENTS if "secrets" in path.lower().split("/") else frozenset()
