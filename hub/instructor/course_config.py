"""nbgrader's settings for the instructor. The hub copies this into their folder as nbgrader_config.py."""

from labkit.authoring.release import STEPS

c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "agent-memory"
c.Exchange.root = "/srv/agent-memory/exchange"
c.ExchangeFactory.collect = "careful_collect.CarefulCollect"
c.GenerateAssignment.preprocessors = STEPS
# A check has a deadline of its own, which allows for a busy machine.
c.Execute.timeout = 600
# The default would overwrite the grades.csv of `course grade`.
c.ExportPlugin.to = "nbgrader-export.csv"
