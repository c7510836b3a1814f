"""Refusals, in the shape that the OpenAI API gives them."""

from typing import Any

ELSEWHERE = "a `base_url`, another provider's model, or `load_dotenv(override=True)`"


class ApiError(Exception):
    """An HTTP error for the client. A skill may raise one to play an outage or a rate limit."""

    def __init__(self, message: str, param: str | None = None, code: str | None = None, status: int = 400):
        super().__init__(message)
        self.message, self.param, self.code, self.status = message, param, code, status

    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {"error": {"message": self.message, "type": kind, "param": self.param, "code": self.code}}


def unsupported(what: str, param: str | None = None, status: int = 400) -> ApiError:
    return ApiError(f"The course's mock model does not support {what}.", param, "unsupported_by_mock", status)


def missing(param: str) -> ApiError:
    return ApiError(f"Missing required parameter: '{param}'.", param, "missing_required_parameter")


def invalid(param: str, why: str, code: str = "invalid_value") -> ApiError:
    return ApiError(f"Invalid '{param}': {why}.", param, code)
