"""A Jupyter Server extension that packs my-work.zip when "Download my work" is clicked."""

import asyncio
import re
from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import JupyterHandler
from tornado import routing, web

from ..content import CourseError
from .backup import NAME, pack
from .jupyter import DOWNLOAD_LINK
from .layout import DEFAULT_FOLDER
from .writing import STATE_DIR


class _Download(JupyterHandler):
    auth_resource = "contents"

    @web.authenticated
    @authorized
    async def get(self) -> None:
        root = Path(self.contents_manager.root_dir)
        # On Binder the server's root is the repository, and the learner's copy is below it.
        workspace = root if (root / STATE_DIR / "jupyter").is_dir() else root / DEFAULT_FOLDER
        try:
            data = await asyncio.to_thread(pack, workspace)
        except (CourseError, OSError) as error:
            self.set_status(413 if isinstance(error, CourseError) else 500)
            self.set_header("Content-Type", "text/plain; charset=utf-8")
            self.finish(str(error))
            return
        self.set_header("Content-Type", "application/zip")
        self.set_header("Cache-Control", "no-store")
        self.set_attachment_header(NAME)
        self.finish(data)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    # The link may be relative to any page, so this route goes before JupyterLab's own.
    route = routing.PathMatches(f"{re.escape(server.base_url)}(?:.*/)?{DOWNLOAD_LINK}")
    server.web_app.default_router.rules.insert(0, routing.Rule(route, _Download))
