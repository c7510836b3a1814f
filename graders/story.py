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


def say(t: Trial, user_id: str, thread_id: str, text: str) -> Call:
    """One turn through `reply(folder, user_id, thread_id, text)`, which must return the model's answer."""
    call = t.program.call("reply", t.folder, user_id, thread_id, text)
    request = call.last
    if request.error:
        t.fail("The API refused a request.", found=request.error, request=request)
    if text not in request:
        t.fail(
            "The new message did not reach the model.", expected=f'"{text}" in the request', request=request
        )
    if not isinstance(call.value, str) or str(request.reply) not in call.value:
        t.fail(
            "`reply` must return the model's answer.",
            expected=repr(request.reply),
            found=f"{call.value!r:.200}",
        )
    return call
