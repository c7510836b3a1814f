"""Server-side history for a server that runs for days, and for one that only watches another."""

import json
import threading

from .history import Conversation, History, as_stored
from .prompt import Json
from .responses import conversation_id

MAX_HISTORY_BYTES = 64 * 2**20
_BYTES_PER_ENTRY = 1000


class BoundedHistory(History):
    """Past its limit, it forgets the responses and conversations that were used least lately."""

    def __init__(self, limit: int = MAX_HISTORY_BYTES) -> None:
        super().__init__()
        self._room = limit
        self._sizes: dict[str, int] = {}
        self._lock = threading.Lock()

    def _weigh(self, name: str, content: object) -> None:
        self._room += self._sizes.pop(name, 0)
        self._sizes[name] = _BYTES_PER_ENTRY + len(json.dumps(content, ensure_ascii=False))
        self._room -= self._sizes[name]

    def _weigh_conversation(self, name: str | None) -> None:
        if name and (found := self._conversations.get(name)):
            self._weigh(name, [found.head, found.items])

    def _make_room(self) -> None:
        while self._room < 0:
            oldest = next(iter(self._sizes))
            self._room += self._sizes.pop(oldest)
            self._responses.pop(oldest, None)
            self._conversations.pop(oldest, None)

    def keep(self, body: Json, held: list[Json], response: Json) -> None:
        with self._lock:
            super().keep(body, held, response)
            if stored := self._responses.get(response["id"]):
                self._weigh(response["id"], [stored.input, response])
                # Each link of a chain counts once, and outlasts those that follow it and keep it in memory.
                for name in (link.response["id"] for link in stored.chain()):
                    self._sizes[name] = self._sizes.pop(name, 0)
            self._weigh_conversation(conversation_id(body))
            self._make_room()

    def serve(self, method: str, path: list[str], query: dict[str, str], body: Json) -> Json:
        with self._lock:
            result = super().serve(method, path, query, body)
            self._weigh_conversation(path[0] if path else result["id"])
            self._make_room()
        return result


class MirroredHistory(BoundedHistory):
    """What a real endpoint holds, as far as the traffic that passed through shows it."""

    def _conversation(self, name: str, even_deleted: bool = False) -> Conversation:
        return self._conversations.setdefault(name, Conversation({"id": name}))

    def _new_items(self, body: Json) -> list[Json]:
        """The endpoint has judged them, and takes more kinds than the mock."""
        return [as_stored(raw) for raw in body.get("items") or []]

    def follow(self, method: str, path: list[str], body: Json, result: Json) -> None:
        """Repeat a request below /conversations that the endpoint accepted."""
        if method == "POST" and not path:
            self.serve(method, [result["id"], "items"], {}, body)
        elif method == "POST":
            self.serve(method, path, {}, {"items": result["data"]})
        elif method == "DELETE":
            self.serve(method, path, {}, {})
