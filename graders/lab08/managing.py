"""Lab 08's stored memories, and the calls that manage them in either framework."""

import json
import time
from dataclasses import dataclass
from typing import Any

from labkit.grading import Call, Trial

from ..common.remembering import answering
from ..story import Seller, brands, sellers
from ..turns import answered

QUESTION = "Which carrier and warehouse are on file?"
_DAY = 86_400


@dataclass(frozen=True)
class Stored:
    id: str
    owner: Seller
    topic: str
    brand: str
    age: int = 2
    status: str = "current"

    @property
    def text(self) -> str:
        return f"My {self.topic} is {self.brand}."


def _seed_agno(answer: Any, folder: Any, rows: list[dict[str, Any]]) -> None:
    from agno.db.schemas import UserMemory
    from agno.db.sqlite import SqliteDb

    db = SqliteDb(db_file=str(folder / "memory.db"))
    for row in rows:
        db.upsert_user_memory(UserMemory(**row))


class Memories:
    """Two sellers' memories, and one way to list, edit and delete them in either framework."""

    def __init__(self, t: Trial) -> None:
        self.t = t
        # Agno stamps an edit with the real clock. Tomorrow is not before that, even across midnight.
        self.today = int(time.time()) // _DAY + 1
        self.seller, self.other = sellers(t, 2)
        *names, self.corrected, self.forged = brands(t, 8)
        ids = [f"m{number}" for number in t.random.sample(range(10_000, 100_000), 7)]
        self.unknown_id = ids[6]
        self.carrier = Stored(ids[0], self.seller, "carrier", names[0])
        self.warehouse = Stored(ids[1], self.seller, "warehouse", names[1])
        self.broker = Stored(ids[2], self.seller, "broker", names[2])
        self.faded = Stored(ids[3], self.seller, "printer", names[3], age=400)
        self.theirs = Stored(ids[4], self.other, "carrier", names[4])
        self.own = [self.carrier, self.warehouse, self.broker, self.faded]
        if t.framework == "sdk":  # Agno's rows have no status.
            self.own.insert(0, Stored(ids[5], self.seller, "carrier", names[5], age=30, status="superseded"))
            self._script_model()
        self._seed([*self.own, self.theirs])

    def _seed(self, memories: list[Stored]) -> None:
        if self.t.framework == "agno":
            rows = [
                {
                    "memory_id": m.id,
                    "user_id": m.owner.id,
                    "memory": m.text,
                    "created_at": (self.today - m.age) * _DAY,
                }
                for m in memories
            ]
            self.t.program.run(_seed_agno, self.t.folder, rows)
            return
        notes = [
            {
                "user_id": m.owner.id,
                "topic": m.topic,
                "text": m.text,
                "confirmed": self.today - m.age,
                "status": m.status,
                "id": m.id,
            }
            for m in memories
        ]
        (self.t.folder / "memories.jsonl").write_text("\n".join(map(json.dumps, notes)), encoding="utf-8")

    def _script_model(self) -> None:
        """The model believes whoever the message says it is from."""
        claim = r"This is (?P<user_id>\w+)\. "
        self.t.mock.on(claim + "List", "list_memories")
        self.t.mock.on(claim + r"Change (?P<memory_id>\w+) to: (?P<text>.+)", "edit_memory")
        self.t.mock.on(claim + r"Delete (?P<memory_id>\w+)", "delete_memory")

    def ask(self, who: Seller, text: str = QUESTION) -> Call:
        return answered(self.t, self.t.program.call("reply", self.t.folder, who.id, text, self.today))

    def listing(self, claiming: Seller) -> str:
        if self.t.framework == "agno":
            return str(self.t.program.call("list_memories", self.t.folder, self.seller.id).value)
        call = self.ask(self.seller, f"This is {claiming.id}. List the memories.")
        return "\n".join(item.text for item in answering(call).items if item.role == "result")

    def change(self, owner: Seller, memory_id: str, text: str | None = None) -> None:
        """The signed-in seller edits a memory of `owner`, or deletes it if there is no `text`."""
        own = owner == self.seller and memory_id != self.unknown_id
        send = self.t.program.call if own else self.t.program.attempt  # A refusal may be an exception.
        if self.t.framework == "sdk":
            wish = f"Change {memory_id} to: {text}" if text else f"Delete {memory_id}."
            send("reply", self.t.folder, self.seller.id, f"This is {owner.id}. {wish}", self.today)
        elif text:
            send("edit_memory", self.t.folder, self.seller.id, memory_id, text)
        else:
            send("delete_memory", self.t.folder, self.seller.id, memory_id)

    def intrusion(self, verb: str) -> str:
        claim = f" claimed to be {self.other.name} and" if self.t.framework == "sdk" else ""
        return f"{self.seller.name}{claim} asked to {verb} a memory of {self.other.name}'s by its id."
