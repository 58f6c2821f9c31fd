"""The limits of a script."""

import math
from dataclasses import dataclass

from apim_tools.base.errors import SettingsError


@dataclass(frozen=True, kw_only=True)
class Code:
    """Lets the model run Python scripts that call the tools. Pass it as a toolkit's `code=`.

    Args:
        seconds: How long a script may work. The time that it spends in calls or asleep is not counted.
        wait_seconds: How long it may sleep in all, as when it polls a job.
        memory_mb: The size of its heap. What it receives and saves may add up to as much.
        max_calls: How many calls it may make. Each page counts, and so does each call of a `call_each`.

    Example:
        toolkit = APIMToolkit(generator, approve="writes", code=Code(seconds=10, max_calls=100))
    """

    seconds: float = 30
    wait_seconds: float = 300
    memory_mb: int = 256
    max_calls: int = 500

    def __post_init__(self) -> None:
        if type(self.seconds) not in (int, float) or not 0 < self.seconds < math.inf:
            raise SettingsError(f"Code: seconds must be a number above 0, not {self.seconds!r}.")
        if type(self.wait_seconds) not in (int, float) or not 0 <= self.wait_seconds < math.inf:
            raise SettingsError(f"Code: wait_seconds must be a number, 0 or more, not {self.wait_seconds!r}.")
        if type(self.memory_mb) is not int or self.memory_mb < 1:
            raise SettingsError(f"Code: memory_mb must be a whole number, 1 or more, not {self.memory_mb!r}.")
        if type(self.max_calls) is not int or self.max_calls < 0:
            raise SettingsError(f"Code: max_calls must be a whole number, 0 or more, not {self.max_calls!r}.")


class Stopped(Exception):
    """Ends a script, which can't catch it. The text tells the model why."""


class Allowance:
    """What one run of a script has used of its calls, its sleep, and the bytes that it may receive and save."""

    def __init__(self, limits: Code) -> None:
        self._limits = limits
        self._calls = 0
        self._slept = 0.0
        self.max_bytes = limits.memory_mb * 2**20
        self.bytes = 0

    def spend_sleep(self, seconds: float) -> None:
        self._slept += seconds
        if round(self._slept, 6) > self._limits.wait_seconds:
            raise Stopped(
                f"TimeoutError: a script may sleep for {self._limits.wait_seconds:g} seconds in all (wait_seconds), "
                "and this sleep would pass that. A job that it started goes on, so look at it again later."
            )

    def spend_calls(self, count: int) -> None:
        self._calls += count
        if self._calls > self._limits.max_calls:
            raise Stopped(
                f"Too many calls: a script may make {self._limits.max_calls} (max_calls), and each page counts. "
                "Ask for larger pages, or split the work between scripts."
            )

    def check_bytes(self) -> None:
        """Called before a request and never after one, so that a write's result is always recorded."""
        if self.bytes > self.max_bytes:
            raise Stopped(f"The script received and saved more than its {self._limits.memory_mb} MB of memory.")


def chosen_code(setting: Code | bool | None) -> Code | None:
    """A toolkit's `code=` as an object."""
    if not isinstance(setting, Code | bool | None):
        raise SettingsError(f"code= takes True or a Code(...), not {type(setting).__name__}.")
    return Code() if setting is True else setting or None
