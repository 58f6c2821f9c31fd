"""What models reach for most among the parts of the standard library that the sandbox lacks."""

import copy
import re
from typing import Any

__all__ = [
    "StringIO",
    "asdict",
    "attrgetter",
    "difference",
    "intersection",
    "itemgetter",
    "nlargest",
    "nsmallest",
    "union",
]


class StringIO:
    """Enough for `csv`. It is written only at its end."""

    def __init__(self, initial_value: str = "", newline: Any = "\n") -> None:
        if newline not in ("", "\n"):
            raise NotImplementedError("The sandbox's StringIO translates no newlines. Leave newline= out.")
        self._line = re.compile(r"[^\n]*\n|[^\n]+" if newline else r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
        self._read: list[str] = []
        self._unread = self._line.findall(initial_value or "")[::-1]

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *error: Any) -> None:
        pass

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> str:
        if not self._unread:
            raise StopIteration
        self._read.append(self._unread.pop())
        return self._read[-1]

    def readline(self) -> str:
        return next(self, "")

    def readlines(self) -> list[str]:
        return list(self)

    def read(self) -> str:
        return "".join(self)

    def write(self, text: str) -> int:
        if self._unread:
            raise NotImplementedError("The sandbox's StringIO is written only at its end. Start with an empty one.")
        self._read.append("" + text)
        return len(text)

    def getvalue(self) -> str:
        return "".join(self._read + self._unread[::-1])

    def seek(self, position: int) -> int:
        if position:
            raise NotImplementedError("The sandbox's StringIO seeks only to 0. Slice its getvalue().")
        self._unread = self._line.findall(self.getvalue())[::-1]
        self._read = []
        return 0


def itemgetter(*keys: Any) -> Any:
    return lambda value: value[keys[0]] if len(keys) == 1 else tuple(value[key] for key in keys)


def attrgetter(*paths: str) -> Any:
    def follow(value: Any, path: str) -> Any:
        for name in path.split("."):
            value = getattr(value, name)
        return value

    return lambda value: follow(value, paths[0]) if len(paths) == 1 else tuple(follow(value, path) for path in paths)


def nlargest(n: int, iterable: Any, key: Any = None) -> list[Any]:
    return sorted(iterable, key=key, reverse=True)[: max(n, 0)]


def nsmallest(n: int, iterable: Any, key: Any = None) -> list[Any]:
    return sorted(iterable, key=key)[: max(n, 0)]


def union(first: Any, *others: Any) -> Any:
    return _combined(lambda left, right: left.union(right), first, others)


def intersection(first: Any, *others: Any) -> Any:
    return _combined(lambda left, right: left.intersection(right), first, others)


def difference(first: Any, *others: Any) -> Any:
    return _combined(lambda left, right: left.difference(right), first, others)


def _combined(combine: Any, first: Any, others: tuple[Any, ...]) -> Any:
    """The sandbox's sets take one other set at a time. `first` is the type itself in `set.union(*sets)`."""
    if isinstance(first, type):
        return _combined(combine, others[0], others[1:])
    for other in others:
        first = combine(first, other)
    return first if others else first.copy()


def asdict(obj: Any) -> Any:
    if not hasattr(obj, "__dataclass_fields__"):
        raise TypeError("asdict() should be called on dataclass instances")
    return _copied(obj)


def _copied(value: Any) -> Any:
    if hasattr(value, "__dataclass_fields__"):
        return {name: _copied(getattr(value, name)) for name in value.__dataclass_fields__}
    if type(value) in (list, tuple):
        return type(value)(map(_copied, value))
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    return copy.deepcopy(value)
