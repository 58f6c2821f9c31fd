import re

import pytest
import yaml

from apim_tools import APICatalog, ApiKey, Bearer, FunctionGenerator, SourceError
from tests.generate.sources.samples import WELL_KNOWN, described, generate, linkset, names, titled


@pytest.fixture
def gateway(server):
    server.default = 404, ""
    server.routes = {
        WELL_KNOWN: linkset(described("/orders.json"), described("../orders-v10.json"), {"api-catalog": "/more"}),
        "/more": linkset(described("stock.json")),
        "/orders.json": titled("Orders", "v9", "hats"),
        "/orders-v10.json": titled("Orders", "v10", "caps"),
        "/stock.json": titled("Stock", "1", "stock"),
    }
    return APICatalog(server.url, auth=Bearer("token-of-the-catalogue"))


def paths(server):
    return sorted(request.path for request in server.received)


def test_each_level_gives_the_choices_for_the_next(gateway, server):
    assert gateway.projects() == ["default"]
    assert gateway.services("default") == ["Orders", "Stock"]
    assert gateway.versions("default", "Orders") == ["v9", "v10"]
    assert gateway.base_urls("default", "Orders", "v9") == ["http://127.0.0.1:9"]
    assert server.received[0].headers["Accept"].startswith("application/linkset+json")


def test_the_catalogues_own_address_is_taken_as_it_is(gateway, server):
    assert APICatalog(f"{server.url}/more").services(None) == ["Stock"]


@pytest.mark.parametrize("login", ["bearer", "query", "address"])
def test_a_link_to_another_host_gets_no_credential(gateway, server, other_server, login):
    abroad = other_server.url
    server.routes[WELL_KNOWN] = linkset(
        described("/orders.json"), described(f"{abroad}/a.json"), {"api-catalog": [{"href": f"{abroad}/more"}]}
    )
    other_server.routes = {"/more": linkset(described("b.json")), "/a.json": titled("A"), "/b.json": titled("B")}
    auth = {"bearer": Bearer("the-secret"), "query": ApiKey("the-secret", query="key")}.get(login)
    gateway = APICatalog(server.url if auth else server.url.replace("//", "//user:the-secret@"), auth)
    for service in ("A", "B"):
        generate(gateway.service("default", service, "1"))
    assert gateway.services("default") == ["A", "B", "Orders"]
    assert all(request.headers["Authorization"] or request.query for request in server.received)
    assert not any(request.headers["Authorization"] or request.query for request in other_server.received)
    assert "the-secret" not in repr(gateway)


def test_a_catalogue_that_has_moved_is_read_there_without_the_credential(gateway, server, other_server):
    server.routes[WELL_KNOWN] = 301, "", {"Location": f"{other_server.url}/apis/all"}
    other_server.routes = {"/apis/all": linkset(described("a.json")), "/apis/a.json": titled("A")}
    assert gateway.services("default") == ["A"]
    assert not any(request.headers["Authorization"] for request in other_server.received)


def test_a_loop_of_catalogues_reads_each_once(gateway, server):
    server.routes["/more"]["linkset"].append({"api-catalog": [{"href": WELL_KNOWN}, {"href": "/more#again"}]})
    assert gateway.services("default") == ["Orders", "Stock"]
    assert paths(server) == sorted(server.routes)


def test_an_endless_chain_of_catalogues_ends(gateway, server, caplog):
    server.routes["/more"] = lambda request: linkset({"api-catalog": f"/more?n={len(server.received)}"})
    assert gateway.services("default") == ["Orders"]
    assert "only 100 catalogues are read" in caplog.text


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        (described("/gone.json", title="Billing"), '"Billing" is left out, because it cannot be read.*404'),
        (described("/events.json"), "events.json.*cannot be read"),
        (described("file:///api.json", title="Local"), '"Local".*not an http'),
        ({"item": [{"href": "/apis/bare"}]}, "apis/bare.*no service-desc link"),
        ({"api-catalog": "/orders.json"}, "orders.json is no API catalogue"),
    ],
)
def test_an_entry_that_cannot_be_used_costs_only_itself(gateway, server, caplog, entry, words):
    server.routes["/events.json"] = {"asyncapi": "3.0.0"}
    server.routes[WELL_KNOWN]["linkset"] += [entry, None, {"service-desc": []}]
    assert gateway.services("default") == ["Orders", "Stock"]
    assert re.search(words, caplog.text)


