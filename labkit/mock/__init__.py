"""An OpenAI-compatible model on loopback whose reply depends only on what it was sent."""

from .errors import ApiError
from .model import Mock
from .prompt import Item, Prompt, Reply, Skill, ToolCall
from .recording import Request
from .text import count_tokens

__all__ = ["ApiError", "Item", "Mock", "Prompt", "Reply", "Request", "Skill", "ToolCall", "count_tokens"]
