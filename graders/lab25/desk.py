"""The model's part. It reaches files only through the answer's tools, so any layout will do."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from labkit.grading import Call, Program, Prompt, ToolCall, Trial

from ..turns import answered
from .notes import Note, render

NOTES = "notes.md"
_MESSAGE = re.compile(r"Please see to your notes \(\d+\)\.")


@dataclass(frozen=True)
class Pair:
    """Two notes that the model merges into `text` whenever it is shown both."""

    notes: tuple[Note, Note]
    text: str
    sound: bool = True


def read(path: str) -> ToolCall:
    return ToolCall("read_file", {"path": path})


def write(path: str, notes: list[Note]) -> ToolCall:
    return ToolCall("write_file", {"path": path, "content": render(notes)})


def append(path: str, notes: list[Note]) -> ToolCall:
    return ToolCall("append_file", {"path": path, "content": render(notes)})


class Desk:
    """Plays turns, and answers `propose` from `pairs` once `thinking` has returned."""

    def __init__(self, t: Trial) -> None:
        self._t = t
        self._plans: dict[str, tuple[list[ToolCall], ...]] = {}
        self.pairs: list[Pair] = []
        self.thinking: Callable[[], None] = lambda: None
        t.mock.skill(self._propose)
        t.mock.skill(self._use_tools)

    def _propose(self, prompt: Prompt) -> str | None:
        if "merges" not in (prompt.schema or {}).get("properties", {}):
            return None
        self.thinking()
        lines = {text: int(line) for line, text in re.findall(r"^(\d+): (.*)$", prompt.user, re.MULTILINE)}
        seen = [pair for pair in self.pairs if all(one.text in lines for one in pair.notes)]
        merges = [{"lines": [lines[one.text] for one in pair.notes], "text": pair.text} for pair in seen]
        return json.dumps({"merges": merges})

    def _use_tools(self, prompt: Prompt) -> list[ToolCall] | str | None:
        message = _MESSAGE.search(prompt.user)
        if not message or "read_file" not in prompt.tools:
            return None
        made = sum(item.role == "call" for item in prompt.turn)
        for step in self._plans[message[0]]:
            if made <= 0:
                return step
            made -= len(step)
        return "My notes are in order."

    def turn(self, user_id: str, *steps: list[ToolCall], program: Program | None = None) -> Call:
        """A turn in a new thread, in which the model makes each step's calls together."""
        t, number = self._t, len(self._plans) + 1
        text = f"Please see to your notes ({number})."
        self._plans[text] = steps
        call = answered(t, (program or t.program).call("reply", t.folder, user_id, f"chat-{number}", text))
        if text not in call.last:
            t.fail("The seller's message did not reach the model.", request=call.last, broke="reply")
        if lacking := {one.name for step in steps for one in step} - set(call.last.prompt.tools):
            t.fail(f"The model was not offered `{min(lacking)}`.", request=call.last, broke="files")
        return call


def results(call: Call) -> list[str]:
    """What each tool call of a turn returned, in the order of the calls."""
    turn = call.last.prompt.turn
    returned = {item.call_id: item.text for item in turn if item.role == "result"}
    return [returned.get(item.call_id, "") for item in turn if item.role == "call"]
