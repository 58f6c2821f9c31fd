"""How long an agent waits for refreshes: at most 2 s for each model turn or call, however many sources it has."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import monotonic

from apim_tools.base.shared import Shared
from apim_tools.base.sync_async import Mode
from apim_tools.catalog.catalog import Catalog
from apim_tools.generate.refresh.live import MAX_WAIT, LiveCatalog

_GRACE = 0.05  # Seconds that are left for the other toolkits after one has waited in vain.


@dataclass
class _ModelTurn:
    deadline: float
    joined: list[LiveCatalog] = field(default_factory=list)


_model_turn: ContextVar[_ModelTurn | None] = ContextVar("apim_tools.model_turn", default=None)


async def current(lives: Sequence[LiveCatalog], mode: Mode) -> list[Catalog]:
    """Each catalog, at most `refresh` seconds old unless its source is down or slow. Due refreshes run side by side."""
    began = monotonic()
    turn = _model_turn.get()
    deadline = min(turn.deadline if turn else math.inf, began + MAX_WAIT)
    pending = [live for live in lives if live.last is not None]
    for _round in range(2):  # A refresh that was already under way may have missed a change.
        running = [(live, refresh) for live in pending if (refresh := live.refresh_if_due())]
        for _, refresh in running:
            if (left := min(refresh.deadline, deadline) - monotonic()) > 0:
                await mode.wait(refresh.done, left)
        pending = [live for live, refresh in running if refresh.done.done() and live.is_behind(began)]
    return [await mode.run_blocking(live.first) if live.last is None else live.last for live in lives]


class SharedWait(Shared):
    """Lets one toolkit share a model turn's wait with the agent's other toolkits.

    Middleware is nested, so the outermost toolkit can't see the inner ones, and its slow source would leave them no
    time. So it remembers which catalogs joined its last turn, and starts their refreshes together with its own.
    """

    def __init__(self, lives: Sequence[LiveCatalog]) -> None:
        self._lives = lives
        self._inner: list[LiveCatalog] = []

    @contextmanager
    def model_turn(self) -> Iterator[None]:
        if turn := _model_turn.get():
            turn.joined += self._lives
            yield
            return
        for live in self._inner:
            if live.last is not None:
                live.refresh_if_due()
        turn = _ModelTurn(monotonic() + MAX_WAIT + _GRACE)
        token = _model_turn.set(turn)
        try:
            yield
        finally:
            _model_turn.reset(token)
            self._inner = turn.joined
