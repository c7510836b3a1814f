"""Lab 04: a restored backup continues the conversation, and a home-made session acts like `SQLiteSession`."""

from pathlib import Path
from typing import Any

from labkit.grading import Exercise, Lab, Request, Trial, read_tables

from ..common.conversations import QUESTION
from ..story import orders, sellers
from . import backups, sessions


async def _converse(answer: Any, folder: Path, texts: list[str], limit: int) -> None:
    """Runs in the answer's process."""
    from agents import Agent, RunConfig, Runner, SessionSettings

    agent = Agent(name="assistant", model="gpt-4o-mini")
    config = RunConfig(session_settings=SessionSettings(limit=limit))
    for text in texts:
        await Runner.run(agent, text, session=answer.FileSession("monday", folder), run_config=config)


def _with_the_runner(t: Trial) -> tuple[str, Request, str]:
    (seller,), (order,) = sellers(t, 1), orders(t, 1)
    texts = ["Good morning.", "I sell toys to Germany.", f"My order number is {order}.", QUESTION]
    story = f"{seller.name} gave an order number in the third turn and asked for it in the fourth, with `limit=2`."
    return story, t.program.run(_converse, t.folder, texts, 2).last, order


def session_symptom(t: Trial) -> None:
    story, request, order = _with_the_runner(t)
    t.scene(story, request=request, folder=t.folder, mark=[order])


def _fail_on(t: Trial, story: str, outcome: sessions.Outcome, items: list[sessions.Json], rule: str) -> None:
    rows = sessions.rows_of(outcome, items)
    last = rows[-1]
    t.fail(
        story,
        expected=f"`{last['call']}` gives {last['SQLiteSession']}",
        found=str(last["FileSession"]),
        items=sessions.legend(outcome, items),
        rows=rows,
        broke=rule,
    )


def _require_alike(
    t: Trial, items: list[sessions.Json], cases: list[tuple[str, list[sessions.Step]]]
) -> None:
    for rule, steps in cases:
        with t.checking(rule):
            outcome = sessions.compare(t, steps, t.new_folder())
        if outcome.first_difference is not None:
            story = (
                "The same calls went to your session and to `SQLiteSession`. They disagree on the last one."
            )
            _fail_on(t, story, sessions.shrink(t, outcome), items, rule)


def check_session(t: Trial) -> None:
    items = sessions.sample_items(t)
    _require_alike(t, items, sessions.edge_cases(items))


def check_session_in_use(t: Trial) -> None:
    items = sessions.sample_items(t)
    _require_alike(t, items, [("same", sessions.generate(t, items, 25)) for _ in range(6)])

    before, after = sessions.around_a_restart(items)
    outcome = sessions.compare(t, before + after, t.new_folder(), restart_at=len(before))
    if outcome.first_difference is not None:
        _fail_on(t, f"The program restarted after call {len(before)} of these.", outcome, items, "ids")

    with t.checking("calls"):
        story, request, order = _with_the_runner(t)
    if request.count(order, "user") != 1:
        t.fail(
            story,
            expected=f'"{order}" once in the request',
            request=request,
            folder=t.folder,
            mark=[order],
            broke="calls",
        )
    holding = [table for table in read_tables(t.folder) if table.columns_holding(order)]
    in_sqlite = any(table.name for table in holding)
    if in_sqlite or all(table.columns_holding("\N{REPLACEMENT CHARACTER}") for table in holding):
        t.fail(
            "The session behaves well, but this team needs its conversations in text files.",
            expected=f'"{order}" in a text file in `folder`',
            found="it is in a SQLite database" if in_sqlite else "it is in no text file there",
            broke="text-files",
            folder=t.folder,
        )


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            backups.check,
            defines=("reply", "backup"),
            symptom=backups.symptom,
            hints=(
                "The older turn survived and the newer one did not. While a database is open, which files is it in?",
                "New turns wait in `chat.db-wal`, and a long read stops a checkpoint from moving them. Don't copy "
                "files: ask SQLite for the copy.",
                "Open the live database with `sqlite3.connect`. Then call its `backup` method with a connection to "
                '`target`, or run `execute("VACUUM INTO ?", [str(target)])`.',
            ),
        ),
        Exercise(
            "sdk",
            5,
            check_session,
            defines=("FileSession",),
            also=(check_session_in_use,),
            symptom=session_symptom,
            hints=(
                "Run the check and read the last row of its table. It shows one fault at a time, and there are three.",
                "A limit and a pop both work from the newest end. A limit of 0 is a limit, and only None means all.",
                "Test `limit is None`. Mind that `items[-0:]` is the whole list, and that a limit may be larger than "
                "the list. `list.pop()` takes the last item.",
            ),
        ),
    ]
)
