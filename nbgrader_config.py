"""nbgrader's settings for this course. Run its commands from this folder."""

from labkit.authoring.release import STEPS

c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "agent-memory"
c.CourseDirectory.source_directory = "solutions"
c.CourseDirectory.release_directory = "labs"
c.GenerateAssignment.preprocessors = STEPS
# A check has a deadline of its own, which allows for a busy machine.
c.Execute.timeout = 600
