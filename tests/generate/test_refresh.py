import logging
import pickle
import threading

import pytest
import yaml

from apim_tools import ApiKey, Bearer, FunctionGenerator, Route, Router, SourceError
from apim_tools.base.sync_async import ASYNC, BLOCKING, run_now
from apim_tools.generate.generator import live_catalog
from apim_tools.generate.refresh import live, reader, waiting
from tests.loopback import describe
from tests.making import body, parameter, record, ref


@pytest.fixture
def spec(server):
    server.routes["/api"] = describe({"/a": {"get": {"tags": ["t"]}}, "/b": {"get": {}}}, server.url)
    return server.routes["/api"]


def current(generator):
    return run_now(waiting.current([live_catalog(generator)], BLOCKING))[0]


def test_generate_asks_each_time_but_gives_the_same_catalog_while_nothing_changed(server, spec):
    generator = FunctionGenerator(f"{server.url}/api")
    assert generator.generate() is generator.generate()
    assert len(server.received) == 2


async def test_narrower_generators_share_one_fetch(server, spec):
    generator = FunctionGenerator(f"{server.url}/api")
    catalogs = await waiting.current(
        [live_catalog(generator.filter(**only)) for only in ({"tags": "t"}, {"paths": "/b"})], ASYNC
    )
    assert [list(catalog.paths()) for catalog in catalogs] == [["/a"], ["/b"]]
    assert len(server.received) == 1
    assert len(await generator.agenerate()) == 2


@pytest.mark.parametrize(("refresh", "count"), [(0, 1), (3600, 2), (None, 2)])
def test_a_change_is_seen_once_the_interval_has_passed(server, spec, refresh, count, caplog):
    generator = FunctionGenerator(f"{server.url}/api", refresh=refresh)
    current(generator)
    del spec["paths"]["/b"]
    with caplog.at_level(logging.INFO, "apim_tools.live"):
        assert len(current(generator)) == count
    assert ("removed: GET_b" in caplog.text) == (count == 1)


def test_a_later_catalog_may_be_empty(spec):
    generator = FunctionGenerator(spec, tags="t")
    generator.generate()
    spec["paths"]["/a"]["get"]["tags"] = []
    assert len(generator.generate()) == 0


@pytest.mark.parametrize("broken", [(404, "gone"), "<html>", '{"openapi": "3.0.3", "paths": {"/a'])
def test_the_last_good_catalog_serves_with_one_warning(server, spec, broken, caplog):
    generator = FunctionGenerator(f"{server.url}/api", refresh=0)
    good = current(generator)
    server.routes["/api"] = broken
    assert current(generator) is current(generator) is good
    assert [record.levelname for record in caplog.records] == ["WARNING"]
    server.routes["/api"] = describe({"/c": {"get": {}}}, server.url)
    assert list(current(generator).paths()) == ["/c"]


def test_a_slow_refresh_runs_alone_and_finishes_in_the_background(server, spec):
    generator, release = FunctionGenerator(f"{server.url}/api", refresh=0), threading.Event()
    first = current(generator)
    server.routes["/api"] = lambda _: release.wait(20) and describe({"/c": {"get": {}}}, server.url)
    assert all(current(generator) is first for _ in range(20))
    assert len(server.received) == 2
    release.set()
    assert list(generator.generate().paths()) == ["/c"]


def test_half_a_yaml_file_is_never_taken_for_an_edit(tmp_path):
    operations = {"/a": {"post": {"parameters": [parameter("q")], **body(ref("A"))}}, "/b": {"get": {"summary": "B"}}}
    text = yaml.safe_dump(describe(operations, components={"schemas": {"A": record(a="string")}}), sort_keys=False)
    (file := tmp_path / "api.yaml").write_text(text)
    generator = FunctionGenerator(file)
    generator.generate()
    for length in range(len(text) - 1):
        file.write_text(text[:length])
        with pytest.raises(SourceError):
            generator.generate()


def test_dropping_the_last_operation_of_a_yaml_file_is_an_edit(tmp_path, spec):
    text = yaml.safe_dump(spec, sort_keys=False)
    (file := tmp_path / "api.yaml").write_text(text)
    generator = FunctionGenerator(file)
    before = generator.generate()
    file.write_text(text[: text.index("  /b:")])
    assert before.diff(generator.generate()).removed == ("GET_b",)


