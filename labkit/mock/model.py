"""The mock model: routes a request, asks the skills for a reply and records both."""

import socket
from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from . import chat, responses
from .embeddings import Embedder, embed
from .errors import ELSEWHERE, ApiError, missing, unsupported
from .history import History
from .prompt import Json, Reply, Skill
from .recording import Request, cached_tokens
from .server import Answer, Incoming, Server, listen
from .skills import Arguments, answer, tool_rule
from .summaries import condense
from .text import count_tokens, first_tokens

if TYPE_CHECKING:
    from .live import Endpoint

DEFAULT_WINDOW = 128_000
_APIS = {
    "chat/completions": "chat",
    "responses": "responses",
    "responses/compact": "compact",
    "embeddings": "embeddings",
}
_CAPS = ("max_output_tokens", "max_completion_tokens", "max_tokens")
_MODELS = [{"id": "gpt-4o-mini", "object": "model", "created": 0, "owned_by": "mock"}]


class Mock:
    """A running mock model. `requests` holds every call to it, oldest first."""

    _by_wording = True  # Whether instructions that ask for a summary get one.

    def __init__(self, *, window: int = DEFAULT_WINDOW, listener: socket.socket | None = None) -> None:
        self._endpoint: Endpoint | None = None
        self._window = window
        self.requests: list[Request] = []
        self._skills: list[Skill] = []
        self._embedder: Embedder | None = None
        self._history = History()
        self._server = Server(self._route, listener or listen(), self._turned_away)
        self.url = f"http://127.0.0.1:{self._server.port}/v1"

    @property
    def live(self) -> bool:
        """Whether a real endpoint answers in place of the mock."""
        return self._endpoint is not None

    @property
    def window(self) -> int:
        """The most tokens that a request may hold."""
        return self._window

    @window.setter
    def window(self, tokens: int) -> None:
        self._window = tokens
        if tokens != DEFAULT_WINDOW:
            self._say_if_ignored(f"the window of {tokens:,} tokens")

    @property
    def last(self) -> Request:
        """The newest request that is not a side call for memories, a summary or embeddings."""
        for request in reversed(self.requests):
            if request.purpose == "main":
                return request
        raise LookupError(
            "No request has reached the mock. Run the cell that calls the model. If you have, something sent the "
            f"call elsewhere: {ELSEWHERE}. Running the first cell again points new clients at the mock."
        )

    @property
    def embeddings(self) -> list[Request]:
        """The calls for embeddings. Each has an item for each text."""
        return [request for request in self.requests if request.api == "embeddings"]

    def on(self, pattern: str, tool: str, arguments: Arguments | None = None) -> None:
        """Call `tool` for each match of `pattern` in the user's message, with named groups as arguments.

        `arguments` adds more: a dict, or a function of the match and the prompt. A rule fires once a turn,
        and only if the tool is on offer. Rules fire one after another, in the order they were added.
        """
        self._skills.append(tool_rule(pattern, tool, arguments))
        self._say_if_ignored(f"the rule for `{tool}`")

    def skill(self, skill: Skill) -> Skill:
        """Add a function from a `Prompt` to text, tool calls or None. Works as a decorator."""
        self._skills.append(skill)
        self._say_if_ignored("this skill")
        return skill

    def embedder(self, embedder: Embedder) -> Embedder:
        """Embed with a function from a text and a model's name to numbers or None. Works as a decorator."""
        self._embedder = embedder
        self._say_if_ignored("this embedder")
        return embedder

    def _say_if_ignored(self, what: str) -> None:
        if self.live:
            print(f"Live mode ignores {what}. This needs the mock, so what follows may differ from the text.")

    def _relay_to(self, endpoint: "Endpoint | None") -> None:
        """Pass every request on to `endpoint` from now on or, with None, answer them here again."""
        if self._endpoint:
            self._endpoint.close()
        self._endpoint = endpoint

    def reset(self) -> None:
        """Forget the recorded requests, rules, skills and embedder. Server-side history stays."""
        self.requests.clear()
        self._skills.clear()
        self._embedder = None

    def close(self) -> None:
        self._server.close()
        self._relay_to(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Mock: {len(self.requests)} requests>"

    def _record(self, request: Request) -> None:
        self.requests.append(request)

    def _turned_away(self, call: str, refusal: ApiError) -> None:
        """Hears of a refused call that is not recorded: it was for no model, or could not be read."""

    def _own_reply(self, text: str) -> str:
        return text

    def _route(self, incoming: Incoming) -> Answer:
        path = "/".join(incoming.path)
        api = _APIS.get(path, "") if incoming.method == "POST" else ""
        request = Request(api, incoming.body, incoming.user_agent, by_wording=self._by_wording)
        if endpoint := self._endpoint:
            if request.api:  # At once: the caller may give up before the endpoint answers.
                self._record(request)
            forwarded = endpoint.forward(incoming, request)
            if request.error and not api:
                self._turned_away(
                    f"{incoming.method} /{path}", ApiError(request.error, status=request.status)
                )
            return forwarded
        try:
            if api == "embeddings":
                return self._embed(request)
            if api:
                return self._chat(request) if api == "chat" else self._responses(request)
            return self._other(incoming)
        except (ApiError, AttributeError, LookupError, TypeError, ValueError) as error:
            malformed = ApiError(f"The request is malformed ({type(error).__name__}: {error}).")
            refusal = error if isinstance(error, ApiError) else malformed
            request.status, request.error, request.code = refusal.status, refusal.message, refusal.code or ""
            if not api:
                self._turned_away(f"{incoming.method} /{path}", refusal)
            raise refusal from None
        finally:
            if request.api:
                self._record(request)

    def _other(self, incoming: Incoming) -> Json:
        match incoming.path:
            case ["conversations", *below]:
                return self._history.serve(incoming.method, below, incoming.query, incoming.body)
            case ["responses", *below]:
                return self._history.serve_responses(incoming.method, below, incoming.query)
            case ["models"] if incoming.method == "GET":  # Many programs ask, to test their settings.
                return {"object": "list", "data": _MODELS}
        raise unsupported(f"{incoming.method} /{'/'.join(incoming.path)}", status=404)

    def _embed(self, request: Request) -> Json:
        return embed(request, self._embedder)

    def _chat(self, request: Request) -> Json | Iterator[Json | str]:
        request.prompt = chat.parse(request.body)
        chat.validate(request.body, request.prompt, self.window)
        self._reply(request)
        completion = chat.render(request)
        return chat.stream(completion, request.body) if request.body.get("stream") else completion

    def _responses(self, request: Request) -> Json | Iterator[Json | str]:
        held = self._history.named_by(request.body)
        request.prompt = responses.parse(request.body, held)
        responses.validate(request.body, held, request.prompt, self.window)
        self._reply(request)
        if request.api == "compact":
            return responses.render_compaction(request)
        response = responses.render(request)
        self._history.keep(request.body, held, response)
        return responses.stream(response) if request.body.get("stream") else response

    def _reply(self, request: Request) -> None:
        if not request.body.get("model"):
            raise missing("model")
        reply = request.reply = self._think(request)
        said = reply if isinstance(reply, str) else " ".join(f"{call.name} {call.json}" for call in reply)
        request.input_tokens, request.output_tokens = request.prompt.tokens, count_tokens(said)
        cap = next(filter(None, map(request.body.get, _CAPS)), None)
        if cap and request.output_tokens > cap:  # Half a tool call is no call.
            request.reply = first_tokens(reply, cap) if isinstance(reply, str) else ""
            request.output_tokens, request.cut = cap, True
        request.cached_tokens = cached_tokens(request.prompt, self.requests)

    def _think(self, request: Request) -> Reply:
        if request.api == "compact":
            kept = [item.text for item in request.items if item.role == "user" or "<summary>" in item.text]
            return condense([text.removeprefix("<summary>").removesuffix("</summary>") for text in kept])
        try:
            return answer(request.prompt, self._skills, self._by_wording, self._own_reply)
        except ApiError:
            raise
        except Exception as error:
            raise ApiError(f"A rule or skill of the mock raised {type(error).__name__}: {error}") from error
