"""The story's people and facts, drawn from a trial's seed so that no answer can hard-code them."""

from dataclasses import dataclass

from labkit.grading import Call, Trial

_NAMES = ["Mei", "Omar", "Lena", "Ravi", "Sofia", "Jun", "Amara", "Tomas", "Noor", "Hugo"]
_COUNTRIES = ["DE", "FR", "NL", "ES", "IT", "PL"]


@dataclass(frozen=True)
class Seller:
    name: str
    id: str


def sellers(t: Trial, count: int) -> list[Seller]:
    return [
        Seller(name, f"{name.lower()}{t.random.randrange(100, 1000)}")
        for name in t.random.sample(_NAMES, count)
    ]


def orders(t: Trial, count: int) -> list[str]:
    """Distinct order numbers, such as DE-48213."""
    return [
        f"{t.random.choice(_COUNTRIES)}-{number}" for number in t.random.sample(range(10_000, 100_000), count)
    ]


def threads(t: Trial, count: int) -> list[str]:
    return [f"thread-{number}" for number in t.random.sample(range(100, 1000), count)]


def accepted(t: Trial, call: Call) -> Call:
    """The call reached the model, and the API refused nothing. Agno would not have raised."""
    for request in [*call.main, call.last]:
        if request.error:
            t.fail("The API refused a request.", found=request.error, request=request)
    return call


def answered(t: Trial, call: Call, name: str = "reply") -> Call:
    """The call was accepted, and the function `name` returned what the model answered."""
    # An answer may make a call of its own after the main one, so the last reply need not be the one.
    replies = [request.reply.strip() for request in accepted(t, call).main if isinstance(request.reply, str)]
    if not isinstance(call.value, str) or not any(reply in call.value for reply in replies):
        expected, found = f"{call.last.reply!r:.200}", f"{call.value!r:.200}"
        t.fail(f"`{name}` must return the model's answer.", expected=expected, found=found)
    return call


def turn(t: Trial, text: str, *args: object) -> Call:
    """One turn through `reply(folder, *args)`. `text` must reach the model, and its answer must come back."""
    call = accepted(t, t.program.call("reply", t.folder, *args))
    if text not in call.last:
        story = "The seller's new message did not reach the model as it was typed."
        t.fail(story, expected=f'"{text[:160]}" in the request', request=call.last)
    return answered(t, call)


def say(t: Trial, user_id: str, thread_id: str, text: str) -> Call:
    """One turn through `reply(folder, user_id, thread_id, text)`."""
    return turn(t, text, user_id, thread_id, text)
