"""Drawings for notebooks. They use inline styles only, which survive in a notebook that is not trusted."""

from .charts import bars, stack, table
from .columns import row
from .html import View, column, note
from .inspector import inspector, stored
from .widgets import Panel, explore, sorter

__all__ = [
    "Panel",
    "View",
    "bars",
    "column",
    "explore",
    "inspector",
    "note",
    "row",
    "sorter",
    "stack",
    "stored",
    "table",
]
