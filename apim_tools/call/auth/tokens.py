"""A cache of access tokens that lets one caller fetch for all: threads and tasks, of any event loop."""

import os
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, Literal

from apim_tools.base.errors import SendError

SecretWay = Literal["basic", "body", "plain basic"]
"""How a client's secret is sent. The standard percent-encodes it for Basic, but some servers don't decode that."""

_MAX_CLIENTS = 4096


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    renew_at: float
    expires_at: float


class Fetch(Future[Token | SendError | None]):
    """Gives `None` where the caller that fetched was cancelled or ran out of its own time."""

    def __init__(self) -> None:
        super().__init__()
        self.thread = threading.get_ident()
        self.set_running_or_notify_cancel()  # From here on, a waiter's cancellation can't cancel it for the rest.


class Slot:
    """One client's token. Each step is a single dict or attribute operation, so it needs no lock."""

    def __init__(self) -> None:
        self.token: Token | None = None
        self._fetches: dict[int, Fetch] = {}  # By process: a forked child must not wait for its parent's.

    def usable(self, refused: Token | None) -> Token | None:
        token = self.token
        return token if token and token is not refused and monotonic() < token.expires_at else None

    def join(self, own: Fetch) -> Fetch:
        """The fetch under way, which is `own` where there was none."""
        return self._fetches.setdefault(os.getpid(), own)

    def finish(self, own: Fetch, outcome: Token | SendError | None) -> None:
        if isinstance(outcome, Token):
            self.token = outcome
        if self._fetches.get(os.getpid()) is own:
            del self._fetches[os.getpid()]
        own.set_result(outcome)


class Slots:
    """A slot for each client or end user, within a bound. The oldest go first."""

    def __init__(self) -> None:
        self._slots: dict[bytes, Slot] = {}
        self.secret_ways: dict[bytes, SecretWay] = {}
        """How the token server takes each client's secret, once that is known. A client's end users share this."""

    def of(self, client: bytes) -> Slot:
        if client not in self._slots and len(self._slots) >= _MAX_CLIENTS:
            self.secret_ways.clear()
            for oldest in list(self._slots)[: _MAX_CLIENTS // 4]:
                self._slots.pop(oldest, None)
        return self._slots.get(client) or self._slots.setdefault(client, Slot())

    def __reduce__(self) -> tuple[Any, ...]:
        return Slots, ()
