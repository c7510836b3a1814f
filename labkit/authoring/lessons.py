"""Running a lesson, and telling whether its saved outputs still say the same."""

import difflib
import os
import re
import tempfile
from copy import deepcopy
from pathlib import Path

from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from ..content import CourseError
from .stamp import stamp_lesson

_WIDGET = "application/vnd.jupyter.widget-view+json"
# What differs between two runs of the same code: ids, addresses, dates, clock times and ports.
_VOLATILE = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|0x[0-9a-f]+"
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*|\b1[7-9]\d{8}(\.\d+)?\b|(?<=127\.0\.0\.1:)\d+"
)


def execute(
    lesson: NotebookNode, path: Path, kernels: type[AsyncKernelManager] = AsyncKernelManager
) -> NotebookNode:
    """A copy with fresh outputs. A widget is saved as its static twin: a saved one would show as a repr."""
    notebook = deepcopy(lesson)
    # Always against the mock, with the kernel that `course start` would use, and text laid out alike everywhere.
    env = {k: v for k, v in os.environ.items() if not k.startswith("COURSE_LIVE")}
    env |= {"COLUMNS": "100", "PYTHONUTF8": "1"}
    client = NotebookClient(notebook, timeout=300, startup_timeout=300, extra_arguments=["--log-level=ERROR"])
    client.kernel_manager_class = kernels
    client.shutdown_kernel = "immediate"  # An orderly exit takes a second, and would only remove its folders.
    try:
        with tempfile.TemporaryDirectory(prefix="course-", ignore_cleanup_errors=True) as folder:
            client.execute(cwd=path.parent, env=env | {"TMPDIR": folder})
    except CellExecutionError as error:
        raise CourseError(f"{path.name} failed:\n{error}") from None
    for cell in notebook.cells:
        outputs: list[NotebookNode] = []
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(_WIDGET, None)
            if outputs and output.output_type == "stream" and outputs[-1].get("name") == output.name:
                outputs[-1].text += output.text
            else:
                outputs.append(output)
        if outputs:
            cell.outputs = outputs
    return stamp_lesson(notebook)


def _said(notebook: NotebookNode) -> list[str]:
    lines = []
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            lines.append(f"{cell.id}: {output.output_type}")
            if "varies" not in cell.metadata.get("tags", []):
                data = [value for _, value in sorted(output.get("data", {}).items())]
                texts = [output.get("text", ""), output.get("evalue", ""), *data]
                lines += re.split(r"\n|(?=<div)", _VOLATILE.sub("*", "\n".join(map(str, texts))))
    return lines


def drift(saved: NotebookNode, fresh: NotebookNode) -> str:
    """How the outputs differ, or "". For a cell tagged `varies`, only the kinds of output count."""
    diff = list(difflib.unified_diff(_said(saved), _said(fresh), "saved", "fresh", lineterm="", n=1))
    return "\n".join(line[:300] for line in diff[:16])
