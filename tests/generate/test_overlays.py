import json
from pathlib import Path

import pytest
import yaml

from apim_tools import Bearer, FunctionGenerator, OpenAPI, Router, SettingsError
from apim_tools.generate import overlays
from apim_tools.generate.overlays import Overlays, apply
from apim_tools.toolset.registry import Registry
from apim_tools.toolset.settings import checked_settings
from tests.generate.projects.portal import Portal, api
from tests.loopback import describe
from tests.toolset.shop import NUMBER, TEXT, operation, shop

PUBLISHED = sorted((Path(__file__).parents[3] / "shared" / "overlays").glob("*/overlay.yaml"))
NOWHERE = "http://127.0.0.1:9"
LIST = "$.paths['/items'].get"


def overlay(*actions, version="1.1.0"):
    return {"overlay": version, "info": {"title": "Ours", "version": "1"}, "actions": list(actions)}


def overlaid(*actions, source=None, **options):
    return FunctionGenerator(source or shop(NOWHERE), overlays=[overlay(*actions, **options)]).generate()


def arguments(function):
    return list(function.json_schema["properties"])


@pytest.mark.parametrize("path", PUBLISHED, ids=lambda path: path.parent.name)
def test_a_published_overlay_gives_its_published_result(path):
    content, _ = apply(Overlays(path).actions(), OpenAPI(path.with_name("openapi.yaml")).fetch(None), [])
    assert json.loads(content) == json.loads(json.dumps(yaml.safe_load(path.with_name("output.yaml").read_text())))


def test_one_action_removes_a_header_from_every_operation():
    paths = {f"/{name}": {"get": operation(name, query={"a": TEXT, "v": TEXT, "v2": TEXT, "b": TEXT})} for name in "xy"}
    action = {"target": "$..parameters[?search(@.name, 'v'), 1]", "remove": True}
    assert [arguments(function) for function in overlaid(action, source=describe(paths))] == [["a", "b"]] * 2


def test_an_update_merges_objects_extends_arrays_and_replaces_values():
    day = {"name": "day", "in": "query", "schema": TEXT}
    catalog = overlaid(
        {"target": LIST, "update": {"summary": "Stock.", "tags": ["new"]}},
        {"target": f"{LIST}.parameters", "update": day},
        {"target": f"{LIST}.parameters[0].schema.maximum", "update": 5},
    )
    function = catalog["listItems"]
    assert (function.description, function.sl_tool_metadata["tags"]) == ("Stock.", ["shop", "new"])
    assert function.json_schema["properties"] == {"limit": {**NUMBER, "maximum": 5}, "day": TEXT}


def test_a_copy_shares_nothing_with_its_original():
    catalog = overlaid(
        {"target": "$.paths['/weather'].get.parameters", "copy": f"{LIST}.parameters"},
        {"target": f"{LIST}.parameters[0]", "update": {"name": "top"}},
    )
    assert (arguments(catalog["getWeather"]), arguments(catalog["listItems"])) == (["limit"], ["top"])


def test_an_alias_in_yaml_is_changed_only_where_the_target_points(tmp_path):
    shared = [{"name": "a", "in": "query", "schema": TEXT}]
    paths = {f"/{name}": {"get": {"operationId": name, "parameters": shared}} for name in "xy"}
    (file := tmp_path / "api.yaml").write_text(yaml.safe_dump(describe(paths)))
    catalog = overlaid({"target": "$.paths['/x'].get.parameters[0]", "remove": True}, source=file)
    assert [arguments(function) for function in catalog] == [[], ["a"]]


def test_only_version_1_1_refuses_a_value_of_another_kind():
    action = {"target": LIST, "update": {"parameters": "none"}}
    assert arguments(overlaid(action, version="1.0.0")["listItems"]) == []
    with pytest.raises(SettingsError, match=r"action 1 .*\['parameters'\] holds another kind"):
        overlaid(action)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ("remove", 'needs a "target"'),
        ({"target": "$.paths./items", "remove": True}, "no JSONPath"),
        ({"target": "$.paths[?@.a==1e999]", "remove": True}, "no JSONPath"),
        ({"target": 7, "remove": True}, "no JSONPath"),
        ({"target": LIST, "updat": {}}, 'Did you mean "update"'),
        ({"target": LIST, "remove": "yes"}, "true or false"),
        ({"target": LIST, "update": "text"}, "must be one too"),
        ({"target": LIST, "copy": "$.paths.*"}, "selects 2"),
        ({"target": "$", "remove": True}, "whole description"),
    ],
)
def test_a_malformed_action_is_named(action, cause):
    with pytest.raises(SettingsError, match=f"action 2 of overlay 1.*{cause}"):
        overlaid({"target": "$.info", "update": {"title": "New"}}, action)


