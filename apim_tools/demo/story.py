"""The demo from start to finish: start the store, make its tools, ask an agent, and show what happened."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from textwrap import indent, shorten

from apim_tools.base.errors import APIMError
from apim_tools.base.terminal import columns, echo
from apim_tools.call.auth.credentials import ApiKey, Bearer
from apim_tools.call.router import Router
from apim_tools.call.routes.route import Route
from apim_tools.catalog import overview
from apim_tools.catalog.catalog import Catalog
from apim_tools.catalog.function import blueprint_of
from apim_tools.demo.description import TITLE, VERSION
from apim_tools.demo.models import chat_model, default_framework, driver
from apim_tools.demo.stand_in import Message, ToolCall
from apim_tools.demo.store import ORGANISATION, SERVICE, Store
from apim_tools.generate.gateways.snaplogic.gateway import SnapLogic
from apim_tools.generate.generator import FunctionGenerator

_TAG = "recommendation"
_PROMPT = "You are a kind, helpful assistant. Judge for yourself whether to use the tools that you are given."
_QUESTION = (
    "Recommend at most 3 items of women's clothing from the store for the current weather in {}, "
    "and justify your choice."
)
_RESTOCK = "Restock every item with fewer than 8 in stock to 20, and tell me what the added stock is worth."
_RESTOCK_TOOLS = ["listItems", "getItem", "updateItem"]
_STAND_IN = "a rule-based stand-in, not a language model (for a real one: --model provider:name)"
_LONGEST_RESULT = 240


def tell(
    framework: str | None,
    model_name: str | None,
    city: str,
    progress: Callable[[str], AbstractContextManager[object]] = nullcontext,
    task: str = "recommend",
) -> None:
    asked: list[str] = []

    def approve(question: str) -> bool:
        asked.append(f"{question}\n  approved by the demo")
        return True

    framework = framework or default_framework()
    with progress(f"Loading {framework}"):
        model = chat_model(framework, model_name)
    with Store() as store, _router(store) as router:
        service = SnapLogic(ORGANISATION, url=store.gateway_url).service(None, SERVICE, VERSION)
        if task == "restock":
            catalog = FunctionGenerator(service, operations=_RESTOCK_TOOLS).generate()
            heading = "Tools, which run_python can call too"
            question = _RESTOCK
            reviewer = approve
        else:
            catalog = FunctionGenerator(service, tags=[_TAG]).generate()
            heading = f'Tools tagged "{_TAG}"'
            question = _QUESTION.format(city)
            reviewer = None
        facts = [("Service", f"{SERVICE} {VERSION} at {store.url}"), ("Framework", framework)]
        _section(TITLE, columns([*facts, ("Model", model_name or _STAND_IN)]))
        _section(heading, columns([overview.HEADINGS, *(r.cells() for r in overview.rows(map(blueprint_of, catalog)))]))
        with progress("Waiting for the agent"):
            history = driver(framework).converse(model, catalog, router, _PROMPT, question, reviewer)
    calls = [_describe_call(call, catalog, router) for message in history for call in message.calls]
    _section("Calls", "\n".join(calls) or "The model chose to call no tool.")
    if asked:
        _section("Approvals", "\n".join(asked))
    _section("Message history", "\n".join(map(_describe_message, [Message("system", _PROMPT), *history])))
    _section("Answer", history[-1].text)


def _router(store: Store) -> Router:
    def route(endpoint: str, name: str, auth: ApiKey | Bearer) -> Route:
        fields = {"tool_type": "APIM", "service_name": SERVICE, "endpoint_name": endpoint}
        when = " && ".join(f'$.get("sl_tool_metadata").{field} == "{value}"' for field, value in fields.items())
        return Route(when, name=name, auth=auth)

    weather = route("weather", "weather (API key)", ApiKey(store.api_key, header="X-API-Key"))
    return Router([weather, route("inventory", "inventory (bearer token)", Bearer(store.token))])


def _describe_call(call: ToolCall, catalog: Catalog, router: Router) -> str:
    if call.name == "run_python":
        return f"{call.name}\n{indent(str(call.arguments.get('code')), '  ')}"
    if call.name == "read_reply":
        return _signature(call)
    try:
        function = catalog[call.name]
        request = function.request(call.arguments)
        route = router.route(function)
    except APIMError:
        return f"{_signature(call)}\n  refused before sending"
    return f"{_signature(call)}\n  route: {route and route.name}\n  resolved URL: {request.method} {request.url}"


def _describe_message(message: Message) -> str:
    text = message.text
    if message.role == "tool" and len(text) > _LONGEST_RESULT:
        text = f"{text[:_LONGEST_RESULT]}... ({len(text):,} characters in all)"
    lines = [
        *text.splitlines(),
        *(f"calls {shorten(_signature(call), _LONGEST_RESULT, placeholder='...')}" for call in message.calls),
    ]
    return f"{message.role + ':':11}" + f"\n{'':11}".join(lines)


def _signature(call: ToolCall) -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"


def _section(heading: str, body: str) -> None:
    echo(f"{heading}\n{indent(body, '  ')}\n")
