import pickle
import threading
import time
from dataclasses import dataclass, field

import pytest

from apim_tools import Description, Folder, FunctionGenerator, Gateway, SettingsError, SourceError
from apim_tools.generate.gateways.gateway import Choices
from tests.generate.projects.portal import PortalGateway, api, names


def test_each_tool_has_its_own_services_name_metadata_and_address(portal):
    portal.publish(Orders=api("list", url="http://127.0.0.1:9/o"), Weather=api("list", url="http://127.0.0.1:9/w"))
    generator = FunctionGenerator(portal.project())
    assert portal.server.received == []
    catalog = generator.generate()
    assert names(catalog) == ["Orders_list", "Weather_list"]
    alone = FunctionGenerator(portal.gateway.service("retail", "Weather", "v1")).generate()
    assert catalog["Weather_list"].sl_tool_metadata == alone["list"].sl_tool_metadata
    assert catalog["Orders_list"].request({}).url == "http://127.0.0.1:9/o/list"
    assert catalog.warnings == []


def test_a_refresh_lists_once_and_builds_only_what_changed(portal):
    portal.publish(A=api("a"), B=api("b"), C=api("c"))
    generator = FunctionGenerator(portal.project())
    first = generator.generate()
    assert generator.generate() is first
    portal.publish(B=api("b", "more"), D=api("d"))
    del portal.services["C"]
    portal.server.received.clear()
    second = generator.generate()
    assert names(second) == ["A_a", "B_b", "B_more", "D_d"]
    assert second["A_a"] is first["A_a"]
    assert [request.path for request in portal.server.received].count("/retail") == 1


def test_services_are_fetched_side_by_side_but_not_all_at_once(portal):
    together, active, most = threading.Barrier(8, timeout=10), [], []

    def slow(request):
        active.append(1)
        most.append(len(active))
        together.wait()
        active.pop()
        return api("a")

    portal.publish(**{f"S{number}": slow for number in range(24)})
    assert len(FunctionGenerator(portal.project()).generate()) == 24
    assert max(most) == 8


def test_every_fetch_honours_one_retry_after(portal):
    lock, state = threading.Lock(), {"open_at": 0, "left": 3, "refused": 0}

    def limited(request):
        with lock:
            if state["left"] == 0:
                state.update(open_at=time.monotonic() + 0.05, left=3)
            if time.monotonic() < state["open_at"]:
                state["refused"] += 1
                return 429, {}, {"Retry-After": "0.05"}
            state["left"] -= 1
            return api("a")

    portal.publish(**{f"S{number}": limited for number in range(30)})
    assert len(FunctionGenerator(portal.project()).generate()) == 30
    assert state["refused"] <= 8 + 10  # Those that were under way at first, and then one for each window.


def test_a_long_retry_after_ends_the_refresh_without_further_requests(portal):
    portal.publish(**{f"S{number}": (429, {}, {"Retry-After": "600"}) for number in range(40)})
    with pytest.raises(SourceError, match="throttling"):
        FunctionGenerator(portal.project()).generate()
    assert len(portal.server.received) <= 1 + 8


def test_a_failing_service_costs_only_its_own_tools_and_later_keeps_its_last_good_ones(portal, caplog):
    portal.publish(Good=api("a"), Down=(500, {}), Junk="<html>", Empty=api())
    generator = FunctionGenerator(portal.project())
    catalog = generator.generate()
    assert names(catalog) == ["Good_a"]
    assert [sum(name in line for line in catalog.warnings) for name in ("Down", "Junk", "Empty")] == [1, 1, 1]
    portal.publish(Good=(503, {}), Down=api("b"))
    catalog = generator.generate()
    assert names(catalog) == ["Down_b", "Good_a"]
    assert any('"Good" keeps its last good tools' in line for line in catalog.warnings)
    generator.generate()
    assert caplog.text.count('"Good" keeps') == caplog.text.count('"Junk"') == 1


def test_a_project_with_no_readable_service_names_each_cause(portal):
    portal.publish(Down=(500, {}), Locked=(403, {}), Empty=api())
    with pytest.raises(SourceError, match=r'(?s)"Down".*500.*"Locked".*403.*Empty.*no operations'):
        FunctionGenerator(portal.project()).generate()


@pytest.mark.parametrize(
    "versions",
    [
        ["v9", "v10"],
        ["Original", "2024-01-01"],
        ["v2-beta", "v2"],
        ["v1", "v2beta1"],
        ["1.9.0", "1.10.0"],
        ["test", "prod"],
        ["Stage", "Prod"],
        ["dev2", "production"],
        ["staging", "$default"],
        ["zeta", "live"],
        ["prod", "v1"],
        ["pr-123", "feature-x1", "int2", "prod"],
        ["pr-123", "$default"],
        ["pr-123", "v1"],
        ["orders-test", "orders-uat2", "orders-prod"],
        ["OrdersTest", "OrdersPreProd", "OrdersProd"],
        ["orders-beta", "orders"],
        ["v2-test", "v1-prod"],
        ["prod-old", "prod"],
        ["v9", "v10-beta"],
        ["v9", "orders-v10"],
        ["release-9", "release-10"],
    ],
)
def test_the_highest_version_is_taken_and_kept(portal, versions):
    portal.services["A"] = {version: api("a") for version in reversed(versions)}
    source = portal.project()
    generator = FunctionGenerator(source)
    assert generator.generate()["A_a"].sl_tool_metadata["service_version_name"] == versions[-1]
    portal.services["A"]["v9999"] = api("newer")
    assert names(generator.generate()) == names(pickle.loads(pickle.dumps(generator)).generate()) == ["A_a"]
    assert names(FunctionGenerator(source).generate()) == ["A_newer"]


