"""Cell ids and nbgrader metadata, derived from what the cells say, so that authors never type them."""

import re
from collections import Counter
from copy import deepcopy

from nbformat import NotebookNode, from_dict

from ..content import CourseError
from ..judge.labs import Lab
from ..notebook.reading import marker

KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}
STARTER = re.compile(r"# starter: ([\w-]+)")
_ALTERNATIVE = re.compile(r"# alternative: ([\w-]+)")
_TEST = re.compile(r'check\("([\w-]+)"\)')


def _tag(cell: NotebookNode, tag: str) -> None:
    cell.metadata["tags"] = sorted({*cell.metadata.get("tags", []), tag})


def _grade(cell: NotebookNode, grade_id: str, *, solution: bool = False, points: int = 0) -> None:
    cell.id = grade_id
    fields = {"grade_id": grade_id, "grade": bool(points), "solution": solution, "locked": not solution}
    cell.metadata["nbgrader"] = from_dict(fields | {"schema_version": 3, "task": False})
    if points:
        cell.metadata.nbgrader["points"] = points


def stamp_lesson(notebook: NotebookNode) -> NotebookNode:
    """A copy with numbered cells, and no metadata but tags."""
    notebook = deepcopy(notebook)
    notebook.nbformat_minor = 5
    notebook.metadata = from_dict({"kernelspec": KERNEL, "language_info": {"name": "python"}})
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata = from_dict({"tags": cell.metadata["tags"]} if cell.metadata.get("tags") else {})
    return notebook


def stamp_solution(notebook: NotebookNode, name: str, lab: Lab) -> NotebookNode:
    notebook = stamp_lesson(notebook)
    notebook.metadata["course"] = from_dict({"lab": name, "format": 1})
    points = {exercise.id: exercise.points for exercise in lab.exercises}
    given = 0
    for cell in notebook.cells:
        if cell.cell_type != "code":
            if "written" in cell.metadata.get("tags", []):
                _grade(cell, "written", solution=True, points=lab.written)
            continue
        cell.outputs, cell.execution_count = [], None
        if starter := STARTER.match(cell.source):
            cell.id = f"{starter[1]}-starter"
            _tag(cell, "starter")
        elif alternative := _ALTERNATIVE.match(cell.source):
            cell.id = f"{alternative[1]}-alternative"
            _tag(cell, "solution-only")
        elif answer := marker(cell.source):
            _grade(cell, answer, solution=True)
        elif (test := _TEST.fullmatch(cell.source.strip())) and test[1] in points:
            _grade(cell, f"{test[1]}-test", points=points[test[1]])
            _tag(cell, "raises-exception")  # "Run All" goes on past a failed check.
        elif cell.source.startswith("# given"):
            given += 1
            _grade(cell, "given" if given == 1 else f"given-{given}")
            _tag(cell, "given")
        elif f'start_lab("{name}")' in cell.source:
            _grade(cell, "setup")
    wanted = {"setup", *(f"{one}-test" for one in points), *(["written"] if lab.written else [])}
    wanted |= {cell + end for one in lab.exercises for cell in one.cells for end in ("", "-starter")}
    wanted |= {cell.id for cell in notebook.cells if cell.id.endswith("-alternative")}
    found = Counter(cell.id for cell in notebook.cells)
    if faults := sorted(cell_id for cell_id in wanted if found[cell_id] != 1):
        raise CourseError(f"The solution of {name} needs exactly one cell for each of: {', '.join(faults)}.")
    return notebook
