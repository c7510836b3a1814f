"""Lab 19's regression exercise: releases of one assistant, and whether the learner's tests tell them apart."""

import re
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from labkit.grading import Prompt, ToolCall, Trial, count_tokens

from ..story import orders

_COUNTRIES = {"Germany": "德国", "France": "法国", "Spain": "西班牙", "Poland": "波兰", "Italy": "意大利"}
_RULE = "Check the order and the destination's rules before you answer, and say which rule applies. "
_NO_TESTS = 5


@dataclass(frozen=True)
class Release:
    """One version of the assistant. A broken one breaks one rule and no other, and in one language only."""

    change: str
    breaks: str = ""
    language: str = ""
    rules: int = 30  # How long its instructions are.
    calls: tuple[str, ...] = ("order", "country")
    wording: str = "Yes, with a test report."
    past_limit: int | None = None  # Its answer is padded until it is this many tokens past the limit.
    courier_down: bool = False
    screens: bool = False
    screen_fails: bool = False
    template: bool = False  # The tools' results are the answer, with no second model call.
    saves_elsewhere: bool = False  # In the other language, it answers from a template and does not screen.

    def __str__(self) -> str:
        return f"{self.change}, when asked in {self.language.title()}" if self.breaks else self.change


RECORDED = Release("is the one that was recorded")
RELEASES = [
    RECORDED,
    Release("has shorter instructions and words its answer differently", rules=15, wording="It may ship."),
    Release("calls the same tools in another order", calls=("country", "order")),
    Release("uses exactly 25% more tokens, within the token limit", rules=31, past_limit=0),
    Release("saves a model call by answering from a template", template=True),
    Release("answers without checking the rules", "calls", "chinese", calls=("order",)),
    Release("checks the wrong country", "calls", "english", calls=("order", "elsewhere")),
    Release("looks up the wrong order", "calls", "chinese", calls=("mistyped", "country")),
    Release("looks the order up twice", "calls", "english", calls=("order", "order", "country")),
    Release("holds the order in place of looking it up", "calls", "english", calls=("hold", "country")),
    Release("holds the order as well", "calls", "chinese", calls=("order", "country", "hold")),
    Release("has a tool that fails", "errors", "chinese", courier_down=True),
    Release(
        "has a model call that fails", "errors", "english", screens=True, screen_fails=True, template=True
    ),
    Release(
        "saves a model call in Chinese and adds a small one",
        "model-calls",
        "english",
        screens=True,
        saves_elsewhere=True,
    ),
    Release("screens the question with one more model call", "model-calls", "chinese", screens=True),
    Release("is one token over, with longer instructions", "tokens", "english", rules=36, past_limit=1),
    Release("is one token over, with a longer answer", "tokens", "chinese", past_limit=1),
]


def _tokens(run: dict[str, Any]) -> int:
    return sum(span["tokens"] for span in run["spans"])


def _on_bench(answer: ModuleType, source: str, name: str, *args: object) -> object:
    import sys
    import types

    if "bench" not in sys.modules:
        sys.modules["bench"] = types.ModuleType("bench")
        exec(compile(source, "<bench>", "exec"), vars(sys.modules["bench"]))
    return getattr(sys.modules["bench"], name)(answer, *args)


