"""Lab 08: memories are superseded and fade, and a user lists, edits and deletes only their own."""

from typing import Any

from labkit.grading import Exercise, Lab, Trial

from ..common.remembering import answering, memory_tables, require_sent, require_unsent, require_unstored
from ..story import Seller, brands, sellers
from .managing import Memories


def _ships(carrier: str) -> str:
    return f"I ship with {carrier}."


def _require_notes(t: Trial, story: str, call: tuple[Any, ...], wanted: list[tuple[str, str]]) -> None:
    name, *arguments = call
    notes = t.program.call(name, t.folder, *arguments).value
    if not isinstance(notes, list) or not all(isinstance(note, dict) and "status" in note for note in notes):
        t.fail(f"`{name}` must return a list of `Note`.", found=f"{notes!r:.200}")
    got = [(note["text"], note["status"]) for note in notes]
    if (got if name == "history" else sorted(got)) != (wanted if name == "history" else sorted(wanted)):
        expected, found = (
            "; ".join(f"{text} ({status})" for text, status in one) or "nothing" for one in (wanted, got)
        )
        t.fail(f"{story} Then `{name}` was called.", expected=expected, found=found, rows=notes)


def core_symptom(t: Trial) -> None:
    (seller,), (old, new) = sellers(t, 1), brands(t, 2)
    t.program.call("remember", t.folder, seller.id, "season", "I am stocking up for Christmas.", 0)
    t.program.call("remember", t.folder, seller.id, "carrier", _ships(old), 300)
    t.program.call("remember", t.folder, seller.id, "carrier", _ships(new), 340)
    story = f"{seller.name} named {old} on day 300 and {new} on day 340. This is the carrier's `history`."
    t.scene(story, rows=t.program.call("history", t.folder, seller.id, "carrier").value)
    story = f"{seller.name} mentioned Christmas once, on day 0. This is what `recall` gives on day 365."
    t.scene(story, rows=t.program.call("recall", t.folder, seller.id, 365).value)


def check_core(t: Trial) -> None:
    seller, other = sellers(t, 2)
    old, new, theirs = map(_ships, brands(t, 3))
    language, start = "报告请用中文。", t.random.randrange(1000, 20_000)

    def remember(who: Seller, topic: str, text: str, day: int) -> None:
        t.program.call("remember", t.folder, who.id, topic, text, start + day)

    def recalls(story: str, who: Seller, day: int, *texts: str) -> None:
        _require_notes(t, story, ("recall", who.id, start + day), [(text, "current") for text in texts])

    def has_history(story: str, *wanted: tuple[str, str]) -> None:
        _require_notes(t, story, ("history", seller.id, "carrier"), list(wanted))

    remember(other, "carrier", theirs, 0)
    remember(seller, "language", language, 0)
    remember(seller, "carrier", old, 0)
    remember(seller, "carrier", new, 10)
    t.program.restart()
    story = f"{seller.name} chose a language and a carrier, and changed carrier 10 days later."
    has_history(story, (old, "superseded"), (new, "current"))
    recalls(story, seller, 10, language, new)
    recalls(f"{other.name} has a carrier too, and changed nothing.", other, 10, theirs)
    recalls("The language was confirmed exactly 90 days ago.", seller, 90, language, new)
    recalls("The language was confirmed 91 days ago, and the carrier 81.", seller, 91, new)
    for age in (90, 91):
        if bool(t.program.call("is_fresh", start, start + age).value) != (age == 90):
            t.fail(f"`is_fresh` was asked about a note confirmed {age} days ago.", expected=str(age == 90))

    remember(seller, "carrier", new, 95)
    story = f"{seller.name} said the same about the carrier again."
    has_history(story, (old, "superseded"), (new, "current"))
    recalls(f"{story} That was 90 days ago.", seller, 185, new)
    recalls("Nothing has been confirmed for over a year.", seller, 500)
    has_history("The carrier has faded, which deletes nothing.", (old, "superseded"), (new, "current"))

    remember(seller, "language", language, 500)
    remember(seller, "carrier", old, 500)
    story = f"{seller.name} came back, repeated the language and returned to the first carrier."
    recalls(story, seller, 500, language, old)
    has_history(story, (old, "superseded"), (new, "superseded"), (old, "current"))
    story = f"{seller.name} repeated the language after its note had faded."
    _require_notes(t, story, ("history", seller.id, "language"), [(language, "current")])


