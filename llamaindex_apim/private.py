"""Every use of a private part of LlamaIndex's workflows. Check this file when raising their version.

Only a call inside a workflow imports it. Where such a part has gone, the call raises, and nothing is sent.
"""

import itertools
from typing import Any, NamedTuple, NoReturn

from workflows.events import Event, HumanResponseEvent

from apim_tools.base.errors import unsupported_version

try:
    from workflows.runtime.types.results import AddWaiter, StepWorkerStateContextVar, WaitingForEvent
except ImportError as error:
    raise unsupported_version("llama-index-workflows", f"lacks a part that approval needs ({error})") from error

_TAKEN = "taken_by"
_clock = itertools.count()


class Step(NamedTuple):
    """The running step of a workflow."""

    event: Event
    work_item: str | None
    """Tells parallel runs of one step apart, and is the same when a paused one runs again."""
    waiter_ids: list[str]
    """Of the waiters for a person's answer."""


def running_step() -> Step:
    try:
        step = StepWorkerStateContextVar.get()
        waiters = [each for each in step.state.collected_waiters if each.waiting_for_event is HumanResponseEvent]
        return Step(step.event, step.state.work_item_id, [each.waiter_id for each in waiters])
    except (AttributeError, LookupError) as error:
        raise unsupported_version("llama-index-workflows", f"lacks a part that approval needs ({error})") from error


def wait_again(waiter_id: str, requirements: dict[str, Any]) -> NoReturn:
    """Pauses the step until the next answer, without putting the question a second time."""
    raise WaitingForEvent(AddWaiter(waiter_id=waiter_id, event_type=HumanResponseEvent, requirements=requirements))


def retire_waiter(waiter_id: str, never: type[Event]) -> None:
    """A step that pauses can't delete a waiter. It can replace it by one that nothing wakes, not even a restore."""
    waiter: AddWaiter[Event] = AddWaiter(waiter_id=waiter_id, event_type=never)
    try:
        StepWorkerStateContextVar.get().returns.return_values.append(waiter)
    except (AttributeError, LookupError) as error:
        raise unsupported_version("llama-index-workflows", f"lacks a part that approval needs ({error})") from error


def first_answer(call_id: str) -> dict[str, Any]:
    """The `requirements` of a waiter. A workflow compares each with the event's attribute of the same name."""
    return {"to_dict": _FirstAnswer(call_id)}


class _FirstAnswer:
    """A requirement that one event meets: the first that names this call, or that names none.

    A workflow hands an event to every waiter that it fits, oldest first, so one bare "yes" would approve all the
    parallel calls, and a repeated one would run a call twice. Marking the event as taken keeps it from the other
    waiters. The verdict on an event never changes, since `Context.to_dict` replays them all.
    """

    def __init__(self, call_id: str) -> None:
        self._call_id = call_id
        self._asked = next(_clock)
        self._answer: dict[str, Any] | None = None

    def __eq__(self, to_dict: object) -> bool:
        if not callable(to_dict):
            return False
        fields = to_dict()
        taken = fields.get(_TAKEN, {})
        # An event that was taken before this question was asked is being sent a second time.
        is_free = all(when < self._asked for when in taken.values())
        if self._answer is None and is_free and fields.get("call_id", self._call_id) == self._call_id:
            self._answer, fields[_TAKEN] = fields, {**taken, self._call_id: next(_clock)}
        return self._answer is fields


def is_addressed(answer: HumanResponseEvent, call_id: str) -> bool:
    """Whether the answer names this call, or was taken by it."""
    return answer.get("call_id") == call_id or call_id in answer.get(_TAKEN, ())