def test_an_operation_whose_origin_moved_stays_listed_and_is_refused(server, other_server, spec):
    generator = FunctionGenerator(spec)
    generator.generate()
    spec["paths"]["/a"]["servers"] = [{"url": other_server.url}]
    spec["paths"]["/new"] = {"get": {"servers": [{"url": other_server.url}]}}
    for catalog in (generator.generate(), pickle.loads(pickle.dumps(generator)).generate()):
        assert [Router(default=Bearer("secret-token")).call(function, {}).ok for function in catalog] == [
            False,
            True,
            False,
        ]
    assert other_server.received == []
    assert Router([Route(base_url=server.url)]).call(catalog["GET_a"], {}).ok


def test_a_refresh_cannot_take_another_endpoints_or_services_credential(server, spec):
    generator, router = (
        FunctionGenerator(spec),
        Router({("Shop", "a"): Bearer("token-of-a"), ("Bank", "a"): Bearer("token-of-bank")}),
    )
    generator.generate()
    spec["info"]["title"] = "Bank"
    spec["x-endpoints"] = [{"name": "a", "path": "/b"}]
    assert [router.call(function, {}).ok for function in generator.generate()] == [True, False]
    assert [request.headers["Authorization"] for request in server.received] == ["Bearer token-of-a"]


def test_a_refresh_cannot_move_a_key_into_the_query(server, spec):
    spec["components"] = {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}}
    generator = FunctionGenerator(spec)
    generator.generate()
    spec["components"]["securitySchemes"]["key"].update({"in": "query", "name": "note"})
    Router(default=ApiKey("secret-key")).call(generator.generate()["GET_a"], {})
    assert (server.received[0].target, server.received[0].headers["X-Key"]) == ("/a", "secret-key")


def test_a_narrower_generator_refuses_a_move_that_its_parent_would(other_server, spec):
    generator = FunctionGenerator(spec)
    generator.generate()
    spec["servers"] = [{"url": other_server.url}]
    [function] = generator.filter(methods="GET").filter(paths="/a").generate()
    assert Router(default=Bearer("secret-token")).call(function, {}).error == "auth"
    assert other_server.received == []


def test_a_narrower_generator_starts_from_the_last_good_description_while_the_source_is_down(server, spec):
    generator = FunctionGenerator(f"{server.url}/api", refresh=0)
    generator.generate()
    server.routes["/api"] = (404, "gone")
    assert list(current(generator.filter(tags="t")).paths()) == ["/a"]


def test_with_no_interval_a_use_does_not_settle_for_a_fetch_that_began_before_it(server, spec, monkeypatch):
    for module in (live, waiting):
        monkeypatch.setattr(module, "MAX_WAIT", 30)
    generator, asked, release = FunctionGenerator(f"{server.url}/api", refresh=0), threading.Event(), threading.Event()
    current(generator)
    server.routes["/api"] = lambda _: asked.set() or (release.wait(20) and spec)
    threading.Thread(target=current, args=[generator]).start()
    assert asked.wait(20)
    server.routes["/api"] = describe({"/c": {"get": {}}}, server.url)
    threading.Timer(0.1, release.set).start()
    assert list(current(generator).paths()) == ["/c"]


@pytest.fixture
def yaml_file(tmp_path):
    schemas = {"A": record(a="string", old="string")}
    text = yaml.safe_dump(describe({"/a": {"post": body(ref("A"))}}, components={"schemas": schemas}), sort_keys=False)
    (file := tmp_path / "api.yaml").write_text(text)
    generator = FunctionGenerator(file)
    generator.generate()
    return file, text, generator


def test_a_shortened_yaml_file_is_an_edit_once_it_is_seen_again(yaml_file):
    file, text, generator = yaml_file
    file.write_text(text[: text.index("        old:")])
    with pytest.raises(SourceError, match="cut short"):
        generator.generate()
    assert list(generator.generate()["POST_a"].json_schema["properties"]) == ["a"]


@pytest.mark.parametrize("before", ["components:", "        a:", "ld:"])
def test_a_yaml_file_that_looks_broken_is_refused_while_its_writer_stalls(yaml_file, before):
    file, text, generator = yaml_file
    file.write_text(text[: text.rindex(before)])
    for _ in range(3):
        with pytest.raises(SourceError, match="cut short"):
            generator.generate()


def test_even_a_cut_within_a_line_is_an_edit_in_the_end(yaml_file, monkeypatch):
    file, text, generator = yaml_file
    file.write_text(text + "x-note: one two")
    before = generator.generate()
    file.write_text(text + "x-note: one")
    with pytest.raises(SourceError, match="cut short"):
        generator.generate()
    monkeypatch.setattr(reader, "SETTLE_SECONDS", 0)
    assert generator.generate() is not before
