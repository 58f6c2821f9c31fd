from copy import deepcopy

import pytest

from apim_tools import FunctionGenerator
from apim_tools.catalog.function import blueprint_of
from apim_tools.generate.assembly import build_catalog
from apim_tools.generate.builder import build_service
from apim_tools.generate.generator import live_catalog
from tests.generate.projects.portal import api


@pytest.fixture
def versions(portal):
    """The arguments of two builds. By the second, a tool has moved to another origin, and a service has come."""
    portal.publish(Orders=api("items", url="http://127.0.0.1:9/orders"))
    live = live_catalog(FunctionGenerator(portal.project()))
    before = live.fetcher.read(float("inf"))
    portal.publish(
        Orders=api("items", "more", url="http://127.0.0.1:7/orders"), Late=api("take", url="http://127.0.0.1:9/late")
    )
    after = live.fetcher.read(float("inf"))
    return [(fetched, live.settings, live.filters) for fetched in (before, after)]


def test_the_same_arguments_give_the_same_build_and_are_left_unchanged(versions, caplog):
    before, after = versions
    first = build_catalog(*before)
    pins = deepcopy(first.pins)
    servers = set()
    caplog.clear()
    one, other = (build_catalog(*after, pins=first.pins, last=first.reusable, known_servers=servers) for _ in range(2))
    assert (one.catalog, one.catalog.warnings, one.pins) == (other.catalog, other.catalog.warnings, other.pins)
    assert one.pins != pins
    assert (first.pins, servers, caplog.records) == (pins, set(), [])


def test_a_build_knows_of_earlier_ones_only_by_its_pins(versions):
    before, after = versions
    first = build_catalog(*before)
    assert blueprint_of(build_catalog(*after, pins=first.pins).catalog["Orders_items"]).moved
    assert not blueprint_of(build_catalog(*after).catalog["Orders_items"]).moved


def test_a_service_that_was_built_before_can_stand_in_for_its_build(versions):
    before, _ = versions
    kept = {}

    def keep(inputs):
        kept[inputs.parsed] = build_service(inputs)
        return kept[inputs.parsed]

    first = build_catalog(*before, build_one=keep)
    again = build_catalog(*before, build_one=lambda inputs: kept[inputs.parsed])
    assert (again.catalog, again.pins) == (first.catalog, first.pins)
