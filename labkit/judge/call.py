"""What came of one call of an answer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from ..mock import Request
from ..mock.errors import ELSEWHERE
from .model import main_requests, quoted
from .results import Evidence, Failure

_T = TypeVar("_T")


@dataclass
class Call:
    """Its value as JSON data, and the requests that the model got meanwhile.

    Where calls overlap, each one's `requests` may include the other's.
    """

    value: Any
    requests: list[Request]
    error: str = ""
    killed: bool = False
    _kinds: tuple[str, ...] = ()

    @cached_property
    def main(self) -> list[Request]:
        """The request whose reply was returned, and the tool steps before it. No side call is among them."""
        return main_requests(self.requests, self.value)

    @property
    def last(self) -> Request:
        """The last main request. The check fails if there was none."""
        if not self.main:
            findings = {
                "Expected": "a request to the model",
                "Found": f"none; it returned {self.value!r:.300}",
            }
            story = "Your code answered without asking the model."
            if not self.requests:
                story += " No request reached the mock."
                findings["Look for"] = f"a missing call, or something that sends it elsewhere: {ELSEWHERE}"
            raise Failure("wrong", Evidence(story, findings, broke="reply"))
        return self.main[-1]

    @property
    def answered(self) -> bool:
        """Whether the value is a text that holds the model's reply."""
        return isinstance(self.value, str) and any(quoted(request, self.value) for request in self.main)

    def raised(self, name: str) -> bool:
        """Whether it raised the exception with this name, or a subclass of it."""
        return name in self._kinds

    def returned(self, shape: type[_T], *, broke: str) -> _T:
        """The value. The check fails unless it has a shape such as `list[str]`, or a `TypedDict`'s."""
        try:
            TypeAdapter(shape).validate_python(self.value, strict=True)
        except ValidationError as error:
            first = error.errors()[0]
            problem = "".join(f"[{step!r}]" for step in first["loc"]) + f" {first['msg']}"
            findings = {"Found": f"{self.value!r:.300}", "Problem": problem.strip()}
            story = "What your code returned has another shape than the task asks for."
            raise Failure("wrong", Evidence(story, findings, broke=broke)) from None
        value: _T = self.value
        return value
