"""Interactive views. Each has a static twin, which is what a notebook shows until its cell is run."""

import tomllib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..content import ROOT
from .html import LAYERS, MUTED, View, card, div, fold, join, note, prose, tag

if TYPE_CHECKING:
    from ipywidgets import Widget


class Panel:
    """A widget, and the view that stands in for it where widgets don't run."""

    def __init__(self, widget: "Widget", twin: View) -> None:
        self.widget, self.twin = widget, twin

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        twin = View(div(MUTED, "Run this cell to use its controls.") + self.twin.html)
        live = self.widget._repr_mimebundle_(**options)
        return {**live, "text/html": twin._repr_html_(), "text/plain": self.twin.text}


def explore(draw: Callable[..., View], **controls: "Widget") -> Panel:
    """Redraw `draw(**values)` whenever one of the ipywidgets in `controls` moves."""
    import ipywidgets

    canvas = ipywidgets.HTML()

    def redraw(change: object = None) -> View:
        try:
            view = draw(**{name: control.value for name, control in controls.items()})
        except Exception as error:
            if change is None:
                raise
            view = note(f"{type(error).__name__}: {error}", "bad")  # Jupyter would hide it in a log.
        canvas.value = view._repr_html_()
        return view

    for name, control in controls.items():
        control.description = control.description or name
        control.style.description_width = "initial"
        control.layout.width = control.layout.width or "420px"
        if control.has_trait("continuous_update"):
            control.continuous_update = False
        control.observe(redraw, "value")
    first = redraw()
    settings = ", ".join(f"{c.description} = {getattr(c, 'label', c.value)}" for c in controls.values())
    twin = View(div("margin:4px 0", tag("b", settings)) + first.html, first.text)
    return Panel(ipywidgets.VBox([*controls.values(), canvas]), twin)


def _verdict(item: dict[str, Any], choice: str) -> View:
    if choice == item["layer"]:
        return note(f"Yes. {item['why']}", "good")
    return note(f"Not {choice}. {item['not'].get(choice) or item['not']['other']}", "bad")


def _question(item: dict[str, Any]) -> "Widget":
    import ipywidgets

    choice = ipywidgets.ToggleButtons(options=LAYERS, value=None, style={"button_width": "84px"})
    verdict = ipywidgets.HTML()
    choice.observe(
        lambda change: setattr(verdict, "value", _verdict(item, change.new)._repr_html_()), "value"
    )
    text = ipywidgets.HTML(View(div("font-size:14px;margin-top:10px", prose(item["text"])))._repr_html_())
    return ipywidgets.VBox([text, choice, verdict])


def sorter(name: str) -> Panel:
    """Sort the items of assets/quizzes/NAME.toml into the five layers, with a reason for each miss."""
    import ipywidgets

    items = tomllib.loads((ROOT / "assets" / "quizzes" / f"{name}.toml").read_text("utf-8"))["item"]
    folded = (
        fold(prose(i["text"]), card(i["layer"], tag("b", f"{i['layer']}."), " ", prose(i["why"])))
        for i in items
    )
    twin = View(join(div("margin:6px 0", one) for one in folded), "\n".join(item["text"] for item in items))
    return Panel(ipywidgets.VBox([_question(item) for item in items]), twin)
