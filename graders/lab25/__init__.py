"""Lab 25: tidying loses no fact, no source and no write that arrives meanwhile, and files have one owner."""

from labkit.grading import Exercise, Lab

from . import merging, tidying

LAB = Lab(
    [
        Exercise(
            "core",
            4,
            merging.check,
            defines=("apply_merges",),
            symptom=merging.symptom,
            hints=(
                "Compare the notes before and after. What did the model drop, and what did your code drop?",
                "Judge one merge at a time, and remove its notes only once it has passed every test.",
                "Keep the notes that are left in `dict(enumerate(notes, 1))`. Compare `details(merge.text)` with "
                "the union of its notes' `details`, then pop them and gather their sources.",
            ),
        ),
        Exercise(
            "agno",
            3,
            tidying.check,
            defines=("reply", "tidy"),
            after=("core",),
            symptom=tidying.symptom,
            hints=(
                "How old is what `tidy` writes? And whose `notes.md` is it?",
                "Write only if the file still has the version that you read. Keep the files by user, and tell "
                "`tidy` which user.",
                "Use `FileSystem(db, user_scoped=True)` and its `resolve(user_id=...)`. `read_with_meta` gives the "
                "version for `write(..., expected_version=...)`, which raises `VersionConflictError`.",
            ),
        ),
        Exercise(
            "sdk",
            3,
            tidying.check,
            defines=("reply", "tidy"),
            after=("core",),
            symptom=tidying.symptom,
            hints=(
                "What can happen between the two locks in `tidy`? And where can `home / path` lead?",
                "Under the second lock, write only if the file is still what you read. Refuse a path that ends "
                "up outside `home`.",
                "`resolve()` both paths, then ask `is_relative_to`. macOS and Windows ignore case in a folder's "
                "name, so name it `user_id.encode().hex()`.",
            ),
        ),
    ]
)
