"""Following a request through httpx's `trace` extension: for the deadline, for the log, and to know if it was sent."""

import logging
import ssl
from typing import Any

from apim_tools.http.body import Body
from apim_tools.http.deadline import allowance, remaining

_OPENED = (".connect_tcp.complete", ".connect_unix_socket.complete", ".start_tls.complete")
_HTTPCORE_LOGS = (logging.getLogger("httpcore.http11"), logging.getLogger("httpcore.http2"))
_WRITE_STEP = 2**14
_SECONDS_FOR_ONE_ADDRESS = 10
_MAX_HANDSHAKE_SECONDS = 600


class Trace:
    """How far one request got. A mock reports no events, so a request that is handed to one counts as sent."""

    def __init__(self) -> None:
        self.left_queue = False
        self.stream: Any = None
        """httpcore's network stream, if this request opened one."""
        self.body: Body | None = None
        """What has come of the response."""
        self._connecting = self._writing = False

    @property
    def unsent(self) -> bool:
        """Whether it is certain that the server got nothing. A proxy's handshake is a part of connecting."""
        return not self.left_queue or (self._connecting and not self._writing)

    def on_event(self, event: str, info: dict[str, Any]) -> None:
        self._note(event, info)
        if event.endswith(_OPENED):
            _keep_to_deadline(self.stream)
        elif event.endswith(".connect_tcp.started") and info["timeout"] and not info["host"][-1].isdigit():
            # A name's addresses are tried in turn, and one that never answers must leave time for the next.
            info["timeout"] = min(info["timeout"] / 2, _SECONDS_FOR_ONE_ADDRESS)

    async def on_async_event(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith(".send_request_headers.started"):
            allowance()  # A busy loop may deliver the deadline's cancellation late, and nothing may be sent after it.
        self._note(event, info)

    def _note(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith(".connect_tcp.started"):
            self._connecting = True
        elif event.endswith(_OPENED):
            self.stream = info["return_value"]
        elif event.endswith(".send_request_headers.started"):
            self._writing |= info["request"].method != b"CONNECT"
            if self._writing and not any(log.isEnabledFor(logging.DEBUG) for log in _HTTPCORE_LOGS):
                info["request"].extensions.pop("trace", None)  # Later events matter only to the log, and cost time.
        # At DEBUG, httpcore logs `info` after this hook. An error or a reply's headers may echo a secret.
        elif "exception" in info:
            info["exception"] = type(info["exception"])
        elif event.endswith(".receive_response_headers.complete"):
            info.clear()
        elif info.get("auth"):
            info["auth"] = _ProxyLogin(info["auth"])


class _ProxyLogin(tuple[bytes, bytes]):
    def __repr__(self) -> str:
        return "***"


def _keep_to_deadline(stream: Any) -> None:
    """httpx gives each blocking read the whole time-out anew, so a reply that drips would outlast it."""
    read = stream.read
    write = stream.write
    start_tls = stream.start_tls

    def bounded_read(max_bytes: int, timeout: float | None = None) -> Any:
        return read(max_bytes, allowance(timeout))

    def bounded_write(buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), _WRITE_STEP):
            write(buffer[start : start + _WRITE_STEP], allowance(timeout))

    def bounded_tls(ssl_context: ssl.SSLContext, server_hostname: Any = None, timeout: float | None = None) -> Any:
        # Past the deadline the handshake still begins, because its failure is what closes the socket.
        return start_tls(ssl_context, server_hostname, max(min(remaining(), timeout or _MAX_HANDSHAKE_SECONDS), 0.001))

    stream.read = bounded_read
    stream.write = bounded_write
    stream.start_tls = bounded_tls
