"""The ids and amounts of the State unit's tasks, drawn from a trial's seed."""

from labkit.grading import Trial


def amounts(t: Trial, count: int) -> list[int]:
    """Distinct amounts in cents."""
    return t.random.sample(range(1_000, 10_000), count)


def task_ids(t: Trial, count: int) -> list[str]:
    return [f"task-{number}" for number in t.random.sample(range(100, 1000), count)]
