"""The data of one service's index, which the cache keeps across restarts."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import Struct, msgpack

from apim_tools.search.english import terms
from apim_tools.search.links import Links, links_of
from apim_tools.search.profile import Traits, profile
from apim_tools.search.searchable import Searchable
from apim_tools.search.text import Postings, postings_of
from apim_tools.search.twins import Twins, admin_twins
from apim_tools.storage.slot import Slot

INDEXES = "indexes-1"


class Tables(Struct):
    postings: Postings
    links: Links
    traits: list[Traits]
    admin_twins: list[Twins]


def tables_of(functions: Sequence[Searchable]) -> Tables:
    slot = _slot(functions)
    tables = slot.read(Tables) if slot else None
    if tables is None:
        profiles = list(map(profile, functions))
        traits = [each.traits for each in profiles]
        tables = Tables(postings_of(profiles), links_of(profiles), traits, admin_twins(profiles))
        if slot:
            slot.write(tables)
    return tables


def _slot(functions: Sequence[Searchable]) -> Slot | None:
    """Only functions of one build have a slot. A catalog may hold any of them, in any order."""
    built = functions[0].slot
    if built is None or any(function.slot is not built for function in functions):
        return None
    names = " ".join(function.name for function in functions)
    # A secret that a description repeats would be stored here as its terms.
    secret_terms = {msgpack.encode(term) for secret in built.secrets for term in terms(secret.decode())}
    return replace(built, kind=INDEXES, variant=f"{built.variant} {names}", secrets=built.secrets | secret_terms)
