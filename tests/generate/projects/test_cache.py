import os

import pytest

from apim_tools import Bearer, Description, FunctionGenerator, OpenAPI, SettingsError, SourceError
from tests.generate.projects.portal import PortalGateway, api, names
from tests.loopback import describe


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.fixture
def start(portal, tmp_path):
    """Starts a generator on a URL whose description the cache has."""
    portal.publish(A=api("a"))

    def generator(query=""):
        return FunctionGenerator(f"{portal.server.url}/retail/A/v1{query}", cache=tmp_path / "cache")

    generator().generate()
    return generator


@pytest.mark.parametrize("reply", [None, (500, {}), (503, {}), (429, {})])
def test_a_source_that_is_down_is_served_from_the_cache_until_it_returns(portal, start, reply, caplog):
    portal.publish(A=reply)
    generator = start()
    catalog = generator.generate()
    assert names(catalog) == ["a"]
    assert generator.generate() is catalog
    assert "from the cache" in catalog.warnings[0]
    assert caplog.text.count("from the cache") == 1
    portal.publish(A=api("a", "b"))
    assert (names(generator.generate()), generator.generate().warnings) == (["a", "b"], [])


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_is_not_an_outage(portal, start, tmp_path, status):
    FunctionGenerator(portal.project(), cache=tmp_path).generate()
    portal.status = status
    for generator in (start(), FunctionGenerator(portal.project(), cache=tmp_path)):
        with pytest.raises(SourceError, match=str(status)):
            generator.generate()


def test_a_bad_description_does_not_replace_the_last_good_one(portal, start):
    for bad in ("<html>", api()):
        portal.publish(A=bad)
        with pytest.raises(SourceError):
            start().generate()
    portal.status = 503
    assert names(start().generate()) == ["a"]


def test_the_key_is_the_whole_address_and_project(portal, start, tmp_path):
    FunctionGenerator(portal.project(), cache=tmp_path).generate()
    portal.status = 503
    others = [portal.gateway.project("bank"), PortalGateway(portal.server.url + "/other").project("retail")]
    for generator in [start("?tenant=b"), *(FunctionGenerator(other, cache=tmp_path) for other in others)]:
        with pytest.raises(SourceError, match="503"):
            generator.generate()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: data.replace(b"/a", b"/b"),
        lambda data: data.replace(b"cache 1", b"cache 2"),
    ],
)
def test_a_damaged_entry_counts_as_absent_and_is_replaced(portal, start, tmp_path, damage):
    [entry] = files(tmp_path / "cache" / "descriptions-1")
    good = entry.read_bytes()
    entry.write_bytes(damage(good))
    portal.status = 503
    with pytest.raises(SourceError, match="503"):
        start().generate()
    portal.status = None
    start().generate()
    assert entry.read_bytes() == good


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_the_cache_is_private_and_distrusts_what_others_may_write(portal, start, tmp_path):
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}
    files(tmp_path / "cache" / "descriptions-1")[0].chmod(0o666)
    portal.status = 503
    with pytest.raises(SourceError, match="503"):
        start().generate()


def test_referenced_files_are_kept_and_no_secret_is(portal, server, tmp_path):
    secrets = ["in-the-path", "in-the-query", "a-password", "a-bearer-token"]
    url = server.url.replace("//", "//me:a-password@") + "/in-the-path/api.json?key=in-the-query"
    main = describe({"/a": {"$ref": "item.json"}}, "http://127.0.0.1:9/v1?key=in-the-query")
    server.routes = {"/in-the-path/api.json": main, "/in-the-path/item.json": {"get": {"operationId": "a"}}}

    def generator():
        return FunctionGenerator(OpenAPI(url, auth=Bearer("a-bearer-token")), cache=tmp_path)

    live = generator().generate()
    assert len(files(tmp_path / "descriptions-1")) == 1
    assert not any(secret.encode() in bytes(e) + e.read_bytes() for secret in secrets for e in files(tmp_path))
    portal.status = 503
    for path in ("/in-the-path/item.json", "/in-the-path/api.json"):
        del server.routes[path]
        assert (cached := generator()).generate() == live
    server.routes = {"/in-the-path/api.json": main, "/in-the-path/item.json": {"get": {"operationId": "b"}}}
    assert names(cached.generate()) == ["b"]


def test_a_project_starts_while_its_gateway_is_down_and_stays_on_the_cached_versions(portal, tmp_path):
    portal.publish(A=api("a"), B=api("b"), C=api("c"))
    live = FunctionGenerator(portal.project(), cache=tmp_path).generate()
    portal.status = 503
    generator = FunctionGenerator(portal.project(), cache=tmp_path)
    assert generator.generate() == live
    assert len(generator.generate().warnings) == 1
    assert names(FunctionGenerator(portal.project(services="A"), cache=tmp_path).generate()) == ["A_a"]
    portal.status = None
    portal.services = {"A": {"v1": api("a", "more"), "v2": api("newer")}, "B": {"v1": (503, {})}}
    catalog = generator.generate()
    assert names(catalog) == ["A_a", "A_more", "B_b"]
    [warning] = catalog.warnings
    assert warning.startswith('"B" is served from the cache')


@pytest.mark.parametrize(
    ("error", "is_down"),
    [(SourceError("no answer"), True), (ConnectionError(), True), (SourceError("got 401"), False), (KeyError(), False)],
)
def test_a_users_own_source_is_cached_too(tmp_path, error, is_down):
    class Own:
        def __init__(self, error=None):
            self.error = error

        def fetch(self, previous):
            if self.error:
                raise self.error
            return Description(content=api("a"), location="mine")

    FunctionGenerator(Own(), cache=tmp_path).generate()
    generator = FunctionGenerator(Own(error), cache=tmp_path)
    if is_down:
        assert names(generator.generate()) == ["a"]
    else:
        with pytest.raises(type(error)):
            generator.generate()


def test_a_cache_that_cannot_be_written_only_warns(portal, tmp_path, caplog):
    (tmp_path / "file").touch()
    portal.publish(A=api("a"), B=api("b"))
    assert len(FunctionGenerator(portal.project(), cache=tmp_path / "file" / "cache").generate()) == 2
    assert caplog.text.count("cannot be written") == 1
    with pytest.raises(SettingsError, match="is a file"):
        FunctionGenerator(portal.project(), cache=tmp_path / "file")
