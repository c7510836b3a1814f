"""For instructors: handouts, and grading a class."""
