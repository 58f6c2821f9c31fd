"""Regular expressions from a description: whether they compile, and how they are kept from stalling a call."""

from functools import lru_cache

import jsonschema_rs

PATTERN_OPTIONS = jsonschema_rs.FancyRegexOptions(backtrack_limit=20_000, size_limit=2**21)
_LONGEST = 4_000


@lru_cache(maxsize=4096)
def compiles(pattern: str) -> bool:
    if len(pattern) > _LONGEST:
        return False
    try:
        jsonschema_rs.Draft202012Validator({"pattern": pattern}, pattern_options=PATTERN_OPTIONS)
    except ValueError:
        return False
    return True
