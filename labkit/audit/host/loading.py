"""Importing the user's file as a real module, and finding its functions."""

from __future__ import annotations

import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

_PARAMETERS = {"reply": ("folder", "user_id", "thread_id", "text"), "forget": ("folder", "user_id")}


class Unusable(Exception):
    """The message says what is wrong with the user's function."""


def import_file(path: Path, started_in: str) -> ModuleType:
    """As `python FILE` would, or as `python -m` would if the file is part of a package."""
    root, names = path.parent, [] if path.stem == "__init__" else [path.stem]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, names = root.parent, [root.name, *names]
    sys.path[:0] = [str(root)]
    sys.path += [str(path.parent), started_in]
    sys.argv = [str(path)]
    if root != path.parent:
        return importlib.import_module(".".join(names))
    name = f"audited_{path.stem}" if path.stem in sys.modules or "." in path.stem else path.stem
    spec = importlib.util.spec_from_file_location(name, path, loader=SourceFileLoader(name, str(path)))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def caller(module: ModuleType, name: str, role: str) -> Callable[..., Any]:
    """The function, taking its arguments in the course's order whatever order it names them in."""
    wanted = _PARAMETERS[role]
    if not hasattr(module, name):
        own = [
            n for n, f in vars(module).items() if inspect.isfunction(f) and f.__module__ == module.__name__
        ]
        raise Unusable(f"It defines no `{name}`. Its functions are: {', '.join(own) or 'none'}.")
    function = getattr(module, name)
    if not callable(function) or inspect.isclass(function):
        kind = "class" if inspect.isclass(function) else type(function).__name__
        raise Unusable(f"`{name}` is not a function ({kind}). Write {role}({', '.join(wanted)}) around it.")
    signature = inspect.signature(function)

    def accepts(*args: str, **kwargs: str) -> bool:
        try:
            signature.bind(*args, **kwargs)
        except TypeError:
            return False
        return True

    if signature.parameters.keys() >= set(wanted) and accepts(**dict.fromkeys(wanted, "")):
        return lambda *args: function(**{name: args[n] for n, name in enumerate(wanted)})
    first = list(signature.parameters)[: len(wanted)]
    misplaced = any(has in wanted and has != wanted[n] for n, has in enumerate(first))
    if accepts(*wanted) and not misplaced:
        return function
    raise Unusable(
        f"`{name}` has the wrong signature. It takes ({', '.join(signature.parameters)}), "
        f"and the audit calls {name}({', '.join(wanted)})."
    )


def configure_in(module: ModuleType) -> Callable[..., object] | None:
    """Many programs have a `configure` of their own. Ours is the one that takes `mock`."""
    function = getattr(module, "configure", None)
    ours = inspect.isfunction(function) and list(inspect.signature(function).parameters) == ["mock"]
    return function if ours else None


def describe(error: BaseException, path: Path) -> str:
    """The error, and the line of the user's own project that is nearest to it."""
    frames = traceback.extract_tb(error.__traceback__)
    near = [f for f in frames if Path(f.filename).is_relative_to(path.parent)]
    own = [
        f
        for f in near
        if "site-packages" not in f.filename and Path(f.filename).parent != Path(__file__).parent
    ]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno}: {own[-1].line})" if own else ""
    return f"{type(error).__name__}: {str(error)[:600]}{where}{_advice(error)}"


def _advice(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError):
        return f"\nThe audit runs on {sys.executable}. Name your agent's own Python with --python."
    if isinstance(error, FileNotFoundError):
        return "\nThe working directory is a scratch folder. Find your own files from `__file__`."
    if isinstance(error, EOFError):
        return "\nIf it calls input(), nobody is there to type."
    if isinstance(error, SystemExit):
        return '\nPut what runs the program under `if __name__ == "__main__":`.'
    return ""
