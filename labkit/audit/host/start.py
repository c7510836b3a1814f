"""The script that the agent's Python runs. It imports the host from where it lies, and nothing else of ours."""

import importlib
import os
import sys
import types
from importlib.machinery import SourceFileLoader
from typing import Any


def _cache_packages_only() -> None:
    """Bytecode makes each restart quick, but the user's project is not ours to write in."""
    write = SourceFileLoader.set_data

    def set_data(loader: SourceFileLoader, path: str, *args: Any, **kwargs: Any) -> None:
        if "site-packages" in path:
            write(loader, path, *args, **kwargs)

    SourceFileLoader.set_data = set_data  # type: ignore[assignment, method-assign]


def main() -> None:
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != here]
    _cache_packages_only()
    root = os.path.dirname(os.path.dirname(here))
    # Empty packages stand in for two whose `__init__` would import the course's dependencies.
    for name, folder in (("_course", root), ("_course.mock", os.path.join(root, "mock"))):
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = [folder]
    importlib.import_module("_course.audit.host.commands").serve()


if __name__ == "__main__":
    main()
