"""Views side by side."""

from collections.abc import Mapping

from .html import View, div, join


def row(views: Mapping[str, View]) -> View:
    """Views beside each other, each under its title. They wrap where there is no room."""
    style = f"display:inline-block;vertical-align:top;width:{100 // max(len(views), 1) - 1}%;min-width:300px"
    title = "font-size:15px;font-weight:bold;margin-top:6px"
    html = join(div(style, div(title, name), view.html) for name, view in views.items())
    return View(html, "\n".join(f"{name}\n{view.text}" for name, view in views.items()))
