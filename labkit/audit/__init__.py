"""The course's checks, run on a `reply` function in a file of the user's own."""
