"""What a release stored opens whole. pin.py made the data, and these tests reach it only through the public API."""

import json
import shutil
from pathlib import Path

import pytest

from apim_tools import Workspace
from langchain_apim import APIMToolkit
from tests.release.runs import FRAMEWORKS, RUNS, LangChainRuns, tools_of
from tests.release.shop import DESCRIPTION, ITEMS, LOGO, REPORT, Embeddings, Shop, generators

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/runs"))
LATER_PAGES = ["/items?page=2", "/items?page=3"]
each_framework = pytest.mark.parametrize("framework", FRAMEWORKS, ids=lambda framework: framework.name)
each_source = pytest.mark.parametrize("source", ["address", "own_gateway", "backstage"])


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def stored(request, tmp_path):
    """A copy of the release's data that is new and private, since git keeps neither times nor permissions."""
    copy = shutil.copytree(request.param, tmp_path / "stored", copy_function=shutil.copyfile)
    for path in copy.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    return copy


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def resume(stored, shop):
    def resume(framework, name, questions=1):
        return framework.resume(RUNS[name], shop, stored / "runs" / framework.name / name, questions)

    return resume


@pytest.fixture
def workspace(stored):
    return Workspace(stored / "files" / "workspace")


@pytest.fixture
def tools(workspace, shop):
    return tools_of(APIMToolkit(DESCRIPTION, router=shop.router(), workspace=workspace))


@pytest.fixture
def handles(stored):
    return read_json(stored / "files" / "handles.json")


def read_json(path):
    return json.loads(path.read_text())


def rows(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


@each_framework
def test_an_approval_with_fixed_values_resumes_for_its_user(framework, resume, shop):
    outcome = resume(framework, "fixed")
    assert outcome.ok, outcome.text
    assert shop.received() == [{"sku": "a", "count": 3, "owner": "user-7"}]


@each_framework
def test_an_approval_through_call_tool_resumes(framework, resume, shop):
    outcome = resume(framework, "call_tool")
    assert outcome.ok, outcome.text
    assert shop.received() == [{"sku": "a", "count": 2}]


@each_framework
def test_an_approval_of_all_pages_fetches_the_remaining_ones(framework, resume, shop):
    outcome = resume(framework, "all_pages")
    assert rows(outcome.text) == ITEMS, outcome.text
    assert shop.received() == LATER_PAGES


@pytest.mark.parametrize(("name", "questions"), [("strict", 1), ("strict_unasked", 0)])
def test_a_call_with_the_strict_mark_is_read_in_the_strict_dialect(name, questions, resume, shop):
    outcome = resume(LangChainRuns(), name, questions)
    assert outcome.ok, outcome.text
    assert shop.received() == [{"sku": "a", "note": "42"}]


@each_framework
def test_a_script_goes_on_in_its_loop_with_the_same_clock_and_results(framework, resume, shop, stored):
    stamp = read_json(stored / "runs" / framework.name / "loop" / "received.json")[-1]["owner"]
    skus = ",".join(item["sku"] for item in ITEMS)
    outcome = resume(framework, "loop", questions=2)
    assert outcome.ok, outcome.text
    assert f"{stamp} True {skus} first - - - paused last" in outcome.text
    assert shop.received() == [{"sku": sku, "count": 1, "owner": stamp} for sku in ("paused", "last")]


@each_framework
def test_a_script_that_fails_later_lists_only_the_writes_that_were_sent(framework, resume, shop):
    outcome = resume(framework, "failing_loop", questions=2)
    assert not outcome.ok and "ZeroDivisionError" in outcome.text
    writes = [line for line in outcome.text.splitlines() if line.startswith("- addItem")]
    assert [line.split('"')[3] for line in writes] == ["first", "taken", "paused", "last"]
    assert ["HTTP 409" in line for line in writes] == [False, True, False, False]
    assert [body["sku"] for body in shop.received()] == ["paused", "last"]


@each_framework
def test_a_script_at_a_call_each_question_sends_each_valid_call_once(framework, resume, shop):
    outcome = resume(framework, "call_each")
    assert outcome.ok and "[True, True, False]" in outcome.text, outcome.text
    assert sorted(shop.received(), key=str) == ITEMS[:2]


def test_a_kept_reply_is_read_whole(workspace, tools, handles, shop):
    assert json.loads(workspace.get(handles["reply"]).read()) == REPORT
    assert rows(tools["read_reply"].invoke({"handle": handles["reply"]})) == REPORT
    assert shop.received() == []


def test_all_pages_goes_on_from_a_kept_page(tools, handles, shop):
    assert rows(tools["read_reply"].invoke({"handle": handles["page"], "all_pages": True})) == ITEMS
    assert shop.received() == LATER_PAGES


def test_pages_that_were_fetched_are_not_fetched_again(tools, handles, shop):
    assert rows(tools["read_reply"].invoke({"handle": handles["finished_page"], "all_pages": True})) == ITEMS[2:]
    assert shop.received() == []


def test_an_added_file_is_read_and_sent_whole(workspace, tools, handles, shop):
    file = workspace.get(handles["file"])
    assert (file.filename, file.media_type, file.size, file.read()) == ("logo.png", "image/png", len(LOGO), LOGO)
    tools["setLogo"].invoke({"body": handles["file"]})
    assert [request.content for request in shop.requests] == [LOGO]


@each_source
def test_the_cache_answers_for_a_source_that_is_down(source, stored):
    catalog = generators(stored / "files" / "cache", down=True)[source].generate()
    released = read_json(stored / "files" / "definitions.json")[source]
    assert list(map(identity, catalog.definitions())) == list(map(identity, released))
    assert any("cache" in warning for warning in catalog.warnings)


def identity(definition):
    """What a definition calls and takes. Its wording may improve from one release to the next."""
    metadata = definition["sl_tool_metadata"]
    return definition["name"], list(definition["json_schema"]["properties"]), metadata["service_name"]


@each_source
def test_stored_vectors_are_used_and_not_made_again(source, stored):
    catalog = generators(stored / "files" / "cache")[source].generate()
    embeddings = Embeddings()
    assert catalog.search("emblem", embeddings=embeddings)[0].name.endswith("setLogo")
    assert embeddings.documents == []
