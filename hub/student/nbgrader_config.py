"""nbgrader's settings for a student."""

from pathlib import Path

c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "agent-memory"
c.Exchange.root = "/srv/agent-memory/exchange"
# Here a lab's links find the lessons, and its checks are recorded as progress.
c.Exchange.assignment_dir = str(Path.home() / "agent-memory/labs")
# For Validate. A check has a deadline of its own, which allows for a busy machine.
c.Execute.timeout = 600
