"""Lab 15: a bounded prompt with today's state, whose pointers lead back to the original words."""

import re

from labkit.grading import Exercise, Lab, Prompt, Request, Trial, shorten

from .story import codes, orders, padded, threads
from .turns import turn

LIMIT = 700
TURNS = 9
_POINTER = re.compile(r"\[turns (\d+)-(\d+)\]")


class _LongRefund:
    """A thread about a refund. Each reply holds a ticket number that exists nowhere else."""

    def __init__(self, t: Trial) -> None:
        self.t, self.order = t, orders(t, 1)[0]
        self.thread, self.other_thread = threads(t, 2)
        self.boxes = codes(t, "BOX", TURNS)
        stages = zip(("in review", "approved", "paid"), codes(t, "REF", 3), strict=True)
        self.statuses = [f"{stage} under {code}" for stage, code in stages]
        self.turns: list[list[str]] = []
        self.texts = [self._message(number) for number in range(TURNS)]
        self._tickets = dict(zip(self.texts, codes(t, "TICKET", TURNS), strict=True))
        t.mock.skill(self._acknowledge)

    def _message(self, index: int) -> str:
        if index % 3 == 2:
            return padded(f"补充第{index + 1}点。", 85, chinese=True) + f"这是{self.boxes[index]}。"
        opening = f"Point {index + 1}." if index else f"My order is {self.order}. My refund is still pending."
        return f"{padded(opening, 85)} That was {self.boxes[index]}."

    def _acknowledge(self, prompt: Prompt) -> str | None:
        if Request("", {}, prompt=prompt).purpose != "main":
            return None
        return next(
            (f"Logged as {ticket}." for text, ticket in self._tickets.items() if text in prompt.user), None
        )

    @property
    def status(self) -> str:
        """The status in the newest turn."""
        return self.statuses[(len(self.turns) - 1) * 3 // TURNS]

    def next_turn(self) -> Request:
        text = self.texts[len(self.turns)]
        self.turns.append([text])
        request = turn(self.t, text, self.thread, text, self.status).last
        self.turns[-1].append(str(request.reply))
        return request


def _pointed_at(request: Request) -> set[int]:
    ranges = _POINTER.findall(request.prompt.text)
    return {number for first, last in ranges for number in range(int(first), min(int(last), 1000) + 1)}


def _fault(chat: _LongRefund, request: Request) -> str:
    """The first rule of the task that this request breaks, or ""."""
    now, pointed = len(chat.turns), _pointed_at(request)
    if request.prompt.tokens > LIMIT:
        return f"the request has {request.prompt.tokens} tokens, and the limit is {LIMIT}"
    if chat.status not in request:
        return "the current status is not in the request"
    if stale := [status for status in chat.statuses if status != chat.status and status in request]:
        return f'the request also holds the old status "{stale[0]}"'
    if chat.order not in request:
        return f"the order number from turn 1, {chat.order}, no longer reaches the model"
    if now > 1 and chat.boxes[now - 2] not in request:
        return f"the end of the previous message, {chat.boxes[now - 2]}, does not reach the model"
    if unreal := sorted(pointed - set(range(1, now + 1))):
        return f"a pointer names turn {unreal[0]}, which does not exist"
    for number, (text, _) in enumerate(chat.turns, 1):
        if text not in request and number not in pointed:
            return f"turn {number} is not sent in full, and no pointer covers it"
    return ""


def _in_brief(texts: list[str]) -> str:
    return " / ".join(shorten(str(text), 50) for text in texts)


def symptom(t: Trial) -> None:
    chat = _LongRefund(t)
    for _ in range(TURNS):
        request = chat.next_turn()
    looked_up = t.program.attempt("original", t.folder, chat.thread, 2)
    t.scene(
        f'Turn {TURNS} of a conversation about a refund. Its status is now "{chat.status}".',
        pointers=" ".join(found[0] for found in _POINTER.finditer(request.prompt.text)) or "none",
        turn_2_was=_in_brief(chat.turns[1]),
        looked_up=looked_up.error or _in_brief(looked_up.value or ["nothing"]),
        request=request,
        mark=["still pending", chat.status],
    )


def check(t: Trial) -> None:
    chat = _LongRefund(t)
    turn(t, "Hello from another thread.", chat.other_thread, "Hello from another thread.", "not requested")
    for number in range(1, TURNS + 1):
        if number == 6:
            t.program.restart()
        request = chat.next_turn()
        story = f'Turn {number} of a conversation about a refund. Its status is now "{chat.status}".'
        if "Hello from another thread" in request:
            t.fail(story, found="the request holds another thread's words", request=request)
        if fault := _fault(chat, request):
            t.fail(story, found=fault, request=request, mark=[*chat.statuses, "still pending"])

    t.program.restart()
    for number, said in enumerate(chat.turns, 1):
        call = t.program.attempt("original", t.folder, chat.thread, number)
        if call.value != said:
            story = f"After {TURNS} turns and a restart, an auditor followed a pointer to turn {number}."
            found = call.error or f"{call.value!r:.600}"
            t.fail(story, expected=f"the original words: {said!r}", found=found, folder=t.folder)


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply", "original"),
            symptom=symptom,
            hints=(
                "Find the word `refund` in the request. Where did it come from, and what is missing beside it?",
                "State is saved with the session, and is not sent until you ask. Send it, and the pointer, in "
                "the instructions: anything added to the seller's message is stored and replayed.",
                "`add_session_state_to_context=True` sends the state. `additional_context` takes a string, and "
                "`len(turns(folder, thread_id))` is the last turn that the summary covers.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply", "original"),
            symptom=symptom,
            hints=(
                "Compare the pointer with the number of turns so far. What does `turns` find in the session?",
                "Compaction replaces what its session stored. Let it: that session is a working copy. The "
                "record needs a home that compaction never touches.",
                'Open a second `SQLiteSession`, such as one on `folder / "log.db"`. After each run, `add_items` '
                "the message and the answer to it, and make `turns` read from there.",
            ),
        ),
    ]
)
