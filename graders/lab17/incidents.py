"""Traces of runs that completed although something went wrong, drawn from a seed."""

from dataclasses import dataclass, field
from random import Random

from labkit.grading import Step

_TOOLS = ["find_order", "check_rules", "quote_freight", "convert_price", "look_up_tariff", "book_courier"]
_TOOLS += ["translate_label", "check_stock", "verify_address", "draft_invoice"]
_ERRORS = ["timed out", "503 from the server", "connection reset", "no such record", "rate limit reached"]


@dataclass
class _Work:
    """A span to be: a tool call unless `kind` says otherwise."""

    name: str
    fails: bool = False
    inside: list["_Work"] = field(default_factory=list)
    kind: str = "tool"


@dataclass
class Incident:
    story: str
    cause: str | None
    spans: list[Step]


def _plots(a: str, b: str) -> list[tuple[str, str | None, list[_Work]]]:
    """What happened, the tool to blame, and the calls in order."""
    ok, bad = _Work(a), _Work(a, True)
    helper = _Work("specialist", inside=[bad], kind="agent")
    cache = _Work("cache", True, kind="custom")
    return [
        ("One tool failed.", a, [_Work(b), bad]),
        ("Nothing failed.", None, [ok, _Work(b)]),
        ("A tool failed, and its retry worked.", None, [bad, _Work(b), ok]),
        ("One tool recovered on its third try, and another never did.", b, [bad, bad, ok, _Work(b, True)]),
        ("One tool failed for good, and another failed after it.", a, [bad, _Work(b, True)]),
        ("A tool worked at first and failed later.", a, [ok, _Work(b), bad]),
        ("A tool failed, recovered and failed again.", a, [bad, ok, bad]),
        ("A tool failed twice, and another failed in between.", a, [bad, _Work(b, True), bad]),
        ("A tool recovered, another failed, and the first failed again.", b, [bad, ok, _Work(b, True), bad]),
        ("A tool failed inside another tool, which carried on.", a, [_Work(b, inside=[helper])]),
        ("A tool failed inside another tool, which then failed too.", a, [_Work(b, True, [helper])]),
        ("A span that is not a tool failed, and the tools worked.", None, [_Work(a, inside=[cache])]),
        (
            "A span that is not a tool failed, and later a tool did.",
            b,
            [_Work(a, inside=[cache]), _Work(b, True)],
        ),
    ]


def _play(random: Random, run: _Work) -> list[Step]:
    """Give each piece of work its times. An agent calls the model before each tool and at the end."""
    spans: list[Step] = []
    model = _Work("gpt-4o-mini", kind="model")

    def play(work: _Work, parent: str | None, start: float) -> float:
        span_id, now = f"{random.getrandbits(48):012x}", start + 0.002
        inside = work.inside
        if work.kind == "agent":
            inside = [one for call in inside for one in (model, call)] + [model]
        for child in inside:
            now = play(child, span_id, now) + 0.002
        end = now + (0 if inside else random.uniform(0.05, 0.9))
        tokens = random.randrange(200, 900) if work is model else 0
        error = random.choice(_ERRORS) if work.fails else ""
        spans.append(
            Step("", span_id, parent, work.kind, work.name, round(start, 3), round(end, 3), tokens, error)
        )
        return end

    play(run, None, 0)
    random.shuffle(spans)
    return spans


def incidents(random: Random) -> list[Incident]:
    """One incident for each plot, with tools of its own and harmless calls mixed in."""
    drawn = []
    for number in range(len(_plots("", ""))):
        a, b, *others = random.sample(_TOOLS, random.randint(2, 4))
        story, cause, calls = _plots(a, b)[number]
        for other in others:
            calls.insert(random.randint(0, len(calls)), _Work(other))
        drawn.append(Incident(story, cause, _play(random, _Work("assistant", inside=calls, kind="agent"))))
    return drawn
