"""Chooses what an install holds."""

import os
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Named by pattern, so that a stray .env or database in a checkout is never shipped.
PACKAGE = ("labkit/**/*.py", "labkit/**/*.html", "labkit/**/*.j2", "labkit/py.typed")
COURSE = (
    "notebooks/*.ipynb",
    "labs/*/lab??.ipynb",
    "solutions/*/lab??.ipynb",
    "graders/*.py",
    *(f"assets/**/*.{suffix}" for suffix in ("svg", "toml", "md", "json", "txt")),
    "docs/*.md",
    "docs/*.png",
    # A handout is a project of its own, made from these.
    "pyproject.toml",
    "hatch_build.py",
    "LICENSE",
)


class Contents(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if version == "editable":
            # Python before 3.13 reads a .pth file in the locale's encoding, so the usual one breaks
            # a checkout whose path is not ASCII. This one is.
            self._scratch = tempfile.TemporaryDirectory()
            pth = Path(self._scratch.name, "agent_memory_course.pth")
            pth.write_text(f"import os, sys; sys.path.append(os.fsdecode({os.fsencode(root)!r}))\n", "ascii")
            build_data["force_include_editable"][str(pth)] = pth.name
            return
        for patterns, prefix in ((PACKAGE, ""), (COURSE, "labkit/_course/")):
            for path in (path for pattern in patterns for path in root.glob(pattern)):
                name = path.relative_to(root).as_posix()
                if "/." not in name:
                    build_data["force_include"][str(path)] = prefix + name
