"""Lab 16: a request holds distinct, current, sourced passages that this seller may see, in any upload order."""

from collections import defaultdict
from collections.abc import Iterator

from labkit.grading import Exercise, Lab, Prompt, Request, ToolCall, Trial

from ..story import Seller, sellers, threads
from ..turns import turn
from .handbook import (
    QUESTION,
    Upload,
    check_after_restart,
    check_core,
    core_symptom,
    draw_uploads,
    ingest_all,
    passages,
    visible,
)

_IN_CHINESE = "发往德国的锂电池上限是多少？"
_PRIVATE = "What is my private rate for lithium battery toys?"  # It finds the limit's passage too.


class _Helpline:
    """The assistant, what has been uploaded to it so far, and each thread's questions and answers."""

    def __init__(self, t: Trial) -> None:
        t.mock.skill(self._look_up_and_answer)
        self.t, self.uploads = t, list[Upload]()
        owner, self.reader = sellers(t, 2)
        self.owner = Seller(owner.name, self.reader.id.title())  # Their ids differ only in case.
        self.files = draw_uploads(t, self.owner.id)
        self.turns: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        self._question, self._replies = "", 0

    def _look_up_and_answer(self, prompt: Prompt) -> str | list[ToolCall] | None:
        """Use a search tool if there is one. The reply quotes no passage, so it can't carry an old rule forward.

        It repeats the question, which suits a side call that asks for a search query.
        """
        for name, tool in prompt.tools.items():
            parameters = list((tool.get("parameters") or {}).get("properties", {}))
            if "search" in name and parameters and not prompt.called(name):
                return [ToolCall(name, {"query" if "query" in parameters else parameters[0]: self._question})]
        if prompt.schema is not None:
            return None
        self._replies += 1
        return f"Reply no{self._replies}: {self._question.rstrip('?？')}."

    def upload(self, edition: int) -> None:
        new = [upload for upload in self.files.values() if upload["edition"] == edition]
        self.t.program.run(ingest_all, self.t.folder, new)
        self.uploads += new

    def ask(self, seller_id: str, thread: str, text: str) -> list[Request]:
        self._question = text
        with self.t.checking("reply"):
            call = turn(self.t, text, seller_id, thread, text)
        self.turns[thread].append((text, str(call.last.reply)))
        return call.main

    def _passage_faults(self, request: Request, seller_id: str) -> Iterator[tuple[str, str, str]]:
        """A rule that the request breaks, the passage, and how."""
        wanted = visible(self.uploads, seller_id)
        owners = {text: upload["owner"] for upload in self.uploads for text in passages(upload)}
        for text, owner in ((text, owner) for text, owner in owners.items() if text in request):
            if text not in wanted:
                private = owner not in ("", seller_id)
                why = "another seller's private note" if private else "an edition that is no longer in force"
                yield "current", text, f"is from {why}"
        for text, sources in ((text, sources) for text, sources in wanted.items() if text in request):
            if request.count(text) > 1:
                yield "once", text, "is there more than once"
            if not any(source in request for source in sources):
                yield "once", text, "is sent without its source"

    def _thread_faults(self, request: Request, thread: str) -> Iterator[tuple[str, str]]:
        questions = [question for question, _ in self.turns[thread][-3:]]
        if any(request.count(one) - request.count(one, "call") < questions.count(one) for one in questions):
            yield "history", "the seller's last two questions are no longer replayed"
        if any(answer not in request for _, answer in self.turns[thread][-3:-1]):
            yield "history", "the questions are replayed without their answers"
        others = (answer for other, turns in self.turns.items() if other != thread for _, answer in turns)
        if any(answer in request for answer in others):
            yield "apart", "the request holds another thread's turns"

    def require(self, story: str, seller_id: str, thread: str, text: str, needed: str = "") -> None:
        """One turn, held to every rule. `needed` is a file whose first passage answers the question."""
        requests = self.ask(seller_id, thread, text)
        for request in requests:
            for rule, passage, how in self._passage_faults(request, seller_id):
                self.t.fail(story, found=f'"{passage}" {how}', request=request, mark=[passage], broke=rule)
        request = requests[-1]
        if needed and (answer := passages(self.files[needed])[0]) not in request:
            found = "that passage is not sent"
            self.t.fail(story, expected=f'"{answer}"', found=found, request=request, broke="answers")
        for rule, found in self._thread_faults(request, thread):
            self.t.fail(story, found=found, request=request, broke=rule)


def symptom(t: Trial) -> None:
    desk, (thread,) = _Helpline(t), threads(t, 1)
    desk.upload(2023)
    desk.ask(desk.reader.id, thread, QUESTION)
    desk.upload(2026)
    request = desk.ask(desk.reader.id, thread, QUESTION)[-1]
    story = f"{desk.reader.name} asked for the limit, the 2026 edition was uploaded, and they asked again."
    t.scene(story, request=request, mark=["20 Wh", "12 Wh"])


def check(t: Trial) -> None:
    desk, thread = _Helpline(t), f"shop.{threads(t, 1)[0]}"
    reader, owner = desk.reader, desk.owner
    desk.upload(2023)
    desk.require(f"{reader.name} asked for the limit.", reader.id, thread, QUESTION, "batteries-2023.txt")
    desk.upload(2026)
    story = f"{reader.name} asked for the limit, the 2026 edition was uploaded, and they"
    desk.require(f"{story} said thanks.", reader.id, thread, "Thanks.")
    desk.require(f"{story} asked again.", reader.id, thread, QUESTION, "batteries-2026.txt")

    t.program.restart()
    story = f"{owner.name}, who wrote the private note, asked about it in another thread."
    desk.require(story, owner.id, thread.upper(), _PRIVATE, "note-2026.txt")
    story = f"After a restart, {reader.name} asked what {owner.name} had asked."
    desk.require(story, reader.id, thread, _PRIVATE)
    for story in ("{} asked in Chinese, in a second thread.", "{} asked the same question twice."):
        desk.require(story.format(reader.name), reader.id, thread[:-1], _IN_CHINESE, "zh-2026.txt")


LAB = Lab(
    [
        Exercise(
            "core",
            4,
            check_core,
            defines=("ingest",),
            also=(check_after_restart,),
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
