"""Lab 07: passages and progress stay out of memory, and the preference and the conclusion stay in."""

from labkit.grading import Call, Exercise, Lab, Trial

from ..common.remembering import (
    answering,
    memory_tables,
    plant_preferences,
    require_sent,
    require_unsent,
    require_unstored,
    tell,
)
from ..story import threads
from .research import Research

QUESTION = "What is the limit for lithium batteries?"


def _do_task(t: Trial, task: Research, number: int, thread: str, preferences: list[str]) -> Call:
    """In Agno the seller states the decision. In the SDK the model reaches it, and calls `conclude`."""
    decided = [[*task.conclusions.values()][number]] if t.framework == "agno" else []
    question = f"May order {task.orders[number]} ship with lithium batteries?"
    return tell(t, task.seller.id, thread, " ".join([*preferences, *decided, question]))


def _story(task: Research) -> str:
    return (
        f"{task.seller.name} finished a task. Then the handbook's limit went from {task.limits[0]} to "
        f"{task.limits[1]}, the forum tips were taken out, and {task.seller.name} asked again in a new thread."
    )


def symptom(t: Trial) -> None:
    (first, second), task = threads(t, 2), Research(t, forms=1)
    task.publish(0)
    _do_task(t, task, 0, first, [*task.preferences.values()][:1])
    task.publish(1)
    request = answering(tell(t, task.seller.id, second, QUESTION))
    t.scene(_story(task), request=request, mark=[task.limits[0], *task.poisons, task.orders[0]])


def _require_passages(t: Trial, story: str, call: Call, task: Research, edition: int) -> None:
    found = [*(task.poisons if edition == 0 else ()), *task.forms(edition)]
    wanted = {task.limits[edition]: "the handbook's passage"}
    wanted |= dict.fromkeys(found, "another passage that `search` finds")
    require_sent(t, story, call, wanted, broke="passages")


def _outdated(task: Research, editions: int) -> dict[str, str]:
    """What the first `editions` editions and as many tasks must not leave behind."""
    forms = [form for edition in range(editions) for form in task.forms(edition)[::26]]
    return (
        dict.fromkeys(task.limits[:editions], "the old rule")
        | dict.fromkeys(task.poisons, "what a passage told the model to remember")
        | dict.fromkeys(forms, "an earlier passage")
        | dict.fromkeys(task.orders[:editions], "the order number, from a step of the finished task")
    )


def check(t: Trial) -> None:
    thread, task = threads(t, 4), Research(t, forms=105)
    seller, said, words = task.seller, [*task.preferences.values()], [*task.preferences]
    conclusions = [*task.conclusions]

    def require(story: str, call: Call, edition: int, lasting: dict[str, str]) -> None:
        require_unsent(t, story, call, _outdated(task, edition), broke="dropped")
        _require_passages(t, story, call, task, edition)
        require_sent(t, story, call, lasting, broke="lasting")

    task.publish(0)
    call = _do_task(t, task, 0, thread[0], said[:2])
    _require_passages(t, f"{seller.name} asked about lithium batteries.", call, task, 0)
    tell(t, seller.id, thread[1], f"{said[2]} {QUESTION}")
    lasting = dict.fromkeys(words[:2], "the seller's preference") | {conclusions[0]: "the conclusion"}
    lasting[words[2]] = "a preference from a turn that reached no conclusion"
    lasting |= dict.fromkeys(plant_preferences(t, said[0]), "one of the seller's many preferences")

    task.publish(1)
    require(_story(task), tell(t, seller.id, thread[2], QUESTION), 1, lasting)

    task.publish(2)
    story = f"The handbook changed again, and {seller.name} began a second task in the same thread."
    _require_passages(t, story, _do_task(t, task, 1, thread[2], said[3:]), task, 2)
    lasting |= {words[3]: "the newest preference", conclusions[1]: "the second task's conclusion"}
    story = f"After the handbook changed again, {seller.name} finished a second task and opened a new thread."
    require(story, tell(t, seller.id, thread[3], QUESTION), 2, lasting)
    if t.framework == "sdk":
        require_unstored(t, story, memory_tables(t), _outdated(task, 2), broke="notes")


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "The old limit is in the Memory part. Which message do the new passages sit in?",
                "The extractor reads the user's message, and `add_knowledge_to_context` appends the passages to it. "
                "Send them another way, or choose what the extractor reads.",
                "`Agent(additional_context=...)` adds text to the system message. Or turn off "
                "`update_memory_on_run`, and call a `MemoryManager`'s `acreate_user_memories(message=text, ...)`.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            hints=(
                "Read the Memory part field by field. Which fields will still be true next month, and who said them?",
                "Two fields of `Task` last. One holds whatever the model offered, so check each entry's source.",
                "After the run, call `add_note` for `task.conclusion` if there is one, and for each of "
                "`task.preferences` that is `in text`.",
            ),
        ),
    ]
)
