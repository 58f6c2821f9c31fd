import pytest

from apim_tools import FilterError, FunctionGenerator, SettingsError
from apim_tools.catalog.function import blueprint_of
from tests.generate.projects.portal import api, names

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def generator(portal):
    portal.publish(
        Orders=api("list", "find", method="post", takes=["tenant", "id"]),
        Weather=api("list", "now", method="post", takes=["id"]),
    )
    return lambda **options: FunctionGenerator(portal.project(), **options)


def reads(catalog):
    return names(function for function in catalog if blueprint_of(function).is_read)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("find", ["co_Orders_find"]),
        ("list", ["co_Orders_list", "co_Weather_list"]),
        ("Orders_list", ["co_Orders_list"]),
        ("co_Weather_*", ["co_Weather_list", "co_Weather_now"]),
    ],
)
def test_operations_and_reads_match_with_or_without_the_prefixes(generator, given, expected):
    assert names(generator(prefix="co", operations=given).generate()) == expected
    assert names(generator(prefix="co").filter(operations=given).generate()) == expected
    assert reads(generator(prefix="co", reads=given).generate()) == expected


def test_a_later_service_has_reads_only_by_its_prefix(generator, portal):
    made = generator(reads=["find", "*_now"])
    made.generate()
    portal.publish(Late=api("find", "now", method="post"))
    assert reads(made.generate()) == ["Late_now", "Orders_find", "Weather_now"]


@pytest.mark.parametrize(("service", "operation"), [("Pay.Roll", "find"), ("Pay", "Roll_find")])
@pytest.mark.parametrize("listed", [False, True])
def test_a_newcomer_that_spells_another_services_tool_is_no_read(portal, service, operation, listed):
    portal.publish(**{"Pay Roll": api("find", method="post")}, **{service: api("add", method="post")} if listed else {})
    made = FunctionGenerator(portal.project(), reads="Pay_Roll_find")
    made.generate()
    portal.publish(**{service: api(operation, method="post")})
    catalog = made.generate()
    assert (len(catalog), reads(catalog)) == (2, ["Pay_Roll_find"])


@pytest.mark.parametrize("service", ["Weather", "Late"])
@pytest.mark.parametrize("operation", ["Orders_find", "Orders.find"])
@pytest.mark.parametrize("meant", ["Orders_find", "Orders_f*"])
def test_a_name_with_one_services_prefix_matches_no_newcomer_elsewhere(generator, portal, service, operation, meant):
    reading, filtered = generator(reads=meant), generator(operations=meant)
    reading.generate(), filtered.generate()
    portal.publish(**{service: api(operation, method="post")})
    assert f"{service}_Orders_find" in set(names(reading.generate())) - set(reads(reading.generate()))
    assert names(filtered.generate()) == ["Orders_find"]


def test_an_override_for_one_service_wins_over_one_for_all(generator):
    overrides = {"Orders_list": {"name": "all"}, "list": {"name": "each"}, "now": {"description": "Today."}}
    catalog = generator(overrides=overrides).generate()
    assert names(catalog) == ["Orders_all", "Orders_find", "Weather_each", "Weather_now"]
    assert (catalog["Weather_now"].description, catalog.warnings) == ("Today.", [])


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"overrides": {"Orders_fnid": {"name": "x"}}}, SettingsError),
        ({"reads": "Orders_fnid"}, SettingsError),
        ({"operations": "Orders_fnid"}, FilterError),
    ],
)
def test_a_name_that_no_service_has_gets_the_nearest(generator, options, error):
    with pytest.raises(error, match='Did you mean "Orders_find"'):
        generator(**options).generate()


def test_settings_for_a_service_that_is_down_do_not_stop_the_others(generator, portal):
    orders = portal.services["Orders"]
    portal.publish(Orders=(500, {}))
    made = generator(reads="find", overrides={"find": {"name": "seek"}}, fixed={"tenant": "acme"})
    with pytest.warns(UserWarning, match="Weather"):
        assert len(made.generate()) == 2
    portal.services["Orders"] = orders
    assert made.generate()["Orders_seek"].request({}).url.params["tenant"] == "acme"


def test_fixed_names_the_services_that_it_does_not_reach(generator):
    with pytest.warns(UserWarning, match='"tenant": Weather') as caught:
        catalog = generator(fixed={"tenant": "acme"}).generate()
    assert len(caught) == 1
    assert catalog["Orders_list"].request({}).url.params["tenant"] == "acme"
    with pytest.raises(SettingsError, match='Did you mean "tenant"'):
        generator(fixed={"tenent": "acme"}).generate()


def test_a_fixed_name_with_a_services_prefix_holds_for_that_service_alone(generator):
    catalog = generator(fixed={"Orders_id": "7"}).generate()
    assert catalog["Orders_list"].request({}).url.params["id"] == "7"
    assert "id" in catalog["Weather_list"].json_schema["properties"]


def test_a_parameter_that_only_looks_prefixed_is_fixed_as_it_is_written(portal):
    portal.publish(user=api("get", takes=["id", "user_id"]))
    [function] = FunctionGenerator(portal.project(), fixed={"user_id": "7"}).generate()
    assert list(function.json_schema["properties"]) == ["id"]


def test_filters_give_one_warning_for_all_the_services_without_a_match(generator, portal):
    portal.publish(Stock=api("count"))
    [warning] = generator(paths="/find").generate().warnings
    assert warning.endswith("Weather, Stock.")


def test_an_overlay_warns_only_where_it_changes_no_service(generator):
    def overlay(path):
        action = {"target": f"$.paths['{path}'].post", "update": {"summary": "Changed"}}
        return {"overlay": "1.0.0", "actions": [action]}

    catalog = generator(overlays=overlay("/find")).generate()
    assert ("Changed" in catalog["Orders_find"].description, catalog.warnings) == (True, [])
    with pytest.warns(UserWarning, match="changes nothing") as caught:
        generator(overlays=overlay("/nowhere")).generate()
    assert len(caught) == 1


def test_one_name_for_all_services_is_refused(generator):
    with pytest.raises(SettingsError, match="service_name"):
        generator(service_name="All")


@pytest.mark.parametrize("operation", ["Orders_tenants", "Orders_tenant"])
def test_a_prefixed_fixed_name_holds_where_a_description_only_mentions_it(portal, operation):
    portal.publish(Orders=api("list", operation, takes=["tenant"]), Weather=(500, {}))
    catalog = FunctionGenerator(portal.project(), fixed={"Orders_tenant": "acme"}).generate()
    assert catalog["Orders_list"].request({}).url.params["tenant"] == "acme"


def test_a_prefixed_fixed_name_holds_for_a_service_that_comes_later(portal):
    portal.publish(Stock=api("count"), Weather=(500, {}))
    made = FunctionGenerator(portal.project(), fixed={"Orders_tenant": "acme"})
    with pytest.warns(UserWarning, match="Stock"):
        made.generate()
    portal.publish(Orders=api("list", takes=["tenant"]))
    assert made.generate()["Orders_list"].request({}).url.params["tenant"] == "acme"


def test_a_services_exact_name_is_no_glob(portal):
    portal.publish(**{"A [beta]": api("x"), "A b": api("y"), "B": api("z")})
    made = FunctionGenerator(portal.project(services=["A [beta]", "[BC]"]))
    assert names(made.generate()) == ["A_beta_x", "B_z"]
    del portal.services["A [beta]"]
    assert names(made.generate()) == ["B_z"]
