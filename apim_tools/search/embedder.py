"""The user's embedding model, whichever framework it comes from."""

import math
import operator
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeAlias

from apim_tools.base.errors import SettingsError
from apim_tools.base.sync_async import in_thread

QUERY_SECONDS = 10

Vector = bytes
"""32-bit floats, scaled to the length 1. As a list, a vector would take eight times the room."""


class _LangChainEmbeddings(Protocol):
    def embed_documents(self, texts: list[str], /) -> Any: ...
    def embed_query(self, text: str, /) -> Any: ...


class _LlamaIndexEmbeddings(Protocol):
    def get_text_embedding(self, text: str, /) -> Any: ...
    def get_query_embedding(self, query: str, /) -> Any: ...


Embeddings: TypeAlias = _LangChainEmbeddings | _LlamaIndexEmbeddings


class BadVectors(Exception):
    """The model answered with something else than it was asked for."""


@dataclass(frozen=True)
class Embedder:
    label: str
    """The class, and the name of its model where it tells one. Two models may still share a label."""
    _documents: Callable[[list[str]], Iterable[Sequence[float]]]
    _query: Callable[[str], Sequence[float]]

    def documents(self, texts: list[str]) -> list[Vector]:
        vectors = list(map(_unit, self._documents(texts)))
        if len(vectors) != len(texts) or len(set(map(len, vectors))) > 1:
            raise BadVectors(f"{len(texts)} texts need as many vectors, all of one size")
        return vectors

    def query(self, text: str) -> Vector:
        """An agent is waiting, so a service that hangs counts as one that failed."""
        return _unit(in_thread(self._query, text).result(QUERY_SECONDS))


def embedder(embeddings: Any) -> Embedder:
    """Raises `SettingsError` for an object that has neither framework's methods."""

    def method(*names: str) -> Any:
        return next(filter(callable, (getattr(embeddings, name, None) for name in names)), None)

    documents = method("embed_documents", "get_text_embedding_batch")
    query = method("embed_query", "get_query_embedding")
    if documents is None and (one := method("get_text_embedding")):
        documents = partial(map, one)
    if documents is None or query is None or isinstance(embeddings, type):
        raise SettingsError(
            "embeddings= takes a LangChain Embeddings, a LlamaIndex BaseEmbedding, or any object with "
            f"embed_documents(texts) and embed_query(text). A {type(embeddings).__name__} is none of these."
        )
    names = (getattr(embeddings, name, None) for name in ("model", "model_name", "model_id", "dimensions"))
    label = [type(embeddings).__qualname__, *(str(name) for name in names if isinstance(name, str | int))]
    return Embedder(" ".join(label), documents, query)


def cosines(query: Vector, vectors: Sequence[Vector]) -> list[float]:
    if any(len(vector) != len(query) for vector in vectors):
        raise BadVectors("its vectors differ in size")
    try:
        import numpy
    except ImportError:
        floats = array("f", query).tolist()
        return [sum(map(operator.mul, floats, array("f", vector))) for vector in vectors]
    matrix = numpy.frombuffer(b"".join(vectors), "f").reshape(len(vectors), -1)
    # Unlike `@`, this starts no threads, and gives equal vectors equal scores.
    scores: list[float] = numpy.einsum("ij,j->i", matrix, numpy.frombuffer(query, "f")).tolist()
    return scores


def _unit(numbers: Sequence[float]) -> Vector:
    length = math.hypot(*numbers)
    if len(numbers) == 0 or not math.isfinite(length):
        raise BadVectors("a vector is empty, or not finite")
    return array("f", [number / (length or 1) for number in numbers]).tobytes()
