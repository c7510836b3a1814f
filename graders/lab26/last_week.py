"""Last week's release. It runs in the answer's process, so the frameworks themselves write what it leaves."""

import sqlite3
from contextlib import closing
from pathlib import Path
from types import ModuleType

# An order, a message, and the receipt if the refund that it asks for was approved.
Step = tuple[str, str, str]


async def agno_release(answer: ModuleType, folder: Path, steps: list[Step], totals: dict[str, int]) -> None:
    from agno.agent import Agent
    from agno.db.sqlite import SqliteDb
    from agno.models.openai import OpenAIChat
    from agno.run import RunContext
    from agno.tools import tool

    receipts = [receipt for _, _, receipt in steps if receipt]

    def refund(run_context: RunContext, euros: int) -> str:
        """Refund part of this order."""
        assert run_context.session_state is not None
        run_context.session_state["refunded"] += euros
        return receipts.pop(0)

    refund.__annotations__["run_context"] = (
        RunContext  # A driver's annotations are text, which Agno can't resolve.
    )
    db = SqliteDb(db_file=str(folder / "chat.db"))
    for order, text, receipt in steps:
        agent = Agent(
            model=OpenAIChat(id="gpt-4o-mini"),
            db=db,
            tools=[tool(requires_confirmation=True)(refund)],
            session_state={"refunded": totals.get(order, 0)},
            add_session_state_to_context=True,
            add_history_to_context=True,
        )
        run = await agent.arun(text, session_id=order)
        if receipt:
            run.active_requirements[0].confirm()
            await agent.acontinue_run(run_id=run.run_id, session_id=order, requirements=run.requirements)
    db.db_engine.dispose()


async def sdk_release(answer: ModuleType, folder: Path, steps: list[Step]) -> None:
    from contextlib import closing
    from typing import Any

    from agents import Agent, Runner, SQLiteSession, function_tool

    receipts = [receipt for _, _, receipt in steps if receipt]

    @function_tool(needs_approval=True)
    def refund(euros: int) -> str:
        """Refund part of this order."""
        return receipts.pop(0)

    agent = Agent("refunds", model="gpt-4o-mini", tools=[refund])
    for order, text, receipt in steps:
        with closing(SQLiteSession(order, folder / "chat.db")) as session:
            result = await Runner.run(agent, text, session=session)
            state = result.to_state()
            if receipt:
                state.approve(result.interruptions[0])
                await Runner.run(agent, state, session=session)
            elif result.interruptions:
                item: Any = {"state": state.to_string()}
                with closing(SQLiteSession(f"{order}/waiting", folder / "chat.db")) as waiting:
                    await waiting.add_items([item])


def clone_agno_session(folder: Path, order: str, clones: list[str]) -> None:
    """More orders with the state of `order` and no turns. They are older and newer than it by turns."""
    with closing(sqlite3.connect(folder / "chat.db")) as db, db:
        db.executemany(
            "INSERT INTO agno_sessions (session_id, session_type, agent_id, session_data, created_at, updated_at)"
            " SELECT ?1, session_type, agent_id, session_data, created_at + ?2, updated_at + ?2"
            " FROM agno_sessions WHERE session_id = ?3",
            [(clone, 1 if n % 2 else -n * 86_400, order) for n, clone in enumerate(clones)],
        )


def extend_sdk_session(folder: Path, order: str, items: list[str], deleted: str) -> None:
    """More items, and a row deleted as a SQLite without `secure_delete` does, so that machines judge alike."""
    insert = "INSERT INTO agent_messages (session_id, message_data) VALUES (?, ?)"
    with closing(sqlite3.connect(folder / "chat.db")) as db, db:
        db.execute("PRAGMA secure_delete = OFF")
        db.executemany(insert, [(order, item) for item in items])
        row = db.execute(insert, (order, deleted * (500_000 // len(deleted)))).lastrowid
        db.commit()
        db.execute("DELETE FROM agent_messages WHERE id = ?", (row,))
