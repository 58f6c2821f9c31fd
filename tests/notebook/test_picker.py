import json
import subprocess
import sys
from html import unescape

import ipywidgets as widgets
import pytest

from apim_tools import Folder, SettingsError, SnapLogic
from apim_tools.base.progress import report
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


def press(picker, label):
    next(button for button in shown(picker, widgets.Button) if button.description == label).click()


def boxes(picker):
    return {box.description: box.value for box in shown(picker, widgets.Checkbox)}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.json").write_text(json.dumps(content))
    return Folder(folder)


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
    return Picker(write(tmp_path, files))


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


def test_the_table_and_the_generator_follow_a_change_in_the_service():
    with Store() as store:
        picker = Picker(SnapLogic("demo", url=store.gateway_url))
        del store.description["paths"]["/inventory/categories"]
        control(picker, "Filter type").value = "Tags"
        control(picker, "recommendation").value = True
        assert "3 tools" in outcome(picker) and "listCategories" not in outcome(picker)
        assert names(picker) == ["getWeather", "listItems", "getItem"]


def test_a_gateway_that_stops_is_reported_and_a_reload_keeps_the_choices():
    with Store() as store:
        picker = Picker(SnapLogic("demo", url=store.gateway_url))
        control(picker, "Filter type").value = "Tags"
        control(picker, "recommendation").value = True
        control(picker, "Content type").value = "application/json"
        code = picker.code
        store.stop()
        control(picker, "Filter type").value = "All paths"
        assert "Press Reload" in outcome(picker) and "getWeather" not in outcome(picker)
        with pytest.raises(SettingsError, match="no result yet"):
            _ = picker.code
        press(picker, "Reload")
        control(picker, "Filter type").value = "Tags"
        store.start()
        press(picker, "Reload")
        assert picker.code == code


def test_a_reload_finds_new_services_and_stays_on_the_present_one(picker, tmp_path):
    write(tmp_path, {"retail/accounts/v1": describe(ORDERS)})
    press(picker, "Reload")
    assert control(picker, "Service").options[0] == "accounts"
    assert control(picker, "Service").value == "orders"


def test_a_tag_that_is_withdrawn_leaves_the_code(picker, tmp_path):
    control(picker, "Filter type").value = "Tags"
    control(picker, "admin").value = True
    write(tmp_path, {"retail/orders/v1": describe({"/orders": ORDERS["/orders"]})})
    control(picker, "read").value = True
    assert boxes(picker) == {"read": True}
    assert "tags=['read']" in picker.code


def test_each_service_keeps_its_own_ticks(tmp_path):
    picker = Picker(write(tmp_path, {name: describe(ORDERS) for name in ("p/a/v1", "p/a/v2", "p/b/v1", "q/a/v1")}))
    control(picker, "Filter type").value = "Tags"
    control(picker, "admin").value = True
    for label, there, back in [("Service", "b", "a"), ("Project", "q", "p")]:
        control(picker, label).value = there
        assert not any(boxes(picker).values())
        control(picker, label).value = back
        assert names(picker) == ["listUsers"]
    control(picker, "Version").value = "v2"
    assert names(picker) == ["listUsers"]


def test_a_service_without_tags_points_to_the_paths(picker):
    control(picker, "Service").value = "wide"
    control(picker, "Filter type").value = "Tags"
    with pytest.raises(SettingsError, match=r'no tags\. Set the filter type to "Paths and methods"'):
        _ = picker.generator


@pytest.mark.parametrize("too_low", ["retail", "retail/orders"])
def test_a_folder_that_is_too_low_names_the_right_one(picker, tmp_path, too_low):
    assert f"use {Folder(tmp_path)!r}" in unescape(outcome(Picker(Folder(tmp_path / too_low))))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("POST refund", ["POST /refunds", "POST /charges/refund"]),
        ("refund post", ["POST /refunds", "GET /refunds/postings", "POST /charges/refund"]),
        ("giveback", ["POST /refunds"]),
    ],
)
def test_a_search_finds_words_and_names_and_ticks_them_all(tmp_path, query, expected):
    paths = {f"/p{number}": {"get": {}, "post": {}} for number in range(10)} | {
        "/refunds": {"get": {}, "post": {"operationId": "giveBack"}},
        "/refunds/postings": {"get": {}},
        "/charges/refund": {"post": {}},
    }
    picker = Picker(write(tmp_path, {"p/s/v1": describe(paths)}))
    control(picker, "Filter type").value = "Paths and methods"
    next(shown(picker, widgets.Text)).value = query
    press(picker, "Tick all matches")
    assert boxes(picker) == dict.fromkeys(expected, True)
    assert len(names(picker)) == len(expected)
    press(picker, "Untick all matches")
    assert "tick at least one" in outcome(picker)


