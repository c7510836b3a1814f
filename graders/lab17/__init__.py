"""Lab 17: state stays small, each step's evidence is in the right trace, and a trace names the culprit."""

from labkit.grading import Exercise, Lab

from . import incidents, steps

LAB = Lab(
    [
        Exercise(
            "agno",
            3,
            steps.check,
            defines=("step",),
            symptom=steps.symptom,
            also=(steps.long_task,),
            hints=(
                "Compare the calls made with the spans in each folder. Then ask what reads `log`.",
                "`setup_tracing` works once in a process, so the first database gets every span. Build the "
                "pipeline yourself and change where it writes. State needs only the trace's id.",
                "Give a `TracerProvider` a `SimpleSpanProcessor(DatabaseSpanExporter(db))`. `AgnoInstrumentor()` has "
                "`uninstrument()` and `instrument(tracer_provider=...)`. `db.get_trace(run_id=...)` has the id.",
            ),
        ),
        Exercise(
            "sdk",
            3,
            steps.check,
            defines=("step",),
            symptom=steps.symptom,
            also=(steps.long_task,),
            hints=(
                "Count the processors that are listening during the third step. Then ask what reads `log`.",
                "Processors belong to the process, and adding one never removes another. State needs only the "
                "trace's id, which you can choose or read before the run.",
                "`set_trace_processors([...])` replaces the list. Inside `with trace(name) as current:` a run "
                "joins that trace, and `current.trace_id` names it.",
            ),
        ),
        Exercise(
            "forensics",
            4,
            incidents.check,
            defines=("failed_tool",),
            symptom=incidents.symptom,
            hints=(
                "The top span of a completed run has no error. Look at the spans whose kind is `tool`.",
                "Drop each failure that a later call of the same tool made good. A span that holds another "
                "starts before it and ends after it, so order what is left by its end.",
                'With `tools` sorted by `span["end"]`, the failure at `tools[n]` stands unless a span in '
                "`tools[n + 1:]` has the same name and no error.",
            ),
        ),
    ]
)
