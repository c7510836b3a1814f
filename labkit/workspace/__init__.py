"""A learner's copy of the course: its files, its progress and its backup."""
