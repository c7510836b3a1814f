"""The capstone: both solutions score 30, a broken layer loses its line, and the scorecard shows it."""

from types import SimpleNamespace

import pytest

from labkit.content import solution_path
from labkit.judge.judging import judge
from labkit.judge.labs import load_lab
from labkit.lab import cells as commands
from labkit.lab import sitting as sittings
from labkit.lab import sources
from labkit.notebook.reading import read_notebook
from labkit.notebook.source import Cell
from labkit.views.report import report

AGNO, SDK = "assistant", "assistant-alternative"

# A solution, an edit to it, and the lines that it loses. Every layer leans on the ids, so that fault spreads.
BREAKS = [
    (
        SDK,
        "SQLiteSession(thread_id, path)",
        'SQLiteSession("chat", path)',
        ["ids", "storage", "memory", "context", "trace"],
    ),
    (AGNO, "file.unlink()", "pass", ["storage"]),
    (SDK, " or NOT_A_MEMORY.search(text)", "", ["memory"]),
    (AGNO, "fc.call_id)", "str(time.time_ns()))", ["resume"]),
    (SDK, "len(fitting(turns, room))", "len(turns)", ["context"]),
    (AGNO, "now - TRACE_DAYS * DAY", "now - THREAD_DAYS * DAY", ["trace"]),
]


def source_of(cell_id):
    return read_notebook(solution_path("lab21")).cell(cell_id).source


def lines_lost(source, seed):
    """The report on each line that `source` fails."""
    lab = load_lab("lab21")
    results = (judge(lab, one, {"assistant": Cell("the cell", source)}, seed=seed) for one in lab.exercises)
    return {result.id: report(result).text for result in results if not result.score}


@pytest.mark.thorough
@pytest.mark.parametrize("cell_id", [AGNO, SDK])
def test_lab21_solution_scores_thirty(cell_id, seeds):
    for seed in seeds:
        assert lines_lost(source_of(cell_id), seed) == {}


@pytest.mark.thorough
@pytest.mark.parametrize(("cell_id", "old", "new", "lost"), BREAKS, ids=[one[3][0] for one in BREAKS])
def test_lab21_broken_layer_loses_its_line(cell_id, old, new, lost, seeds):
    assert old in source_of(cell_id)
    for seed in seeds:
        assert list(lines_lost(source_of(cell_id).replace(old, new), seed)) == lost


def test_lab21_release_holds_neither_solution():
    code = "\n".join(cell.source for cell in load_lab("lab21").released.cells if cell.kind == "code")
    assert "from openai import" in code
    assert "from agno" not in code
    assert "from agents" not in code


@pytest.mark.thorough
def test_lab21_scorecard_judges_each_version_of_the_answer_once(monkeypatch, tmp_path):
    history, shown, judged = [], [], []
    shell = SimpleNamespace(
        history_manager=SimpleNamespace(input_hist_raw=history),
        events=SimpleNamespace(register=lambda event, callback: None),
        user_ns={},
    )
    sitting = sittings.Sitting()

    def counting_judge(lab, exercise, answers):
        judged.append(exercise.id)
        return judge(lab, exercise, answers)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(commands, "_sitting", sitting)
    monkeypatch.setattr(sources, "get_ipython", lambda: shell)
    monkeypatch.setattr(commands, "display", shown.append)
    monkeypatch.setattr(sittings, "judge", counting_judge)
    sitting.open(load_lab("lab21"))
    lines = [exercise.id for exercise in sitting.lab.exercises]

    history.append(sitting.lab.released.cell("assistant").source)
    with pytest.raises(commands.CheckFailed):
        commands.check("ids")
    commands.scorecard()
    commands.scorecard()
    assert judged == lines
    assert "0 of 30 points" in shown[-1].text
    assert "5. Is context within budget?  Unchanged, 0 of 5" in shown[-1].text

    history.append(source_of(AGNO).replace("file.unlink()", "pass"))
    commands.scorecard()
    assert judged == lines * 2
    assert "25 of 30 points" in shown[-1].text
    assert "asked to be forgotten" in shown[-1].html
