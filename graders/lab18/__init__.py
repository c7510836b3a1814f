"""Lab 18: a seller's key is in no stored span, and the trace can still explain a failure."""

from labkit.grading import Exercise, Lab

from .leaks import check, several_keys, symptom

LAB = Lab(
    [
        Exercise(
            "agno",
            5,
            check,
            defines=("reply",),
            also=(several_keys,),
            symptom=symptom,
            hints=(
                "Read the `field` column. One of the fields is not an attribute at all.",
                "No flag reaches those fields. Every span passes through the exporter and then the database "
                "object, so mask the key there, and leave the rest of the error as it is.",
                "Subclass `SqliteDb` and override `create_spans(self, spans)`. Run `re.sub` over each span's "
                "`status_message` and the strings in its `attributes`, then call `super()`.",
            ),
        ),
        Exercise(
            "sdk",
            5,
            check,
            defines=("reply",),
            also=(several_keys,),
            symptom=symptom,
            hints=(
                "Which run made each span in the table, and which span did your own code fill in?",
                "The switch covers one run's built-in spans. Every record passes through the processor, so "
                "one mask there covers them all. And a trace knows no thread unless you tell it.",
                "Subclass `TraceFile`, and run `re.sub` over the line in `append`. `RunConfig(group_id=...)` "
                "puts an id on the trace's record.",
            ),
        ),
    ]
)
