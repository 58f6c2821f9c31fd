"""A restart takes from the cache all that is unchanged, and nothing that is stale."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from pydantic import SecretStr

from apim_tools import ArgumentError, Folder, FunctionGenerator
from apim_tools.base.progress import watching
from apim_tools.catalog.function import blueprint_of
from apim_tools.generate.refresh import reader
from apim_tools.generate.restart import functions
from apim_tools.search import tables
from apim_tools.storage.cache import KEEP_DAYS, MOST_VARIANTS
from tests.cases.test_cases import CASES, assert_request, generate
from tests.generate.projects.portal import api, names
from tests.loopback import describe
from tests.making import body, record

SPECS = sorted(path for path in Path(__file__).parents[4].glob("shared/specs/*") if path.suffix in (".json", ".yaml"))
KINDS = ("summaries-1", "functions-1", "indexes-1")


class Work:
    """Which services were parsed, built and indexed since the last look."""

    def __init__(self, monkeypatch):
        self.done = []
        self._spy(monkeypatch, reader, "_open", "parsed")
        self._spy(monkeypatch, functions, "build_service", "built")
        self._spy(monkeypatch, tables, "postings_of", "indexed")

    def _spy(self, monkeypatch, module, name, label):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: self.done.append(label) or real(*given))

    def take(self):
        done, self.done = self.done, []
        return done


@pytest.fixture
def work(monkeypatch):
    return Work(monkeypatch)


@pytest.fixture
def start(portal, tmp_path):
    portal.publish(A=api("apples", "pears", takes=["tenant"]), B=api("boats"))

    def started(**settings):
        catalog = FunctionGenerator(portal.project(), cache=tmp_path / "cache", **settings).generate()
        catalog.search("apples")
        return catalog

    return started


def everything(catalog):
    """All that is known of each function, as text, because True == 1."""
    found = [catalog.definitions(), catalog.warnings]
    for tool in map(blueprint_of, catalog):
        responses = tool.operation.responses
        found.append([tool.portable, tool.layout, tool.operation.parameters, tool.operation.body, tool.aliases])
        found.append([responses.outline(), responses.headers(), tool.shows_etag, tool.is_read])
        found.append([tool.endpoints.as_declared(), sorted(tool.endpoints.names), tool.paging.slots])
    return repr([found, tool.table, tool.siblings])


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("path", SPECS, ids=lambda path: path.name)
def test_a_published_descriptions_loaded_functions_equal_built_ones(path, tmp_path, work):
    built = FunctionGenerator(path, cache=tmp_path).generate()
    queries = ["list users", "delete a file", *(function.description[:60] for function in list(built)[::25])]
    answers = [built.search(query) for query in queries]
    work.take()
    loaded = FunctionGenerator(path, cache=tmp_path).generate()
    assert [loaded.search(query) for query in queries] == answers
    assert work.take() == []
    assert loaded == built
    assert everything(loaded) == everything(built)
    assert [blueprint_of(each).paging for each in loaded] == [blueprint_of(each).paging for each in built]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_cases_loaded_function_makes_the_same_requests(case, tmp_path, work):
    plain = generate(case, tmp_path, "grouped")
    cached = case | {"options": case.get("options", {}) | {"cache": tmp_path / "cache"}}
    built = generate(cached, tmp_path, "grouped")
    work.take()
    loaded = generate(cached, tmp_path, "grouped")
    assert work.take() == []
    assert loaded == plain
    assert everything(loaded) == everything(built)
    function = loaded[case["tool"]] if "tool" in case else next(iter(loaded))
    for call in case.get("calls", ()):
        if "refused" in call:
            with pytest.raises(ArgumentError, match=call["refused"]):
                function.request(call["arguments"])
        else:
            assert_request(function.request(call["arguments"]), call["request"])


def test_only_a_changed_or_new_service_is_made_again(portal, start, work):
    start()
    work.take()
    start()
    assert work.take() == []
    portal.publish(B=api("barges"))
    assert names(start()) == ["A_apples", "A_pears", "B_barges"]
    assert work.take() == ["parsed", "built", "indexed"]
    portal.publish(C=api("cars"))
    assert start().search("cars")[0].name == "C_cars"
    assert work.take() == ["parsed", "built", "indexed"]


def test_another_process_uses_the_same_entries(tmp_path):
    (tmp_path / "api.json").write_text(json.dumps(api("a", "b", method="put", takes=["x", "y"])))
    program = (
        "from apim_tools import FunctionGenerator as G;"
        "G('api.json', cache='c', reads='*', fixed={'x': lambda call: 1, 'y': 2}, paths={'/*': 'put'},"
        "  exclude=lambda metadata: False).generate().search('a')"
    )
    written = []
    for seed in "12":
        subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed})
        written.append({path: path.stat().st_ino for kind in KINDS for path in (tmp_path / "c" / kind).iterdir()})
    assert len(written[0]) == 3
    assert written[0] == written[1]


@pytest.mark.parametrize(
    "settings",
    [
        {"prefix": "my"},
        {"dialect": "strict"},
        {"layout": "grouped"},
        {"base_url": "http://127.0.0.1:8"},
        {"paths": {"/apples": "get"}},
        {"operations": "boats"},
        {"writes": "pears"},
        {"fixed": {"A_tenant": "acme"}},
        {"overrides": {"pears": {"name": "quinces"}}},
        {"overlays": {"overlay": "1.1.0", "actions": [{"target": "$.paths['/pears']", "remove": True}]}},
    ],
)
def test_other_settings_have_an_entry_of_their_own(portal, start, work, settings):
    usual = start()
    expected = FunctionGenerator(portal.project(), **settings).generate()
    assert start(**settings) == expected != usual
    work.take()
    assert (start(), start(**settings), work.take()) == (usual, expected, [])


def test_other_code_makes_everything_again(start, work, monkeypatch):
    start()
    first = work.take()
    monkeypatch.setattr(reader, "code_stamp", lambda: "a later release")
    start()
    assert work.take() == first


def test_a_service_that_joins_can_take_no_name_from_the_cache(portal, start):
    portal.publish(A=api("b_c"))
    start()
    portal.publish(A_b=api("c"))
    assert start() == FunctionGenerator(portal.project()).generate()


def test_a_refresh_after_a_restart_still_refuses_a_server_that_moved(portal, start, tmp_path):
    start()
    generator = FunctionGenerator(portal.project(), cache=tmp_path / "cache")
    first = generator.generate()
    assert generator.generate() is first
    portal.publish(B=api("boats", url="http://127.0.0.1:8"))
    assert "its server moved" in " ".join(generator.generate().warnings)


def test_exclude_is_asked_again_at_each_start(start, work):
    hidden = {"apples"}

    def exclude(metadata):
        return metadata["endpoint_name"] in hidden

    start(exclude=exclude)
    work.take()
    assert (names(start(exclude=exclude)), work.take()) == (["A_pears", "B_boats"], [])
    hidden = {"pears"}
    catalog = start(exclude=exclude)
    assert (names(catalog), catalog.search("apples")[0].name) == (["A_apples", "B_boats"], "A_apples")
    assert work.take() == ["built", "indexed"]


@pytest.mark.filterwarnings("ignore:fixed does not limit")
def test_fixed_values_are_never_stored_and_never_stale(start, work, tmp_path):
    start(fixed={"tenant": "first-secret"})
    work.take()
    for value in ("second-secret", SecretStr("second-secret"), lambda call: "second-secret"):
        assert start(fixed={"tenant": value})["A_apples"].request({}).url.params["tenant"] == "second-secret"
    assert work.take() == []
    assert b"-secret" not in stored_bytes(tmp_path)


def test_a_key_in_an_address_is_not_stored_even_as_search_terms(server, tmp_path, work):
    server.default = describe({"/a": {"get": {"summary": "Pass QwxzKjvbq or nothing"}}})
    settings = {"base_url": "http://127.0.0.1:9/?code=Zzyzx1234", "cache": tmp_path}
    for _ in range(2):
        work.take()
        catalog = FunctionGenerator(f"{server.url}/api?key=QwxzKjvbq", **settings).generate()
        [function] = catalog.search("QwxzKjvbq")
    assert (function.request({}).url.params["code"], work.take()) == ("Zzyzx1234", [])
    assert [word for word in (b"qwxz", b"kjvbq", b"zzyzx") if word in stored_bytes(tmp_path).lower()] == []


def test_a_referenced_file_is_asked_for_and_its_change_is_seen(tmp_path, work):
    def arguments():
        [function] = FunctionGenerator(tmp_path / "api.json", cache=tmp_path / "cache").generate().search("a")
        return list(function.json_schema["properties"])

    (tmp_path / "api.json").write_text(json.dumps(describe({"/a": {"$ref": "path.json"}})))
    (tmp_path / "path.json").write_text(json.dumps({"post": {"operationId": "a", **body({"$ref": "item.json"})}}))
    assert arguments() == ["body"]
    for name in ("first", "second"):
        (tmp_path / "item.json").write_text(json.dumps(record(**{name: "string"})))
        work.take()
        assert (arguments(), work.take()) == ([name], ["built", "indexed"])
        assert (arguments(), work.take()) == ([name], [])
    (tmp_path / "path.json").write_text(json.dumps({"get": {"operationId": "a"}}))
    assert arguments() == []


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-9] + b"x" * 9, pickle.dumps]
)
def test_a_damaged_entry_is_made_again(start, work, tmp_path, kind, damage):
    first = start()
    for path in (tmp_path / "cache" / kind).iterdir():
        path.write_bytes(damage(path.read_bytes()))
    work.take()
    assert start() == first
    assert len(work.take()) == 2
    assert (start(), work.take()) == (first, [])


def test_loaded_functions_outlive_the_cache_and_can_be_pickled(start, tmp_path):
    start()
    catalog = start()
    shutil.rmtree(tmp_path / "cache")
    for each in (pickle.loads(pickle.dumps(catalog)), catalog):
        assert each.search("pears")[0].request({"tenant": "t"}).url.params["tenant"] == "t"


def test_a_value_that_the_cache_cannot_hold_is_built_each_time(tmp_path):
    operation = {"security": [], "x-speakeasy-pagination": {"limit": 10**30}}
    (tmp_path / "api.json").write_text(json.dumps(describe({"/a": {"get": operation}})))
    first, second = (FunctionGenerator(tmp_path / "api.json", cache=tmp_path / "c").generate() for _ in range(2))
    assert first == second


def test_stale_entries_do_not_pile_up(portal, start, tmp_path):
    def counts():
        return [len(list((tmp_path / "cache" / kind).iterdir())) for kind in KINDS]

    for number in range(3):
        portal.publish(B=api(f"boat{number}"))
        start()
    assert counts()[:2] == [2, 2]
    for number in range(MOST_VARIANTS + 2):
        start(prefix=f"p{number}")
    assert counts() == [2, 2 * MOST_VARIANTS, 2 * MOST_VARIANTS]
    long_ago = time.time() - (KEEP_DAYS + 1) * 86_400
    for path in (tmp_path / "cache").rglob("*"):
        os.utime(path, (long_ago, long_ago))
    portal.publish(B=api("ships"))
    start(prefix=f"p{MOST_VARIANTS}")
    assert counts() == [2, 2, 2]


def test_a_start_reports_each_stage(start):
    reports = []
    with watching(lambda *report: reports.append(report)):
        start()
    stages = ("Fetching services", "Building services", "Indexing services")
    assert reports == [(stage, done, 2) for stage in stages for done in (1, 2)]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_slow_start_is_shown_only_on_a_terminal_and_then_erased(start, monkeypatch, capsys, is_terminal):
    monkeypatch.setattr("apim_tools.base.progress._QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    start()
    shown = capsys.readouterr().err
    assert ("Building services, 1 of 2" in shown and shown.endswith(" \r")) if is_terminal else shown == ""


@pytest.mark.parametrize("in_another_file", [True, False])
@pytest.mark.filterwarnings("ignore:fixed does not limit")
def test_a_prefixed_fixed_name_that_an_operation_has_in_any_spelling_means_that_argument(tmp_path, in_another_file):
    folder = tmp_path / "retail" / "Orders"
    (folder / "parts").mkdir(parents=True)
    schema = record(ordersTenant="string", tenant="string")
    (folder / "parts" / "item.json").write_text(json.dumps(schema))
    operation = {"operationId": "add", **body({"$ref": "parts/item.json"} if in_another_file else schema)}
    (folder / "v1.json").write_text(json.dumps(describe({"/a": {"post": operation}})))
    [function] = FunctionGenerator(Folder(tmp_path).project("retail"), fixed={"Orders_tenant": "acme"}).generate()
    assert list(function.json_schema["properties"]) == ["tenant"]
