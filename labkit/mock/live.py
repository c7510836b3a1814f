"""Live mode: passing requests on to a real endpoint, and recording them on the way."""

import json
import os
from collections.abc import Generator
from contextlib import closing, suppress

import httpx2

from ..content import CourseError
from .environment import users_proxy_settings
from .errors import ApiError
from .prompt import Json
from .recording import Request
from .server import LOOPBACK_NAMES, Incoming, Verbatim
from .stores import MirroredHistory
from .transcript import UNREADABLE, Transcript, prompt_of

# As long as the `openai` client waits by default, so that it is the caller's own time-out that fires.
_TIMEOUT = httpx2.Timeout(600, connect=20)
_PASSED_ON = ("accept", "idempotency-key", "openai-beta", "user-agent")
_NOT_PASSED_BACK = (
    *("access-control-", "alt-svc", "connection", "content-encoding", "content-length", "date"),
    *("keep-alive", "proxy-", "server", "set-cookie", "trailer", "transfer-encoding", "upgrade"),
)
_SHORTEST_SECRET = 8  # Local servers take placeholders such as "x", which are no secret and match anything.


def _address(setting: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL):
        url = httpx2.URL(setting)
        if url.scheme in ("http", "https") and url.host:
            return url
    raise CourseError("COURSE_LIVE_URL must be a base URL that starts with http:// or https://.")


def _client(url: httpx2.URL) -> httpx2.Client:
    if url.host in LOOPBACK_NAMES:  # A transport of one's own ignores proxies, which can't reach loopback.
        return httpx2.Client(timeout=_TIMEOUT, transport=httpx2.HTTPTransport())
    try:
        with users_proxy_settings():
            return httpx2.Client(timeout=_TIMEOUT)
    except (ImportError, ValueError, httpx2.InvalidURL) as error:
        raise CourseError(f"Live mode cannot use your proxy settings: {error}") from None


class Endpoint:
    """A real OpenAI-compatible endpoint. The key goes into its requests and nowhere else."""

    def __init__(self, url: str, key: str = "", model: str = "") -> None:
        if not (key.isascii() and key.isprintable()):
            raise CourseError("COURSE_LIVE_KEY holds a character that no API key has. Copy the key again.")
        self._url, self._key, self._model = _address(url), key, model
        self._client = _client(self._url)
        self._history = MirroredHistory()
        self.name = str(self._url.copy_with(userinfo=b"", query=None, fragment=None))

    def announcement(self) -> str:
        model = f"the model {self._model}" if self._model else "the model that each request names"
        key = "the key in COURSE_LIVE_KEY" if self._key else "no key (COURSE_LIVE_KEY is not set)"
        return f"Live mode: requests go to {self.name}, for {model}, with {key}."

    def close(self) -> None:
        self._client.close()

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text

    def _failure(self, request: Request, error: httpx2.HTTPError) -> ApiError:
        request.status = 504 if isinstance(error, httpx2.TimeoutException) else 502
        cause = self._without_key(f"{type(error).__name__}: {error}")
        request.error = f"Live mode got no complete answer from {self.name} ({cause})."
        return ApiError(request.error, code="live_endpoint_failed", status=request.status)

    def _send(self, incoming: Incoming, request: Request) -> httpx2.Response:
        url = self._url.copy_with(path="/".join([self._url.path.rstrip("/"), *incoming.path]))
        headers = {name: incoming.headers[name] for name in _PASSED_ON if name in incoming.headers}
        if self._key:
            headers["authorization"] = f"Bearer {self._key}"
        content = None
        if incoming.method not in ("GET", "DELETE"):
            headers["content-type"] = "application/json"
            renamed = self._model and request.api not in ("", "embeddings")  # A chat model can't embed.
            content = json.dumps(incoming.body | ({"model": self._model} if renamed else {}))
        outgoing = self._client.build_request(
            incoming.method, url.copy_merge_params(incoming.query), headers=headers, content=content
        )
        return self._client.send(outgoing, stream=True)

    def forward(self, incoming: Incoming, request: Request) -> Verbatim:
        """The endpoint's answer as it came. `request` is filled in before the caller can see each piece."""
        held: list[Json] = []
        with suppress(*UNREADABLE):
            held = self._history.named_by(incoming.body)
        if request.api:
            request.prompt = prompt_of(request, held)
        try:
            response = self._send(incoming, request)
            request.status = response.status_code
            headers = [
                pair for pair in response.headers.multi_items() if not pair[0].startswith(_NOT_PASSED_BACK)
            ]
            if response.is_success and "text/event-stream" in response.headers.get("content-type", ""):
                return Verbatim(response.status_code, headers, self._stream(response, request, held))
            with closing(response):
                data = response.read()
        except httpx2.HTTPError as error:
            raise self._failure(request, error) from None
        transcript = Transcript(request)
        if response.is_success:
            transcript.read(data)
            self._mirror(request, held, transcript)
            if incoming.path[0] == "conversations":
                with suppress(*UNREADABLE):
                    self._history.follow(incoming.method, incoming.path[1:], incoming.body, json.loads(data))
        else:
            # Some endpoints quote the key that they refuse, and Agno stores an error's text.
            data = self._without_key(data.decode("latin-1")).encode("latin-1")
            transcript.read(data)
            request.error = request.error or data[:1000].decode("utf-8", "replace") or response.reason_phrase
            request.input_tokens = request.output_tokens = 0
        request.error = self._without_key(request.error)
        return Verbatim(response.status_code, headers, data)

    def _mirror(self, request: Request, held: list[Json], transcript: Transcript) -> None:
        response, transcript.response = transcript.response, None
        if response and request.api == "responses":
            with suppress(*UNREADABLE):
                self._history.keep(request.body, held, response)

    def _stream(
        self, response: httpx2.Response, request: Request, held: list[Json]
    ) -> Generator[bytes, None, None]:
        transcript = Transcript(request)
        with closing(response):
            try:
                for data in response.iter_bytes():
                    transcript.read_stream(data)
                    request.error = self._without_key(request.error)
                    self._mirror(request, held, transcript)
                    yield data
            except httpx2.HTTPError as error:
                raise ConnectionAbortedError(self._failure(request, error).message) from None


def endpoint_from_environment() -> Endpoint | None:
    """COURSE_LIVE_URL alone turns live mode on. OPENAI_API_KEY is never read: it may be for another host."""
    url, key, model = (os.environ.get(f"COURSE_LIVE_{name}", "").strip() for name in ("URL", "KEY", "MODEL"))
    return Endpoint(url, key, model) if url else None
