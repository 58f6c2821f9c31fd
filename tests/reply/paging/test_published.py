"""Published descriptions, each before a stand-in that pages as that API does, ten records at a time."""

import json
from pathlib import Path

import httpx
import pytest

from apim_tools import FunctionGenerator, Router
from tests.reply.paging.lists import ROWS

SPECS = Path(__file__).parents[4] / "shared" / "specs"
BASE = "http://127.0.0.1:9"
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not SPECS.is_dir(), reason="needs ../shared/specs")]


def page(start):
    """The records from there, and where the next page starts, or None."""
    start = int(start or 0)
    return ROWS[start : start + 10], start + 10 if start + 10 < len(ROWS) else None


def after(last_id):
    return page(int(last_id[1:]) + 1 if last_id else 0)


def last_id(asked):
    rows, more = after(asked.get("starting_after"))
    return {"object": "list", "data": rows, "has_more": bool(more), "url": "/v1/customers"}


def token_called_page(asked):
    rows, more = page(asked.get("page", "t0")[1:])
    return {"object": "search_result", "data": rows, "has_more": bool(more), "next_page": more and f"t{more}"}


def relative_url(asked):
    rows, more = page(asked.get("PageToken", "t0")[1:])
    following = more and f"/2010-04-01/Accounts/{'AC' + '0' * 32}/Messages.json?Page={more // 10}&PageToken=t{more}"
    return {"messages": rows, "page": int(asked.get("Page", 0)), "page_size": 10, "next_page_uri": following}


def marker(asked):
    rows, more = page(asked.get("marker", "t0")[1:])
    return {"entries": rows, "limit": 10, "next_marker": more and f"t{more}", "prev_marker": "t0"}


def offset_and_total(asked):
    return {"dags": page(asked.get("offset"))[0], "total_entries": len(ROWS)}


def nested_token(asked):
    rows, more = page(asked.get("continue", "t0")[1:])
    return {"kind": "DeploymentList", "items": rows, "metadata": {"continue": f"t{more}" if more else ""}}


def link_header(asked):
    rows, more = page(asked.get("page_token", "t0")[1:])
    links = ['</admin/identities?page_token=t0>; rel="first"'] + [
        f'</admin/identities?page_token=t{more}>; rel="next"'
    ] * bool(more)
    return httpx.Response(200, json=rows, headers={"Link": ",".join(links)})


def url_of_the_backend(asked):
    rows, more = page(asked.get("$skiptoken", "t0")[1:])
    return {"value": rows} | (
        {"@odata.nextLink": f"http://backend.invalid/v1.0/devices?$skiptoken=t{more}"} if more else {}
    )


def bare_page_number(asked):
    return page((int(asked.get("page", 1)) - 1) * 10)[0]


def token_in_the_body(asked):
    rows, more = page(asked.get("offset"))
    return {"status": "ok", "result": {"points": rows, "next_page_offset": more}}


@pytest.mark.parametrize(
    ("file", "name", "arguments", "answer"),
    [
        ("stripe-2022.yaml", "GetCustomers", {"email": "a@example.com"}, last_id),
        ("stripe-2022.yaml", "GetCustomersSearch", {"query": "name:'A'"}, token_called_page),
        ("twilio-api.json", "ListMessage", {"AccountSid": "AC" + "0" * 32}, relative_url),
        ("box.json", "get_webhooks", {}, marker),
        ("airflow.yaml", "get_dags", {"limit": 500}, offset_and_total),
        ("kubernetes-apps-v1.json", "listAppsV1NamespacedDeployment", {"namespace": "a"}, nested_token),
        ("ory-kratos.json", "listIdentities", {}, link_header),
        ("msgraph-v1.json", "devices_device_ListDevice", {}, url_of_the_backend),
        ("netlify.yaml", "listSites", {"name": "a", "per_page": 100}, bare_page_number),
        ("qdrant.json", "scroll_points", {"collection_name": "a"}, token_in_the_body),
    ],
    ids=lambda value: value.__name__ if callable(value) else "",
)
def test_every_record_comes_once(file, name, arguments, answer):
    reads = {"reads": [name]} if name == "scroll_points" else {}
    function = FunctionGenerator(SPECS / file, base_url=BASE, **reads).generate()[name]
    first = function.request(arguments).url

    def serve(request):
        assert (request.url.netloc, request.url.path) == (first.netloc, first.path)
        assert set(first.params.multi_items()) <= set(request.url.params.multi_items())
        body = answer(dict(request.url.params) | json.loads(request.content or "{}"))
        return body if isinstance(body, httpx.Response) else httpx.Response(200, json=body)

    replies = list(Router(transport=httpx.MockTransport(serve)).pages(function, arguments))
    assert [item for reply in replies for item in reply.items] == ROWS
