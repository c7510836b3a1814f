"""History that lives on the server: stored responses and conversations."""

import time

from .errors import ApiError, unsupported
from .prompt import Json
from .responses import input_items
from .wire import new_id


def _as_stored(raw: Json) -> Json:
    item = {"type": "message", **raw, "id": raw.get("id") or new_id("item")}
    if isinstance(item.get("content"), str):
        kind = "output_text" if item.get("role") == "assistant" else "input_text"
        item["content"] = [{"type": kind, "text": item["content"]}]
    return item


def _page(items: list[Json], more: bool = False) -> Json:
    first, last = (items[0]["id"], items[-1]["id"]) if items else (None, None)
    return {"object": "list", "data": items, "first_id": first, "last_id": last, "has_more": more}


def _conversation_id(body: Json) -> str | None:
    named = body.get("conversation")
    return named["id"] if isinstance(named, dict) else named


class History:
    def __init__(self) -> None:
        self._responses: dict[str, list[Json]] = {}
        self._conversations: dict[str, list[Json]] = {}

    def named_by(self, body: Json) -> list[Json]:
        """The items that come before this request's own input."""
        previous, conversation = body.get("previous_response_id"), _conversation_id(body)
        if previous and conversation:
            message = (
                "Mutually exclusive parameters: give 'previous_response_id' or 'conversation', not both."
            )
            raise ApiError(message, code="mutually_exclusive_parameters")
        if previous and previous not in self._responses:
            message = f"Previous response with id '{previous}' not found."
            raise ApiError(message, "previous_response_id", "previous_response_not_found")
        if conversation:
            return list(self._conversation(conversation))
        return self._responses[previous] if previous else []

    def keep(self, body: Json, held: list[Json], response: Json) -> None:
        new = [_as_stored(raw) for raw in input_items(body)] + response["output"]
        if conversation := _conversation_id(body):
            self._conversation(conversation).extend(new)
        if body.get("store") is not False:
            self._responses[response["id"]] = held + new

    def _conversation(self, conversation_id: str) -> list[Json]:
        if conversation_id not in self._conversations:
            raise ApiError(f"Conversation with id '{conversation_id}' not found.", status=404)
        return self._conversations[conversation_id]

    def serve(self, method: str, path: list[str], query: dict[str, str], body: Json) -> Json:
        """The endpoints below /conversations."""
        new = [_as_stored(raw) for raw in body.get("items") or []]
        if (method, path) == ("POST", []):
            method, path = "GET", [new_id("conv")]
            self._conversations[path[0]] = new
        match method, path:
            case "GET", [name]:
                self._conversation(name)
                return {"id": name, "object": "conversation", "created_at": int(time.time()), "metadata": {}}
            case "DELETE", [name]:
                self._conversation(name)
                del self._conversations[name]
                return {"id": name, "object": "conversation.deleted", "deleted": True}
            case "POST", [name, "items"]:
                self._conversation(name).extend(new)
                return _page(new)
            case "GET", [name, "items"]:
                items = self._conversation(name)[:: 1 if query.get("order") == "asc" else -1]
                start = self._position(items, query["after"]) + 1 if "after" in query else 0
                end = start + int(query.get("limit", 20))
                return _page(items[start:end], more=end < len(items))
            case "DELETE", [name, "items", item_id]:
                items = self._conversation(name)
                del items[self._position(items, item_id)]
                return self.serve("GET", [name], {}, {})
        raise unsupported(f"{method} /conversations/{'/'.join(path)}", status=404)

    @staticmethod
    def _position(items: list[Json], item_id: str) -> int:
        for position, item in enumerate(items):
            if item["id"] == item_id:
                return position
        raise ApiError(f"Item with id '{item_id}' not found.", status=404)
