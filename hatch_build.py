"""Chooses what an install holds."""

import os
import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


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
        inventory = runpy.run_path(str(root / "labkit" / "inventory.py"))
        labs = [path.stem for path in root.glob("labs/*/*.ipynb") if path.stem == path.parent.name]
        solutions = [path for lab in labs for path in root.glob(f"solutions/{lab}/{lab}.ipynb")]
        course = [*inventory["course_files"](root, labs), *solutions]
        for paths, prefix in ((inventory["engine_files"](root / "labkit"), ""), (course, "labkit/_course/")):
            for path in paths:
                build_data["force_include"][str(path)] = prefix + path.relative_to(root).as_posix()
