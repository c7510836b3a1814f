"""Comparing a home-made session with `SQLiteSession` over generated operations."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labkit.grading import Trial

from ..story import orders

Json = dict[str, Any]
Step = tuple[str, str, list[Any]]  # A session's id, a method and its arguments.
SESSION_IDS = ("monday", "tuesday")
_ALIKE = (
    *("mei", "mei/eu", "mei_eu", "Mei_eu", "mei_eu ", "mei%2Feu", "meieu", "mei.玩具", "mei.电池"),
    *("caf\xe9", "cafe\u0301", "mei" * 11 + "1", "mei" * 11 + "2"),
)


@dataclass(frozen=True)
class Outcome:
    """What each step returned, or a sentence that says what it raised."""

    steps: list[Step]
    expected: list[Any]
    found: list[Any]

    @property
    def first_difference(self) -> int | None:
        pairs = enumerate(zip(self.expected, self.found, strict=True))
        return next((n for n, (expected, found) in pairs if expected != found), None)


async def _perform(answer: Any, folder: Path | None, steps: list[Step]) -> list[Any]:
    """Runs in the answer's process: on `FileSession`, or on `SQLiteSession` if there is no folder."""
    import json
    from copy import deepcopy

    from agents import SQLiteSession

    sessions: dict[tuple[str, int], Any] = {}
    results: list[Any] = []
    for number, (name, method, arguments) in enumerate(steps):
        key = (name, number % 2 if folder else 0)  # Two objects take turns, as two workers would.
        if key not in sessions:
            sessions[key] = answer.FileSession(name, folder) if folder else SQLiteSession(name)
        try:
            result = await getattr(sessions[key], method)(*(passed := json.loads(json.dumps(arguments))))
            results.append(deepcopy(result) if method in ("get_items", "pop_item") else None)
            for held in (result, *passed):  # They are the caller's, to change at will.
                for item in held if isinstance(held, list) else ():
                    if isinstance(item, dict):
                        item.clear()
        except (NameError, MemoryError):
            raise
        except Exception as error:
            results.append(f"raised {type(error).__name__}: {str(error).replace(str(folder), 'folder')}")
    if not folder:
        for session in sessions.values():
            session.close()
    return results


def compare(t: Trial, steps: list[Step], folder: Path, restart_at: int = 0) -> Outcome:
    """Run the steps on both sessions. The answer restarts before step `restart_at`, unless that is 0."""
    expected = t.program.run(_perform, None, steps).value
    found = []
    if restart_at:
        found = t.program.run(_perform, folder, steps[:restart_at]).value
        t.program.restart()
    return Outcome(steps, expected, found + t.program.run(_perform, folder, steps[restart_at:]).value)


def shrink(t: Trial, outcome: Outcome) -> Outcome:
    """Drop every step that the first difference does not need."""
    steps = outcome.steps[: (outcome.first_difference or 0) + 1]
    for at in reversed(range(len(steps) - 1)):
        shorter = compare(t, steps[:at] + steps[at + 1 :], t.new_folder())
        if shorter.first_difference is not None:
            steps, outcome = shorter.steps, shorter
    return outcome


def sample_items(t: Trial) -> list[Json]:
    """A turn with a tool call, then messages with Chinese and with every kind of line break, and a long one."""
    (order,) = orders(t, 1)
    return [
        {"role": "user", "content": f"Where is {order}?"},
        {
            "type": "function_call",
            "call_id": "call_1",
            "name": "track",
            "arguments": json.dumps({"order": order}),
        },
        {"type": "function_call_output", "call_id": "call_1", "output": "In Hamburg."},
        {"role": "assistant", "content": [{"type": "output_text", "text": "It is in Hamburg."}]},
        {"role": "user", "content": "报告请用中文。"},
        {"role": "user", "content": ' Toys\nBatteries\u2028"Labels"\r\nC:\\new\x85\0 \U0001f9f8 '},
        {"role": "user", "content": "装箱说明。" * 5000},
    ]


