import errno
import gzip
import hashlib
import io
import random
import tempfile
import tracemalloc

import httpx
import pytest

from apim_tools import ApiKey, Bearer, FunctionGenerator, Route, Router, SettingsError
from tests.loopback import Server
from tests.making import parts_of
from tests.toolset.workspace.kit import PICTURE, PNG, handle_in, library

TOKEN = "sk-9f86d081884c7d659a2f"
LARGE = random.Random(0).randbytes(10 * 2**20)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_large_download_is_kept_whole(kit, server, framework, compressed):
    server.default = (
        (200, gzip.compress(LARGE, 0), PNG | {"Content-Encoding": "gzip"}) if compressed else (200, LARGE, PNG)
    )
    tools = kit(framework=framework)
    entry = tools.workspace.get(tools.kept("getThing"))
    assert entry.filename == "cup.png" and entry.read() == LARGE


def test_a_large_download_is_never_in_memory(kit, server):
    server.default = lambda _: (200, (LARGE[: 2**20] for _ in range(64)), PNG)
    tools = kit(route=Route(auth=Bearer(TOKEN), max_response_bytes=2**30))
    tracemalloc.start()
    handle = tools.kept("getThing")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert tools.workspace.get(handle).size == 2**26 and peak < 2**25


def test_a_secret_across_two_chunks_is_masked(kit, server):
    cut = 2**20 - 5
    server.default = (200, LARGE[:cut] + TOKEN.encode() + LARGE[cut:], PNG)
    tools = kit(route=Route(auth=Bearer(TOKEN)))
    handle = tools.kept("getThing")
    assert tools.workspace.get(handle).read() == LARGE[:cut] + b"***" + LARGE[cut:]
    assert not tools.call("putRaw", body=handle).ok


def test_a_large_text_is_read_to_its_end(kit, server):
    server.default = (200, "Some words.\n" * 900_000 + "The end.", {"Content-Type": "text/plain"})
    assert kit().call("getThing").text.endswith("The end.")


def test_a_download_goes_on_in_memory_when_its_file_fills_the_disk(kit, server, monkeypatch, tmp_path):
    class Filling(io.FileIO):
        def write(self, content):
            if self.tell() > 9 * 2**20:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(content[:5000])

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Filling(tmp_path / "spool", "w+"))
    server.default = (200, LARGE, PNG)
    tools = kit()
    assert tools.workspace.get(tools.kept("getThing")).read() == LARGE


def test_an_upload_is_whole_again_after_a_retry_and_a_redirect(kit, server, framework):
    replies = iter([(429, "", {"Retry-After": "0"}), (307, "", {"Location": "/uploads/"}), {"ok": True}])
    server.default = lambda _: next(replies)
    tools = kit(framework=framework, route=Route(auth=Bearer(TOKEN)))
    assert tools.call("upload", title="Cup", file=tools.workspace.add(LARGE[: 2**21], "cup.png")).ok
    first, *others = server.received
    assert [each.body == first.body for each in others] == [True, True]
    assert [part["content"] for part in parts_of(first.headers["Content-Type"], first.body)] == [b"Cup", LARGE[: 2**21]]


def test_a_credential_can_sign_a_streamed_body(kit, server):
    class Signer(httpx.Auth):
        def auth_flow(self, request):
            request.headers["Content-Sha256"] = hashlib.sha256(request.content).hexdigest()
            yield request

    tools = kit(route=Route(auth=Signer()))
    assert tools.call("putRaw", body=tools.workspace.add(LARGE)).ok
    [received] = server.received
    assert received.headers["Content-Sha256"] == hashlib.sha256(received.body).hexdigest() and received.body == LARGE


@pytest.fixture
def store():
    with Server() as store:
        store.default = (200, PICTURE, PNG)
        yield store


def test_a_download_is_followed_without_any_header_of_the_call(kit, server, store, framework):
    server.default = (302, "", {"Location": f"{store.url}/blob?sig=signed&key={TOKEN}"})
    headers = {"X-Team": "blue", "User-Agent": "ours", "If-None-Match": "a"}
    route = Route(auth=[Bearer(TOKEN), ApiKey(TOKEN, query="key")], headers=headers, download_from=["127.0.0.*"])
    tools = kit(framework=framework, route=route, fixed={"X-Tenant": "acme"})

    assert tools.workspace.get(handle_in(tools.call("getThing").text)).read() == PICTURE
    [received] = store.received
    assert received.target == "/blob?sig=signed" and received.headers["User-Agent"] == "apim-tools"
    assert sorted(received.headers) == ["Accept", "Accept-Encoding", "Host", "User-Agent"]


def test_each_hop_must_match_and_only_a_get_is_followed(kit, server, store):
    server.default = (307, "", {"Location": f"{store.url}/blob"})
    store.default = (302, "", {"Location": f"{server.url}/thing"})
    tools = kit(route=Route(download_from=[store.url.removeprefix("http://")]))
    assert "was not followed" in tools.call("getThing").text
    assert "was not followed" in tools.call("addNote").text
    assert "was not followed" in kit(route=Route(download_from=["*.example.com"])).call("getThing").text
    assert (len(server.received), len(store.received)) == (3, 1)


@pytest.mark.parametrize(("target", "status"), [("http://files.test/a", 302), ("https://FILES.test/a", 200)])
def test_a_download_never_drops_to_http(target, status):
    def answer(request):
        return (
            httpx.Response(302, headers={"Location": target}) if request.url.host == "api.test" else httpx.Response(200)
        )

    router = Router(default=Route(download_from=["files.test"]), transport=httpx.MockTransport(answer))
    assert router.call(FunctionGenerator(library("https://api.test")).generate()["getThing"], {}).status == status


@pytest.mark.parametrize("hosts", [["https://files.test"], ["files.test/a"], [""], [3], True])
def test_download_from_takes_only_hosts(hosts):
    with pytest.raises(SettingsError, match="download_from"):
        Route(download_from=hosts)
