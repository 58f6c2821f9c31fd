import json
from threading import Event

import pytest

from apim_tools.demo import Store
from tests.loopback import describe

pytestmark = pytest.mark.slow

LONG = "/2024-01-01/Organisations/{OrganisationId}/Warehouses/{WarehouseId}/Shipments/{ShipmentId}/Attachments"
SCROLLS_SIDEWAYS = """output => [...output.querySelectorAll('*')]
    .filter(element => element.clientWidth && element.scrollWidth > element.clientWidth + 1)
    .filter(element => element.tagName != 'SELECT').map(element => element.outerHTML.slice(0, 150))"""


class SlowStore(Store):
    """A gateway that answers only while `open` is set."""

    def __init__(self):
        super().__init__()
        self.open = Event()

    def _answer(self, request):
        self.open.wait(120)
        return super()._answer(request)


@pytest.fixture
def store():
    with Store() as store:
        yield store


@pytest.fixture
def large(lab):
    """A picker on two alike services, each of 400 operations with long names and paths that differ at their ends."""

    def operation(method, noun):
        return {"operationId": f"{method}OrganisationWarehouseShipmentAttachments{noun}", "tags": [f"Shipment{noun}"]}

    nouns = [f"Part{number}" for number in range(198)] + ["Refunds", "RefundNotes"]
    paths = {f"{LONG}/{noun}": {method: operation(method, noun) for method in ("get", "post")} for noun in nouns}
    for service in ("freight", "parcels"):
        (lab.files / "apis/shipping" / service).mkdir(parents=True, exist_ok=True)
        (lab.files / "apis/shipping" / service / "v1.json").write_text(json.dumps(describe(paths)))
    lab.pick_from("Folder('apis')")
    lab.choose("Filter type", "Paths and methods")
    return lab


def test_the_table_follows_the_service_and_reports_its_outage(lab, store, expect):
    lab.pick_from(f"SnapLogic('demo', url='{store.gateway_url}')")
    store.description["paths"]["/users/{id}"]["get"]["tags"] = ["people"]
    lab.choose("Filter type", "Tags")
    lab.field("people").check()
    expect(lab.output).to_contain_text("1 tool, ")
    store.stop()
    lab.choose("Filter type", "All paths")
    expect(lab.output).to_contain_text("Press Reload")
    expect(lab.output.locator("table")).to_have_count(0)


def test_a_reload_recovers_from_a_gateway_that_was_down_at_first(lab, store, expect):
    store.stop()
    lab.pick_from(f"SnapLogic('demo', url='{store.gateway_url}')")
    lab.choose("Filter type", "Tags")
    expect(lab.output).to_contain_text("Press Reload")
    store.start()
    lab.button("Reload").click()
    lab.field("recommendation").check()
    expect(lab.output).to_contain_text("4 tools, ")


def test_ten_ticks_stay_with_their_service(large, expect):
    for number in range(10):
        large.field(f"GET {LONG}/Part{number}").check()
    expect(large.output).to_contain_text("10 tools, ")
    large.choose("Service", "parcels")
    expect(large.output).to_contain_text("tick at least one")
    expect(large.output.get_by_role("checkbox", checked=True)).to_have_count(0)
    large.choose("Service", "freight")
    expect(large.output).to_contain_text("10 tools, ")
    expect(large.output.get_by_role("checkbox", checked=True)).to_have_count(10)


def test_matches_are_ticked_at_once_and_everything_is_in_view(large, expect):
    large.search("POST refund")
    expect(large.output.get_by_role("checkbox")).to_have_count(2)
    large.button("Tick all matches").click()
    expect(large.output).to_contain_text("2 tools, ")
    large.search("")
    expect(large.output.get_by_role("checkbox")).to_have_count(100)
    assert large.output.evaluate(SCROLLS_SIDEWAYS) == []
    for part in ("th:last-child", "pre"):
        expect(large.output.locator(part)).to_be_in_viewport(ratio=0.99)


def test_a_tick_selects_one_of_the_tools_that_share_a_path(lab, expect):
    paths = {f"/files/{{id}}{end}": {"put": {"operationId": name}} for end, name in [("", "move"), ("#link", "share")]}
    (lab.files / "shared/box/files").mkdir(parents=True)
    (lab.files / "shared/box/files/v1.json").write_text(json.dumps(describe(paths)))
    lab.pick_from("Folder('shared')")
    lab.choose("Filter type", "Paths and methods")
    lab.field("PUT /files/{id} (move)").check()
    expect(lab.output).to_contain_text("1 tool, ")
    expect(lab.output.locator("pre")).to_contain_text("operations=['move']")


def test_a_slow_gateway_shows_progress_and_nothing_stale(lab, expect):
    with SlowStore() as store:
        lab.start_picker(f"SnapLogic('demo', url='{store.gateway_url}')")
        expect(lab.output).to_contain_text("Loading the ")
        store.open.set()
        expect(lab.output).to_contain_text("9 tools, ")
        expect(lab.page.locator(".jp-Cell progress")).to_have_count(0)
        lab.choose("Filter type", "Tags")
        lab.field("recommendation").check()
        expect(lab.output).to_contain_text("4 tools, ")

        store.open.clear()
        lab.field("admin").check()
        expect(lab.output).to_contain_text("Loading the description")
        expect(lab.output.locator("table, pre")).to_have_count(0)
        store.open.set()
        expect(lab.output).to_contain_text("9 tools, ")

        store.open.clear()
        lab.button("Reload").click()
        expect(lab.output.locator("progress")).to_be_visible()
        expect(lab.output.locator("table, pre")).to_have_count(0)
        expect(lab.output.get_by_role("checkbox")).to_have_count(0)
        store.open.set()
        expect(lab.output.get_by_role("checkbox", checked=True)).to_have_count(2)
