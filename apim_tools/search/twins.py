"""Operations that do for an administrator what another does for anyone.

`POST /admin/users/{name}/repos` is the twin of `POST /user/repos`, and `admin.users.list` of `users.list`.
"""

from collections import defaultdict
from collections.abc import Sequence

from apim_tools.search.english import ADMIN
from apim_tools.search.profile import Profile

Twins = tuple[list[int], list[int]]
"""The places of a service's functions that do one thing: those for administrators, and then the plain ones."""


def admin_twins(profiles: Sequence[Profile]) -> list[Twins]:
    by_purpose: defaultdict[object, Twins] = defaultdict(lambda: ([], []))
    for place, profile in enumerate(profiles):
        for_admins, plain = by_purpose[_purpose(profile)]
        (for_admins if _is_for_admins(profile) else plain).append(place)
    return [twins for twins in by_purpose.values() if all(twins)]


def _is_for_admins(profile: Profile) -> bool:
    """`/groups/{id}/admins` is about administrators, and not for them."""
    is_about_them = profile.last_segment == [ADMIN]
    return not is_about_them and ADMIN in (*profile.traits.path_terms, *profile.title, *profile.tags)


def _purpose(profile: Profile) -> tuple[object, ...]:
    ending = profile.last_segment if profile.last_segment == [ADMIN] else set(profile.last_segment) - {ADMIN}
    return profile.traits.action, profile.path.endswith("}"), *sorted(ending)
