import json
import os
import threading
import time

import pytest

from apim_tools import FunctionGenerator, OpenAPI, SourceError
from apim_tools.base import limits
from tests.generate.sources.samples import COLOUR, generate, names, referring, shop, write

posix = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")


@pytest.mark.parametrize("spell", [lambda path: path, str, lambda path: path.as_uri(), OpenAPI])
def test_a_file_is_named_by_a_path_a_string_or_a_url(tmp_path, spell):
    assert names(generate(spell(write(tmp_path / "my api.json", shop("hats"))))) == ["hats"]


def test_a_relative_path_outlasts_a_change_of_directory(tmp_path, monkeypatch):
    write(tmp_path / "here" / "api.json", shop("hats"))
    monkeypatch.chdir(tmp_path / "here")
    generator = FunctionGenerator("api.json")
    monkeypatch.chdir(tmp_path)
    assert names(generator.generate()) == ["hats"]


def test_an_unchanged_or_merely_touched_file_gives_the_same_description(tmp_path):
    path = write(tmp_path / "api.json", shop("hats"))
    source = OpenAPI(path)
    first = source.fetch(None)
    assert source.fetch(first) is first
    path.touch()
    assert source.fetch(first) is first


def test_a_rewrite_of_the_same_size_is_seen_at_once(tmp_path):
    path = tmp_path / "api.json"
    source, description = OpenAPI(path), None
    for number in range(100, 300):
        write(path, shop(f"op{number}"))
        description = source.fetch(description)
        assert f"op{number}".encode() in description.content


def test_a_rewrite_is_seen_on_a_file_system_that_counts_in_seconds(tmp_path, monkeypatch):
    path = write(tmp_path / "api.json", shop("hats"))
    second = int(time.time())
    times = {"st_mtime_ns": second * 10**9, "st_ctime_ns": second * 10**9}
    frozen, source = os.stat_result(tuple(path.stat()), times), OpenAPI(path)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fstat", lambda _: frozen)
        patch.setattr(time, "time_ns", lambda: second * 10**9 + 900_000_000)
        first = source.fetch(None)
        write(path, shop("caps"))
        assert b"caps" in source.fetch(first).content


def test_a_rewrite_that_restores_the_modification_time_is_seen(tmp_path):
    path = write(tmp_path / "api.json", shop("hats"))
    time.sleep(0.15)
    generator, before = FunctionGenerator(path), path.stat()
    generator.generate()
    write(path, shop("caps"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert names(generator.generate()) == ["caps"]


def test_a_swapped_symbolic_link_is_followed_anew(tmp_path):
    link = tmp_path / "current.json"
    link.symlink_to(write(tmp_path / "a.json", shop("hats")))
    generator = FunctionGenerator(link)
    generator.generate()
    link.unlink()
    link.symlink_to(write(tmp_path / "b.json", shop("caps")))
    assert names(generator.generate()) == ["caps"]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("specs/opnapi.json", r'opnapi.json: there is no such file. Did you mean "openapi.json"'),
        ("spec/openapi.json", r'no such file. Did you mean "specs"'),
        ("localhost/api", r"no such file.*must begin with https://"),
        ("specs", r"specs is a directory.*Folder"),
        ("specs/a\0b", r"cannot be read"),
    ],
)
def test_a_wrong_path_names_the_cause_and_the_fix(tmp_path, typed, words):
    write(tmp_path / "specs" / "openapi.json", shop("hats"))
    with pytest.raises(SourceError, match=words):
        generate(f"{tmp_path}/{typed}")


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (None, "NoneType is not a source"),
        (["api.json"], "list is not a source"),
        (" ", "empty string"),
        (json.dumps(shop("hats")), "a description's text"),
        ("openapi: 3.0.0\npaths: {}", "a description's text"),
        ("ftp://127.0.0.1/api.json", "ftp:// URL cannot be fetched"),
        ("me:secret@127.0.0.1/api.json", "^the source is no file.*https://"),
        ("127.0.0.1/api.json?sig=secret", "^the source is no file.*https://"),
        ("http://", "not a valid"),
        ("http://127.0.0.1:port/", "not a valid"),
    ],
)
def test_what_is_no_source_is_refused_at_once(given, words):
    with pytest.raises(SourceError, match=words):
        FunctionGenerator(given)


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(limits.MAX_DESCRIPTION_BYTES + 1)
    with pytest.raises(SourceError, match=r"huge\.json is larger than the limit.*200 MiB"):
        generate(tmp_path / "huge.json")


def test_a_local_description_refers_to_local_files(tmp_path):
    write(tmp_path / "shared parts" / "colour.json", COLOUR)
    catalog = generate(write(tmp_path / "api" / "api.json", referring("../shared%20parts/colour.json")))
    assert list(catalog["find"].json_schema["properties"]) == ["colour"]


def test_a_local_description_contacts_no_server(tmp_path, server):
    catalog = generate(write(tmp_path / "api.json", referring(f"{server.url}/colour.json")))
    assert "only to local files" in " ".join(catalog.warnings)
    assert server.received == []


@posix
def test_a_reference_to_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    catalog = generate(write(tmp_path / "api.json", referring("pipe")))
    assert "not a regular file" in " ".join(catalog.warnings)


@posix
def test_a_shells_pipe_is_read_once():
    reader, writer = os.pipe()
    threading.Timer(0.05, lambda: (os.write(writer, json.dumps(shop("hats")).encode()), os.close(writer))).start()
    generator = FunctionGenerator(f"/dev/fd/{reader}")
    assert names(generator.generate()) == names(generator.generate()) == ["hats"]
    os.close(reader)
