import json
import subprocess
import sys

import ipywidgets as widgets
import pytest

from apim_tools import Folder, SettingsError, SnapLogic
from apim_tools.demo import Store
from apim_tools.notebook import Picker
from tests.loopback import describe

ORDERS = {
    "/orders": {"get": {"operationId": "listOrders", "tags": ["read"]}, "post": {"operationId": "addOrder"}},
    "/users": {"get": {"operationId": "listUsers", "tags": ["admin"]}},
}


def shown(widget, kind):
    if widget.layout.display != "none":
        yield from [widget] if isinstance(widget, kind) else []
        for child in getattr(widget, "children", ()):
            yield from shown(child, kind)


def control(picker, label):
    return next(widget for widget in shown(picker, widgets.ValueWidget) if widget.description == label)


def outcome(picker):
    return next(shown(picker, widgets.HTML)).value


def names(picker):
    return [function.name for function in picker.generator.generate()]


@pytest.fixture
def picker(tmp_path):
    servers = [{"url": "http://127.0.0.1:9/a"}, {"url": "http://127.0.0.1:9/b"}]
    files = {
        "retail/orders/v1": describe(ORDERS, servers=servers),
        "retail/orders/v2": describe({"/carts": {"get": {"operationId": "listCarts"}}}, servers=[]),
        "retail/wide/v1": describe({f"/p{number}": {"get": {}} for number in range(150)}),
        "support/<b>desk/v7": "not a description",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    return Picker(Folder(tmp_path))


def test_each_dropdown_is_filled_from_the_one_before(picker):
    assert control(picker, "Version").options == ("v1", "v2")
    assert names(picker) == ["listOrders", "addOrder", "listUsers"]
    control(picker, "Version").value = "v2"
    assert names(picker) == ["listCarts"]
    control(picker, "Project").value = "support"
    assert (control(picker, "Service").value, control(picker, "Version").value) == ("<b>desk", "v7")


def test_the_table_follows_the_ticks(picker):
    control(picker, "Filter type").value = "Tags"
    with pytest.raises(SettingsError, match="tick at least one of the tags"):
        _ = picker.generator
    control(picker, "admin").value = True
    assert names(picker) == ["listUsers"]
    assert "1 tool, " in outcome(picker) and "listOrders" not in outcome(picker)


def test_the_code_makes_the_same_generator(picker):
    control(picker, "Filter type").value = "Paths and methods"
    control(picker, "POST /orders").value = True
    control(picker, "Base URL").index = 1
    control(picker, "Content type").value = "application/xml"
    namespace = {}
    exec(picker.code, namespace)
    (definition,) = namespace["generator"].generate().definitions()
    assert [definition] == picker.generator.generate().definitions()
    assert (definition["name"], definition["sl_tool_metadata"]["url"]) == ("addOrder", "http://127.0.0.1:9/b/orders")
    assert "preferred_content_type='application/xml'" in picker.code


def test_a_service_with_no_address_takes_the_users(picker):
    control(picker, "Version").value = "v2"
    control(picker, "Your URL").value = "http://127.0.0.1:9/mine"
    assert picker.generator.generate()["listCarts"].request({}).url == "http://127.0.0.1:9/mine/carts"


def test_a_fault_is_shown_as_text_and_leaves_no_stale_result(picker):
    control(picker, "Project").value = "support"
    assert "&lt;b&gt;desk" in outcome(picker)
    with pytest.raises(SettingsError, match=r"v7\.json"):
        _ = picker.code
    control(picker, "Project").value = "retail"
    assert len(names(picker)) == 3


def test_a_long_list_is_searched_and_keeps_its_ticks(picker):
    control(picker, "Service").value = "wide"
    control(picker, "Filter type").value = "Paths and methods"
    assert len(list(shown(picker, widgets.Checkbox))) == 100
    control(picker, "GET /p1").value = True
    next(shown(picker, widgets.Text)).value = "p149"
    control(picker, "GET /p149").value = True
    assert list(picker.generator.generate().paths()) == ["/p1", "/p149"]


def test_ticking_asks_the_gateway_nothing_yet_the_generator_is_live():
    with Store() as store:
        picker = Picker(SnapLogic("demo", url=store.gateway_url))
        del store.description["paths"]["/inventory/categories"]
        control(picker, "Filter type").value = "Tags"
        control(picker, "recommendation").value = True
        assert "listCategories" in outcome(picker)
        assert names(picker) == ["getWeather", "listItems", "getItem"]


def test_without_ipywidgets_the_extra_is_named():
    program = "import sys; sys.modules['ipywidgets'] = None; from apim_tools.notebook import Picker"
    assert '".[jupyter]"' in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
