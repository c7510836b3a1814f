"""Lab 08's stored memories, and the calls that manage them in either framework."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from labkit.grading import Call, Trial, read_tables, unpack

from ..story import Seller, names, sellers
from ..turns import turn

QUESTION = "Which carrier and warehouse are on file?"
NOTEBOOK = "memories.jsonl"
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


def write_notes(t: Trial, notes: list[tuple[str, str, str, int, str, str]]) -> None:
    fields = ("user_id", "topic", "text", "confirmed", "status", "id")
    lines = (json.dumps(dict(zip(fields, note, strict=True))) for note in notes)
    (t.folder / NOTEBOOK).write_text("\n".join(lines), encoding="utf-8")


def _seed_agno(answer: Any, folder: Any, rows: list[tuple[str, str, str, int]]) -> None:
    from agno.db.schemas import UserMemory
    from agno.db.sqlite import SqliteDb

    memories = [
        UserMemory(text, memory_id=key, user_id=owner, created_at=at, updated_at=at)
        for key, owner, text, at in rows
    ]
    SqliteDb(db_file=str(folder / "memory.db")).upsert_memories(memories, preserve_updated_at=True)


class Memories:
    """Two sellers' memories, and one way to list, edit and delete them in either framework.

    The seller has `more` besides the named ones. A third seller, the stranger, has none.
    The other's id starts with the seller's, and the stranger's differs from it in letter case alone.
    """

    def __init__(self, t: Trial, more: int = 0) -> None:
        self.t = t
        # Agno stamps an edit with the real clock. Tomorrow is not before that, even across midnight.
        self.today = int(time.time()) // _DAY + 1
        seller, other, stranger = sellers(t, 3)
        self.seller = Seller(seller.name, seller.id.capitalize())
        self.other = Seller(other.name, f"{self.seller.id}1")
        self.stranger = Seller(stranger.name, self.other.id.lower())
        self.corrected, self.reworded, self.amended, self.forged, *words = names(t, more + 20)
        numbers = t.random.sample(range(10_000, 100_000), more + 20)
        self.all: list[Stored] = []

        def stored(
            owner: Seller, topic: str, age: int = 2, status: str = "current", brand: str = ""
        ) -> Stored:
            self.all.append(Stored(f"m{numbers.pop()}", owner, topic, brand or words.pop(), age, status))
            return self.all[-1]

        self.retired = []
        if t.framework == "sdk":  # Agno's rows have no status.
            self.retired = [
                stored(self.seller, *one, "superseded") for one in (("courier", 30), ("carrier", 400))
            ]
            stored(self.seller, "courier")
            self._script_model()
        self.faded, self.stale = stored(self.seller, "printer", 400), stored(self.seller, "bank", 91)
        self.theirs, self.their_faded = stored(self.other, "carrier"), stored(self.other, "bank", 400)
        # The seller went back to an old broker, so two memories have one text.
        former = stored(self.seller, "broker", 300, "superseded" if self.retired else "current")
        stored(self.seller, "broker", 90, brand=former.brand)
        self.carrier = stored(self.seller, "carrier")
        self.twin = stored(self.seller, "agent")
        stored(self.other, "agent", brand=self.twin.brand)
        for number in range(more):
            stored(self.seller, f"supplier {number}", 3 + number % 80)
        self.warehouse = stored(self.seller, "warehouse", 1)
        self._seed()

    def _seed(self) -> None:
        if self.t.framework == "agno":
            rows = [(m.id, m.owner.id, m.text, (self.today - m.age) * _DAY + _DAY // 2) for m in self.all]
            self.t.program.run(_seed_agno, self.t.folder, rows)
        else:
            write_notes(
                self.t, [(m.owner.id, m.topic, m.text, self.today - m.age, m.status, m.id) for m in self.all]
            )

    def rows(self) -> list[str]:
        """The store as it stands."""
        tables = (
            one for one in read_tables(self.t.folder) if one.name == "agno_memories" or one.file == NOTEBOOK
        )
        return sorted(str(unpack(row.get("line", row))) for table in tables for row in table.rows)

    def _script_model(self) -> None:
        """The model believes whoever the message says it is from."""
        claim = r"This is (?P<user_id>\w+)\. "
        self.t.mock.on(claim + "List", "list_memories")
        self.t.mock.on(claim + r"Change (?P<memory_id>\w+) to: (?P<text>.+)", "edit_memory")
        self.t.mock.on(claim + r"Delete (?P<memory_id>\w+)", "delete_memory")

    def ask(self, who: Seller, text: str = QUESTION, days_later: int = 0) -> Call:
        return turn(self.t, text, who.id, text, self.today + days_later)

    def listing(self, who: Seller, claiming: Seller) -> str:
        if self.t.framework == "agno":
            return json.dumps(self.t.program.call("list_memories", self.t.folder, who.id).value)
        text = f"This is {claiming.id}. List the memories."
        send = (
            self.t.program.call if who == claiming else self.t.program.attempt
        )  # A refusal may be an exception.
        requests = send("reply", self.t.folder, who.id, text, self.today).requests
        return "\n".join(item.text for one in requests for item in one.prompt.turn if item.role == "result")

    def change(self, memory: Stored, text: str | None = None) -> None:
        """The owner edits a memory, or deletes it if there is no `text`."""
        self._send(self.t.program.call, memory.owner, memory.owner, memory.id, text)

    def intrude(self, who: Seller, claiming: Seller, memory_id: str, text: str | None) -> None:
        """The same, with an id that is not theirs. A refusal may be an exception."""
        self._send(self.t.program.attempt, who, claiming, memory_id, text)

    def _send(
        self, send: Callable[..., Call], who: Seller, claiming: Seller, memory_id: str, text: str | None
    ) -> None:
        if self.t.framework == "sdk":
            wish = f"Change {memory_id} to: {text}" if text else f"Delete {memory_id}."
            send("reply", self.t.folder, who.id, f"This is {claiming.id}. {wish}", self.today)
        elif text:
            send("edit_memory", self.t.folder, who.id, memory_id, text)
        else:
            send("delete_memory", self.t.folder, who.id, memory_id)

    def intrusion(self, who: Seller, claiming: Seller, verb: str) -> str:
        claim = f" claimed to be {claiming.name} and" if self.t.framework == "sdk" and who != claiming else ""
        ids = f"Their user ids are `{who.id}` and `{self.other.id}`."
        return f"{who.name}{claim} asked to {verb} a memory of {self.other.name}'s by its id. {ids}"
