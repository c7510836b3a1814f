"""A turn in which the model calls a tool."""

from labkit.grading import Call, Trial

from ..turns import accepted, answered


def ended_at_tool(call: Call) -> bool:
    """Whether the run stopped at a tool and gave its result as the answer, as both frameworks can."""
    return not isinstance(call.last.reply, str) and isinstance(call.value, str) and bool(call.value)


def concluded(t: Trial, call: Call, name: str = "reply") -> Call:
    """The function `name` returned the run's answer: the model's, or that of the tool which ended the run."""
    return accepted(t, call) if ended_at_tool(call) else answered(t, call, name)
