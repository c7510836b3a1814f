"""A mock that also serves the inspector, and keeps only its newest requests."""

import hashlib
import json
import os
import secrets
import socket
import threading
from functools import lru_cache
from itertools import islice
from pathlib import Path

from ..judge.disk import Table, read_tables
from ..mock import ApiError, Mock, Request
from ..mock.live import Endpoint
from ..mock.prompt import Json
from ..mock.server import Answer, Incoming, Verbatim
from ..mock.stores import BoundedHistory
from ..views.html import View, note
from ..views.inspector import ROOM, draw_request, draw_tables, side_by_side
from ..views.pages import render

MAX_REQUESTS = 200
MAX_CHARACTERS = 32 * 2**20
MAX_FILES, MAX_FOLDERS = 200, 5000
_ROOM = 10 * ROOM  # A page is not saved, as a notebook is.
MAX_FOLDER_BYTES = 64 * 2**20
_POLICY = (
    "default-src 'none'; script-src 'nonce-{}'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def _private(kind: str, text: str, nonce: str = "none") -> Verbatim:
    headers = {
        "Content-Type": f"{kind}; charset=utf-8",
        "Content-Security-Policy": _POLICY.format(nonce),
        "Cross-Origin-Resource-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    return Verbatim(200, list(headers.items()), text.encode("utf-8"))


def _listed(number: int, request: Request) -> Json:
    if request.purpose == "other":
        return {"number": number, "text": request.body["call"][:120], "facts": f"error {request.status}"}
    facts = [
        f"{request.input_tokens or request.prompt.tokens:,} tokens",
        f"{request.purpose} call" if request.purpose != "main" else "",
        f"error {request.status}" if request.error else "",
    ]
    return {"number": number, "text": request.prompt.user[:120], "facts": ", ".join(filter(None, facts))}


def _on_disk(folder: Path) -> tuple[list[Table] | None, str]:
    """What is in the folder, or why it is not drawn. The page asks every second, so it has to be small."""
    if not folder.exists():
        return None, f"There is no folder {folder} yet. It is drawn as soon as your program makes it."
    folders = list(islice(os.walk(folder), MAX_FOLDERS + 1))
    if len(folders) > MAX_FOLDERS:
        return None, f"The folder is not drawn: it holds over {MAX_FOLDERS:,} folders."
    paths = (Path(parent, name) for parent, _, names in folders for name in names)
    try:
        sizes = [path.lstat().st_size for path in islice(paths, MAX_FILES + 1)]
        if len(sizes) <= MAX_FILES and sum(sizes) <= MAX_FOLDER_BYTES:
            return read_tables(folder), ""
    except OSError as error:
        return None, f"The folder cannot be read just now: {error}"
    return None, f"The folder is not drawn: it holds over {MAX_FILES} files or {MAX_FOLDER_BYTES >> 20} MB."


class Site(Mock):
    """`folder` is drawn beside each request. With an `endpoint`, that answers and this only records."""

    def __init__(
        self,
        listener: socket.socket,
        window: int,
        folder: Path | None = None,
        endpoint: Endpoint | None = None,
    ) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._sizes: list[int] = []
        self._dropped = 0
        self._drawn = lru_cache(8)(self._draw)
        self._ready = threading.Event()
        super().__init__(listener=listener)
        self._history = BoundedHistory()
        self._relay_to(endpoint)
        self.window = window
        self.page = self.url.removesuffix("v1")
        self._ready.set()

    def _record(self, request: Request) -> None:
        size = len(json.dumps(request.body)) + len(request.prompt.text)
        with self._lock:
            self.requests.append(request)
            self._sizes.append(size)
            while len(self.requests) > MAX_REQUESTS or sum(self._sizes[:-1]) > MAX_CHARACTERS:
                del self.requests[0], self._sizes[0]
                self._dropped += 1

    def _turned_away(self, call: str, refusal: ApiError) -> None:
        self._record(Request("other", {"call": call}, status=refusal.status, error=refusal.message))

    def _draw(self, request: Request, mark: tuple[str, ...], _progress: str) -> View:
        """Kept from one poll to the next. In live mode a request fills in, and `_progress` changes."""
        if request.purpose == "other":
            return note(f"{request.body['call']} was refused with {request.status}. {request.error}", "bad")
        return draw_request(request, mark, ROOM if request.error else _ROOM)

    def _feed(self, query: dict[str, str]) -> Json:
        """The list of requests, and a drawing of the one asked for or else the newest main one."""
        with self._lock:
            kept = dict(enumerate(self.requests, self._dropped + 1))
        main = [number for number, request in kept.items() if request.purpose == "main" or request.error]
        shown = next((n for n in kept if str(n) == query.get("show")), max(main or kept, default=0))
        tables, problem = _on_disk(self._folder) if self._folder else (None, "")
        mark, sides = (query["mark"],) if "mark" in query else (), []
        if request := kept.get(shown):
            sides.append(self._drawn(request, mark, f"{len(request.items)} {request.error} {request.reply}"))
        sides += [] if tables is None else [draw_tables(tables, mark, _ROOM)]
        drawing = (note(problem, "bad").html if problem else "") + side_by_side(sides).html
        digest = hashlib.sha256(drawing.encode()).hexdigest()
        return {
            "source": self._endpoint.announcement() if self._endpoint else "The mock model answers.",
            "url": self.url,
            "dropped": min(kept, default=1) - 1,
            "requests": [_listed(number, kept[number]) for number in reversed(kept)],
            "shown": shown,
            "digest": digest,
            "drawing": None if query.get("have") == digest else drawing,
        }

    def _route(self, incoming: Incoming) -> Answer:
        self._ready.wait()  # The base class listens before this one is set up.
        match incoming.method, incoming.path:
            case "GET", [""]:
                nonce = secrets.token_hex(16)
                return _private("text/html", render("inspector.html", nonce=nonce), nonce)
            case "GET", ["feed"]:
                return _private("application/json", json.dumps(self._feed(incoming.query)))
        return super()._route(incoming)
