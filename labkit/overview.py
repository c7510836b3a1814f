"""What the progress notebook calls."""

import io
from pathlib import Path
from typing import Any

from .content import CourseError
from .views import Panel, View, column, note
from .views.standings import draw_standings
from .workspace import backup
from .workspace.layout import locate
from .workspace.outline import standings


def progress() -> View:
    """What is solved and what is next."""
    workspace = locate(Path.cwd())
    return draw_standings(standings(workspace), workspace)


def restore() -> Panel:
    """A button that takes a my-work.zip and puts its files back."""
    import ipywidgets

    workspace = locate(Path.cwd())
    upload = ipywidgets.FileUpload(accept=".zip", description="Restore my work", layout={"width": "200px"})
    outcome = ipywidgets.HTML()

    def unpack(change: Any) -> None:
        if not change.new:
            return
        try:
            lines = backup.restore(workspace, io.BytesIO(change.new[-1].content)).splitlines()
            view = column(
                *(note(line, "good") for line in lines),
                note("If one of these is open, choose File > Reload Notebook from Disk."),
            )
        except (CourseError, OSError) as error:
            view = note(str(error), "bad")
        outcome.value = view._repr_html_()
        upload.value = ()  # Frees the bytes, and lets the same file be chosen again.

    upload.observe(unpack, "value")
    return Panel(ipywidgets.VBox([upload, outcome]), note(f"A button that takes your {backup.NAME}."))
