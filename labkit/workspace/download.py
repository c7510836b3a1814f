"""A Jupyter Server extension that packs my-work.zip at the moment a link to it is followed."""

import asyncio
from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.utils import url_path_join
from tornado import web

from ..content import CourseError
from .backup import NAME, pack
from .files import find_workspace


class _Download(JupyterHandler):
    auth_resource = "contents"

    @web.authenticated
    @authorized
    async def get(self, folder: str) -> None:
        root = Path(self.contents_manager.root_dir).resolve()
        workspace = find_workspace(root / folder)
        if workspace is None or not workspace.is_relative_to(root):
            raise web.HTTPError(404, "There is no copy of the course in this folder.")
        try:
            data = await asyncio.to_thread(pack, workspace)
        except CourseError as error:
            raise web.HTTPError(413, str(error)) from None
        self.set_header("Content-Type", "application/zip")
        self.set_header("Cache-Control", "no-store")
        self.set_attachment_header(NAME)
        self.finish(data)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    route = url_path_join(server.base_url, r"files/((?:.*/)?)my-work\.zip")
    server.web_app.add_handlers(".*$", [(route, _Download)])
