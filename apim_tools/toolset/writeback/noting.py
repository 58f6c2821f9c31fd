"""Notes what a reply lost on its way to the model or a script."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

from msgspec import structs

from apim_tools.model.outcome import Outcome
from apim_tools.storage.digests import digest
from apim_tools.toolset.writeback.losses import Hidden, Loss, losses_between
from apim_tools.toolset.writeback.masks import fingerprints, mask_of
from apim_tools.toolset.writeback.memory import Read
from apim_tools.toolset.writeback.records import Pair, Target, cut_pairs, shaped_pairs, unwrapped

_MOST_LOSSES = 500


def reads_in(source: str, target: Target, outcome: Outcome, masks: Collection[str], *, is_cut: bool) -> list[Read]:
    """A `Read` for the reply itself, and one for each item of its list that lost something."""
    assert outcome.body
    shaped = {pair.path: pair for pair in shaped_pairs(target, outcome)} if outcome.body.shaped else {}
    cut = {pair.path: pair for pair in cut_pairs(target, outcome)} if is_cut else {}
    reads = []
    for path, pair in (cut | shaped or {target.path: Pair(target.path, target.ids, None, None)}).items():
        is_own = path == target.path
        by_route = _losses(shaped.get(path)) + (_masked_members(outcome.data, masks) if is_own else [])
        read = Read(source, name_of(path), names_of(pair.ids), is_own, by_route, _losses(cut.get(path)))
        if is_own or read.by_route or read.by_cut:
            reads.append(read)
    return reads


def without_hidden(read: Read) -> Read:
    """For a write's reply, which may be a mere receipt that says nothing of the record's fields."""
    altered: list[Loss] = [loss for loss in read.by_route if not isinstance(loss, Hidden)]
    return structs.replace(read, is_own=False, by_route=altered)


def name_of(path_or_id: str) -> str:
    return digest(path_or_id)[:12]


def names_of(ids: Iterable[str]) -> list[str]:
    return list(map(name_of, dict.fromkeys(ids)))


def _masked_members(data: Any, masks: Collection[str]) -> list[Loss]:
    """A `PUT` that left one out would lose the secret, just as one that sent the mask."""
    record = unwrapped(data)
    if not masks or not isinstance(record, dict):
        return []
    ours = set(map(mask_of, masks))
    return [Hidden((name,)) for name, value in record.items() if not ours.isdisjoint(map(mask_of, fingerprints(value)))]


def _losses(pair: Pair | None) -> list[Loss]:
    if pair is None:
        return []
    distinct = {repr(loss): loss for loss in losses_between(pair.true, pair.shown)}
    return list(islice(distinct.values(), _MOST_LOSSES))
