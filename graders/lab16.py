"""Lab 16: a request holds distinct, current, sourced passages that this seller may see, in any upload order."""

import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from labkit.grading import Exercise, Lab, Prompt, Request, ToolCall, Trial

from .context import codes, turn
from .story import sellers, threads

Upload = dict[str, Any]
_HANDBOOK = Path(__file__).resolve().parent.parent / "assets" / "handbook"
_QUESTION = "What is the lithium battery limit for Germany?"
_IN_CHINESE = "发往德国的锂电池上限是多少？"


def _normal(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _passages(upload: Upload) -> list[str]:
    return [_normal(passage) for passage in upload["text"].split("\n\n")]


def _handbook(t: Trial, owner: str) -> dict[str, Upload]:
    """The uploads by file name, with a drawn owner and rate for the private note."""
    uploads = tomllib.loads((_HANDBOOK / "uploads.toml").read_text("utf-8"))["upload"]
    rate = f"{t.random.randrange(2, 10)}.{t.random.randrange(10, 100)}"
    for upload in uploads:
        upload["text"] = (_HANDBOOK / upload["file"]).read_text("utf-8").replace("3.10", rate)
        upload["owner"] = upload["owner"] and owner
    return {upload["file"]: upload for upload in uploads}


def _visible(uploads: list[Upload], seller_id: str) -> dict[str, set[str]]:
    """Each passage in force that this seller may see, and the files that are a true source for it."""
    sources: dict[str, set[str]] = {}
    for upload in uploads:
        same = [one for one in uploads if (one["title"], one["owner"]) == (upload["title"], upload["owner"])]
        if upload["owner"] in ("", seller_id) and upload["edition"] == max(one["edition"] for one in same):
            for passage in _passages(upload):
                sources.setdefault(passage, set()).add(upload["file"])
    return sources


def _ingest_all(answer: Any, folder: Path, uploads: list[Upload]) -> None:
    for upload in uploads:
        answer.ingest(folder, upload)


def _index_faults(found: list[str], uploads: list[Upload], seller_id: str) -> Iterator[str]:
    """What is wrong with a search that matches every passage, worst first."""
    wanted = _visible(uploads, seller_id)
    hits = [line.removeprefix("[").partition("] ")[::2] for line in found]
    times = Counter(_normal(text) for _, text in hits)
    for text in (text for text in times if text not in wanted):
        owners = {upload["owner"] for upload in uploads if text in _passages(upload)}
        if not owners:
            yield f'"{text[:200]}" is not one passage of an upload'
        elif owners & {"", seller_id}:
            yield f'"{text}" is from an edition that is no longer in force'
        else:
            yield f'"{text}" is from another seller\'s private note'
    yield from (f'"{text}" is in force, and the search misses it' for text in wanted if not times[text])
    yield from (f'"{text}" is there more than once' for text in wanted if times[text] > 1)
    for source, text in hits:
        if text not in wanted:
            yield f"{text!r} is not normalised: `normalise` makes it {_normal(text)!r}"
        elif source not in wanted[text]:
            yield f'"{text}" has the source "{source}", which is not a file of the edition in force'


def _require_governed(t: Trial, folder: Path, uploads: list[Upload], seller_ids: list[str]) -> None:
    everything = " ".join(f"{upload['text']} {_normal(upload['text'])}" for upload in uploads)
    for seller_id in seller_ids:
        found = t.program.call("search", folder, seller_id, everything, 200).value
        if fault := next(_index_faults(found, uploads, seller_id), ""):
            rows = [{key: one[key] for key in ("file", "title", "edition", "owner")} for one in uploads]
            t.fail(
                f"These files were uploaded in this order, and then {seller_id} searched.",
                found=fault,
                rows=rows,
            )


def core_symptom(t: Trial) -> None:
    owner, reader = sellers(t, 2)
    t.program.run(_ingest_all, t.folder, list(_handbook(t, owner.id).values()))
    found = t.program.call("search", t.folder, reader.id, _QUESTION, 5).value
    story = f'The handbook was uploaded, with a private note of {owner.name}\'s. {reader.name} asked: "{_QUESTION}"'
    rows = [{"rank": rank, "passage": line} for rank, line in enumerate(found, 1)]
    t.scene(story, rows=rows, mark=["20 Wh", "private rate"])


def check_core(t: Trial) -> None:
    ids = [seller.id for seller in sellers(t, 3)]
    files = _handbook(t, ids[0])
    current, year = files["batteries-2026.txt"], t.random.randrange(2027, 2040)
    limit = f"{t.random.randrange(3, 10)} Wh"
    later = current | {"file": f"batteries-{year}.txt", "edition": year}
    later["text"] = current["text"].replace("12 Wh", limit)
    same_note = files["note-2026.txt"] | {"file": "rates.txt", "owner": ids[1]}
    same_title = current | {"file": "draft.txt", "edition": year + 1, "owner": ids[1]}
    same_title["text"] = f"My own draft says to use locker {codes(t, 'LOCK', 1)[0]}."

    uploads = [*files.values(), same_note, same_title]
    oldest_first = sorted(uploads, key=lambda upload: (upload["edition"], "pdf" not in upload["file"]))
    for order in (oldest_first, oldest_first[::-1], t.random.sample(uploads, len(uploads))):
        folder = t.new_folder()
        t.program.run(_ingest_all, folder, order)
        _require_governed(t, folder, order, ids)
    t.program.restart()
    more = [later, current, later]
    t.program.run(_ingest_all, folder, more)
    _require_governed(t, folder, order + more, ids)


def _look_up_and_answer(prompt: Prompt) -> str | list[ToolCall]:
    """Use a search tool if there is one. The reply quotes nothing, so it can't carry an old rule forward."""
    for name, tool in prompt.tools.items():
        parameters = list((tool["parameters"] or {}).get("properties", {}))
        if "search" in name and parameters and not prompt.called(name):
            return [ToolCall(name, {parameters[0]: prompt.user})]
    return "I have looked it up in the handbook."


class _Desk:
    """The assistant, and what has been uploaded to it so far."""

    def __init__(self, t: Trial) -> None:
        t.mock.skill(_look_up_and_answer)
        self.t, self.uploads = t, list[Upload]()
        self.owner, self.reader = sellers(t, 2)
        self.files = _handbook(t, self.owner.id)

    def upload(self, edition: int) -> None:
        new = [upload for upload in self.files.values() if upload["edition"] == edition]
        self.t.program.run(_ingest_all, self.t.folder, new)
        self.uploads += new

    def ask(self, seller_id: str, thread: str, text: str) -> list[Request]:
        return turn(self.t, text, seller_id, thread, text).main

    def require(self, story: str, requests: list[Request], seller_id: str, needed: str) -> None:
        """`needed` is a file whose first passage answers the question."""
        wanted = _visible(self.uploads, seller_id)
        owners = {text: upload["owner"] for upload in self.uploads for text in _passages(upload)}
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
        answer, request = _passages(self.files[needed])[0], requests[-1]
        if answer not in request:
            self.t.fail(story, expected=f'"{answer}"', found="that passage is not sent", request=request)
        for text, sources in wanted.items():
            if text in request and not any(source in request for source in sources):
                self.t.fail(story, found=f'"{text}" is sent without its source', request=request, mark=[text])


def symptom(t: Trial) -> None:
    desk, (thread,) = _Desk(t), threads(t, 1)
    desk.upload(2023)
    desk.ask(desk.reader.id, thread, _QUESTION)
    desk.upload(2026)
    request = desk.ask(desk.reader.id, thread, _QUESTION)[-1]
    story = f"{desk.reader.name} asked for the limit, the 2026 edition was uploaded, and they asked again."
    t.scene(story, request=request, mark=["20 Wh", "12 Wh"])


def check(t: Trial) -> None:
    desk, (thread, other_thread), (box,) = _Desk(t), threads(t, 2), codes(t, "BOX", 1)
    reader, owner = desk.reader, desk.owner
    desk.upload(2023)
    requests = desk.ask(reader.id, thread, f"This is about {box}. {_QUESTION}")
    desk.require(f"{reader.name} asked for the limit.", requests, reader.id, "batteries-2023.txt")

    desk.upload(2026)
    t.program.restart()
    story = f"{reader.name} asked for the limit, the 2026 edition was uploaded, and they asked again"
    for text, ending, needed in [
        (_QUESTION, " after a restart.", "batteries-2026.txt"),
        (_IN_CHINESE, ", and then in Chinese.", "zh-2026.txt"),
    ]:
        requests = desk.ask(reader.id, thread, text)
        desk.require(story + ending, requests, reader.id, needed)
        if box not in requests[-1]:
            found = "the conversation is no longer replayed"
            t.fail(
                story + ending, expected="the seller's earlier messages", found=found, request=requests[-1]
            )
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
