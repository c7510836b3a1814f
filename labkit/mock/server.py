"""HTTP on loopback: JSON in, JSON or server-sent events out."""

import json
import re
import socket
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from .bodies import as_json, read_body
from .errors import ApiError
from .prompt import Json

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Incoming:
    method: str
    path: list[str]
    query: dict[str, str]
    body: Json
    user_agent: str
    headers: dict[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Verbatim:
    """An answer that is already bytes. A generator is streamed; if it raises OSError, the stream breaks."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes | Generator[bytes, None, None]


Answer = Json | Iterator[Json | str] | Verbatim
Route = Callable[[Incoming], Answer]


def _refuse_other_sites(headers: dict[str, str]) -> None:
    """Any web page can make a browser call loopback, directly or through a host name that it controls."""
    host = headers.get("host", "localhost")
    if re.sub(r":\d+$", "", host).strip("[]").lower() not in LOOPBACK_NAMES:
        raise ApiError("Call this server as 127.0.0.1 or localhost.", status=403)
    embedded = (
        headers.get("sec-fetch-site", "").endswith("-site") and headers.get("sec-fetch-dest") != "document"
    )
    if embedded or headers.get("origin", f"http://{host}") != f"http://{host}":
        raise ApiError("This server does not answer other web pages.", status=403)


class _Handler(BaseHTTPRequestHandler):
    # HTTP/1.0 closes each connection. The SDK shares one client across event loops, and a kept-alive
    # connection would fail there with "Event loop is closed".
    disable_nagle_algorithm = True
    wbufsize = -1  # The headers and a whole body then wake the client once.
    timeout = 60
    server: Any

    def _read(self) -> Incoming:
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            data = read_body(self.rfile, headers)
        finally:  # After the body, or the client would see a broken connection and no refusal.
            _refuse_other_sites(headers)
        body = as_json(data)
        url = urlsplit(self.path)
        path = url.path.removeprefix("/v1").strip("/").split("/")
        query = dict(parse_qsl(url.query))
        return Incoming(self.command, path, query, body, headers.get("user-agent", ""), headers)

    def _send_json(self, status: int, payload: Json) -> None:
        data = json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(data)

    def _send_events(self, events: Iterator[Json | str]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            self.wfile.write(
                f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            )

    def _send_verbatim(self, answer: Verbatim) -> None:
        # Only chunks let a client tell a broken stream from a finished one, and they need HTTP/1.1.
        self.protocol_version = "HTTP/1.1"
        self.send_response(answer.status)
        for name, value in [*answer.headers, ("Connection", "close")]:
            self.send_header(name, value)
        if isinstance(answer.body, bytes):
            self.send_header("Content-Length", str(len(answer.body)))
            self.end_headers()
            self.wfile.write(answer.body)
            return
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with closing(answer.body) as pieces:
            self.wfile.flush()
            for piece in filter(None, pieces):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
                self.wfile.flush()
        self.wfile.write(b"0\r\n\r\n")

    def _respond(self) -> None:
        incoming = None
        try:
            result = self.server.route(incoming := self._read())
        except ApiError as error:
            if not incoming and error.status != 403:
                self.server.unread(f"{self.command} {urlsplit(self.path).path.removeprefix('/v1')}", error)
            return self._send_json(error.status, error.body())
        if isinstance(result, Verbatim):
            return self._send_verbatim(result)
        return self._send_json(200, result) if isinstance(result, dict) else self._send_events(result)

    do_GET = do_POST = do_DELETE = do_PUT = do_PATCH = _respond

    def log_message(self, format: str, *args: Any) -> None:
        """Stay silent: anything on a notebook's stderr scores 0 in nbgrader."""


def listen(port: int = 0) -> socket.socket:
    return socket.create_server(("127.0.0.1", port), backlog=128)


class Server:
    """Serves `route` on a listening socket, a thread for each connection, and stops without a poll's delay."""

    def __init__(
        self, route: Route, listener: socket.socket, unread: Callable[[str, ApiError], None] = lambda *_: None
    ) -> None:
        """`unread` hears of each request whose body was refused."""
        self.route, self.unread = route, unread
        self.port: int = listener.getsockname()[1]
        self._listener = listener
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept(), daemon=True).start()

    def _serve(self, connection: socket.socket, address: Any) -> None:
        with connection, suppress(OSError):  # A client may hang up at any point.
            _Handler(connection, address, self)  # type: ignore[arg-type]

    def close(self) -> None:
        with suppress(OSError):  # Linux needs the shutdown to wake accept(); other systems refuse it.
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
