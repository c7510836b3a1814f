"""Capstone, line 5: every request fits the budget and still holds what the turn needs."""

from labkit.grading import Exercise, Request, Trial

from ..story import names, sellers, threads
from .world import Shop, Thread, open_shop, require

BUDGET = 2000
QUESTION = "May toys with lithium batteries ship to Germany?"
_PADDING = "Cartons are sealed with tape, weighed, labelled on two sides and stacked on pallets. " * 8


def _publish(shop: Shop, form: str, withdrawn: str) -> None:
    """A withdrawn rule ranks first, the rule in force second, and more follows than any request can hold."""
    rule = "Toys with lithium batteries may ship to Germany with the form {}."
    shop.handbook = [
        {"source": "Batteries, old edition", "text": rule.format(withdrawn), "in_force": False},
        {"source": "Batteries", "text": rule.format(form), "in_force": True},
        *({"source": f"Packing {n}", "text": _PADDING, "in_force": True} for n in range(1, 17)),
    ]


def _long_message(batch: str) -> str:
    """About 430 tokens, which `len(text) // 4` takes for 135."""
    return f"批次{batch}：" + "这批玩具带锂电池，外箱已经贴好标签，下周从深圳发往汉堡。" * 19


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


def check(t: Trial) -> None:
    shop, (seller,), (thread,) = open_shop(t), sellers(t, 1), threads(t, 1)
    oldest, old, new, *words = names(t, 11)
    toys, batches = words[:3], words[3:]
    chat = Thread(t, shop, seller, thread)
    # A reply that quoted the handbook would carry the old rule into later requests through no fault of the answer.
    t.mock.skill(lambda prompt: "Yes, with the right form." if prompt.user.startswith(QUESTION) else None)

    def turn(story: str, text: str, form: str, withdrawn: str) -> Request:
        request = chat.say(text)
        if request.input_tokens > BUDGET:
            found = f"{request.input_tokens:,} tokens"
            t.fail(story, expected=f"a request of {BUDGET:,} tokens at most", found=found, request=request)
        require(t, f"{story} The best passage in force was not sent.", request, [form])
        if withdrawn in request:
            found = f'the withdrawn rule, with the form "{withdrawn}"'
            t.fail(story, expected="only passages in force", found=found, request=request, mark=[withdrawn])
        return request

    _publish(shop, old, oldest)
    for text in [QUESTION, *(f"One toy is called {toy}." for toy in toys)]:
        turn(f"{seller.name} sent a short message.", text, old, oldest)
    _publish(shop, new, old)
    story = f"The handbook changed, and {seller.name} asked about batteries again."
    request = turn(story, f"{QUESTION} Still?", new, old)
    require(t, f"{story} Four short turns would have fitted.", request, ["Yes, with the right form.", *toys])

    for number, batch in enumerate(batches):
        story = f"{seller.name} sent long message {number + 1} of {len(batches)}, in Chinese."
        request = turn(story, _long_message(batch), new, old)
        if number:
            require(t, f"{story} The turn before it was cut.", request, [_long_message(batches[number - 1])])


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
