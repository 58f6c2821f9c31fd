import logging
import subprocess
import sys

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from apim_tools import ApiKey, Router
from tests.call.shop import SECRET, in_turn
from tests.toolset.agents import LangChain, LlamaIndex
from tests.toolset.code.scripts import paged_shop
from tests.toolset.workspace.kit import handle_in


@pytest.fixture
def start_tracing(monkeypatch):
    """OpenTelemetry lets a process set its provider only once, so each test puts its own in that place."""

    def start():
        exporter, provider = InMemorySpanExporter(), TracerProvider()
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
        return exporter.get_finished_spans

    return start


@pytest.mark.usefixtures("quick_retries")
def test_a_call_is_a_span_that_holds_no_argument_reply_or_secret(server, catalog, call, start_tracing):
    spans, server.default = start_tracing(), in_turn((503, {}), {"salary": 90000})
    with trace.get_tracer("agent").start_as_current_span("turn"):
        call(Router({"items": ApiKey(SECRET, query="key")}), catalog["list"], {"ids": ["private"]})
    ours, turn = spans()
    assert (ours.name, ours.parent, ours.status.is_ok) == ("execute_tool list", turn.context, True)
    assert dict(ours.attributes) == {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "list",
        "gen_ai.tool.type": "function",
        "apim.service": "Shop",
        "apim.endpoint": "items",
        "apim.route": "items",
        "apim.attempts": 2,
        "http.response.status_code": 200,
    }
    assert (
        server.received[1]
        .headers["traceparent"]
        .startswith(f"00-{ours.context.trace_id:032x}-{ours.context.span_id:016x}")
    )


def test_a_failed_or_refused_call_names_its_error(server, catalog, call, start_tracing):
    spans, server.default, router = start_tracing(), (404, {}), Router({"items": None})
    for name, arguments in [("list", {}), ("list", {"private": 1}), ("weather", {})]:
        call(router, catalog[name], arguments)
    assert [span.attributes["error.type"] for span in spans()] == ["http", "arguments", "no_route"]
    assert not any(span.status.is_ok or "private" in span.to_json() for span in spans())


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("adapter", [LangChain, LlamaIndex])
@pytest.mark.parametrize(
    ("name", "arguments", "calls"),
    [
        ("run_python", {"code": 'listItems()\nall_items("listItems")\ncall_each("listItems", [{}, {}])'}, 6),
        ("call_tool", {"name": "listItems"}, 1),
        ("read_reply", {"all_pages": True}, 2),
    ],
)
def test_a_built_in_tools_calls_are_children_of_its_span(
    server, start_tracing, adapter, asynchronous, name, arguments, calls
):
    framework = adapter(asynchronous)
    tools = framework.tools(framework.kit(paged_shop(server), code=True, search=True))
    first_page = framework.call(tools["call_tool"], {"name": "listItems"})
    handle = {"handle": handle_in(first_page.text)} if name == "read_reply" else {}
    spans = start_tracing()
    assert framework.call(tools[name], arguments | handle).ok
    *children, parent = spans()
    assert parent.name == f"execute_tool {name}"
    assert [(child.name, child.parent) for child in children] == [("execute_tool listItems", parent.context)] * calls
    sent_from = {one.headers["traceparent"].split("-")[2] for one in server.received[1:]}
    assert sent_from == {f"{child.context.span_id:016x}" for child in children}


def test_a_provider_that_is_set_after_the_first_call_is_used(server, catalog, start_tracing):
    router = Router()
    router.call(catalog["list"], {})
    spans = start_tracing()
    router.call(catalog["list"], {})
    assert len(spans()) == 1 and ["traceparent" in one.headers for one in server.received] == [False, True]


@pytest.mark.slow
def test_a_program_that_does_not_trace_never_imports_opentelemetry(server):
    program = f"""
import sys, apim_tools, tests.call.shop
apim_tools.Router().call(tests.call.shop.shop({server.url!r})["list"], {{}})
assert "opentelemetry" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert len(server.received) == 1


def test_the_log_line_names_the_service(catalog, caplog):
    with caplog.at_level(logging.INFO, "apim_tools.calls"):
        Router().call(catalog["list"], {})
    assert caplog.messages[0].endswith(" service=Shop") and caplog.records[0].service == "Shop"
