"""The record of one request. Of the headers only User-Agent is kept, so no key is ever recorded."""

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import islice

from .mem0 import is_mem0s
from .memory import is_extraction
from .prompt import Item, Json, Prompt, Reply, Role
from .summaries import is_summary
from .text import count_tokens, spellings


@dataclass(repr=False, eq=False)
class Request:
    """One call to the model. `text in request` asks whether the model saw that text."""

    api: str
    body: Json
    user_agent: str = ""
    prompt: Prompt = field(default_factory=lambda: Prompt(()))
    reply: Reply = ""
    status: int = 200
    error: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    code: str = ""
    by_wording: bool = True
    cut: bool = False  # Whether the reply ran into the cap on output tokens.

    @property
    def from_sdk(self) -> bool:
        return self.user_agent.startswith("Agents/")

    @property
    def purpose(self) -> str:
        """ "main", or "memory", "summary" or "embedding" for a call that is made on the side."""
        if self.api in ("embeddings", "other"):  # Only `course serve` records others, if they were refused.
            return self.api.removesuffix("s")
        if self.api == "compact" or is_summary(self.prompt, self.by_wording):
            return "summary"
        extracts = is_extraction(self.prompt) and not self.from_sdk or is_mem0s(self.prompt)
        return "memory" if extracts else "main"

    @property
    def items(self) -> tuple[Item, ...]:
        return self.prompt.items

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def count(self, text: str, role: Role | None = None) -> int:
        """How often the model saw `text`, JSON-escaped or not; with `role`, only in items of that role."""
        seen = self.prompt.text if role is None else "\n".join(i.text for i in self.items if i.role == role)
        return sum(seen.count(spelling) for spelling in spellings(text))

    def __contains__(self, text: str) -> bool:
        return self.count(text) > 0

    def __repr__(self) -> str:
        return f"<Request {self.purpose}: {len(self.items)} items, {self.input_tokens} tokens, {self.status}>"


def _shared_length(text: str, other: str) -> int:
    return bisect_left(range(len(text)), True, key=lambda last: not other.startswith(text[: last + 1]))


def cached_tokens(prompt: Prompt, earlier: list[Request]) -> int:
    """What a prompt cache would serve: a prefix seen lately, from 1,024 tokens up, in steps of 128."""
    if prompt.tokens < 1024:
        return 0
    recent = islice((other for other in reversed(earlier) if other.api != "embeddings"), 8)
    length = max((_shared_length(prompt.text, other.prompt.text) for other in recent), default=0)
    shared = count_tokens(prompt.text[:length])
    return shared // 128 * 128 if shared >= 1024 else 0
