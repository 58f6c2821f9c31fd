"""What a call leaves behind: one log line, and an OpenTelemetry span. Neither holds a URL, an argument or a reply."""

import logging
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from typing import TYPE_CHECKING

import httpx

from apim_tools.base.terminal import one_line
from apim_tools.model.definition import Definition
from apim_tools.model.outcome import Outcome

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer, TracerProvider

_log = logging.getLogger("apim_tools.calls")
_LINE = "tool=%s endpoint=%s route=%s status=%s error=%s attempts=%d duration=%.3fs service=%s"
_ATTRIBUTES = {
    "service": "apim.service",
    "endpoint": "apim.endpoint",
    "route": "apim.route",
    "status": "http.response.status_code",
    "attempts": "apim.attempts",
}


def span(tool: Definition, call_id: str | None = None) -> AbstractContextManager[None]:
    """The span of one call, named by the GenAI conventions. `log_call` and `mark_failed` fill it in."""
    tracer = _tracer()
    return nullcontext() if tracer is None else _span(tracer, tool, call_id)


def log_call(tool: Definition, route: str | None, outcome: Outcome | None, attempts: int, duration: float) -> None:
    """`outcome` is `None` where the call was cancelled or raised."""
    traced = _tracer() is not None
    if not (traced or _log.isEnabledFor(logging.INFO)):
        return
    fields = {
        "tool": tool.name,
        "endpoint": one_line(tool.metadata["endpoint_name"]),
        "route": route,
        "status": outcome and outcome.status,
        "error": outcome.error if outcome else "interrupted",
        "attempts": attempts,
        "duration": duration,
        "service": one_line(tool.metadata["service_name"]),
    }
    _log.info(_LINE, *("-" if value is None else value for value in fields.values()), extra=fields)
    if traced:
        from opentelemetry.trace import get_current_span

        known = {name: value for key, name in _ATTRIBUTES.items() if isinstance(value := fields[key], str | int)}
        get_current_span().set_attributes(known)
        if fields["error"]:
            mark_failed(str(fields["error"]))


def mark_failed(error: str) -> None:
    if _tracer() is not None:
        from opentelemetry.trace import StatusCode, get_current_span

        get_current_span().set_attribute("error.type", error)
        get_current_span().set_status(StatusCode.ERROR)


def trace_id() -> str | None:
    """That of the current span, in hex."""
    if _tracer() is None:
        return None
    from opentelemetry.trace import get_current_span

    context = get_current_span().get_span_context()
    return f"{context.trace_id:032x}" if context.is_valid else None


def pass_trace_on(request: httpx.Request) -> None:
    """Adds `traceparent`, but no baggage, which may hold what the program knows of its user."""
    if _tracer() is not None:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        TraceContextTextMapPropagator().inject(request.headers)


def _tracer() -> "Tracer | None":
    """None until the program sets a provider, because even an empty span costs a fifth of a call.

    A program that has not imported OpenTelemetry has set none, so it is never imported here.
    """
    trace = sys.modules.get("opentelemetry.trace")
    if trace is None or not hasattr(trace, "get_tracer_provider"):  # Another thread may still be importing it.
        return None
    provider = trace.get_tracer_provider()
    return None if type(provider) in (trace.ProxyTracerProvider, trace.NoOpTracerProvider) else _tracer_of(provider)


@lru_cache(maxsize=1)
def _tracer_of(provider: "TracerProvider") -> "Tracer":
    return provider.get_tracer("apim_tools")


@contextmanager
def _span(tracer: "Tracer", tool: Definition, call_id: str | None) -> Iterator[None]:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": tool.name,
        "gen_ai.tool.type": "function",
    }
    if call_id is not None:
        attributes["gen_ai.tool.call.id"] = call_id
    # An exception's text may hold a secret, and a pause for approval is an exception that is no failure.
    with tracer.start_as_current_span(
        f"execute_tool {tool.name}", attributes=attributes, record_exception=False, set_status_on_exception=False
    ):
        yield
