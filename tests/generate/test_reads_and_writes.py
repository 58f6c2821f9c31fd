import pytest

from apim_tools import FunctionGenerator, Router, SettingsError
from apim_tools.catalog.function import blueprint_of
from tests.loopback import describe


def reads(generator):
    return sorted(function.name for function in generator.generate() if blueprint_of(function).is_read)


def description(url="http://127.0.0.1:9", **methods):
    return describe({f"/{name}": {method: {"operationId": name}} for name, method in methods.items()}, url)


def test_writes_makes_a_write_of_a_get_and_wins_over_reads():
    source = description(listJobs="get", runJob="get", runSearch="post", search="post")
    generator = FunctionGenerator(source, writes="run*", reads="*earch")
    assert reads(generator) == ["listJobs", "search"]
    assert [function.name for function in generator.filter(read_only=True).generate()] == ["listJobs", "search"]


def test_a_name_in_writes_that_matches_nothing_raises():
    with pytest.raises(SettingsError, match=r'(?s)writes: .*Did you mean "runJob"'):
        FunctionGenerator(description(runJob="get"), writes="runJbo").generate()


def test_a_write_stays_one_under_a_new_operation_id():
    source = description(runJob="get")
    generator = FunctionGenerator(source, writes="runJob")
    generator.generate()
    source["paths"]["/runJob"]["get"]["operationId"] = "job"
    assert reads(generator) == []


@pytest.mark.parametrize(
    "reply",
    [
        (502, {}),
        (200, [{"id": 1}], {"Link": '</runJob?page=2>; rel="next"'}),
    ],
)
def test_a_get_in_writes_is_neither_retried_nor_paged(server, reply):
    server.routes = {"/runJob": reply}
    function = FunctionGenerator(description(server.url, runJob="get"), writes="runJob").generate()["runJob"]
    list(Router().pages(function, {}))
    assert len(server.received) == 1


@pytest.mark.parametrize("method", ["put", "patch", "delete"])
def test_a_glob_in_reads_covers_no_later_change(method):
    source = description(searchOld=method)
    generator = FunctionGenerator(source, reads="search*")
    generator.generate()
    for later in (description(searchReset=method), description(searchMore="post")):
        source["paths"] |= later["paths"]
        generator.generate()
    assert reads(generator) == ["searchMore", "searchOld"]
    assert 'add "searchReset" to reads=' in generator.generate().warnings[0]


def test_a_restart_with_a_cache_lets_no_glob_cover_a_later_change(server, tmp_path):
    def start(names):
        return FunctionGenerator(f"{server.url}/api.json", reads=names, cache=tmp_path)

    server.routes = {"/api.json": description(searchOld="put")}
    assert reads(start("search*")) == ["searchOld"]
    server.routes = {"/api.json": description(searchOld="put", searchNew="put")}
    assert reads(start("search*")) == reads(start("search*")) == ["searchOld"]
    assert reads(start(["search*", "searchNew"])) == ["searchNew", "searchOld"]


@pytest.mark.parametrize("added", ["searchNew", "find*"])
def test_a_longer_reads_lets_no_glob_cover_a_later_change(server, tmp_path, added):
    def start(names):
        return FunctionGenerator(f"{server.url}/api.json", reads=names, cache=tmp_path)

    server.routes = {"/api.json": description(searchOld="put", findOld="put")}
    assert reads(start("search*")) == ["searchOld"]
    server.routes = {"/api.json": description(searchOld="put", findOld="put", searchNew="put", searchWipe="delete")}
    assert reads(start(["search*", added])) == [added.replace("*", "Old"), "searchOld"]


def test_a_change_that_is_renamed_to_fit_a_glob_is_no_read_after_a_restart(server, tmp_path):
    source = description(searchOld="put", wipe="delete")
    server.routes = {"/api.json": source}
    for name in ("wipe", "searchWipe"):
        source["paths"]["/wipe"]["delete"]["operationId"] = name
        assert reads(FunctionGenerator(f"{server.url}/api.json", reads="search*", cache=tmp_path)) == ["searchOld"]


def test_a_change_that_takes_over_a_reads_name_is_no_read_after_a_restart(server, tmp_path):
    for method, expected in [("post", ["search"]), ("delete", []), ("post", ["search"])]:
        server.routes = {"/api.json": description(search=method)}
        assert reads(FunctionGenerator(f"{server.url}/api.json", reads="search", cache=tmp_path)) == expected
