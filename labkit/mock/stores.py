"""Server-side history for a server that runs for days, and for one that only watches another."""

import json
import threading

from .history import History
from .prompt import Json

MAX_HISTORY_BYTES = 64 * 2**20
_BYTES_PER_ENTRY = 1000


def _conversation_in(body: Json) -> str:
    named = body.get("conversation") or ""
    return str(named["id"] if isinstance(named, dict) else named)


class BoundedHistory(History):
    """Past its limit, it forgets the responses and conversations that were used least lately."""

    def __init__(self, limit: int = MAX_HISTORY_BYTES) -> None:
        super().__init__()
        self._room = limit
        self._sizes: dict[str, int] = {}
        self._lock = threading.Lock()

    def _weigh(self, name: str) -> None:
        with self._lock:
            self._room += self._sizes.pop(name, 0)
            if (items := self._responses.get(name, self._conversations.get(name))) is not None:
                self._sizes[name] = _BYTES_PER_ENTRY + len(json.dumps(items))
                self._room -= self._sizes[name]
            while self._room < 0:
                oldest = next(iter(self._sizes))
                self._room += self._sizes.pop(oldest)
                self._responses.pop(oldest, None)
                self._conversations.pop(oldest, None)

    def keep(self, body: Json, held: list[Json], response: Json) -> None:
        super().keep(body, held, response)
        self._weigh(response["id"])
        self._weigh(_conversation_in(body))

    def serve(self, method: str, path: list[str], query: dict[str, str], body: Json) -> Json:
        result = super().serve(method, path, query, body)
        self._weigh(path[0] if path else result["id"])
        return result


class MirroredHistory(BoundedHistory):
    """What a real endpoint holds, as far as the traffic that passed through shows it."""

    def _conversation(self, conversation_id: str) -> list[Json]:
        return self._conversations.setdefault(conversation_id, [])

    def follow(self, method: str, path: list[str], body: Json, result: Json) -> None:
        """Repeat a request below /conversations that the endpoint accepted."""
        if method == "POST" and not path:
            self.serve(method, [result["id"], "items"], {}, body)
        elif method == "POST":
            self.serve(method, path, {}, {"items": result["data"]})
        elif method == "DELETE":
            self.serve(method, path, {}, {})
