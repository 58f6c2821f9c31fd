"""Suggestions for a name that was mistyped."""

from collections.abc import Iterable
from difflib import get_close_matches

_LISTED = 12


def nearest(name: str, choices: Iterable[str], count: int = 3) -> list[str]:
    """The choices most like the name, whatever the letter case, best first."""
    folded = {choice.casefold(): choice for choice in choices}
    return [folded[match] for match in get_close_matches(name[:200].casefold(), folded, count)]


def hint(name: str, choices: Iterable[str], label: str) -> str:
    """For example: 'Did you mean "sales"? Its tags are: admin, sales.', with the label "Its tags"."""
    known = sorted(set(choices))
    if not known:
        return f"{label} are: none."
    close = " or ".join(f'"{match}"' for match in nearest(name, known))
    more = f" and {len(known) - _LISTED} more" if len(known) > _LISTED else ""
    listed = f"{label} are: {', '.join(known[:_LISTED])}{more}."
    return f"Did you mean {close}? {listed}" if close else listed
