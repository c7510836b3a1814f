"""Runs in the agent's process: imports the user's file as a real module, and calls its functions."""

import asyncio
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from ..content import CourseError
from ..mock.redirect import every_client_at

_PARAMETERS = {"reply": ("folder", "user_id", "thread_id", "text"), "forget": ("folder", "user_id")}


def _import(path: Path, started_in: str) -> ModuleType:
    """As `python FILE` would, or as `python -m` would if the file is part of a package."""
    root, names = path.parent, [] if path.stem == "__init__" else [path.stem]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, names = root.parent, [root.name, *names]
    sys.path[:0] = [str(root)]
    sys.path += [str(path.parent), started_in]
    sys.argv, sys.dont_write_bytecode = [str(path)], True
    # The checker has already imported the SDK, which would hide a project's own `agents`.
    if (root / "agents.py").is_file() or (root / "agents" / "__init__.py").is_file():
        for loaded in [name for name in sys.modules if name.partition(".")[0] == "agents"]:
            del sys.modules[loaded]
    if root != path.parent:
        return importlib.import_module(".".join(names))
    name = f"audited_{path.stem}" if path.stem in sys.modules or "." in path.stem else path.stem
    spec = importlib.util.spec_from_file_location(name, path, loader=SourceFileLoader(name, str(path)))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _caller(module: ModuleType, name: str, role: str) -> Callable[..., Any]:
    """The function, taking its arguments in the course's order whatever order it names them in."""
    wanted = _PARAMETERS[role]
    if not hasattr(module, name):
        own = [
            n for n, f in vars(module).items() if inspect.isfunction(f) and f.__module__ == module.__name__
        ]
        raise CourseError(f"It defines no `{name}`. Its functions are: {', '.join(own) or 'none'}.")
    function = getattr(module, name)
    if not callable(function) or inspect.isclass(function):
        kind = "class" if inspect.isclass(function) else type(function).__name__
        raise CourseError(
            f"`{name}` is not a function ({kind}). Write {role}({', '.join(wanted)}) around it."
        )
    signature = inspect.signature(function)

    def accepts(*args: str, **kwargs: str) -> bool:
        try:
            signature.bind(*args, **kwargs)
        except TypeError:
            return False
        return True

    if signature.parameters.keys() >= set(wanted) and accepts(**dict.fromkeys(wanted, "")):
        return lambda *args: function(**dict(zip(wanted, args, strict=True)))
    misplaced = any(
        has in wanted and has != due for has, due in zip(signature.parameters, wanted, strict=False)
    )
    if accepts(*wanted) and not misplaced:
        return function
    raise CourseError(
        f"`{name}` has the wrong signature. It takes ({', '.join(signature.parameters)}), "
        f"and the audit calls {name}({', '.join(wanted)})."
    )


def _describe(error: BaseException, path: Path) -> str:
    """The error, and the line of the user's own project that is nearest to it."""
    frames = traceback.extract_tb(error.__traceback__)
    near = [f for f in frames if Path(f.filename).is_relative_to(path.parent) and f.filename != __file__]
    own = [frame for frame in near if "site-packages" not in frame.filename]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno}: {own[-1].line})" if own else ""
    return f"{type(error).__name__}: {str(error)[:600]}{where}"


def _advice(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError):
        return f"\nThe audit runs on {sys.executable}. Install your agent's packages there."
    if isinstance(error, FileNotFoundError):
        return "\nThe working directory is a scratch folder. Find your own files from `__file__`."
    if isinstance(error, SystemExit):
        return '\nPut what runs the program under `if __name__ == "__main__":`.'
    return ""


class Host:
    """Its methods return plain data, with any error as text."""

    def __init__(self) -> None:
        self._loop = asyncio.get_event_loop()
        self._redirect = ExitStack()
        self._functions: dict[str, Callable[..., Any]] = {}

    def load(self, path: Path, name: str, folder: Path, started_in: str) -> dict[str, Any]:
        self._path = path
        self._redirect.enter_context(every_client_at(os.environ["OPENAI_BASE_URL"]))
        os.chdir(folder)  # A relative path then lands where the audit looks, and not in the user's own data.
        try:
            module = _import(path, started_in)
        except (Exception, SystemExit) as error:
            return {"error": f"It does not import. {_describe(error, path)}{_advice(error)}"}
        try:
            self._functions["reply"] = _caller(module, name, "reply")
            if hasattr(module, "forget"):
                self._functions["forget"] = _caller(module, "forget", "forget")
        except CourseError as error:
            return {"error": str(error)}
        return {"functions": list(self._functions)}

    async def _drain(self, stream: Any) -> list[Any]:
        return [piece async for piece in stream]

    def call(self, role: str, *args: Any) -> dict[str, str]:
        try:
            value = self._functions[role](*args)
            if inspect.isawaitable(value):
                value = self._loop.run_until_complete(value)
            if inspect.isasyncgen(value):
                value = self._loop.run_until_complete(self._drain(value))
            elif inspect.isgenerator(value):
                value = list(value)
        except Exception as error:
            return {"error": _describe(error, self._path) + _advice(error)}
        return {"returned": f"{value!r:.200}"}
