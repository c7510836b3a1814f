"""Whole pages, from the Jinja templates beside this file."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from .html import MUTED, card, fold, prose

_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_TEMPLATES.globals.update(MUTED=MUTED, card=card, fold=fold, prose=prose)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)