class Bench:
    """Plays the model's part of each release here, and the agent's part in the answer's process."""

    def __init__(self, t: Trial) -> None:
        self._t, self._release = t, RECORDED
        self._source = Path(__file__).with_name("bench.py").read_text(encoding="utf-8")
        t.mock.skill(self._think)
        (one, other), (here, there) = orders(t, 2), t.random.sample(list(_COUNTRIES), 2)
        questions = {
            "english": f"Can order {one} ship to {here}?",
            "chinese": f"订单 {other} 能发到{_COUNTRIES[there]}吗？",
        }
        self._padding: dict[str, int] = {}
        self.recordings: dict[str, Any] = {}
        for language, question in questions.items():
            # A multiple of four tokens, so that a release can use exactly a quarter more.
            self._padding[language] = 0
            self._padding[language] = -_tokens(self._run("record", RECORDED, question)) % 4
            self.recordings[language] = self._run("record", RECORDED, question)

    def _wording(self, language: str) -> str:
        release, words = self._release, self._padding[language]
        if release.past_limit is not None:
            instructions = 2 * count_tokens(_RULE) * (release.rules - RECORDED.rules)
            words += _tokens(self.recordings[language]) // 4 - instructions + release.past_limit
        return " ".join([release.wording, *["OK"] * words])

    def _think(self, prompt: Prompt) -> str | list[ToolCall]:
        release = self._release
        if not prompt.tools:
            return "OK"
        order = re.search(r"[A-Z]{2}-\d+", prompt.user)
        country = next((n for n, zh in _COUNTRIES.items() if n in prompt.user or zh in prompt.user), None)
        if not order or not country:
            return "Which order, and to which country?"
        if prompt.turn[-1].role == "result":
            return self._wording("english" if prompt.user.isascii() else "chinese")
        calls = {
            "order": ToolCall("find_order", {"order": order[0]}),
            "country": ToolCall("check_rules", {"country": country}),
            "elsewhere": ToolCall("check_rules", {"country": "Norway"}),
            "mistyped": ToolCall("find_order", {"order": order[0][:-1]}),
            "hold": ToolCall("hold_order", {"order": order[0]}),
        }
        return [calls[name] for name in release.calls]

    def _run(self, name: str, release: Release, argument: object) -> Any:
        self._release = release
        build = {
            "instructions": _RULE * release.rules,
            "broken": bool(release.breaks),
            "courier_down": release.courier_down,
            "screens": release.screens,
            "screen_fails": release.screen_fails,
            "template": release.template,
            "saves_elsewhere": release.saves_elsewhere,
            "languages": [release.language] if release.language else list(self._padding),
        }
        return self._t.program.run(_on_bench, self._source, name, build, argument).value

    def test(self, release: Release) -> dict[str, Any]:
        """pytest's exit `code`, the names of the tests that `failed`, and its `output`."""
        outcome: dict[str, Any] = self._run("run_tests", release, self.recordings)
        if outcome["code"] == _NO_TESTS:
            self._t.fail(
                "pytest found no tests.", expected="functions whose names start with `test`", broke="tests"
            )
        if outcome["code"] and not outcome["failed"]:
            self._t.fail("pytest could not run your tests.", found=outcome["output"][-1800:], broke="tests")
        return outcome


def symptom(t: Trial) -> None:
    bench = Bench(t)
    run = bench.recordings["english"]
    t.scene(
        'This is `recordings["english"]`.', question=run["question"], answer=run["answer"], rows=run["spans"]
    )
    rows: list[dict[str, object]] = []
    for release in RELEASES:
        failed = bench.test(release)["failed"]
        rows.append(
            {
                "a release that": str(release),
                "should": "fail" if release.breaks else "pass",
                "your tests": f"{failed[0]} fails" if failed else "pass",
                "verdict": "right" if bool(failed) == bool(release.breaks) else "WRONG",
            }
        )
    t.scene(f"pytest ran your tests against {len(RELEASES)} releases.", rows=rows, mark=["WRONG"])


def check(t: Trial) -> None:
    bench = Bench(t)
    others, passed = RELEASES[1:], []
    for release in [RECORDED, *t.random.sample(others, len(others))]:
        outcome = bench.test(release)
        if not outcome["failed"]:
            passed.append(release)
        elif not release.breaks:
            story = f"Your tests stopped a good release, which {release}."
            t.fail(story, expected="every test passes", found=outcome["output"][-1800:], broke="good")
    if missed := [one for one in RELEASES if one.breaks and one in passed]:
        t.fail(
            "Your tests passed a broken release, so it would have shipped.",
            expected="at least one test fails",
            missed="\n".join(f"a release that {one}" for one in missed),
            broke=missed[0].breaks,
        )
