"""A project takes the version and the address that the gateway itself marks."""

import pytest

from apim_tools import Apigee, Bearer, Kong
from tests.generate.sources.apigee_stand_in import ORDERS, PROJECT, ROOT, Account, Hub
from tests.generate.sources.kong_stand_in import TOKEN, Konnect
from tests.generate.sources.samples import generate, names, shop


@pytest.fixture
def hub(server):
    return Hub(server)


def change(hub, name, **fields):
    next(each for each in hub.resources if each["name"] == name).update(fields)


def marked(value):
    return {"enumValues": {"values": [{"id": value}]}}


def metadata(hub):
    project = Apigee(Account(), hub.server.url).project(PROJECT, services="Orders")
    return generate(project)["Orders_hats"].sl_tool_metadata


@pytest.mark.parametrize(
    ("selected", "v9", "v10", "taken"),
    [
        ("v9", "", "production", "v9"),
        ("", "production", "design", "v9"),
        ("", "deprecated", "design", "v9"),
        ("v10", "design", "retired", "v9"),
        ("", "production", "production", "v10"),
    ],
)
def test_api_hub_prefers_the_selected_version_and_then_production(hub, selected, v9, v10, taken):
    change(hub, ORDERS, selectedVersion=selected and f"{ORDERS}/versions/{selected}")
    change(hub, f"{ORDERS}/versions/v9", lifecycle=marked(v9))
    change(hub, f"{ORDERS}/versions/v10", lifecycle=marked(v10))
    assert metadata(hub)["service_version_name"] == taken


def test_api_hub_prefers_a_production_deployment(hub):
    change(hub, f"{ORDERS}/versions/v10", selectedDeployment="")
    change(hub, f"{ROOT}/deployments/canary", environment=marked("prod"))
    assert metadata(hub)["url"] == "https://canary.shop.invalid/v2/hats"


@pytest.mark.parametrize("url", ["https://old.invalid/shop/v1", "/shop/v1/"])
def test_a_bare_host_keeps_the_descriptions_base_path(hub, url):
    hub.document = shop("hats", servers=[{"url": url}])
    change(hub, f"{ORDERS}/versions/v10", selectedDeployment=f"{ROOT}/deployments/test")
    assert metadata(hub)["url"] == "https://test.shop.invalid/shop/v1/hats"
    assert len(hub.downloads()) == 1


def test_konnects_current_version_is_taken(server):
    konnect = Konnect(server)
    orders = konnect.apis[0]
    orders["current_version_summary"] = konnect.versions[orders["id"]][0]
    assert names(generate(Kong(server.url, Bearer(TOKEN)).project("default", services="Orders"))) == ["Orders_old"]
