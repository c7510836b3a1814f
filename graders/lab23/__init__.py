"""Lab 23: the courier gets the order's number and nothing of its billing record, and keeps the thread."""

from labkit.grading import Exercise, Lab, ToolCall, Trial

from ..story import threads
from .small_talk import small_talk
from .switchboard import Switchboard

_DELEGATE = ToolCall("delegate_task_to_member", {"member_id": "courier", "task": "Book a courier."})
_TO_COURIER = [_DELEGATE, ToolCall("transfer_to_courier")]


def _look_up(order: str) -> list[ToolCall]:
    return [ToolCall("look_up", {"order": order})]


def _book(order: str) -> list[ToolCall]:
    return [ToolCall("book", {"order": order})]


def symptom(t: Trial) -> None:
    board, (thread,) = Switchboard(t), threads(t, 1)
    order = board.billing.orders[0]
    board.play(thread, f"Where is the money for {order} going?", _look_up(order))
    requests = board.play(thread, "Please send a courier.", _TO_COURIER, _book(order))
    request = next((one for one in requests if "book" in one.prompt.tools), requests[-1])
    story = f"A seller asked about {order}, and then for a courier. This is the courier's request."
    t.scene(story, request=request, mark=board.billing.facts[order])


def _two_records(t: Trial) -> None:
    board, (thread,) = Switchboard(t), threads(t, 1)
    first, second, *_ = board.billing.orders
    story = "A seller asked about an order. The next message had another one looked up and booked."
    board.say(story, thread, f"Where is the money for {first} going?", _look_up(first))
    text = f"Look at {second}, and send a courier for it."
    board.say(story, thread, text, _look_up(second), _TO_COURIER, _book(second))


def check(t: Trial) -> None:
    board, (thread,) = Switchboard(t), threads(t, 1)
    other, empty = f"{thread}.2", thread.upper()
    first, second, third, theirs = board.billing.orders
    sdk = t.framework == "sdk"
    to_desk = [[ToolCall("transfer_to_desk")]] if sdk else []

    story = "A seller asked about an order, and then for a courier."
    board.say(story, thread, f"Where is the money for {first} going?", _look_up(first))
    requests = board.say(story, thread, "Please send a courier.", _TO_COURIER, _book(first))
    board.require_desk_recalls(story, requests, first)

    story = "In a new thread, another seller had an order looked up and booked in one message."
    board.say(story, other, f"查一下 {theirs}，再叫快递。", _look_up(theirs), _TO_COURIER, _book(theirs))

    t.program.restart()
    story = "After a restart, the first seller wrote again about the courier."
    board.say(story, thread, "Make it Friday.", *([] if sdk else [_TO_COURIER]), speaker="courier")

    story = "The seller asked about two more orders, talked of other things, and then asked for a courier."
    text = f"Now look at {second}, and then at {third}."
    board.say(story, thread, text, *to_desk, _look_up(second), _look_up(third), speaker="courier")
    requests = board.say(story, thread, f"Carton 1 of {first} is sealed.")  # Named, and not looked up.
    board.require_desk_recalls(story, requests, third)
    small_talk(board, story, thread)
    t.program.restart()
    board.say(story, thread, "Send a courier for that last one.", _TO_COURIER, _book(third))

    story = "The seller had an earlier order looked up again, and a different one booked."
    text = f"Look at {second} again, and send a courier for {first}."
    board.say(story, thread, text, *to_desk, _look_up(second), _TO_COURIER, _book(first), speaker="courier")
    story += " Then the desk and the courier each had a question."
    requests = board.say(
        story, thread, "Is it paid? And when do they come?", *to_desk, _TO_COURIER, speaker="courier"
    )
    board.require_desk_recalls(story, requests, second)

    story = "In a third thread, a seller asked for a courier before any order was looked up."
    with t.checking("reply"):
        requests = board.say(story, empty, "Do you have couriers?", _TO_COURIER)
    if not any("book" in request.prompt.tools for request in requests):  # A team swallows a member's error.
        t.fail(story, found="the courier made no request", request=requests[-1], broke="reply")


LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            also=(_two_records,),
            hints=(
                "Read the courier's instructions in the drawing. Which part did you write, and which did the team add?",
                "No switch sends one key of the state. Turn the switch off, and pick the key in code.",
                "A member's `instructions` may be a function of `run_context`, whose `session_state` is the team's.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply",),
            symptom=symptom,
            also=(_two_records,),
            hints=(
                "The tool's result is gone from the drawing, and the account is still there. Who said it?",
                "Filter every request of the courier's, by what may pass: the seller's words, and its own `book` "
                "calls with their results. And a dictionary does not survive a restart.",
                "`RunConfig(call_model_input_filter=...)` gets `data.agent` and `data.model_data.input`. A call "
                "and its result share a `call_id`. `save` can keep `result.last_agent.name`.",
            ),
        ),
    ]
)
