import socket
import threading
import time
from contextlib import contextmanager, suppress
from email.utils import formatdate

import httpx
import pytest

from apim_tools import Bearer, Route, Router, SettingsError
from tests.call.shop import SECRET, in_turn, shop, slowly, unused_url

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture
def pauses(monkeypatch):
    """What a blocking call would have slept."""
    slept = []

    async def sleep(_, seconds):
        slept.append(seconds)

    monkeypatch.setattr("apim_tools.base.sync_async.Mode.sleep", sleep)
    return slept


@contextmanager
def raw_server(chunks):
    """Answers one connection with these bytes, whether or not they are HTTP."""

    def serve():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.recv(65536)
            for chunk in chunks:
                connection.sendall(chunk)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def forever(start, chunk, pause=0.05):
    yield start
    while True:
        time.sleep(pause)
        yield chunk


@pytest.mark.parametrize("fault", [None, (502, b""), (503, b""), (504, b"")])
def test_a_read_is_retried_and_a_write_is_not(server, catalog, call, fault):
    server.default = in_turn(fault, fault, {})
    assert call(Router(), catalog["list"]).ok
    server.default = fault
    assert not any(call(Router(), catalog[name]).ok for name in ("add", "replace", "clear"))
    assert [one.method for one in server.received] == ["GET", "GET", "GET", "POST", "PUT", "DELETE"]


@pytest.mark.parametrize(("status", "retries", "attempts"), [(500, 2, 1), (404, 2, 1), (503, 0, 1), (429, 4, 5)])
def test_attempts_are_limited(server, catalog, call, status, retries, attempts):
    server.default = (status, b"")
    reply = call(Router(default=Route(retries=retries)), catalog["list"])
    assert (reply.error, reply.status, len(server.received)) == ("http", status, attempts)


def test_a_throttled_write_is_sent_again_whole(server, catalog, call):
    server.default = in_turn((429, b""), {})
    assert call(Router(), catalog["add"], {"name": "x"}).ok
    assert [one.json() for one in server.received] == [{"name": "x"}] * 2


def test_a_write_that_never_connected_is_retried_with_growing_jittered_pauses(pauses):
    reply = Router(default=Route(retries=4)).call(shop(unused_url())["add"], {})
    assert reply.error == "network" and "could not connect" in reply.text and "applied" not in reply.text
    assert len(pauses) == 4 and pauses == sorted(pauses) and pauses[1] != 2 * pauses[0]


@pytest.mark.parametrize("header", [lambda: "20", lambda: formatdate(time.time() + 21, usegmt=True)])
def test_retry_after_is_honoured(server, catalog, pauses, header):
    server.default = in_turn((429, b"", {"Retry-After": header()}), {})
    assert Router().call(catalog["add"], {}).ok
    assert 10 < pauses[0] < 22


@pytest.mark.parametrize("header", ["-1", "nan", "soon", "9" * 400, "Fri, 99 Dec 99999999999 00:00:00 GMT"])
def test_a_malformed_retry_after_is_harmless(server, catalog, header):
    server.default = (429, b"", {"Retry-After": header})
    assert Router().call(catalog["list"], {}).status == 429


def test_a_retry_after_past_the_timeout_is_left_to_the_model(server, catalog, call):
    server.default = (429, b"", {"Retry-After": "3600"})
    assert call(Router(), catalog["list"]).text == "HTTP 429 Too Many Requests (retry after 3600 s)"
    assert len(server.received) == 1


@pytest.mark.parametrize(
    ("answer", "error"),
    [(slowly(5), "timeout"), (None, "network"), *(((status, b""), "http") for status in (500, 503, 504))],
)
def test_a_write_of_unknown_fate_says_so(server, catalog, call, answer, error):
    server.default = answer
    router = Router(default=Route(timeout=1))
    reply = call(router, catalog["add"])
    assert reply.error == error and "may have been applied" in reply.text and len(server.received) == 1
    assert "applied" not in call(router, catalog["list"]).text


