"""Zips of split descriptions, as people make them."""

import gzip
import io
import json
import pickle
import struct
import tracemalloc
import zipfile

import pytest

from apim_tools import Description, FunctionGenerator, SourceError
from tests.loopback import describe

LIMIT = {"name": "limit", "in": "query", "schema": {"type": "integer"}}
SPLIT = {
    "openapi.json": describe({"/orders": {"$ref": "paths/orders.json"}}),
    "paths/orders.json": {"get": {"operationId": "list", "parameters": [{"$ref": "../shared/caf%C3%A9.yaml#/limit"}]}},
    "shared/café.yaml": {"limit": LIMIT},
}
OTHER = describe({"/other": {"get": {}}})


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, json.dumps(content) if isinstance(content, dict) else content)
    return buffer.getvalue()


def renamed(change):
    return {change(name): content for name, content in SPLIT.items()}


@pytest.fixture
def load(tmp_path):
    def generate(content, **settings):
        (tmp_path / "api.zip").write_bytes(zipped(content) if isinstance(content, dict) else content)
        return FunctionGenerator(tmp_path / "api.zip", **settings).generate()

    return generate


def assert_whole(catalog):
    assert catalog["list"].request({"limit": 5}).url.raw_path == b"/orders?limit=5"
    assert len(catalog) == 1 and not catalog.warnings


AS_MADE = {
    "flat": SPLIT,
    "a top folder": renamed("Shop API/".__add__) | {"Shop API/": ""},
    "macOS": renamed(lambda name: name.replace("é", "e\u0301")) | {"__MACOSX/._openapi.json": OTHER},
    "backslashes": renamed(lambda name: ".\\api\\" + name.replace("/", "\\")),
    "another case": renamed(str.title),
    "UTF-16": {name: json.dumps(content).encode("utf-16") for name, content in SPLIT.items()},
    "a readme": SPLIT | {"README.md": "openapi: 3.0.0", "package.json": {"dependencies": {"swagger": "2.0.1"}}},
    "shared components": SPLIT | {"common.json": describe({}, components={})},
    "a twin in YAML": SPLIT | {"openapi.yaml": SPLIT["openapi.json"]},
    "included paths": SPLIT
    | {
        "part.json": SPLIT["openapi.json"],
        "openapi.json": describe({"/orders": {"$ref": "part.json#/paths/~1orders"}}),
    },
}


@pytest.mark.parametrize("files", AS_MADE.values(), ids=AS_MADE)
def test_a_zip_is_read_however_it_was_made(load, files):
    assert_whole(load(files))


def test_a_zip_takes_overlays_and_its_catalog_can_be_pickled(load):
    overlay = {"overlay": "1.0.0", "actions": [{"target": "$.info", "update": {"title": "Renamed"}}]}
    catalog = pickle.loads(pickle.dumps(load(SPLIT, overlays=[overlay])))
    assert_whole(catalog)
    assert catalog["list"].sl_tool_metadata["service_name"] == "Renamed"


def test_any_source_may_give_a_zip():
    class Own:
        def fetch(self, previous):
            return Description(content=zipped(SPLIT), location="Orders")

    assert_whole(FunctionGenerator(Own()).generate())


@pytest.mark.usefixtures("quick_retries")
def test_a_zip_at_a_url_is_refreshed_and_cached(server, tmp_path):
    generator = FunctionGenerator(f"{server.url}/api.zip", cache=tmp_path)
    server.default = (200, zipped(SPLIT), {"Content-Type": "text/plain; charset=iso-8859-1"})
    assert_whole(generator.generate())
    server.default = zipped(SPLIT | {"shared/café.yaml": {"limit": LIMIT | {"name": "top"}}})
    assert generator.generate()["list"].request({"top": 1}).url.query == b"top=1"
    server.default = (500, "")
    restarted = FunctionGenerator(f"{server.url}/api.zip", cache=tmp_path).generate()
    assert restarted["list"].request({"top": 1}).url.query == b"top=1"
    assert {one.path for one in server.received} == {"/api.zip"}


@pytest.mark.parametrize("reference", ["../out.json", "..\\out.json", "{file}", "file://{file}", "{url}", "out.json"])
def test_no_reference_leaves_a_zip(load, server, tmp_path, reference):
    (tmp_path / "out.json").write_text(json.dumps(LIMIT))
    parameter = {"$ref": reference.format(file=tmp_path / "out.json", url=server.url)}
    catalog = load({"openapi.json": describe({"/a": {"get": {"operationId": "a", "parameters": [parameter]}}})})
    assert "limit" not in json.dumps(catalog["a"].json_schema) and server.received == []
    assert "only to the files in it" in catalog.warnings[0] or "no such file" in catalog.warnings[0]


def with_directory_field(content, offset, layout, value):
    changed = bytearray(content)
    struct.pack_into(layout, changed, content.index(b"PK\x01\x02") + offset, value)
    return bytes(changed)


REFUSED = {
    "holds 2 descriptions: 'openapi.json', 'v2/api.json'": zipped(SPLIT | {"v2/api.json": OTHER}),
    "holds no JSON or YAML file.*'a.txt', 'b.txt'": zipped({"a.txt": "", "b.txt": ""}),
    "Its files are: none": zipped({}),
    "shop.raml in .*RAML": zipped({"shop.raml": "#%RAML 1.0"}),
    "openapi.json in .*line 1": zipped({"openapi.json": '{"openapi": "3.0.0" "paths"}', "a.txt": ""}),
    "damaged or cut short": zipped(SPLIT)[:-30],
    "password": with_directory_field(zipped(SPLIT), 8, "<H", 1),
    "size limit of 200 MiB": with_directory_field(zipped(SPLIT), 24, "<I", 2**31),
    "Deflate": zipped(SPLIT, zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("said", REFUSED)
def test_a_zip_that_cannot_be_used_says_why(load, said):
    with pytest.raises(SourceError, match=said):
        load(REFUSED[said])


def test_a_zip_of_too_many_entries_is_refused(load):
    with pytest.raises(SourceError, match="more entries than the limit"):
        load(zipped(dict.fromkeys(map(str, range(20_001)), ""), zipfile.ZIP_STORED))


def test_an_entry_that_understates_its_size_is_not_unpacked(load):
    content = with_directory_field(zipped({"openapi.json": bytes(2**25)}), 24, "<I", 10)
    tracemalloc.start()
    try:
        with pytest.raises(SourceError, match="damaged"):
            load(content)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_a_compressed_file_in_a_zip_counts_as_unpacked(load, monkeypatch):
    monkeypatch.setattr("apim_tools.openapi.files.MAX_DESCRIPTION_BYTES", 10_000)
    with pytest.raises(SourceError, match="size limit"):
        load(SPLIT | {"paths/orders.json": gzip.compress(b"{}" + b" " * 10_000)})
