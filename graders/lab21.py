"""Lab 21, the capstone: six lines of a scorecard, all judged on one answer cell."""

from labkit.grading import Lab

from . import (
    capstone_context,
    capstone_ids,
    capstone_memory,
    capstone_resume,
    capstone_storage,
    capstone_trace,
)

_LINES = (capstone_ids, capstone_storage, capstone_memory, capstone_resume, capstone_context, capstone_trace)

LAB = Lab([line.EXERCISE for line in _LINES])
