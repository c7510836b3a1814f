"""Running a lab's checks on a class's answers."""
