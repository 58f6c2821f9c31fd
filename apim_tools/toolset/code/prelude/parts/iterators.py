"""Lazy iterators, where the sandbox's own are lists. The classes have CPython's names, which error messages show."""

from typing import Any

__all__ = ["Until", "drained", "enumerate", "extend", "generator", "reversed", "unstoppable", "update", "zip"]


class generator:
    """`step` gives a list of one result for an item, or an empty one. With `nested`, each result is an iterator."""

    def __init__(self, items: Any, step: Any, nested: bool) -> None:
        self._items: Any = iter(items)
        self._step = step
        self._nested = nested
        self._inner: Any = ()

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        """The generator is closed while it works, so that it stays closed after an error."""
        items = self._items
        inner = self._inner
        self.close()
        while True:
            for result in inner:
                self._items = items
                self._inner = inner
                return result
            for item in items:
                results = self._step(item)
                if results:
                    inner = results[0] if self._nested else iter(results)
                    break
            else:
                raise StopIteration

    def close(self) -> None:
        self._items = ()
        self._inner = ()


def unstoppable(step: Any) -> Any:
    """A `StopIteration` from within a generator is an error, and not its end."""

    def guarded(item: Any) -> Any:
        try:
            return step(item)
        except StopIteration:
            raise RuntimeError("generator raised StopIteration") from None

    return guarded


class Until:
    """Ends the loops of a list comprehension at the item that settles `any`, `all` or `next`."""

    def __init__(self, consumer: str) -> None:
        self._consumer = consumer
        self.settled = False

    def over(self, items: Any) -> Any:
        return _Stoppable(iter(items), self)

    def take(self, item: Any) -> Any:
        self.settled = self._consumer == "next" or bool(item) == (self._consumer == "any")
        return item


class _Stoppable:
    def __init__(self, items: Any, until: Until) -> None:
        self._items = items
        self._until = until

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        if self._until.settled:
            raise StopIteration
        return next(self._items)


class enumerate:
    def __init__(self, iterable: Any, start: int = 0) -> None:
        self._items = iter(iterable)
        self._index = start - 1

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        item = next(self._items)
        self._index += 1
        return self._index, item


class zip:
    def __init__(self, *iterables: Any, strict: bool = False) -> None:
        self._sources = [iter(each) for each in iterables]
        self._strict = strict

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        row = []
        for source in self._sources:
            for item in source:
                row.append(item)
                break
            else:
                self._check_lengths(len(row))
                raise StopIteration
        if not row:
            raise StopIteration
        return tuple(row)

    def _check_lengths(self, ended: int) -> None:
        if self._strict and ended:
            raise _uneven(ended, "shorter")
        for index in range(1, len(self._sources) if self._strict else 0):
            for _ in self._sources[index]:
                raise _uneven(index, "longer")


def _uneven(index: int, how: str) -> ValueError:
    others = "argument 1" if index == 1 else f"arguments 1-{index}"
    return ValueError(f"zip() argument {index + 1} is {how} than {others}")


class reversed:
    def __init__(self, sequence: Any) -> None:
        kind = type(sequence).__name__
        if isinstance(sequence, dict) or kind in ("dict_keys", "dict_values", "dict_items"):
            sequence = list(sequence)
        elif not isinstance(sequence, (list, tuple, str, bytes, range)) and kind != "deque":
            raise TypeError(f"'{kind}' object is not reversible")
        self._sequence = sequence
        self._index = len(sequence)

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        if not 0 < self._index <= len(self._sequence):
            self._index = 0
            raise StopIteration
        self._index -= 1
        return self._sequence[self._index]


_LAZY = (generator, enumerate, zip)


def drained(items: Any) -> Any:
    """A tool can be called from a loop of the script's, but not from one inside a builtin such as `list`."""
    return [item for item in items] if isinstance(items, _LAZY) else items  # noqa: C416


def extend(target: Any, items: Any) -> Any:
    """The sandbox reads all the items before it adds any, but a generator may look at what has been added."""
    if not (isinstance(items, _LAZY) and isinstance(target, list)):
        return target.extend(items)
    for item in items:
        target.append(item)
    return None


def update(target: Any, items: Any) -> Any:
    if not (isinstance(items, _LAZY) and isinstance(target, (dict, set))):
        return target.update(items)
    for item in items:
        target.update([item])
    return None
