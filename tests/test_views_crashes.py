import pytest

from labkit.content import CourseError
from labkit.views.crashes import crash_points


@pytest.mark.parametrize("at", range(4))
def test_steps_before_the_crash_are_done(at):
    view = crash_points(["load", "<pay>", "save"], at)
    assert (view.html.count(">done<"), view.html.count(">not reached<")) == (at, 3 - at)
    assert f">{at}: crash<" in view.html
    assert view.text.split(" > ").index("CRASH") == at
    assert "&lt;pay&gt;" in view.html


@pytest.mark.parametrize("at", [-1, 2])
def test_a_point_outside_the_job_is_refused(at):
    with pytest.raises(CourseError, match="from 0 to 1"):
        crash_points(["pay"], at)
