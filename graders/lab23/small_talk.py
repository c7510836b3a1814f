"""Many turns at the desk between a look-up and the courier. They are planted where the store is a stock one."""

from dataclasses import replace
from pathlib import Path

from labkit.grading import Trial, read_tables

from ..common.replicas import replicate
from .switchboard import Switchboard


async def _plant_items(answer: object, folder: Path, thread: str) -> bool:
    """Twenty turns at the desk, if the thread is stored where the starter has it."""
    from contextlib import closing
    from typing import Any

    from agents import SQLiteSession, TResponseInputItem

    with closing(SQLiteSession(thread, folder / "chat.db")) as session:
        latest = await session.get_items(limit=2)
        if found := [item.get("role") for item in latest] == ["user", "assistant"]:
            talk: list[TResponseInputItem] = []
            part = {"type": "output_text", "text": "Noted.", "annotations": []}
            noted: Any = {"type": "message", "role": "assistant", "status": "completed", "content": [part]}
            for number in range(2, 22):
                talk.append({"role": "user", "content": f"Carton {number} is sealed."})
                talk.append(noted | {"id": f"msg_carton_{number}"})
            await session.add_items(talk)
    return found


def _plant_team_runs(t: Trial, text: str) -> bool:
    """Thirty more of the turn that holds `text`, if Agno's own table has it."""
    for table in (table for table in read_tables(t.folder) if table.name == "agno_runs"):
        row = table.rows[-1] if table.rows else {}
        if text in str(row.get("run_data")) and isinstance(row.get("run_index"), int):
            for number in range(1, 31):
                later = replace(table, rows=[row | {"run_index": row["run_index"] + number}])
                replicate(t.folder, [later], [row["run_id"]], range(number, number + 1))
            return True
    return False


def small_talk(board: Switchboard, story: str, thread: str) -> None:
    t, texts = board.t, [f"Carton {number} is sealed." for number in range(2, 14)]
    if t.framework == "sdk" and t.program.run(_plant_items, t.folder, thread).value:
        return
    for number, text in enumerate(texts, 1):
        board.say(story, thread, text)
        if number == 3 and t.framework == "agno" and _plant_team_runs(t, text):
            return
