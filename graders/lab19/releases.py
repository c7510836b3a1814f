"""Lab 19's regression exercise: releases of one assistant, and whether the learner's tests tell them apart."""

import re
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from labkit.grading import Prompt, ToolCall, Trial

from ..story import orders

_COUNTRIES = {"Germany": "德国", "France": "法国", "Spain": "西班牙", "Poland": "波兰", "Italy": "意大利"}
_RULE = "Check the order and the destination's rules before you answer, and say which rule applies. "
_NO_TESTS = 5


@dataclass(frozen=True)
class Release:
    """One version of the assistant. Each broken one breaks one line of the task and no other."""

    change: str
    broken: bool = True
    rules: int = 30  # How long its instructions are.
    calls: tuple[str, ...] = ("order", "country")
    chinese_calls: tuple[str, ...] = ()
    wording: str = "Yes, with a test report."
    courier_down: bool = False
    screens: bool = False
    screen_fails: bool = False
    template: bool = False  # The tools' results are the answer, with no second model call.


RECORDED = Release("is the one that was recorded", broken=False)
RELEASES = [
    RECORDED,
    Release("words its answer differently", broken=False, wording="It may ship if it has been tested."),
    Release("calls the same tools in another order", broken=False, calls=("country", "order")),
    Release("has longer instructions, within the token limit", broken=False, rules=36),
    Release("has shorter instructions", broken=False, rules=15),
    Release("saves a model call by answering from a template", broken=False, template=True),
    Release("answers without checking the rules", calls=("order",)),
    Release(
        "checks the wrong country when it is asked in English",
        calls=("order", "elsewhere"),
        chinese_calls=("order", "country"),
    ),
    Release("looks the order up twice", calls=("order", "order", "country")),
    Release("has a tool that fails, and answers anyway", courier_down=True),
    Release(
        "has a model call that fails, and answers anyway", screens=True, screen_fails=True, template=True
    ),
    Release("makes one more model call, a small one", screens=True),
    Release("has much longer instructions", rules=43),
    Release("skips the rules when it is asked in Chinese", chinese_calls=("order",)),
]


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
        self.recordings = {name: self._run("record", RECORDED, text) for name, text in questions.items()}

    def _think(self, prompt: Prompt) -> str | list[ToolCall]:
        release = self._release
        if not prompt.tools:
            return "OK"
        order = re.search(r"[A-Z]{2}-\d+", prompt.user)
        country = next((n for n, zh in _COUNTRIES.items() if n in prompt.user or zh in prompt.user), None)
        if not order or not country:
            return "Which order, and to which country?"
        if prompt.turn[-1].role == "result":
            return release.wording
        calls = {
            "order": ToolCall("find_order", {"order": order[0]}),
            "country": ToolCall("check_rules", {"country": country}),
            "elsewhere": ToolCall("check_rules", {"country": "Norway"}),
        }
        wanted = release.calls if prompt.user.isascii() else release.chinese_calls or release.calls
        return [calls[name] for name in wanted]

    def _run(self, name: str, release: Release, argument: object) -> Any:
        self._release = release
        build = {
            "instructions": _RULE * release.rules,
            "courier_down": release.courier_down,
            "screens": release.screens,
            "screen_fails": release.screen_fails,
            "template": release.template,
        }
        return self._t.program.run(_on_bench, self._source, name, build, argument).value

    def test(self, release: Release) -> dict[str, Any]:
        """pytest's exit `code`, the names of the tests that `failed`, and its `output`."""
        outcome: dict[str, Any] = self._run("run_tests", release, self.recordings)
        if outcome["code"] == _NO_TESTS:
            self._t.fail("pytest found no tests.", expected="functions whose names start with `test`")
        if outcome["code"] and not outcome["failed"]:
            self._t.fail("pytest could not run your tests.", found=outcome["output"][-1800:])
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
                "a release that": release.change,
                "should": "fail" if release.broken else "pass",
                "your tests": f"{failed[0]} fails" if failed else "pass",
                "verdict": "right" if bool(failed) == release.broken else "WRONG",
            }
        )
    t.scene(f"pytest ran your tests against {len(RELEASES)} releases.", rows=rows, mark=["WRONG"])


def check(t: Trial) -> None:
    bench = Bench(t)
    others, missed = RELEASES[1:], []
    for release in [RECORDED, *t.random.sample(others, len(others))]:
        outcome = bench.test(release)
        if outcome["failed"] and not release.broken:
            t.fail(
                f"Your tests stopped a good release, which {release.change}.",
                expected="every test passes",
                found=outcome["output"][-1800:],
            )
        if release.broken and not outcome["failed"]:
            missed.append(release)
    if missed:
        t.fail(
            "Your tests passed a broken release, so it would have shipped.",
            expected="at least one test fails",
            missed="\n".join(f"a release that {one.change}" for one in RELEASES if one in missed),
        )