def edge_cases(items: list[Json]) -> list[tuple[str, list[Step]]]:
    """The cases that no seed may miss, each with the rule that it tries."""
    one, other = SESSION_IDS
    a, b, c = items[:3]
    read: Step = (one, "get_items", [])
    pop: Step = (one, "pop_item", [])
    clear: Step = (one, "clear_session", [])

    def add(*added: Json, to: str = one) -> Step:
        return (to, "add_items", [list(added)])

    def reads(*limits: int | None) -> list[Step]:
        return [(one, "get_items", [limit]) for limit in limits]

    read_alike: list[Step] = [(name, "get_items", []) for name in _ALIKE]
    change_alike: list[Step] = [(_ALIKE[0], "clear_session", []), (_ALIKE[1], "pop_item", [])]
    return [
        ("same", [add(a, b, c), read, *reads(2, 3), read]),
        ("limits", [add(a, b, c), *reads(0, 4, 1, None), read]),
        ("same", [add(a, b), pop, read, pop, read]),
        (
            "calls",
            [pop, clear, add(), read, *reads(0, 2), add(a), pop, pop, read, add(c), read, clear, clear, read],
        ),
        ("items", [add(a, b, a), pop, read, add(b), add(b), read, add(c, c), pop, read]),
        ("items", [add(*items), read, pop, read, add(items[-1], a), *reads(2), pop, pop, read]),
        ("ids", [add(a), add(b, to=other), read, add(c), read, read, clear, read, (other, "get_items", [])]),
        ("ids", [*(add(a, to=name) for name in _ALIKE), *read_alike, *change_alike, *read_alike]),
        ("same", [add(*items[:5] * 210), add(b), read, *reads(1020), pop, read]),
    ]


def around_a_restart(items: list[Json]) -> tuple[list[Step], list[Step]]:
    """Every kind of change before it, and after it one more change and the reads."""
    one, other = SESSION_IDS
    return (
        [
            (one, "add_items", [items]),
            (one, "pop_item", []),
            (other, "add_items", [items[:1]]),
            (other, "clear_session", []),
        ],
        [(one, "add_items", [items[:1]]), (one, "get_items", []), (other, "get_items", [])],
    )


def generate(t: Trial, items: list[Json], length: int) -> list[Step]:
    """Random steps on two sessions, then a full read of each."""
    steps: list[Step] = []
    methods = t.random.choices(
        ["add_items", "get_items", "pop_item", "clear_session"], [6, 6, 4, 1], k=length
    )
    for method in methods:
        arguments: dict[str, list[Any]] = {
            "add_items": [t.random.choices(items[:-1], k=t.random.randrange(4))],
            "get_items": [t.random.choice([None, *range(7)])],
        }
        steps.append((t.random.choice(SESSION_IDS), method, arguments.get(method, [])))
    return steps + [(name, "get_items", []) for name in SESSION_IDS]


def _brief(value: Any, items: list[Json]) -> str:
    """A value with each sample item as a letter."""
    if isinstance(value, list) and len(value) > 20:
        return f"{len(value)} items, ending {_brief(value[-3:], items)}"
    if isinstance(value, list):
        return f"[{', '.join(_brief(one, items) for one in value)}]"
    return "ABCDEFG"[items.index(value)] if value in items else f"{value!s:.200}"


def rows_of(outcome: Outcome, items: list[Json]) -> list[dict[str, object]]:
    """A table of the steps, up to the first difference."""
    end = None if outcome.first_difference is None else outcome.first_difference + 1
    rows: list[dict[str, object]] = [
        {
            "session": name,
            "call": f"{method}({', '.join(_brief(one, items) for one in arguments)})",
            "SQLiteSession": _brief(expected, items),
            "FileSession": _brief(found, items),
        }
        for (name, method, arguments), expected, found in zip(
            outcome.steps, outcome.expected, outcome.found, strict=True
        )
    ]
    return rows[:end]


def legend(outcome: Outcome, items: list[Json]) -> str:
    """What the letters in the table stand for."""
    added = [item for _, method, arguments in outcome.steps if method == "add_items" for item in arguments[0]]
    return "\n".join(f"{_brief(item, items)} = {item!r:.200}" for item in items if item in added) or "none"