def test_services_and_versions_are_chosen_by_name_or_glob(portal):
    portal.publish(Payments=api("pay"), Payroll=api("run"), Weather=api("now"))
    portal.services["Orders"] = {"v1": api("old"), "v2": api("new")}
    source = portal.project(services=["Pay*", "Orders"], versions={"Orders": "v1"})
    assert names(FunctionGenerator(source).generate()) == ["Orders_old", "Payments_pay", "Payroll_run"]
    assert not any("Weather" in request.path for request in portal.server.received)


def test_mistyped_names_get_the_nearest(portal):
    portal.publish(Orders=api("a"), Weather=api("b"))
    for source, nearest in [
        (portal.gateway.project("retial"), "retail"),
        (portal.project(services="Ordrs"), "Orders"),
        (portal.project(versions={"Ordrs": "v1"}), "Orders"),
        (portal.project(services="Orders", versions={"Orders": "v11"}), "v1"),
    ]:
        with pytest.raises(SourceError, match=f'Did you mean "{nearest}"'):
            FunctionGenerator(source).generate()
    [warning] = FunctionGenerator(portal.project(services=["Orders", "Wether"])).generate().warnings
    assert 'Did you mean "Weather"' in warning


@pytest.mark.parametrize("options", [{"services": []}, {"services": [1]}, {"versions": "v1"}, {"versions": {"A": 1}}])
def test_malformed_choices_are_refused_at_once(portal, options):
    with pytest.raises(SettingsError, match=next(iter(options))):
        portal.project(**options)


def test_names_are_unique_and_stable_where_services_clean_alike(portal):
    long = "x" * 40
    portal.publish(**{"a b": api("c", "d"), "a.b": api("c"), "a": api("b_c"), "3D": api("e"), "订单": api("f")})
    portal.publish(**{f"{long}{middle}{long}": api("g") for middle in "12"})
    generator = FunctionGenerator(portal.project())
    first = generator.generate()
    assert len(first) == 8
    assert {"a_b_d", "api_3D_e"} < set(names(first))
    assert "a_b_c" not in first
    portal.services = dict(reversed(portal.services.items()))
    assert FunctionGenerator(portal.project()).generate() == first
    del portal.services["a.b"], portal.services["a"]
    portal.publish(**{"a b": api("c", "d", "e"), "a/b": api("d")})
    second = generator.generate()
    assert len(second) == 8
    assert second["a_b_d"] == first["a_b_d"]
    assert first.diff(second).changed == ()
    del portal.services["a b"]
    portal.publish(**{"a:b": api("d")})
    assert "a_b_d" not in generator.generate()


class Registry(Gateway):
    """Knows its services by id, as AWS and Azure do."""

    def __init__(self, **titles):
        self.titles = titles

    def list_projects(self):
        return {"p": None}

    def list_services(self, project):
        return Choices(((title, key, [key]) for key, title in self.titles.items()), {"Feed": "it is an OData API"})

    def list_versions(self, service):
        return {"v1": service[0]}

    def describe(self, version, previous):
        return Description(content=api(version), location=version)

    def _api_id(self, version):
        return version


def test_a_service_keeps_its_name_and_no_newcomer_takes_it():
    gateway = Registry(one="Orders")
    generator = FunctionGenerator(gateway.project("p"))
    assert generator.generate().warnings == ['"Feed" is left out, because it is an OData API.']
    gateway.titles = {"one": "Legacy", "two": "Orders"}
    services = {function.name: function.sl_tool_metadata["service_name"] for function in generator.generate()}
    assert services == {"Orders_one": "Orders", "Orders_2_two": "Orders (2)"}


def test_a_folder_is_a_project_too(tmp_path):
    for service in ("Orders", "Weather"):
        (tmp_path / "retail" / service).mkdir(parents=True)
        (tmp_path / "retail" / service / "v1.yaml").write_text("openapi: 3.0.3\npaths:\n  /a:\n    get: {}\n")
    catalog = FunctionGenerator(Folder(tmp_path).project("retail"), base_url="http://127.0.0.1:9").generate()
    assert names(catalog) == ["Orders_GET_a", "Weather_GET_a"]


def test_a_gateway_with_an_attribute_called_project_still_gives_its_services(portal):
    @dataclass
    class Fields(PortalGateway):
        project: str = field()
        url: str = field()

    class Attribute(PortalGateway):
        def __init__(self, project, url):
            self.project, self.url = project, url

    portal.publish(A=api("a"))
    for kind in (Fields, Attribute):
        gateway = kind("mine", portal.server.url)
        assert gateway.project == "mine"
        assert names(FunctionGenerator(gateway.service("retail", "A", "v1")).generate()) == ["a"]
        assert names(FunctionGenerator(Gateway.project(gateway, "retail")).generate()) == ["A_a"]
