"""Short names for values, which are the same in every process. Stored records hold them, so they can't change."""

import hashlib
import json
from typing import Any


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).hexdigest()[:32]