@pytest.mark.timeout(60)
@pytest.mark.parametrize("own_transport", [False, True])
@pytest.mark.parametrize(
    "reply",
    [
        (b"HTTP/1.1 200 OK\r\nX-Slow: ", b"a"),
        (b"HTTP/1.1 200 OK\r\n\r\n", b"a"),
        (b"", b"HTTP/1.1 102 Processing\r\n\r\n" * 500, 0),
    ],
    ids=["headers", "body", "interim"],
)
def test_a_reply_that_never_ends_meets_the_deadline(call, reply, own_transport):
    transport = httpx.HTTPTransport(verify=False) if own_transport else None
    with raw_server(forever(*reply)) as url:
        assert call(Router(default=Route(timeout=0.3), transport=transport), shop(url)["list"]).error == "timeout"


@pytest.mark.timeout(60)
def test_a_name_lookup_that_hangs_meets_the_deadline(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: release.wait() and [])
    assert Router(default=Route(timeout=0.1)).call(shop("http://localhost:9")["list"], {}).error == "timeout"
    release.set()


def test_each_address_of_a_host_is_tried(server, call, monkeypatch):
    real = socket.getaddrinfo

    def look_up(host, *rest, **options):
        hosts = ["127.0.0.2", "127.0.0.1"] if host == "localhost" else [host]
        return [found for one in hosts for found in real(one, *rest, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    with socket.socket() as deaf:
        try:
            deaf.bind(("127.0.0.2", server.server_port))
        except OSError:
            pytest.skip("this system has only one loopback address")
        assert call(Router(default=Route(retries=0)), shop(f"http://localhost:{server.server_port}")["list"]).ok


@pytest.mark.parametrize(
    "chunks",
    [
        [b"not HTTP\r\n\r\n"],
        [b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nshort"],
        [b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n"],
        [b"HTTP/1.1 101 Switching Protocols\r\n\r\n"],
        [b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n\x1f\x8bdamaged"],
        [b"HTTP/1.1 200 OK\r\n", b"A: b\r\n" * 50_000],
    ],
    ids=range(6),
)
def test_a_broken_response_is_a_network_error(call, chunks):
    with raw_server(chunks) as url:
        assert call(Router(default=Route(retries=0)), shop(url)["list"]).error == "network"


def test_a_credential_that_uses_up_the_time_sends_nothing(server, catalog, call):
    route = Route(auth=Bearer(lambda _: time.sleep(0.1) or "abc"), timeout=0.05)
    reply = call(Router(default=route), catalog["add"])
    assert (reply.error, reply.text[:8], server.received) == ("timeout", "Not sent", [])


def test_a_transports_own_exception_is_a_network_error(catalog, call):
    def fail(request):
        raise RuntimeError(request.headers["Authorization"])

    reply = call(Router(default=Bearer(SECRET), transport=httpx.MockTransport(fail)), catalog["add"])
    assert reply.error == "network" and "RuntimeError: ***" in reply.text


def test_a_mock_may_stream_and_is_told_the_time_left(catalog, call):
    def answer(request):
        assert 0 < request.extensions["timeout"]["read"] <= 30
        return httpx.Response(200, content=iter([b"a", b"b"]))

    assert call(Router(transport=httpx.MockTransport(answer)), catalog["add"]).text == "ab"


@pytest.mark.timeout(60)
async def test_a_mock_that_blocks_meets_the_deadline_of_an_async_call(catalog):
    release = threading.Event()
    mock = httpx.MockTransport(lambda _: release.wait() and httpx.Response(200))
    assert (await Router(default=Route(timeout=0.1), transport=mock).acall(catalog["list"], {})).error == "timeout"
    release.set()


@pytest.mark.parametrize("setting", ["transport", "async_transport"])
async def test_an_async_mock_needs_acall(catalog, setting):
    async def answer(request):
        return httpx.Response(200, json=list(request.extensions["timeout"]))

    router = Router(**{setting: httpx.MockTransport(answer)})
    assert "read" in (await router.acall(catalog["add"], {})).data
    with pytest.raises(SettingsError, match="acall"):
        router.call(catalog["add"], {})
