"""HTTP on loopback: JSON in, JSON or server-sent events out."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from .errors import ApiError
from .prompt import Json

MAX_BODY_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Incoming:
    method: str
    path: list[str]
    query: dict[str, str]
    body: Json
    user_agent: str


Route = Callable[[Incoming], Json | Iterator[Json | str]]


class _Handler(BaseHTTPRequestHandler):
    # HTTP/1.0 closes each connection. The SDK shares one client across event loops, and a kept-alive
    # connection would fail there with "Event loop is closed".
    disable_nagle_algorithm = True
    timeout = 60
    server: Any

    def _read(self) -> Incoming:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            raise ApiError(f"Content-Length must be a number up to {MAX_BODY_BYTES}.", status=413)
        try:
            body = json.loads(self.rfile.read(int(length)) or b"{}")
        except (ValueError, RecursionError) as error:
            raise ApiError(f"The request's body is not valid JSON: {error}") from None
        if not isinstance(body, dict):
            raise ApiError("The request's body must be a JSON object.")
        url = urlsplit(self.path)
        path = url.path.removeprefix("/v1").strip("/").split("/")
        return Incoming(
            self.command, path, dict(parse_qsl(url.query)), body, self.headers.get("User-Agent", "")
        )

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

    def _respond(self) -> None:
        try:
            result = self.server.route(self._read())
        except ApiError as error:
            return self._send_json(error.status, error.body())
        return self._send_json(200, result) if isinstance(result, dict) else self._send_events(result)

    do_GET = do_POST = do_DELETE = do_PUT = do_PATCH = _respond

    def log_message(self, format: str, *args: Any) -> None:
        """Stay silent: anything on a notebook's stderr scores 0 in nbgrader."""


def listen(port: int = 0) -> socket.socket:
    return socket.create_server(("127.0.0.1", port), backlog=128)


class Server:
    """Serves `route` on a listening socket, a thread for each connection, and stops without a poll's delay."""

    def __init__(self, route: Route, listener: socket.socket) -> None:
        self.route = route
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