def test_ticking_all_reaches_past_the_boxes_that_are_shown(picker):
    control(picker, "Service").value = "wide"
    control(picker, "Filter type").value = "Paths and methods"
    press(picker, "Tick all matches")
    namespace = {}
    exec(picker.code, namespace)
    assert len(namespace["generator"].generate()) == 150
    assert max(map(len, picker.code.splitlines()[3:])) < 100


OPENAPI_3 = describe(
    {
        "/a": {
            "post": {
                "requestBody": {"$ref": "#/components/requestBodies/a"},
                "responses": {"200": {"content": {"text/csv": {}, "*/*": {}}}},
            }
        }
    },
    components={"requestBodies": {"a": {"content": {"application/hal+json": {}}}}},
)
SWAGGER_2 = {
    "swagger": "2.0",
    "produces": ["text/csv"],
    "paths": {"/a": {"post": {"consumes": ["application/hal+json"]}}},
}


@pytest.mark.parametrize("description", [OPENAPI_3, SWAGGER_2], ids=["OpenAPI 3", "Swagger 2"])
def test_the_services_own_content_types_come_first(tmp_path, description):
    picker = Picker(write(tmp_path, {"p/s/v1": description}))
    assert control(picker, "Content type").options[1:3] == ("application/hal+json", "text/csv")
    control(picker, "Content type").value = "text/csv"
    assert "preferred_content_type='text/csv'" in picker.code


@pytest.mark.parametrize("ending", ["", "/{}"], ids=["same URL", "URL with the version"])
def test_the_base_url_is_kept_across_versions(tmp_path, ending):
    def urls(version):
        return [f"http://127.0.0.1:{where}{ending.format(version)}" for where in ("8/live", "9/test", "9/staging")]

    files = {f"p/s/{v}": describe(ORDERS, servers=[{"url": url} for url in urls(v)]) for v in ("v1", "v2")}
    picker = Picker(write(tmp_path, files))
    control(picker, "Base URL").index = 2
    control(picker, "Version").value = "v2"
    assert f"base_url='{urls('v2')[2]}'" in picker.code


def test_the_users_url_is_kept_across_versions_but_not_services(tmp_path):
    picker = Picker(write(tmp_path, {name: describe(ORDERS, servers=[]) for name in ("p/a/v1", "p/a/v2", "p/b/v1")}))
    control(picker, "Your URL").value = "http://127.0.0.1:9/mine"
    control(picker, "Version").value = "v2"
    assert "base_url='http://127.0.0.1:9/mine'" in picker.code
    control(picker, "Service").value = "b"
    assert "base_url" not in picker.code


def test_without_ipywidgets_the_extra_is_named():
    program = "import sys; sys.modules['ipywidgets'] = None; from apim_tools.notebook import Picker"
    assert '".[jupyter]"' in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr


def test_each_tick_selects_one_tool_where_paths_overlap(tmp_path):
    ends = {"{id}": "move", "{id}#share": "share", "{id}?part=lock": "lock", "*": "putAny"}
    paths = {f"/files/{end}": {"put": {"operationId": name}} for end, name in ends.items()}
    picker = Picker(write(tmp_path, {"p/s/v1": describe(paths)}))
    control(picker, "Filter type").value = "Paths and methods"
    selected = []
    for label in boxes(picker):
        control(picker, label).value = True
        selected.append(names(picker))
        control(picker, label).value = False
    assert selected == [[name] for name in ends.values()]


def test_the_progress_of_long_work_is_shown_as_text_in_about_a_hundred_steps(picker, monkeypatch):
    def list_slowly(gateway):
        for done in range(1, 5001):
            report("Reading <b>", done, 5000)
        return ["retail"]

    seen = []
    next(shown(picker, widgets.HTML)).observe(lambda change: seen.append(change.new), "value")
    monkeypatch.setattr(Folder, "projects", list_slowly)
    press(picker, "Reload")
    reading = [html for html in seen if "Reading &lt;b&gt;" in html]
    assert len(reading) == 100 and "2,500 of 5,000" in reading[49]
    assert "3 tools" in outcome(picker) and "<progress" not in outcome(picker)
