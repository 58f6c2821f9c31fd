"""APIs spell one name in many ways. The rules for refusals and for paging are written for one of them."""

import re
from functools import lru_cache


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """The name's letters and digits in lower case, less a header's prefix: `page[size]` and `X-Page-Size` agree."""
    return re.sub(r"^x-(\w{2,3}-(?=continu|max))?|[\W_]", "", name[:80].lower())
