import copy
import pickle

import pytest

from apim_tools import APIMError, SettingsError
from tests.making import body, catalog_of, parameter, record, ref, sent

ORDER = {"operationId": "orders.add", "summary": "Place an order", "tags": ["sales"], **body(ref("Order"))}
ROOT = {
    "components": {
        "schemas": {"Order": record("sku", sku="string", tags={"type": "array", "items": {"type": "string"}})}
    }
}


@pytest.fixture
def catalog():
    return catalog_of({"/orders": {"post": ORDER, "put": body(ref("Order")), "get": {}}}, root=ROOT)


def test_a_definition_has_snaplogics_form(catalog):
    assert catalog.definitions()[0] == {
        "sl_type": "function",
        "name": "orders_add",
        "description": "Place an order",
        "strict": False,
        "sl_tool_metadata": {
            "tool_type": "APIM",
            "path": "/Shop/v1",
            "title": "Shop",
            "service_name": "Shop",
            "service_version_name": "v1",
            "endpoint_name": "orders",
            "method": "POST",
            "url": "http://127.0.0.1:9/orders",
            "header": {"Content-Type": "application/json"},
            "security": [],
            "tags": ["sales"],
        },
        "json_schema": ROOT["components"]["schemas"]["Order"],
    }
    assert catalog["GET_orders"].sl_tool_metadata["header"] == {}


def test_a_function_is_found_by_name_or_operation_id(catalog):
    assert catalog["orders.add"] is catalog["orders_add"]
    assert "orders.add" in catalog
    with pytest.raises(APIMError, match='Did you mean "orders_add"'):
        catalog["orders_ad"]
    with pytest.raises(KeyError, match="Several operations"):
        catalog_of({"/a": {"get": {"operationId": "x"}, "put": {"operationId": "x"}}})["x"]


def test_nothing_that_a_caller_does_changes_a_catalog(catalog):
    before = copy.deepcopy(catalog.definitions())
    for definition in catalog.definitions():
        definition["json_schema"]["properties"].get("tags", {}).clear()
        definition["sl_tool_metadata"]["header"]["X"] = "y"
    catalog.warnings.append("mine")
    with pytest.raises(AttributeError):
        catalog["orders_add"].name = "other"
    assert (catalog.definitions(), catalog.warnings) == (before, [])


def test_a_pickled_catalog_still_validates_and_searches(catalog):
    restored = pickle.loads(pickle.dumps(catalog))
    assert restored == catalog
    assert sent(restored["orders_add"], {"sku": 1}) == {"sku": "1"}
    assert restored.search("place an order", k=1) == [catalog["orders_add"]]


def test_catalogs_add_unless_names_clash(catalog):
    assert len(catalog + catalog_of({"/orders": {"get": {}}}, prefix="other")) == 4
    with pytest.raises(SettingsError, match=r"GET_orders.*prefix="):
        catalog + catalog_of({"/orders": {"get": {}}})


def test_a_catalog_suggests_its_tags_and_paths(catalog):
    assert (catalog.tags(), catalog.paths()) == (["sales"], {"/orders": ["POST", "PUT", "GET"]})


def test_a_diff_names_what_was_added_removed_and_changed():
    def version(explode, maximum, last):
        words = parameter("q", schema={"type": "array"}, explode=explode)
        count = parameter("n", schema={"type": "integer", "maximum": maximum})
        return catalog_of(
            {last: {"get": {}}, "/a": {"get": {"parameters": [words]}, "put": {"parameters": [count]}, "post": {}}}
        )

    changes = version(True, 5, "/old").diff(version(False, 6, "/new"))
    assert (changes.added, changes.removed, changes.changed) == (("GET_new",), ("GET_old",), ("GET_a", "PUT_a"))
    assert str(changes) == "added: GET_new; removed: GET_old; changed: GET_a, PUT_a"
    assert not version(True, 5, "/a1").diff(version(True, 5, "/a1"))


def test_a_new_version_number_or_order_changes_no_tool():
    def version(number, names):
        root = {"info": {"title": "Shop", "version": number}}
        return catalog_of({"/a": {"get": {"parameters": [parameter(name) for name in names]}}}, root=root)

    assert not version("1", "ab").diff(version("2", "ba"))
