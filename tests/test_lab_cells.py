"""`show`, `check`, `hint` and `solution` in a real kernel, under an editor that does not send the screen."""

import nbformat
from nbclient import NotebookClient
from support import solved, starters

from labkit.workspace.layout import lay_out
from labkit.workspace.progress import verdicts


def test_a_sitting_from_failure_to_debrief(tmp_path):
    lay_out(tmp_path)
    steps = [
        ('from labkit import check, hint, show, solution, start_lab\ncheck("sdk")', "first code cell"),
        ('start_lab("lab01")\ncheck("sdk")', "Run the cell that starts with `# answer: sdk`"),
        (starters("lab01")["sdk"].source, ""),
        ('show("sdk")', "Nothing is stored."),
        ('check("sdk")', "Unchanged (In[3])"),
        ('check("skd")', "It has: agno, sdk"),
        ('hint("sdk")\nsolution("sdk")', "Try the three hints first"),
        (
            'hint("sdk")\nhint("sdk")\nsolution("sdk")',
            "+        sessions[thread_id] = SQLiteSession(thread_id, folder",
        ),
        ("# answer: sdk\ndef broken(:", ""),
        ('check("sdk")', "In[9], line 2"),
        (solved("lab01")["sdk"].source, ""),
        ('check("sdk")', "The code that was judged, as you ran it in In[11]"),
        (
            'import os; os.utime("lab01.ipynb", (1, 1))',
            "",
        ),  # The starter is saved over it, as by `course reset`.
        ('check("sdk")', "has changed since you ran it as In[11]"),
        (solved("lab01")["sdk"].source, ""),
        ('check("sdk")', "Why it forgot"),
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source, _ in steps])
    NotebookClient(notebook, allow_errors=True, timeout=300).execute(cwd=tmp_path / "labs" / "lab01")
    for cell, (_, expected) in zip(notebook.cells, steps, strict=True):
        assert expected in str(cell.outputs)
        assert "labkit/" not in str(cell.outputs)
    assert [output.output_type for output in notebook.cells[4].outputs] == ["display_data", "error"]
    assert "error" not in [output.output_type for output in notebook.cells[-1].outputs]
    assert verdicts(tmp_path, "lab01") == {"sdk": "passed"}
