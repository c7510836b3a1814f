"""Lab 03: the model sees exactly the last two whole turns, and the store keeps them all."""

import re

from labkit.grading import Exercise, Lab, Prompt, Table, ToolCall, Trial, read_tables, shorten

from ..common.joints import joined_alike
from ..common.lookalikes import dotted, lookalike
from ..story import orders, padded, sellers, threads
from .window import ORDER, TOOL, TURNS, Line, history, take_turn


def _one_by_one(prompt: Prompt) -> list[ToolCall] | None:
    """The model waits for each result before its next call."""
    done = sum(item.role == "call" for item in prompt.turn)
    left = re.findall(ORDER, prompt.user)[done:]
    asked = "one by one" in prompt.user and TOOL in prompt.tools
    return [ToolCall(TOOL, {"order": left[0]})] if asked and left else None


def _script(t: Trial) -> list[str]:
    """Turns of 4, 2, 2, 6, 6, and then seven of 2 items.

    Two in a row ask about one order, two are word for word the same, and one is long.
    """
    t.mock.skill(_one_by_one)
    t.mock.on(ORDER, TOOL)
    first, second, third, fourth = orders(t, 4)
    boxes, weeks = t.random.randrange(20, 100), t.random.randrange(2, 10)
    return [
        f"Where is {first}?",
        f"It holds {boxes} boxes of toys.",
        "报告请用中文。",
        f"Where are {second} and {third}?",
        f"Track {third} and {fourth}, one by one.",
        "They are for a fair in May.",
        "Thanks.",
        "Thanks.",
        f"The end user can wait {weeks} weeks. How long can the user wait?",
        padded("装箱说明如下。", 100, chinese=True) * 45,
        "That is all for today.",
        "One more thing.",
    ]


def _require_stored(t: Trial, tables: list[Table], turns: list[list[Line]]) -> None:
    for number, turn in enumerate(turns, 1):
        for role, text in turn[:2] + turn[2:][-2:]:  # Both ends of a long turn stand for it.
            if role != "call" and not any(table.columns_holding(text) for table in tables):
                t.fail(
                    "The window is right, but the store no longer holds the whole conversation.",
                    expected=f"all {len(turns)} turns in `folder`",
                    found=f'"{shorten(text, 80)}", from turn {number}, is not there',
                    broke="stored",
                    folder=t.folder,
                )


def symptom(t: Trial) -> None:
    (seller,), (thread,) = sellers(t, 1), threads(t, 1)
    rows: list[dict[str, object]] = []
    for number, text in enumerate(_script(t)[:5], 1):
        call = t.program.attempt("reply", t.folder, seller.id, thread, text)
        if call.error and not any(request.error for request in call.requests):
            t.fail(f"Your code raised {call.error}", broke="reply")
        request = call.last
        seen = history(request)
        rows.append(
            {
                "turn": number,
                "message": text,
                "earlier user messages seen": sum(role == "user" for role, _ in seen),
                "earlier items seen": len(seen),
                "input tokens": "refused" if request.error else request.input_tokens,
            }
        )
        if request.error:
            break
    story = (
        f"{seller.name} sent {len(rows)} messages. The model should see the last {TURNS} whole turns and no more. "
        "The last request is drawn below."
    )
    t.scene(story, rows=rows, request=request, folder=t.folder)


def check(t: Trial) -> None:
    (seller,), (thread,) = sellers(t, 1), map(dotted, threads(t, 1))
    user = dotted(seller.id)
    turns: list[list[Line]] = []
    for number, text in enumerate(_script(t), 1):
        story = f'In turn {number}, {seller.name} wrote: "{shorten(text, 80)}"'
        if number == 7:
            t.program.restart()
            story = f"The program restarted. {story}"
        take_turn(t, story, (user, thread), text, turns)
    _require_stored(t, read_tables(t.folder), turns)  # Rows, not bytes: a deleted row lingers in the file.


def _other_threads(t: Trial) -> None:
    """The first thread has a turn of 112 items."""
    (seller, other), (thread,) = sellers(t, 2), map(dotted, threads(t, 1))
    user = dotted(seller.id)
    turns: list[list[Line]] = []
    t.mock.on(ORDER, TOOL)
    for number, text in enumerate([f"Track all of these: {', '.join(orders(t, 55))}.", "Thanks."], 1):
        story = f'In turn {number}, {seller.name} wrote: "{shorten(text, 80)}"'
        take_turn(t, story, (user, thread), text, turns)
    other_user, second = lookalike(t, user), lookalike(t, thread)
    story = f"{seller.name} opened a second thread, `{second}`, beside `{thread}`."
    take_turn(t, story, (user, second), "Good morning.", [], "keep")
    story = f"{other.name} (`{other_user}`) wrote twice in a thread with the same id as {seller.name}'s (`{user}`)."
    others: list[list[Line]] = []
    for text in ("Good evening.", "I sell lamps."):
        take_turn(t, story, (other_user, thread), text, others, "keep")
    take_turn(t, f"{seller.name} went back to the first thread.", (user, thread), "One more thing.", turns)
    tables = read_tables(t.folder)
    _require_stored(t, tables, turns)

    twins: dict[tuple[str, str], list[list[Line]]] = {ids: [] for ids in joined_alike(tables, user, thread)}
    story = f"The ids `{'` and `'.join(map(str, twins))}` read the same once they are joined."
    for number, ids in enumerate([*twins] * 2, 1):
        take_turn(t, story, ids, f"Carton {number} is packed.", twins[ids], "keep")


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            also=(_other_threads,),
            hints=(
                "Read the labels on the earlier turns in the drawing. Who is holding them?",
                "For this model Agno sends the id of the last response in place of the history, and the server "
                "puts the whole chain in front. `num_history_runs` can only limit what Agno sends itself.",
                "`OpenAIResponses(..., store=False)` ends the chaining. So does `use_previous_response_id=False`.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            also=(_other_threads,),
            hints=(
                "Look at the first earlier item in the refused request, and find it on disk. What comes before it?",
                "A turn has no fixed number of items, so no number is the right one. Every turn starts with a user "
                "message, and only there is it safe to cut.",
                'List the positions in `history` where `item.get("role") == "user"`, and slice from the last but '
                "one. Tool items have no role, and at first there are fewer than two turns.",
            ),
        ),
    ]
)
