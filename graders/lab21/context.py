"""Capstone, line 5: every request fits the budget and still holds what the turn needs."""

from dataclasses import replace

from labkit.grading import Call, Exercise, Prompt, Trial

from ..story import names, orders, padded, sellers, threads
from .world import Shop, Thread, forbid, open_shop, require

BUDGET = 2000
QUESTION = "May toys with lithium batteries ship to Germany?"
# Three turns that end in this take more room than packing long memories can leave by chance.
_NEARLY_LONG = "It is due at the dock by the end of the week."
_PADDING = "Cartons are sealed with tape, weighed, labelled on two sides and stacked on pallets. " * 8


def _rule(form: str) -> str:
    return f"Toys with lithium batteries may ship to Germany with the form {form}."


def _publish(shop: Shop, form: str, withdrawn: str) -> None:
    """Withdrawn rules rank above and below the rule in force, and more follows than any request can hold."""
    old = [
        {"source": f"Batteries, edition {n}", "text": _rule(withdrawn), "in_force": False} for n in range(6)
    ]
    shop.handbook = [
        *old[:5],
        {"source": "Batteries", "text": _rule(form), "in_force": True},
        old[5],
        *({"source": f"Packing {n}", "text": _PADDING, "in_force": True} for n in range(1, 17)),
    ]


def _long_message(batch: str) -> str:
    """About 430 tokens, which `len(text) // 4` takes for 135."""
    return f"批次{batch}：" + "这批玩具带锂电池，外箱已经贴好标签，下周从深圳发往汉堡。" * 19


def _long_fact(toy: str) -> str:
    """About 110 tokens. Four fill a message, and sixteen leave no room for the turns."""
    return f"我卖{toy}，" + "装在灰色的小纸盒里，" * 12 + "也可以散装发往德国。"


def symptom(t: Trial) -> None:
    shop, (seller,), (thread,), (form, withdrawn, *batches) = (
        open_shop(t),
        sellers(t, 1),
        threads(t, 1),
        names(t, 7),
    )
    _publish(shop, form, withdrawn)
    chat = Thread(t, shop, seller, thread)
    sizes = [chat.send(_long_message(batch)).last.input_tokens for batch in batches]
    rows: list[dict[str, object]] = [
        {"Turn": turn, "Tokens": f"{size:,}", "Over budget by": f"{max(size - BUDGET, 0):,}"}
        for turn, size in enumerate(sizes, 1)
    ]
    t.scene(f"{seller.name} sent five long messages in Chinese. The budget is {BUDGET:,} tokens.", rows=rows)


def _require_within_budget(t: Trial, story: str, call: Call) -> None:
    for request in call.main:
        if request.input_tokens > BUDGET:
            expected, found = f"a request of {BUDGET:,} tokens at most", f"{request.input_tokens:,} tokens"
            t.fail(story, expected=expected, found=found, request=request, broke="budget")


class Conversation:
    """A thread in which every reply is different, and none quotes a rule that will be withdrawn."""

    def __init__(self, t: Trial) -> None:
        self.t, self.chat = t, Thread(t, open_shop(t), sellers(t, 1)[0], threads(t, 1)[0])
        self.turns: list[list[str]] = []
        self.form = self.withdrawn = ""
        t.mock.skill(self._reply)

    def _reply(self, prompt: Prompt) -> str | None:
        message = self.chat.shop.newest_message
        if prompt.schema or message not in prompt.user or message.startswith("我"):
            return None
        # A side call on the same message must not get the same words.
        return f"That is point {len(self.t.mock.requests)} on the list. {_NEARLY_LONG}"

    def publish(self, form: str, withdrawn: str) -> None:
        self.form, self.withdrawn = form, withdrawn
        _publish(self.chat.shop, form, withdrawn)

    def turn(self, story: str, text: str, *, holds: int) -> None:
        t, call = self.t, self.chat.turn(text)
        _require_within_budget(t, story, call)
        request = call.last
        told = f"{story} The best passage in force was not sent."
        require(t, told, request, [_rule(self.form)], broke="passages")
        forbid(t, f"{story} A withdrawn rule was sent.", request, [self.withdrawn], broke="passages")
        told = f"{story} " + (
            "The turn before it was cut." if holds == 1 else "Four short turns would have fitted."
        )
        require(t, told, request, [said for turn in self.turns[-holds:] for said in turn], broke="turns")
        self.turns.append([text, str(request.reply)])


def _fill_to_the_brim(t: Trial, who: str, chat: Thread, order: str) -> None:
    """The second message is so much longer that its tool result is one token too many, unless something gives."""
    story, text = f"{who} began a thread with a message that needed a tool.", f"Track order {order}."
    for thread in ("brim-1", "brim-2"):
        call = replace(chat, id=thread).turn(text)
        _require_within_budget(t, story, call)
        text += " ok" * min(BUDGET + 1 - call.last.input_tokens, 400)


def check(t: Trial) -> None:
    talk, (oldest, old, new, *words), numbers = Conversation(t), names(t, 27), orders(t, 5)
    toys, batches, goods = words[:3], words[3:8], words[8:]
    name = talk.chat.seller.name

    talk.publish(old, oldest)
    for batch in batches[:3]:
        talk.turn(f"{name} sent a long message in Chinese.", _long_message(batch), holds=1)
    text = padded(f"Track order {numbers.pop()}, batch {batches[3]}.", 450).replace("Our", "The")
    talk.turn(f"{name} sent a long message in English, which needed a tool.", text, holds=1)

    for number in range(4):
        facts = "".join(map(_long_fact, goods[number::4]))
        story = f"{name}, who has {4 * number} long memories, began a thread with four more facts to keep."
        _require_within_budget(t, story, replace(talk.chat, id=f"catalogue-{number}").send(facts))
    who = f"{name}, who has sixteen long memories,"
    talk.turn(f"{who} sent a long message.", _long_message(batches[4]), holds=1)

    talk.turn(f"{who} sent a short message.", QUESTION, holds=1)
    for toy in toys:
        talk.turn(
            f"{who} sent a short message.", f"Track order {numbers.pop()}, the {toy}. {_NEARLY_LONG}", holds=1
        )
    talk.publish(new, old)
    talk.turn(f"The handbook changed, and {who} asked about batteries again.", QUESTION, holds=4)
    _fill_to_the_brim(t, who, talk.chat, numbers.pop())


EXERCISE = Exercise(
    "context",
    5,
    check,
    cell="assistant",
    defines=("reply",),
    symptom=symptom,
    hints=(
        "The bar above the request shows which layer takes the room. Tool schemas count too.",
        "Give passages and memories a share each, in the instructions, which are not replayed. History gets "
        "what is left: whole turns, newest first, counted in tokens.",
        "Count with `count_tokens`. In Agno, work out `num_history_runs` for each turn from `db.get_runs`. In "
        "the SDK, cut at a user message in `call_model_input_filter`. Lessons 03, 14 and 16.",
    ),
)
