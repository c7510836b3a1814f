"""A user's memories with their source, age and status, and a panel that edits and deletes them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from markupsafe import Markup

from ..mock import Request
from .charts import table
from .html import MUTED, NOTHING, View, column, div, note, plural
from .inspector import inspector
from .widgets import Panel

if TYPE_CHECKING:
    from ipywidgets import Text, Widget

__all__ = ["MemoryRow", "memory_panel", "memory_table"]

_MOST = 30


@dataclass(frozen=True)
class MemoryRow:
    """One memory as its user would see it. `age` is in days."""

    id: str | int
    text: str
    source: str
    age: int
    status: str


def _overflow(rows: list[MemoryRow]) -> View:
    return note(f"The first {_MOST} of {len(rows):,} memories are shown.") if len(rows) > _MOST else NOTHING


def memory_table(rows: Iterable[MemoryRow]) -> View:
    """Memories as a table."""
    rows = list(rows)
    cells = (
        {"Memory": row.text, "Source": row.source, "Age": plural(row.age, "day"), "Status": row.status}
        for row in rows[:_MOST]
    )
    return column(table(cells), _overflow(rows)) if len(rows) > _MOST else table(cells)


def _lines(request: Request) -> list[str]:
    return [line for line in request.prompt.text.splitlines() if line.strip()]


def _change(before: Request, after: Request) -> View:
    """The request, below the lines that left it and entered it."""
    old, new = _lines(before), _lines(after)
    left = [note(f"Left the prompt: {line}", "bad") for line in old if line not in new]
    entered = [line for line in new if line not in old]
    notes = left + [note(f"Entered the prompt: {line}", "good") for line in entered]
    return column(*notes or [note("The prompt did not change.")], inspector(after, mark=entered))


class _Editor:
    def __init__(
        self,
        rows: Callable[[], Iterable[MemoryRow]],
        edit: Callable[[str | int, str], object],
        delete: Callable[[str | int], object],
        ask: Callable[[], Request],
    ) -> None:
        import ipywidgets

        self._rows, self._edit, self._delete, self._ask = rows, edit, delete, ask
        self.request = ask()
        self._boxes: dict[str | int, tuple[MemoryRow, Text]] = {}
        self._listing = ipywidgets.VBox()
        self._canvas = ipywidgets.HTML(inspector(self.request)._repr_html_())
        self.widget = ipywidgets.VBox([self._listing, self._canvas])
        self._list()

    def _list(self) -> None:
        import ipywidgets

        rows = list(self._rows())
        ending = _overflow(rows) if rows else note("Nothing is remembered.")
        typed = {key: box.value for key, (row, box) in self._boxes.items() if box.value != row.text}
        self._boxes = {}
        lines = [self._line(row, typed.get(row.id, row.text)) for row in rows[:_MOST]]
        self._listing.children = [*lines, ipywidgets.HTML(ending._repr_html_())]

    def _line(self, row: MemoryRow, typed: str) -> "Widget":
        import ipywidgets

        text = ipywidgets.Text(typed, layout={"width": "330px"})
        self._boxes[row.id] = row, text
        save, delete = (
            ipywidgets.Button(description=d, layout={"width": "72px"}) for d in ("Save", "Delete")
        )
        save.on_click(lambda _: self._save(row, text.value.strip()))
        delete.on_click(lambda _: self._apply(row, lambda: self._delete(row.id)))
        facts = Markup("<b>{}</b> &middot; {} &middot; {}").format(
            row.status, plural(row.age, "day"), row.source
        )
        label = ipywidgets.HTML(View(div(f"{MUTED};padding:6px", facts))._repr_html_())
        return ipywidgets.HBox([text, save, delete, label], layout={"flex_flow": "row wrap"})

    def _save(self, row: MemoryRow, text: str) -> None:
        if text:
            self._apply(row, lambda: self._edit(row.id, text))
        else:
            self._refuse("A memory can't be empty. To remove it, press Delete.")

    def _refuse(self, why: str) -> None:
        self._canvas.value = column(note(why, "bad"), inspector(self.request))._repr_html_()

    def _apply(self, row: MemoryRow, action: Callable[[], object]) -> None:
        try:
            action()
            self._boxes.pop(row.id, None)  # What is typed in the other rows stays.
            self._list()
            before, self.request = self.request, self._ask()
        except Exception as error:  # Jupyter would hide it in a log.
            self._refuse(f"{type(error).__name__}: {error}")
        else:
            self._canvas.value = _change(before, self.request)._repr_html_()


def memory_panel(
    rows: Callable[[], Iterable[MemoryRow]],
    *,
    edit: Callable[[str | int, str], object],
    delete: Callable[[str | int], object],
    ask: Callable[[], Request],
) -> Panel:
    """List `rows()` with Save and Delete buttons, which call `edit(id, text)` and `delete(id)`.

    `ask()` sends a message and returns its request. It is called after each change, and the panel shows
    which lines left the prompt and which entered it.
    """
    editor = _Editor(rows, edit, delete, ask)
    return Panel(editor.widget, column(memory_table(rows()), inspector(editor.request)))
