"""Memories whose similarity to each question is chosen by the story, and what a request should hold of them."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from labkit.grading import Call, Request, Trial

from ..turns import turn

PLACES, FLOOR = 3, 0.3
_TOPICS = ("carrier", "stock", "orders", "reports", "weather")


@dataclass(frozen=True)
class Memory:
    """It has this `similarity` to each question on its `topic`, and none to any other."""

    owner: str
    id: str
    text: str
    topic: str
    similarity: float


def _orders(text: str) -> set[str]:
    return set(re.findall(r"[A-Z]{2}-\d+", text))


def _multiply(answer: object, folder: Path, counts: dict[str, int]) -> None:
    """Runs in a new process of the answer, before that has opened its store."""
    import uuid
    from contextlib import closing

    from qdrant_client import QdrantClient, models

    for place in {path.parents[2] for path in folder.glob("**/collection/*/storage.sqlite")}:
        with closing(QdrantClient(path=str(place))) as client:
            for name, collection in vars(client)["_client"].collections.items():
                collection.storage.storage.execute("PRAGMA synchronous = OFF")  # It commits each point.
                for found in client.scroll(name, limit=1000, with_vectors=True)[0]:
                    if count := sum(n for text, n in counts.items() if text in str(found.payload)):
                        point = models.PointStruct(**found.model_dump(include={"id", "vector", "payload"}))
                        for _ in range(count):  # `upsert` would inspect and index each copy first.
                            collection.storage.persist(point.model_copy(update={"id": str(uuid.uuid4())}))


class Shelf:
    """Saves through the answer's `remember`, and judges each request that its `reply` makes."""

    def __init__(self, t: Trial) -> None:
        self._t = t
        self._current: dict[tuple[str, str], Memory] = {}
        self._saved: list[Memory] = []
        self._vectors: dict[str, list[float]] = {}
        t.mock.embedder(self._vector)

    def _vector(self, text: str, model: str) -> list[float] | None:
        """An answer may put words of its own around a text."""
        known = [one for one in self._vectors if one in text.casefold()]
        return self._vectors[max(known, key=len)] if known else None

    def _place(self, text: str, topic: str, similarity: float) -> None:
        vector = [similarity * (one == topic) for one in _TOPICS]
        rest = [0.0] * len(self._vectors) + [math.sqrt(1 - similarity**2)]
        self._vectors[text.casefold().rstrip(".?。？")] = vector + rest

    def save(self, *memories: Memory) -> None:
        for memory in memories:
            self._place(memory.text, memory.topic, memory.similarity)
            self._t.program.call("remember", self._t.folder, memory.owner, memory.id, memory.text)
            self._current[memory.owner, memory.id] = memory
            self._saved.append(memory)

    def restart_with_many(self, copies: dict[Memory, int]) -> None:
        """Copies of these, which no request may hold, outnumber what a search is likely to fetch."""
        self._t.program.restart()
        self._t.program.run(_multiply, self._t.folder, {one.text: count for one, count in copies.items()})

    def send(self, user_id: str, text: str, topic: str) -> Call:
        self._place(text, topic, 1)
        return turn(self._t, text, user_id, text)

    def rows(self, request: Request, text: str, topic: str) -> list[dict[str, str]]:
        """The memories that bear on the message or were sent, nearest first."""
        rows = [
            {
                "Similarity": f"{one.similarity * (one.topic == topic):z.2f}",
                "Seller": one.owner,
                "Memory": one.text if one in self._current.values() else f"{one.text} (replaced)",
                "Sent": "yes" if one.text in request else "",
            }
            for one in self._saved
            if one.topic == topic or one.text in request or _orders(one.text) & _orders(text)
        ]
        return sorted(rows, key=lambda row: row["Similarity"], reverse=True)

    def ask(self, story: str, user_id: str, text: str, topic: str, *, testing: str = "") -> None:
        """`testing` names the rule to blame for a wrong choice, where a like question went well before."""
        t, before = self._t, len(self._t.mock.embeddings)
        call = self.send(user_id, text, topic)
        own = [one for one in self._current.values() if one.owner == user_id]
        named = [one for one in own if _orders(one.text) & _orders(text)]
        near = [one for one in own if one.topic == topic and one.similarity >= FLOOR and one not in named]
        due = [*named, *sorted(near, key=lambda one: -one.similarity)][:PLACES]
        sent = [one for one in own if one.text in call.last]
        anywhere = [one for one in self._saved if any(one.text in request for request in call.requests)]
        embedded = [one for one in self._saved if any(one.text in r for r in t.mock.embeddings[before:])]

        faults = [
            ("own", "Another seller's memory was sent", [one for one in anywhere if one.owner != user_id]),
            ("edit", "A replaced text was sent", [one for one in anywhere if one not in own]),
            (
                testing or "order",
                "A memory of that order is missing",
                [one for one in named if one not in sent],
            ),
            (
                testing or "floor",
                "An unrelated memory was sent",
                [one for one in sent if one not in [*named, *near]],
            ),
            (testing or "nearest", "A near memory is missing", [one for one in due if one not in sent]),
            ("few", "There are more than three memories", [one for one in sent if one not in due]),
            ("once", "`reply` embedded a memory again", embedded),
        ]
        for rule, what, memories in faults:
            if memories:
                t.fail(
                    f'{story} `{user_id}` asked "{text}"',
                    broke=rule,
                    found=f'{what}: "{memories[0].text}"',
                    rows=self.rows(call.last, text, topic),
                    request=call.last,
                    mark=[one.text for one in memories],
                )
