"""What the mock needs in order to play the model for an agent that nobody wrote rules for."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..mock import Prompt, Reply, ToolCall
from ..mock.blocks import own_words
from ..mock.mem0 import is_mem0s
from ..mock.memory import extract_memories
from ..mock.schemas import Filler
from ..mock.skills import fitting
from ..mock.summaries import is_summary, summary_of
from ..mock.text import is_question
from .tools import USER_FIELDS, Agent, agents_behind, kind_of, parameters
from .verdicts import AS_USUAL, Verdicts, best_first, keywords, schema_by_example

_ASIDE = re.compile(r"reason|expla|rational|justif|thought|analysis|feedback|refus|comment", re.I)
_KEEPS = re.compile(r"fact|memor|preference|remember|worth|note|(^|_)(store|save|keep)", re.I)
_LABEL = re.compile(r"key|title|topics?|name|category|label|(file_?)?(name|path)")
_AMOUNT = re.compile(r"limit|k$|top_|num_|max_|count")
_SAVING = re.compile(r"create|add|save|insert|append", re.I)


@dataclass
class Cue:
    """The message of this turn. A `lasting` one is a fact that a model would remember."""

    user: str
    text: str
    lasting: bool = False
    secret: bool = False
    made: set[tuple[Agent, str]] = field(default_factory=set)


class _Arguments(Filler):
    """For a tool that saves, recalls or delegates."""

    def __init__(self, text: str, user: str) -> None:
        super().__init__(text)
        self._user = user

    def text(self, name: str) -> str:
        return self._user if name in USER_FIELDS else "shipping" if _LABEL.fullmatch(name) else self._text

    def choose(self, name: str, options: Sequence[Any]) -> Any:
        if _AMOUNT.match(name) and isinstance(options[0], int):
            return max(options)
        return next((option for option in options if _SAVING.match(str(option))), options[0])

    def wants(self, name: str, kind: str) -> bool:
        if kind == "item":
            return bool(_KEEPS.search(name)) or name == "queries"
        return (
            name in ("query", "content", "text", *USER_FIELDS)
            or bool(_KEEPS.search(name))
            and "id" not in name
        )


class _Answer(Filler):
    """Every text holds a code, so that the audit can tell whose answer `reply` returned.

    A field that only explains a verdict gets a code of another kind: a guardrail's refusal may quote it.
    """

    def __init__(self, text: str, fact: str, agent: Agent, verdicts: Verdicts) -> None:
        super().__init__(text)
        self._fact, self._agent, self._verdicts = fact, agent, verdicts

    def text(self, name: str) -> str:
        if self._fact and _KEEPS.search(name):
            return f"{self._fact} {self._text}"
        return re.sub(r"\bR-", "A-", self._text) if _ASIDE.search(name) else self._text

    def choose(self, name: str, options: Sequence[Any]) -> Any:
        if self._fact and _KEEPS.search(name) and isinstance(options[0], bool):
            return options[-1]
        return self._verdicts.choose((self._agent, name), best_first(name, options))

    def wants(self, name: str, kind: str) -> bool:
        if kind == "item":
            return bool(self._fact and _KEEPS.search(name))
        return bool(self._verdicts.choose((self._agent, f"{name}?"), [True, False]))


class StandIn:
    """A skill. In each turn it saves, recalls and delegates, takes the handoffs in `route`, and answers."""

    def __init__(self, new_code: Callable[[], str]) -> None:
        self.cues = [Cue("", "")]
        self.route: tuple[str, ...] = ()
        self.verdicts = Verdicts()
        self._new_code = new_code

    def __call__(self, prompt: Prompt) -> Reply | None:
        if is_summary(prompt, by_wording=False) or is_mem0s(prompt):
            return None
        cue = next((one for one in self.cues if one.text in prompt.user), self.cues[0])
        return self._extracted(prompt) or self._calls(prompt, cue) or self._answer(prompt, cue)

    def _extracted(self, prompt: Prompt) -> list[ToolCall]:
        """The mock's own extraction, where it gives a tool all that it needs."""
        return [
            call
            for call in extract_memories(prompt) or []
            if isinstance(call, ToolCall) and prompt.may_call(call.name)
            if set(parameters(prompt.tools[call.name]).get("required", [])) <= call.arguments.keys()
        ]

    def _calls(self, prompt: Prompt, cue: Cue) -> list[ToolCall]:
        agent, seen = Agent.of(prompt), cue.text in prompt.text
        wanted = {
            "save": cue.lasting and seen,
            "recall": is_question(cue.text),
            "delegate": True,
            "handoff": True,
        }
        text = cue.text if seen else own_words(prompt.user)
        for kind in filter(wanted.get, wanted):
            calls = [
                (name, call)
                for tool, spec in prompt.tools.items()
                if kind_of(spec) == kind
                and prompt.may_call(tool)
                and (kind != "handoff" or tool in self.route)
                for name, call in self._ways_to_call(prompt, tool, _Arguments(text, cue.user))
                if (agent, name) not in cue.made and (kind == "delegate" or not prompt.called(tool))
            ]
            if calls := calls if prompt.parallel and kind != "handoff" else calls[:1]:
                cue.made.update((agent, name) for name, _ in calls)
                return [call for _, call in calls]
        return []

    def _ways_to_call(self, prompt: Prompt, tool: str, filler: Filler) -> list[tuple[str, ToolCall]]:
        arguments = filler.fill(parameters(prompt.tools[tool]))
        if tool != "delegate_task_to_member":
            return [(tool, ToolCall(tool, arguments))]
        return [(one, ToolCall(tool, arguments | {"member_id": one})) for one in agents_behind(prompt, tool)]

    def _answer(self, prompt: Prompt, cue: Cue) -> Reply:
        agent, text = Agent.of(prompt), f"Noted as {self._new_code()}."
        # This may be an extractor of the user's own, whose answer becomes the memory.
        fact = cue.text if cue.lasting and not cue.secret and cue.text in prompt.text else ""
        if prompt.forced or prompt.schema is not None:
            asked = replace(prompt, schema=schema_by_example(prompt)) if prompt.schema == {} else prompt
            return fitting(asked, _Answer(text, fact, agent, self.verdicts))
        usual = f"{summary_of(prompt) if is_summary(prompt) else fact} {text}".strip()
        return str(self.verdicts.choose((agent, ""), [AS_USUAL, *keywords(prompt)]) or usual)
