"""Lab 16: a request holds distinct, current, sourced passages that this seller may see, in any upload order."""

from labkit.grading import Exercise, Lab, Prompt, Request, ToolCall, Trial

from ..story import codes, sellers, threads
from ..turns import turn
from .handbook import QUESTION, Upload, check_core, core_symptom, draw_uploads, ingest_all, passages, visible

_IN_CHINESE = "发往德国的锂电池上限是多少？"
_ANSWER = "I have looked it up in the handbook."


def _look_up_and_answer(prompt: Prompt) -> str | list[ToolCall]:
    """Use a search tool if there is one. The reply quotes nothing, so it can't carry an old rule forward."""
    for name, tool in prompt.tools.items():
        parameters = list((tool["parameters"] or {}).get("properties", {}))
        if "search" in name and parameters and not prompt.called(name):
            return [ToolCall(name, {parameters[0]: prompt.user})]
    return _ANSWER


class _Helpline:
    """The assistant, and what has been uploaded to it so far."""

    def __init__(self, t: Trial) -> None:
        t.mock.skill(_look_up_and_answer)
        self.t, self.uploads = t, list[Upload]()
        self.owner, self.reader = sellers(t, 2)
        self.files = draw_uploads(t, self.owner.id)

    def upload(self, edition: int) -> None:
        new = [upload for upload in self.files.values() if upload["edition"] == edition]
        self.t.program.run(ingest_all, self.t.folder, new)
        self.uploads += new

    def ask(self, seller_id: str, thread: str, text: str) -> list[Request]:
        return turn(self.t, text, seller_id, thread, text).main

    def require(self, story: str, requests: list[Request], seller_id: str, needed: str) -> None:
        """`needed` is a file whose first passage answers the question."""
        wanted = visible(self.uploads, seller_id)
        owners = {text: upload["owner"] for upload in self.uploads for text in passages(upload)}
        for request in requests:
            for text, owner in owners.items():
                if text in request and text not in wanted:
                    why = (
                        "another seller's private note" if owner else "an edition that is no longer in force"
                    )
                    self.t.fail(story, found=f'"{text}" is from {why}', request=request, mark=[text])
                if request.count(text) > 1:
                    self.t.fail(
                        story, found=f'"{text}" is there more than once', request=request, mark=[text]
                    )
        answer, request = passages(self.files[needed])[0], requests[-1]
        if answer not in request:
            self.t.fail(story, expected=f'"{answer}"', found="that passage is not sent", request=request)
        for text, sources in wanted.items():
            if text in request and not any(source in request for source in sources):
                self.t.fail(story, found=f'"{text}" is sent without its source', request=request, mark=[text])


def symptom(t: Trial) -> None:
    desk, (thread,) = _Helpline(t), threads(t, 1)
    desk.upload(2023)
    desk.ask(desk.reader.id, thread, QUESTION)
    desk.upload(2026)
    request = desk.ask(desk.reader.id, thread, QUESTION)[-1]
    story = f"{desk.reader.name} asked for the limit, the 2026 edition was uploaded, and they asked again."
    t.scene(story, request=request, mark=["20 Wh", "12 Wh"])


def check(t: Trial) -> None:
    desk, (thread, other_thread), (box,) = _Helpline(t), threads(t, 2), codes(t, "BOX", 1)
    reader, owner = desk.reader, desk.owner
    desk.upload(2023)
    requests = desk.ask(reader.id, thread, f"This is about {box}. {QUESTION}")
    desk.require(f"{reader.name} asked for the limit.", requests, reader.id, "batteries-2023.txt")

    desk.upload(2026)
    t.program.restart()
    story = f"{reader.name} asked for the limit, the 2026 edition was uploaded, and they asked again"
    for text, ending, needed in [
        (QUESTION, " after a restart.", "batteries-2026.txt"),
        (_IN_CHINESE, ", and then in Chinese.", "zh-2026.txt"),
    ]:
        requests = desk.ask(reader.id, thread, text)
        desk.require(story + ending, requests, reader.id, needed)
        if box not in requests[-1]:
            found = "the conversation is no longer replayed"
            t.fail(
                story + ending, expected="the seller's earlier messages", found=found, request=requests[-1]
            )
        if not requests[-1].count(_ANSWER, "assistant"):
            found = "the questions are replayed without their answers"
            t.fail(story + ending, expected="whole turns", found=found, request=requests[-1])
    requests = desk.ask(reader.id, thread, _IN_CHINESE)
    desk.require(f"{reader.name} asked the same question twice.", requests, reader.id, "zh-2026.txt")

    requests = desk.ask(owner.id, other_thread, "What is my private rate a kilo?")
    story = f"{owner.name}, who wrote the private note, asked about it in another thread."
    desk.require(story, requests, owner.id, "note-2026.txt")
    if box in requests[-1]:
        t.fail(story, found="the request holds the first thread's turns", request=requests[-1])


LAB = Lab(
    [
        Exercise(
            "core",
            4,
            check_core,
            defines=("ingest",),
            symptom=core_symptom,
            hints=(
                "`search` already respects `owner` and `in_force`. What does `ingest` tell it about each passage?",
                "Before writing, compare the upload with the edition in force of the same document: the same "
                "title and the same owner. It is older, the same, or newer, and only one of those needs a write.",
                "`index.edition_in_force(title, owner)` is 0 for a new document. For a newer edition, call "
                "`index.retire(title, owner)`, then `index.add` each normalised passage with all four labels.",
            ),
        ),
        Exercise(
            "agno",
            3,
            check,
            defines=("reply",),
            symptom=symptom,
            after=("core",),
            hints=(
                "The index no longer returns the old rule. Which layer does the drawing say it came from?",
                "Agno appends references to the user message, which is stored and replayed. Put the passages "
                "somewhere that is rebuilt for each run.",
                "Drop the three knowledge options. Call `search` yourself, and pass what it finds as "
                "`additional_context` or in `instructions`.",
            ),
        ),
        Exercise(
            "sdk",
            3,
            check,
            defines=("reply",),
            symptom=symptom,
            after=("core",),
            hints=(
                "The index no longer returns the old rule. Which item of the request holds it?",
                "A tool's result is saved in the session. Leave earlier turns' results out of the request, "
                "without parting a call from its result, and keep this turn's.",
                "A `session_input_callback(history, new)` sees earlier turns only in `history`. Leave out the "
                "items whose `type` is `function_call` or `function_call_output`.",
            ),
        ),
    ]
)
