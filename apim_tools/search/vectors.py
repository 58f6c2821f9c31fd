"""The vectors that one model has made, in memory and in the `cache=` folder, so that no text is embedded twice."""

import weakref
from collections.abc import Sequence
from hashlib import sha256
from itertools import islice
from typing import Any

from msgspec import DecodeError, Struct, msgpack

from apim_tools.base.locks import ProcessLock
from apim_tools.search.embedder import Embedder, Vector, cosines
from apim_tools.search.english import split
from apim_tools.search.searchable import Searchable
from apim_tools.search.service import ServiceIndex
from apim_tools.storage.cache import Cache

MAX_DESCRIPTION = 300
BATCH = 96
"""Texts in one request. Cohere takes no more, and other services take at least as many."""

_KIND = "vectors-1"
_SAME_MODEL = 0.999  # A hosted model's answers to one text differ in their last digits.


class _Saved(Struct):
    """One service's file. A model's name proves little, so it must embed `probe` as the file's writer did."""

    probe: str
    answer: Vector
    vectors: dict[bytes, Vector]
    """By the digest of their text."""


class Vectors:
    """It holds no reference to the model, so that it can be dropped with it."""

    def __init__(self) -> None:
        self.resting_until: float | None = None
        """Set while the model is failing: when to ask it again."""
        self._ready: weakref.WeakKeyDictionary[ServiceIndex, list[Vector]] = weakref.WeakKeyDictionary()
        self._known: dict[str, dict[bytes, Vector]] = {}  # By service, the most recently used last.
        self._room: dict[str, int] = {}
        self._probes: dict[str, Vector] = {}
        self._lock = ProcessLock()

    def of(self, part: ServiceIndex, functions: Sequence[Searchable], model: Embedder) -> list[Vector]:
        """A vector for each function of one service."""
        if part not in self._ready:
            with self._lock:
                if part not in self._ready:
                    self._ready[part] = self._gather(functions, model)
        return self._ready[part]

    def _gather(self, functions: Sequence[Searchable], model: Embedder) -> list[Vector]:
        service = functions[0].metadata["service_name"]
        texts = list(map(_text, functions))
        keys = [sha256(text.encode()).digest()[:16] for text in texts]
        file = f"{model.label}\n{service}"
        known = self._known.setdefault(service, {})
        caches = {function.cache for function in functions if function.cache}
        saved = {cache: self._load(cache, file, model) for cache in caches}
        for vectors in saved.values():
            known.update(vectors | known)
        missing = iter({key: text for key, text in zip(keys, texts, strict=True) if key not in known}.items())
        while batch := dict(islice(missing, BATCH)):
            known.update(zip(batch, model.documents(list(batch.values())), strict=True))
        self._forget_oldest(service, but=keys)
        for cache, vectors in saved.items():
            if not vectors.keys() >= set(keys):
                # It is stored as text, and a description, unlike a name, may repeat a key from its own address.
                probe = next(iter(self._probes), " ".join(split(functions[0].name)))
                cache.write(_KIND, file, msgpack.encode(_Saved(probe, self._answer(probe, model), known)))
        return [known[key] for key in keys]

    def _forget_oldest(self, service: str, but: list[bytes]) -> None:
        """Some unused vectors stay, because another filter's catalog of the service may need them."""
        known = self._known[service]
        for key in but:
            known[key] = known.pop(key)
        room = max(self._room.get(service, len(known)), len(but))
        self._room[service] = room
        for key in list(known)[: -2 * room]:
            del known[key]

    def _load(self, cache: Cache, file: str, model: Embedder) -> dict[bytes, Vector]:
        try:
            saved = msgpack.decode(cache.read(_KIND, file) or b"", type=_Saved)
        except DecodeError:
            return {}
        answer = self._answer(saved.probe, model)
        alike = len(answer) == len(saved.answer) and cosines(answer, [saved.answer])[0] > _SAME_MODEL
        return saved.vectors if alike or answer == saved.answer else {}

    def _answer(self, probe: str, model: Embedder) -> Vector:
        if probe not in self._probes:
            self._probes[probe] = model.query(probe)
        return self._probes[probe]


_by_model: dict[int, Vectors] = {}  # By id, since a framework's model can't be hashed.
_kept_alive: list[Any] = []


def vectors_by(embeddings: Any) -> Vectors:
    key = id(embeddings)
    new = Vectors()
    vectors = _by_model.setdefault(key, new)
    if vectors is new:
        try:
            weakref.finalize(embeddings, _by_model.pop, key, None)
        except TypeError:  # Nothing would tell of its end, after which another model could get its id.
            _kept_alive.append(embeddings)
    return vectors


def _text(function: Searchable) -> str:
    return f"{' '.join(split(function.name))}: {function.description[:MAX_DESCRIPTION]}"