@pytest.mark.parametrize(
    ("given", "cause"),
    [([7], "paths or dicts"), ("absent.yaml", "no such file"), ({"openapi": "3.0.3"}, "no OpenAPI Overlay")],
)
def test_what_is_no_overlay_is_refused(given, cause):
    with pytest.raises(SettingsError, match=cause):
        FunctionGenerator(shop(NOWHERE), overlays=given).generate()


def test_a_target_that_matches_nothing_warns():
    with pytest.warns(UserWarning, match="matches nothing"):
        [warning] = overlaid({"target": "$.paths['/itmes']", "remove": True}).warnings
    assert "action 1" in warning and "/itmes" in warning


def test_a_slice_selects_nothing_in_a_string():
    with pytest.warns(UserWarning, match="matches nothing"):
        overlaid({"target": "$.info.title[:2]", "remove": True})


def test_a_target_may_descend_as_deep_as_a_description_may_nest():
    schema = TEXT
    for _ in range(120):
        schema = {"type": "array", "items": schema}
    source = {**shop(NOWHERE), "components": {"schemas": {"Deep": schema}}}
    catalog = overlaid({"target": "$..parameters[?@.name == 'limit']", "remove": True}, source=source)
    assert arguments(catalog["listItems"]) == []


def test_overlays_follow_both_the_description_and_their_own_file(tmp_path):
    document, file = shop(NOWHERE), tmp_path / "ours.json"
    file.write_text(json.dumps(overlay({"target": "$.paths.*.post", "remove": True})))
    generator = FunctionGenerator(document, overlays=[file], refresh=0)
    assert generator.generate() is generator.generate()
    document["paths"]["/orders"] = {"get": operation("listOrders"), "post": operation("addOrder")}
    assert [function.name for function in generator.generate()] == ["listItems", "getWeather", "listOrders"]
    file.write_text(json.dumps(overlay({"target": "$.paths.*.get", "remove": True})))
    assert [function.name for function in generator.generate()] == ["addItem", "addOrder"]
    file.write_text("overlay: 1.1.0\nactions: [{target: oops, remove: true}]")
    assert list(Registry([generator], checked_settings(router=None)).current().tools) == ["addItem", "addOrder"]


def test_a_later_overlay_cannot_move_a_credential(server, other_server):
    ours = overlay({"target": "$.servers[0]", "update": {"url": server.url}})
    generator, router = FunctionGenerator(shop(NOWHERE), overlays=ours), Router(default=Bearer("secret-token"))
    assert router.call(generator.generate()["getWeather"], {}).ok
    ours["actions"][0]["update"]["url"] = other_server.url
    assert router.call(generator.generate()["getWeather"], {}).error == "auth"
    assert other_server.received == []


def test_a_target_that_cannot_be_evaluated_names_its_action(monkeypatch):
    monkeypatch.setattr(overlays._jsonpath(), "max_recursion_depth", 2)
    with pytest.raises(SettingsError, match=r"action 1 of overlay 1.*cannot be evaluated"):
        overlaid({"target": "$..description", "remove": True})


def test_an_action_that_fails_on_one_service_is_not_said_to_match_nothing(server):
    portal = Portal(server)
    portal.publish(Orders=api("find"), Weather=api("now"))
    actions = [{"target": "$.paths['/find'].get", "update": update} for update in ({"summary": "Find"}, 3)]
    catalog = FunctionGenerator(portal.project(), overlays={"overlay": "1.1.0", "actions": actions}).generate()
    [warning] = catalog.warnings
    assert '"Orders" is left out: action 2' in warning


def test_an_action_with_only_a_target_warns_and_the_rest_apply():
    actions = [{"target": "$"}, {"target": LIST, "update": {"summary": "Reworded"}}]
    with pytest.warns(UserWarning, match='action 1 .* none of "update"'):
        catalog = FunctionGenerator(shop(NOWHERE), overlays=[overlay(*actions)]).generate()
    assert any(function.description.startswith("Reworded") for function in catalog)
