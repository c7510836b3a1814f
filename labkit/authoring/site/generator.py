"""Running Sphinx on the sources."""

import io
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path

from ...content import CourseError
from .sources import binder_launcher, lay_out_sources

_STAMP = "_static/course.css"
_SETTINGS = {
    "project": "Agent Memory Course",
    "html_title": "Agent Memory Course",
    "extensions": ["myst_nb"],
    "nb_execution_mode": "off",
    "nb_merge_streams": True,
    "myst_heading_anchors": 4,
    "myst_enable_extensions": ["strikethrough"],
    "smartquotes": False,  # It would turn --flag into a dash.
    "html_theme": "furo",
    "html_static_path": [str(Path(__file__).with_name("static"))],
    "html_css_files": ["course.css"],
    "html_copy_source": False,
    "html_show_copyright": False,
    "html_use_index": False,
    # A page outside the sidebar is reached by a link, and a code sample may be a fragment.
    "suppress_warnings": ["toc.not_included", "misc.highlighting_failure"],
}


def build_site(folder: Path, repository: str | None = None) -> None:
    """Write the site to `folder`, which is new, empty or an earlier site. A broken link is an error."""
    if not all(map(find_spec, ("sphinx", "myst_nb", "furo"))):
        raise CourseError("The site needs its own dependencies: run `uv run --group site course site DIR`.")
    from sphinx.application import Sphinx
    from sphinx.util.docutils import docutils_namespace

    if folder.exists() and not (folder / _STAMP).exists() and (folder.is_file() or any(folder.iterdir())):
        raise CourseError(
            f"{folder} holds something else. Name a new folder, so that nothing is overwritten."
        )
    launcher = binder_launcher(repository) if repository else None
    with tempfile.TemporaryDirectory() as scratch, docutils_namespace():
        sources, pages, warnings = Path(scratch, "sources"), Path(scratch, "pages"), io.StringIO()
        lay_out_sources(sources, launcher)
        Sphinx(sources, None, pages, Path(scratch, "trees"), "html", dict(_SETTINGS), None, warnings).build()
        if faults := warnings.getvalue().replace(f"{sources}/", ""):
            raise CourseError(f"The site was not written:\n{faults}")
        shutil.copytree(pages, folder, dirs_exist_ok=True)
