"""JupyterLab's settings for a learner. They are written to a folder of their own, never to the user's."""

import json
from pathlib import Path

from ..content import lesson_paths
from .writing import STATE_DIR, write_atomically

# Without an exchange nbgrader's panels only show errors, and `check` does the job of its Validate button.
_NBGRADER_PANELS = ("formgrader", "validate_assignment", "assignment_list", "course_list")
DOWNLOAD_LINK = "download-my-work"
_DOWNLOAD_BUTTON = {
    "name": DOWNLOAD_LINK,
    "command": "help:open",
    "args": {"url": DOWNLOAD_LINK, "text": "Download my work", "newBrowserTab": True},
    "rank": 60,
}


def write_settings(workspace: Path) -> Path:
    """Returns a folder for JUPYTER_CONFIG_PATH."""
    extensions = {f"nbgrader.server_extensions.{panel}": False for panel in _NBGRADER_PANELS}
    extensions |= {"jupyter_lsp": False, "labkit.workspace.download": True}
    files = {
        "jupyter_server_config.json": {
            "ServerApp": {"jpserver_extensions": extensions},
            "LabApp": {
                "extension_manager": "readonly",
                "news_url": None,
                "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
            },
            # Ends the kernels of a browser window that was closed.
            "MappingKernelManager": {"cull_idle_timeout": 300, "cull_interval": 60},
        },
        "labconfig/page_config.json": {
            "disabledExtensions": {
                "@jupyter/nbgrader": True,
                "@jupyterlab/apputils-extension:announcements": True,
            },
        },
        "labconfig/default_setting_overrides.json": {
            "@jupyterlab/notebook-extension:tracker": {
                "kernelShutdown": True,
                "codeCellConfig": {"lineNumbers": False, "lineWrap": True},
            },
            "@jupyterlab/notebook-extension:panel": {"toolbar": [_DOWNLOAD_BUTTON]},
            "@jupyterlab/docmanager-extension:plugin": {"defaultViewers": {"markdown": "Markdown Preview"}},
        },
    }
    folder = workspace / STATE_DIR / "jupyter"
    for name, settings in files.items():
        write_atomically(folder / name, json.dumps(settings, indent=1).encode())
    return folder


def first_page() -> str:
    return f"/lab/tree/notebooks/{lesson_paths()[0].name}"
