"""Lab 02: each pair of user and thread is a conversation of its own, whatever the two ids hold."""

from labkit.grading import Exercise, Lab, Trial

from ..common.conversations import QUESTION, Chat, Conversations
from ..story import orders, sellers, threads
from ..turns import say
from . import keys


def symptom(t: Trial) -> None:
    (one, two), (thread, second), numbers = sellers(t, 2), threads(t, 2), orders(t, 3)
    chats = [
        Chat(one.id, thread, numbers[0]),
        Chat(two.id, thread, numbers[1]),
        Chat(one.id, second, numbers[2]),
    ]
    for chat in chats:
        say(t, chat.user, chat.thread, f"My order number is {chat.order}.")
    t.scene(
        f"Three conversations were each given an order number. Then {one.name} asked for it in the first. "
        f"Only {numbers[0]} belongs in the request.",
        rows=[{"user_id": chat.user, "thread_id": chat.thread, "order number": chat.order} for chat in chats],
        request=say(t, one.id, thread, QUESTION).last,
        folder=t.folder,
        mark=numbers[1:],
    )


def check(t: Trial) -> None:
    (one, two, three), (thread, second) = sellers(t, 3), threads(t, 2)
    talks, name = Conversations(t), three.name.lower()

    story = f"{one.name} gave an order number in each of two threads."
    plain = talks.open(story, (one.id, thread), (one.id, second))
    talks.leak = "same-thread"
    story = f"{one.name} and {two.name} each gave an order number, in threads that have the same id."
    plain += talks.open(story, (two.id, thread))
    talks.ask(f"{story} Then each asked for it.", plain[0], plain[2])

    talks.leak = "apart"
    talks.go_on(f"{one.name} went on writing in the first thread.", plain[0], 3)
    joint = keys.find_joint(t, talks, plain[0], (three.id, second))
    with t.checking("any-id"):
        story = "Two conversations have ids that differ, but read the same once they are joined."
        pairs = [(one.id, second), (second, one.id), *keys.twins(name, joint)]
        if not joint.seen:
            pairs += keys.splits(f"{name}-shop")
        talks.ask(story, *keys.not_plainly_apart(t.folder, talks.open(story, *pairs)))
        talks.leak = "exact-ids"
        talks.open("A seller with a Chinese id has the threads `007` and `7`.", *keys.NUMBERED)
    _after_a_restart(t, talks, plain[0], plain[2])
    talks.require_in_folder(plain[0])


def check_lookalikes(t: Trial) -> None:
    (one, two), (thread, second) = sellers(t, 2), threads(t, 2)
    talks = Conversations(t)
    (plain,) = talks.open(f"{one.name} gave an order number.", (one.id, thread))
    joint = keys.find_joint(t, talks, plain, (two.id, second))
    talks.leak = "exact-ids"
    with t.checking("any-id"):
        story = "Some ids differ only in letter case, punctuation, spaces, accents or Chinese characters."
        by_thread = talks.open(story, *((one.id, alike) for alike in keys.lookalikes("stock", joint)))
        by_user = talks.open(story, *((alike, thread) for alike in keys.lookalikes(two.name.lower(), joint)))
        talks.ask(story, *keys.not_plainly_apart(t.folder, by_user))
    _after_a_restart(t, talks, by_user[-1], by_thread[-1])


def _after_a_restart(t: Trial, talks: Conversations, *chats: Chat) -> None:
    t.program.restart()
    talks.leak = talks.loss = "restart"
    talks.ask("The program restarted, and the sellers asked for their order numbers.", *chats)


_ONE_TO_ONE = (
    "Build the id from both, so that you could get both back from it. `json.dumps` of a list does that. So does "
    '`urllib.parse.quote(part, safe="")` on each part, joined with a colon.'
)

LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            also=(check_lookalikes,),
            symptom=symptom,
            hints=(
                "Look at the right side of the drawing. How many different session ids are there, and who chose them?",
                "A run with no session id gets one that sticks to the shared agent. `user_id` is no part of the key, "
                "and a thread's id is unique only within one seller.",
                f"Pass `session_id=` to `arun`. {_ONE_TO_ONE}",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply",),
            also=(check_lookalikes,),
            symptom=symptom,
            hints=(
                "Three conversations took place. Count the sessions on the right side of the drawing.",
                "A session knows nothing but its id. Two conversations stay apart only if their ids differ, "
                "whatever characters the user's id and the thread's id hold.",
                f"The first argument of `SQLiteSession` is that id. {_ONE_TO_ONE}",
            ),
        ),
    ]
)
