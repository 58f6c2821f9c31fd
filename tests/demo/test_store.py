import httpx
import pytest

from apim_tools import SettingsError
from apim_tools.demo import Store

SCARF = {"sku": "W-900", "name": "Scarf", "department": "women", "category": "scarves", "warmth": "warm"}
SCARF |= {"waterproof": False, "price": 19.5, "stock": 3}


@pytest.fixture
def client(store):
    with httpx.Client(base_url=store.url, headers={"Authorization": f"Bearer {store.token}"}) as client:
        yield client


def test_each_endpoint_takes_only_its_own_credential(store, client):
    key = {"X-API-Key": store.api_key}
    assert client.get("/weather/Paris").status_code == 401
    assert client.get("/weather/paris, France", headers=key).json()["temperature_c"] == 12
    assert httpx.get(f"{store.url}/inventory", headers=key).status_code == 401
    assert httpx.get(f"{store.url}/users/2").json()["city"] == "Oslo"


def test_the_inventory_is_searched(client):
    found = client.get("/inventory", params={"department": "women", "waterproof": True, "limit": 2}).json()
    assert [item["name"] for item in found] == ["Trench coat", "Down parka"]


def test_writes_last(client):
    assert client.post("/inventory", json=SCARF).status_code == 201
    assert client.post("/inventory", json=SCARF).status_code == 409
    assert "scarves" in client.get("/inventory/categories").json()
    client.patch("/inventory/W-900", json={"stock": 0})
    assert client.get("/inventory/W-900").json() == {**SCARF, "stock": 0}
    assert client.delete("/inventory/W-900").status_code == 204
    assert client.get("/inventory/W-900").status_code == 404


@pytest.mark.parametrize("body", [[], {}, {**SCARF, "stock": -1}, {**SCARF, "price": "x"}, {**SCARF, "stock": 10**30}])
def test_a_bad_item_is_refused(client, body):
    assert client.post("/inventory", json=body).status_code == 400


def test_a_changed_description_is_served_at_once(store, client):
    unchanged = {"If-None-Match": client.get(store.description_url).headers["ETag"]}
    assert client.get(store.description_url, headers=unchanged).status_code == 304
    del store.description["paths"]["/users"]
    assert "/users" not in client.get(store.description_url, headers=unchanged).json()["paths"]


def test_a_stopped_store_comes_back_at_its_address(store):
    store.stop()
    with pytest.raises(httpx.ConnectError):
        httpx.get(store.description_url)
    assert httpx.get(store.start().description_url).json()["info"]["title"] == "APIM Tool Demo"


def test_a_store_that_never_ran_says_how_to_start_it():
    with pytest.raises(SettingsError, match=r"start\(\)"):
        _ = Store().url


def test_a_reset_puts_the_sample_items_back(store, client):
    first = client.get("/inventory").json()
    client.post("/inventory", json=SCARF)
    client.patch("/inventory/W-101", json={"stock": 0})
    client.delete("/inventory/W-102")
    assert client.get("/inventory").json() != first
    store.reset()
    assert client.get("/inventory").json() == first