def test_two_apis_with_one_title_are_told_apart_and_two_formats_are_not(gateway, server):
    both = {"anchor": "/a", "service-desc": [{"href": "/stock.json"}, {"href": "/stock.json?as=yaml"}]}
    server.routes[WELL_KNOWN] = linkset(both)
    generator = FunctionGenerator(gateway.service("default", "Stock", "1"))
    assert gateway.services("default") == ["Stock"]
    server.routes[WELL_KNOWN] = linkset(both, {"anchor": "/b", **described("/stock.json?of=b")})
    assert gateway.services("default") == [f"Stock ({server.url}/a)", f"Stock ({server.url}/b)"]
    assert names(generator.generate()) == ["stock"]


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ({"/users": ["/9"], "/bills": ["/10"]}, {"API (/bills)": ["v10"], "API (/users)": ["v9"]}),
        ({"/users/v9": ["/9"], "/users/v10/": ["/10"]}, {"API": ["v9", "v10"]}),
        ({"/users": ["/9", "/9.yaml", "/10"]}, {"API": ["v9", "v10"]}),
        ({"/users": ["/9", "/admin"]}, {"API (/9)": ["v9"], "API (/admin)": ["v9"]}),
        ({"/users": ["/9", "/other"]}, {"API (/9)": ["v9"], "API (/other)": ["v9"]}),
        ({"/a": ["/9", "/10"], "/b": ["/admin"]}, {"API (/a)": ["v9", "v10"], "API (/b)": ["v9"]}),
    ],
)
def test_a_shared_title_hides_no_api(gateway, server, entries, expected):
    server.routes = {
        WELL_KNOWN: linkset(*({"anchor": anchor, "service-desc": links} for anchor, links in entries.items())),
        "/9": titled("API", "v9"),
        "/9.yaml": yaml.safe_dump(titled("API", "v9")),
        "/10": titled("API", "v10"),
        "/admin": titled("API", "v9", "purge"),
        "/other": titled("API", "v9") | {"paths": {"/hats": {"get": {"operationId": "other"}}}},
    }
    found = {name.replace(server.url, ""): gateway.versions(None, name) for name in gateway.services(None)}
    assert found == expected


def test_descriptions_whose_addresses_differ_in_the_query_alone_are_both_served(gateway, server):
    server.routes[WELL_KNOWN] = linkset(described("/spec?of=hats"), described("/spec?of=caps"))
    server.routes["/spec"] = lambda request: titled("API", operation=dict(request.query)["of"])
    assert sorted(name[-4:] for name in names(generate(gateway.project(None)))) == ["caps", "hats"]


def test_a_refresh_reads_only_its_own_description_and_follows_it_through_a_new_title(gateway, server):
    generator = FunctionGenerator(gateway.service("default", "Stock", "1"))
    first = generator.generate()
    server.received.clear()
    assert generator.generate() is first
    assert paths(server) == [WELL_KNOWN, "/more", "/stock.json"]
    server.routes["/stock.json"] = titled("Inventory", "2", "count")
    assert generator.generate()["count"].sl_tool_metadata["service_version_name"] == "2"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("status", "kept"), [(500, ["Stock_stock"]), (404, [])])
def test_a_description_that_is_down_at_the_start_is_served_from_the_cache(gateway, server, tmp_path, status, kept):
    generate(APICatalog(server.url).project(None), cache=tmp_path)
    server.routes["/stock.json"] = status, ""
    for _ in range(2):
        generator = FunctionGenerator(APICatalog(server.url).project(None), cache=tmp_path)
        assert names(generator.generate()) == names(generator.generate()) == ["Orders_caps", *kept]
    server.routes["/stock.json"] = titled("Stock", "1", "count")
    assert names(generator.generate()) == ["Orders_caps", "Stock_count"]


def test_a_project_with_no_readable_description_names_each_cause(gateway, server):
    server.routes[WELL_KNOWN] = linkset(described("/gone.json"), described("/more"))
    with pytest.raises(SourceError, match=r"(?s)gone\.json.*404.*/more"):
        generate(gateway.project(None))


def test_a_linked_catalogue_that_goes_down_keeps_its_services(gateway, server):
    gateway.services("default")
    server.routes["/more"] = 500, ""
    assert gateway.services("default") == ["Orders", "Stock"]


@pytest.mark.parametrize(
    ("reply", "words"),
    [((404, ""), "an origin that serves"), ("<html>", "is no API catalogue"), ({"linkset": 1}, "is no API catalogue")],
)
def test_an_address_with_no_catalogue_names_the_fix(gateway, server, reply, words):
    server.routes[WELL_KNOWN] = reply
    with pytest.raises(SourceError, match=words):
        gateway.services("default")
