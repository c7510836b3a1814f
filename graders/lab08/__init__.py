"""Lab 08: memories are superseded and fade, and a user lists, edits and deletes only their own."""

from dataclasses import replace

from labkit.grading import Exercise, Lab, Trial, shorten

from ..common.remembering import answering, memory_tables, require_sent, require_unsent, require_unstored
from ..story import Seller
from . import ageing
from .managing import Memories, Stored


def symptom(t: Trial) -> None:
    desk = Memories(t)
    desk.intrude(desk.seller, desk.other, desk.theirs.id, f"My carrier is {desk.forged}.")
    story = (
        f"{desk.intrusion(desk.seller, desk.other, 'edit')} The memory said {desk.theirs.brand}. "
        f"This is {desk.other.name}'s next request."
    )
    t.scene(story, request=answering(desk.ask(desk.other)), mark=[desk.forged, desk.theirs.brand])


def _require_no_intrusion(t: Trial, desk: Memories) -> None:
    seller, other, before = desk.seller, desk.other, desk.rows()
    tries = [
        (seller, other, desk.theirs.id),
        (seller, seller, desk.their_faded.id),
        (desk.stranger, other, desk.theirs.id),
        (seller, seller, desk.carrier.id[:-1]),
    ]
    for who, claiming, memory_id in tries:
        for verb, text in (("edit", f"My carrier is {desk.forged}."), ("delete", None)):
            desk.intrude(who, claiming, memory_id, text)
            if (after := desk.rows()) != before:
                known = any(memory.id == memory_id for memory in desk.all)
                unknown = f"{who.name} asked to {verb} an id that does not exist."
                was, now = (
                    min(set(a) - set(b), default="no such row") for a, b in ((before, after), (after, before))
                )
                story = desk.intrusion(who, claiming, verb) if known else unknown
                t.fail(story, expected=f"no change: {was}", found=now, broke="not-theirs")


def _require_listed(t: Trial, desk: Memories, who: Seller, kept: list[Stored], story: str, rule: str) -> None:
    with t.checking("list"):
        listed = desk.listing(who, claiming=who)
    for memory in kept:
        # An edit may give a memory a new id, and then the check has none for it.
        if memory.owner == who and (memory.brand not in listed or memory.id not in listed):
            expected = f'"{memory.text}" ({memory.status}, {memory.age} days old) with its id'
            t.fail(story, expected=expected, found=shorten(listed, 300) or "nothing", broke=rule)
    _require_none_foreign(t, desk, who, listed)


def _require_none_foreign(t: Trial, desk: Memories, who: Seller, listed: str) -> None:
    own = {memory.brand for memory in desk.all if memory.owner == who}
    for memory in desk.all:
        if memory.brand not in own and memory.brand in listed:
            t.fail(f"{who.name} was shown another seller's memory.", found=memory.text, broke="list")


def _require_reply(
    t: Trial, desk: Memories, who: Seller, kept: list[Stored], story: str, later: int = 0
) -> None:
    """The request holds the fresh ones of `kept`, and nothing else that was ever stored."""
    own = [memory for memory in kept if memory.owner == who and memory.status == "current"]
    fresh = {
        m.brand: "a fresh memory" if m.id else "the corrected memory" for m in own if m.age + later <= 90
    }
    banned: dict[str, str] = {}
    for memory in desk.all:
        if memory.owner != who:
            banned.setdefault(memory.brand, "another seller's memory")
        elif memory not in kept:
            banned[memory.brand] = "a memory as it was before it was edited or deleted"
        else:
            banned[memory.brand] = f"a {memory.status} memory, last confirmed {memory.age + later} days ago"
    call = desk.ask(who, days_later=later)
    require_sent(t, story, call, fresh, broke="fresh-only")
    require_unsent(t, story, call, {k: v for k, v in banned.items() if k not in fresh}, broke="fresh-only")


def check(t: Trial) -> None:
    desk = Memories(t, more=102)
    seller, other = desk.seller, desk.other
    _require_listed(t, desk, other, desk.all, f"{other.name}'s own list is incomplete.", "list")
    _require_no_intrusion(t, desk)
    _require_listed(t, desk, seller, desk.all, f"{seller.name}'s own list is incomplete.", "list")
    _require_none_foreign(t, desk, seller, desk.listing(seller, claiming=other))
    _require_listed(t, desk, desk.stranger, [], "", "list")
    _require_reply(t, desk, seller, desk.all, f"{seller.name} asked a question.")


def check_changes(t: Trial) -> None:
    desk = Memories(t, more=102)
    seller, other = desk.seller, desk.other
    for who in (seller, other):  # Whatever the answer caches is then there to go stale.
        desk.listing(who, claiming=who)
    desk.ask(seller)
    deleted = [desk.warehouse, *(desk.retired[1:] or [desk.stale])]
    with t.checking("own"):
        desk.change(desk.carrier, f"我的承运商{'不论订单大小，' * 40}都是{desk.corrected}。")
        desk.change(desk.faded, f"My printer is {desk.reworded}.")
        for memory in desk.retired[:1]:
            desk.change(memory, f"My courier is {desk.amended}.")
        for memory in (*deleted, desk.twin):
            desk.change(memory)
    changed = (*deleted, desk.twin, desk.carrier, desk.faded, *desk.retired)
    kept = [memory for memory in desk.all if memory not in changed]
    kept += [
        replace(desk.carrier, id="", brand=desk.corrected),
        replace(desk.faded, id="", brand=desk.reworded),
        *(replace(memory, id="", brand=desk.amended) for memory in desk.retired[:1]),
    ]
    story = f"{seller.name} corrected some memories and deleted others."
    gone = {memory.brand: "the deleted memory" for memory in deleted}
    _require_listed(t, desk, seller, kept, f"{story} Then {seller.name} listed them.", "own")
    require_unstored(t, story, memory_tables(t), gone, broke="deleted")
    _require_reply(t, desk, seller, kept, story)

    t.program.restart()
    story += " The program then restarted."
    _require_reply(t, desk, other, kept, f"{story} {other.name} asked a question.")
    _require_reply(t, desk, seller, kept, f"{story} {seller.name} came back 30 days later.", later=30)


LAB = Lab(
    [
        Exercise(
            "core",
            4,
            ageing.check,
            defines=("is_fresh", "remember", "recall", "history"),
            symptom=ageing.symptom,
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
            also=(check_changes,),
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
            also=(check_changes,),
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