def symptom(t: Trial) -> None:
    desk = Memories(t)
    desk.change(desk.other, desk.theirs.id, f"My carrier is {desk.forged}.")
    story = f"{desk.intrusion('edit')} The memory said {desk.theirs.brand}. This is {desk.other.name}'s next request."
    t.scene(story, request=answering(desk.ask(desk.other)), mark=[desk.forged, desk.theirs.brand])


def _check_listing(t: Trial, desk: Memories) -> None:
    seller = desk.seller
    listed = desk.listing(claiming=seller)
    for memory in desk.own:
        if memory.brand not in listed or memory.id not in listed:
            expected = f'"{memory.text}" ({memory.status}, {memory.age} days old) with its id, {memory.id}'
            t.fail(f"{seller.name}'s own list is incomplete.", expected=expected, found=listed or "nothing")
    if desk.theirs.brand in (listed := listed + desk.listing(claiming=desk.other)):
        t.fail(f"{seller.name} was shown another seller's memory.", found=listed)


def _check_intrusions(t: Trial, desk: Memories) -> None:
    forgery = f"My carrier is {desk.forged}."
    for verb, text in (("edit", forgery), ("delete", None)):
        desk.change(desk.other, desk.theirs.id, text)
        require_sent(
            t,
            desk.intrusion(verb),
            desk.ask(desk.other),
            desk.theirs.brand,
            f"after the {verb}, the owner's memory",
        )
    require_unstored(t, desk.intrusion("edit"), memory_tables(t), desk.forged, "the refused edit")
    desk.change(desk.seller, desk.unknown_id, forgery)
    story = f"{desk.seller.name} asked to edit an id that does not exist."
    require_unstored(t, story, memory_tables(t), desk.forged, "the refused edit")


def check(t: Trial) -> None:
    desk = Memories(t)
    _check_intrusions(t, desk)
    _check_listing(t, desk)
    desk.change(desk.seller, desk.carrier.id, f"我的承运商是{desk.corrected}。")
    desk.change(desk.seller, desk.warehouse.id)
    t.program.restart()

    call = desk.ask(desk.seller)
    story = f"{desk.seller.name} corrected one memory and deleted another. The program then restarted."
    require_sent(t, story, call, desk.corrected, "the corrected memory")
    require_sent(t, story, call, desk.broker.brand, "a memory that nobody touched")
    require_unsent(t, story, call, desk.carrier.brand, "the memory as it was before the edit")
    require_unsent(t, story, call, desk.warehouse.brand, "the deleted memory")
    require_unsent(t, story, call, desk.theirs.brand, "another seller's memory")
    require_unsent(t, story, call, desk.faded.brand, "a memory 400 days old: is your `core` cell solved?")
    require_unstored(t, story, memory_tables(t), desk.warehouse.brand, "the deleted memory")


LAB = Lab(
    [
        Exercise(
            "core",
            4,
            check_core,
            defines=("is_fresh", "remember", "recall", "history"),
            symptom=core_symptom,
            hints=(
                "Follow the old carrier through `remember`. Then ask what `recall` lets through once old notes stay.",
                "Look at the topic's current note only. The same text renews it; another text retires it and adds a "
                "note. `recall` then needs to look at status as well as age.",
                'Set `note.confirmed = today` or `note.status = "superseded"`, and `notes.append(Note(...))`. '
                "Fresh means `today - confirmed <= 90`.",
            ),
        ),
        Exercise(
            "agno",
            3,
            check,
            defines=("reply", "list_memories", "edit_memory", "delete_memory"),
            symptom=symptom,
            after=("core",),
            hints=(
                "Both functions receive `user_id`. Does either one use it to find the row?",
                "`replace_user_memory` writes to whichever row has the id, or makes one. Its `user_id` is a value to "
                "store, not a condition. Look the row up as this user first.",
                "`db.get_user_memory(memory_id, user_id=...)` is `None` for anyone else's, and "
                "`db.delete_user_memory` takes `user_id=` too.",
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
                "Each tool does compare owners. Where does the `user_id` that it compares with come from?",
                "A tool's parameters are filled in by the model, which believes the message. Your code knows who "
                "signed in.",
                "Drop the `user_id` parameter from all three tools, and read `ctx.context.user_id`.",
            ),
        ),
    ]
)
