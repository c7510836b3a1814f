"""What the audit came to, and what it only saw on offer."""

from ..mock import Request
from .tools import Agent, agents_behind, kind_of
from .turns import ANSWER_CODE, Turn, calls_in
from .verdicts import Verdicts


def _failed(turn: Turn, tool: str, arguments: str) -> bool:
    """Whether a delegating call came back with no agent's answer, as when a framework swallows its error."""
    items = [item for request in turn.requests for item in request.prompt.turn]
    ids = {item.call_id for item in items if (item.role, item.tool, item.text) == ("call", tool, arguments)}
    results = [item.text for item in items if item.role == "result" and item.call_id in ids]
    return bool(results) and not any(map(ANSWER_CODE.search, results))


class Reach:
    """Each dict maps a name to whether it was called, reached or chosen."""

    def __init__(self) -> None:
        self._tools: dict[str, bool] = {}
        self._agents: dict[str, bool] = {}
        self._choices: dict[str, bool] = {}

    def note(self, turn: Turn, verdicts: Verdicts) -> None:
        for request in turn.requests:
            if request.purpose == "main" or request in turn.ends:
                self._note_request(request, turn)
        leading = {Agent.of(request.prompt) for request in turn.leading}
        for point, options in list(verdicts.met.items()):
            if point[1] and point[0] not in leading and isinstance(options[0], str):
                self._choices |= {f"{point[1]}={one}": False for one in options} | self._choices
                self._choices[f"{point[1]}={verdicts.chosen.get(point, options[0])}"] = True

    def _note_request(self, request: Request, turn: Turn) -> None:
        prompt = request.prompt
        for tool, spec in prompt.tools.items():
            leads_on = kind_of(spec) in ("handoff", "delegate")
            for name in agents_behind(prompt, tool) if leads_on else [tool]:
                (self._agents if leads_on else self._tools).setdefault(name, False)
        for kind, call in calls_in(request):
            if kind not in ("handoff", "delegate"):
                self._tools[call.name] = True
            elif turn.ends and (kind == "handoff" or not _failed(turn, call.name, call.json)):
                member = call.arguments.get("member_id")
                self._agents |= dict.fromkeys([member] if member else agents_behind(prompt, call.name), True)

    def missed(self) -> dict[str, list[str]]:
        lists = {
            "tools_never_called": self._tools,
            "agents_never_reached": self._agents,
            "choices_never_made": self._choices,
        }
        return {
            label: sorted(name for name, done in names.items() if not done) for label, names in lists.items()
        }
