"""Lab 17's forensics: traces of runs that completed although something went wrong, drawn from a seed."""

from dataclasses import asdict, dataclass, field
from random import Random

from labkit.grading import Step, Trial

from ..common.traces import as_rows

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
    beside: "_Work | None" = None  # A call that starts after this one and ends before it.


@dataclass
class Incident:
    rule: str
    story: str
    cause: str | None
    spans: list[Step]


def _delegating(name: str, *calls: _Work, fails: bool = False) -> _Work:
    """A tool that runs an agent, which makes these calls."""
    return _Work(name, fails, [_Work("specialist", inside=list(calls), kind="agent")])


def _plots(a: str, b: str) -> list[tuple[str, str, str | None, list[_Work]]]:
    """The rule at stake, what happened, the tool to blame, and the calls in order."""
    ok, bad, fine, broken = _Work(a), _Work(a, True), _Work(b), _Work(b, True)
    cached = _Work(a, inside=[_Work("cache", True, kind="custom")])
    others = [_Work("gpt-4o-mini", True, kind="model"), _Work("specialist", True, kind="agent")]
    alike = [f"{a}_v2", a[:-1], a.title()]
    deep = _delegating(b, _delegating("ask_customs", _delegating("ask_broker", bad)))
    plots: dict[str, list[tuple[str, str | None, list[_Work]]]] = {
        "tools": [
            ("One tool failed.", a, [fine, bad]),
            ("Nothing failed.", None, [ok, fine]),
            ("A tool failed inside another tool, which carried on.", a, [_delegating(b, bad)]),
            ("A tool failed three agents down.", a, [deep]),
            ("A span that is not a tool failed, and the tools worked.", None, [cached]),
            ("A span that is not a tool failed, and later a tool did.", b, [cached, broken]),
            ("A model call and an agent failed, and the tools worked.", None, [_Work(a, inside=others)]),
        ],
        "forgiven": [
            ("A tool failed, and its retry worked.", None, [bad, fine, ok]),
            ("One tool recovered on its third try, and another never did.", b, [bad, bad, ok, broken]),
            ("A tool worked at first and failed later.", a, [ok, fine, bad]),
            ("A tool failed, recovered and failed again.", a, [bad, ok, bad]),
            ("A tool failed, and then a different one worked.", a, [bad, fine]),
            ("A tool failed for one agent, and later worked for another.", None, [_delegating(b, bad), ok]),
            ("A tool failed, and worked many calls later.", None, [bad, *[fine] * 60, ok]),
            ("A tool failed, and a custom span of that name worked.", a, [bad, _Work(a, kind="custom")]),
            ("A tool recovered, and the one around it did not.", b, [_delegating(b, bad, fails=True), ok]),
            ("A tool recovered, and the one inside it did not.", a, [_delegating(b, bad, fails=True), fine]),
            ("A tool failed, and later worked inside another.", None, [bad, _delegating(b, ok)]),
            ("A tool failed, and tools with names like its own worked.", a, [bad, *map(_Work, alike)]),
        ],
        "first": [
            ("One tool failed for good, and another failed after it.", a, [bad, broken]),
            ("A tool failed twice, and another failed in between.", a, [bad, broken, bad]),
            ("A tool recovered, another failed, and the first failed again.", b, [bad, ok, broken, bad]),
            (
                "A tool failed inside another tool, which then failed too.",
                a,
                [_delegating(b, bad, fails=True)],
            ),
            ("A tool failed, and later a deeper one did.", b, [broken, _delegating("ask_broker", bad)]),
            ("Two tools ran side by side, and both failed.", a, [_Work(b, True, beside=bad)]),
            ("Two tools failed at the end of a long run.", a, [*[fine] * 60, bad, broken]),
        ],
    }
    return [(rule, *plot) for rule, group in plots.items() for plot in group]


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
        if work.beside:
            now = play(work.beside, parent, now)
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
        rule, story, cause, calls = _plots(a, b)[number]
        for other in others:
            calls.insert(random.randint(0, len(calls)), _Work(other))
        drawn.append(
            Incident(rule, story, cause, _play(random, _Work("assistant", inside=calls, kind="agent")))
        )
    return drawn


def _ask(t: Trial, incident: Incident) -> object:
    spans = [{key: value for key, value in asdict(s).items() if key != "trace"} for s in incident.spans]
    return t.program.call("failed_tool", spans).value


def symptom(t: Trial) -> None:
    incident = t.random.choice([one for one in incidents(t.random) if one.cause])
    t.scene(
        "This run completed, and the seller says that its answer was wrong.",
        your_function_says=repr(_ask(t, incident)),
        rows=as_rows(incident.spans),
    )


def check(t: Trial) -> None:
    for incident in [one for _ in range(4) for one in incidents(t.random)]:
        if (named := _ask(t, incident)) != incident.cause:
            t.fail(
                f"{incident.story} The run completed. Its spans are below, sorted by start.",
                expected=repr(incident.cause),
                found=f"{named!r:.200}",
                broke=incident.rule,
                rows=as_rows(incident.spans),
            )
