"""Turning a notebook cell into the statements that a check runs."""

import ast
import hashlib
import re
import symtable
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_MAGIC = re.compile(r"(\s*)(?:%time\s+(?P<timed>.+)|[%!?].*|\w+\s*=\s*[%!].*|[\w.]+\?\??\s*)$")


@dataclass(frozen=True)
class Cell:
    """Source code, and what the learner calls it, such as "In[7]"."""

    label: str
    source: str


def parse(source: str, filename: str) -> tuple[ast.Module, str]:
    """Parse a cell, with `pass` in place of magics and shell lines. Line numbers stay as they are.

    As in IPython, the whole cell may be indented.
    """
    lines = textwrap.dedent(re.sub(r"\r\n?", "\n", source.removeprefix("\ufeff"))).split("\n")
    while True:
        text = "\n".join(lines)
        try:
            return ast.parse(text, filename), text
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            magic = _MAGIC.match(lines[at])
            if not magic:
                raise
            lines[at] = magic[1] + (magic["timed"] or "pass")


def plain_python(source: str) -> str:
    """A cell as the text of a .py file, with the same line numbers."""
    return parse(source, "<cell>")[1]


def fingerprint(source: str) -> str:
    """The same for two cells that differ only in comment lines and blank lines."""
    lines = [
        line.rstrip() for line in source.splitlines() if line.strip() and not line.lstrip().startswith("#")
    ]
    return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()[:16]


def _globals_read(table: symtable.SymbolTable) -> Iterator[str]:
    for scope in table.get_children():
        yield from (s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced())
        yield from _globals_read(scope)


def _bound(statement: ast.stmt) -> set[str]:
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _called(statement: ast.stmt) -> set[str]:
    calls = (node.func for node in ast.walk(statement) if isinstance(node, ast.Call))
    return {func.id for func in calls if isinstance(func, ast.Name)}


def statements(source: str, filename: str, entry_points: Iterable[str]) -> list[tuple[ast.stmt, bool]]:
    """The statements to run, each with whether a missing name in it is harmless.

    A demo call of an entry point is left out, since it could bind a cached agent to the demo's folder.
    Lines after it, or after the last definition, may lean on other cells unless a definition needs them.
    """
    module, _ = parse(source, filename)
    definitions = [node for node in module.body if isinstance(node, _DEFINITIONS)]
    demos = set(entry_points)
    own = demos | {node.name for node in definitions}
    calls = {name for node in module.body if node not in definitions for name in _called(node)}
    if module.body[-1:] == definitions[-1:] and not calls & own:  # The usual cell, and the rest is slow.
        return [(node, False) for node in module.body]
    scopes = "\n".join(map(ast.unparse, definitions))
    needed = demos | set(_globals_read(symtable.symtable(scopes, filename, "exec")))
    called = {node: _called(node) for node in module.body}
    for _ in definitions:
        demos |= {node.name for node in definitions if called[node] & demos}
    kept, trying_out = [], False
    for node in module.body:
        spare = not isinstance(node, _DEFINITIONS) and not _bound(node) & needed
        if (
            spare
            and called[node] & demos
            and not any(isinstance(one, _DEFINITIONS) for one in ast.walk(node))
        ):
            trying_out = True
        else:
            kept.append((node, spare and trying_out))
        trying_out = trying_out or bool(definitions) and node is definitions[-1]
    return kept
