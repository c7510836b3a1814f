"""What a module in graders/ imports."""

from .judge.call import Call
from .judge.disk import Table, copies_in, files_holding, read_tables, unpack
from .judge.labs import Exercise, Lab
from .judge.program import Program
from .judge.spans import Step, read_spans
from .judge.trial import Trial
from .mock import ApiError, Item, Prompt, Request, ToolCall, count_tokens
from .mock.summaries import summary_of
from .mock.text import shorten
from .notebook.source import plain_python
from .process.link import Service

__all__ = [name for name in dir() if name[0].isalpha()]
