"""History that lives on the server: stored responses and conversations."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from .errors import ApiError, invalid, unsupported
from .prompt import Json
from .responses import conversation_id, input_items
from .shapes import check_items, check_range, metadata_of
from .wire import new_id

_MOST_ITEMS, _LONGEST_PAGE = 20, 100


@dataclass
class Conversation:
    """`items` is only ever added to or replaced, so that a response can name a part of it."""

    head: Json
    items: list[Json] = field(default_factory=list)
    deleted: bool = False


@dataclass
class Stored:
    """A response and its own input. Before them came `previous`, or `count` items of a conversation."""

    response: Json
    input: list[Json]
    previous: "Stored | None" = field(repr=False)
    conversation: list[Json]
    count: int

    def chain(self) -> Iterator["Stored"]:
        """Itself, and back to the first."""
        link: Stored | None = self
        while link:
            yield link
            link = link.previous

    def items(self) -> list[Json]:
        links = list(self.chain())[::-1]
        own = [item for link in links for item in (*link.input, *link.response["output"])]
        return links[0].conversation[: links[0].count] + own


def as_stored(raw: Json) -> Json:
    item = {"type": "message", **raw, "id": raw.get("id") or new_id("item")}
    if item["type"] in ("message", "function_call", "function_call_output"):
        item["status"] = raw.get("status") or "completed"
    if item["type"] == "message":
        content, spoken = item.get("content"), item.get("role") == "assistant"
        parts = [{"type": "input_text", "text": content}] if isinstance(content, str) else content or []
        item["content"] = [
            {"annotations": [], **part, "type": "output_text"} if spoken and "text" in part else part
            for part in parts
        ]
    return item


def _position(items: list[Json], item_id: str) -> int:
    for position, item in enumerate(items):
        if item["id"] == item_id:
            return position
    raise ApiError(f"Item with id '{item_id}' not found.", status=404)


def _listing(items: list[Json], more: bool = False) -> Json:
    first, last = (items[0]["id"], items[-1]["id"]) if items else ("", "")
    return {"object": "list", "data": items, "first_id": first, "last_id": last, "has_more": more}


def _page(items: list[Json], query: dict[str, str]) -> Json:
    check_range(limit := int(query.get("limit", 20)), "limit", 1, _LONGEST_PAGE)
    items = items[:: 1 if query.get("order") == "asc" else -1]
    start = _position(items, query["after"]) + 1 if "after" in query else 0
    return _listing(items[start : start + limit], more=start + limit < len(items))


class History:
    def __init__(self) -> None:
        self._responses: dict[str, Stored] = {}
        self._conversations: dict[str, Conversation] = {}

    def named_by(self, body: Json) -> list[Json]:
        """The items that come before this request's own input."""
        previous, conversation = body.get("previous_response_id"), conversation_id(body)
        if previous and conversation:
            message = (
                "Mutually exclusive parameters: give 'previous_response_id' or 'conversation', not both."
            )
            raise ApiError(message, code="mutually_exclusive_parameters")
        if previous and previous not in self._responses:
            message = f"Previous response with id '{previous}' not found."
            raise ApiError(message, "previous_response_id", "previous_response_not_found")
        if conversation:
            return list(self._conversation(conversation).items)
        return self._responses[previous].items() if previous else []

    def keep(self, body: Json, held: list[Json], response: Json) -> None:
        given = [as_stored(raw) for raw in input_items(body)]
        shared: list[Json] = []
        if conversation := conversation_id(body):
            shared = self._conversation(conversation).items
            shared.extend(given + response["output"])
        if body.get("store") is not False:
            previous = self._responses.get(body.get("previous_response_id") or "")
            self._responses[response["id"]] = Stored(response, given, previous, shared, len(held))

    def conversation_items(self) -> list[Json]:
        """Those of every conversation, deleted or not."""
        return [item for one in list(self._conversations.values()) for item in one.items]

    def _conversation(self, name: str, even_deleted: bool = False) -> Conversation:
        found = self._conversations.get(name)
        if not found or found.deleted and not even_deleted:
            raise ApiError(f"Conversation with id '{name}' not found.", status=404)
        return found

    def _new_items(self, body: Json) -> list[Json]:
        given = body.get("items") or []
        if len(given) > _MOST_ITEMS:
            raise invalid("items", f"expected at most {_MOST_ITEMS} at a time", "array_above_max_length")
        check_items(given, "items")
        return [as_stored(raw) for raw in given]

    def serve(self, method: str, path: list[str], query: dict[str, str], body: Json) -> Json:
        """The endpoints below /conversations. A deleted conversation's items stay, as the API's reference says."""
        match method, path:
            case "POST", []:
                head: Json = {"id": new_id("conv"), "object": "conversation", "created_at": int(time.time())}
                head["metadata"] = metadata_of(body)
                self._conversations[head["id"]] = Conversation(head, self._new_items(body))
                return head
            case "GET", [name]:
                return self._conversation(name).head
            case "POST", [name]:
                self._conversation(name).head["metadata"] = metadata_of(body)
                return self._conversation(name).head
            case "DELETE", [name]:
                self._conversation(name).deleted = True
                return {"id": name, "object": "conversation.deleted", "deleted": True}
            case "POST", [name, "items"]:
                self._conversation(name).items.extend(new := self._new_items(body))
                return _listing(new)
            case "GET", [name, "items"]:
                return _page(self._conversation(name, even_deleted=True).items, query)
            case "GET" | "DELETE", [name, "items", item_id]:
                found = self._conversation(name, even_deleted=True)
                at = _position(found.items, item_id)
                if method == "GET":
                    return found.items[at]
                found.items = found.items[:at] + found.items[at + 1 :]
                return found.head
        raise unsupported(f"{method} /conversations/{'/'.join(path)}", status=404)

    def _stored(self, name: str) -> Stored:
        if name not in self._responses:
            raise ApiError(f"Response with id '{name}' not found.", status=404)
        return self._responses[name]

    def serve_responses(self, method: str, path: list[str], query: dict[str, str]) -> Json:
        """The endpoints below /responses that read or delete a stored one."""
        match method, path:
            case "GET", [name] if query.get("stream") != "true":
                return self._stored(name).response
            case "GET", [name, "input_items"]:
                stored = self._stored(name)
                return _page(stored.items()[: -len(stored.response["output"]) or None], query)
            case "DELETE", [name]:
                self._stored(name)
                del self._responses[name]
                return {"id": name, "object": "response.deleted", "deleted": True}
        raise unsupported(f"{method} /responses/{'/'.join(path)}", status=404)
