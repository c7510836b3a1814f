"""Lab 21, the capstone: six lines of a scorecard, all judged on one answer cell."""

from labkit.grading import Lab

from . import (
    context,
    ids,
    memory,
    resume,
    storage,
    trace,
)

_LINES = (ids, storage, memory, resume, context, trace)

LAB = Lab([line.EXERCISE for line in _LINES])
