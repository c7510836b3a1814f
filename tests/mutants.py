"""Small changes to a solution: a dropped statement or argument, a flipped condition, another constant or name."""

import ast
import copy
from collections import Counter

# No check may depend on these.
WORDING = {"id", "model", "name", "description", "indent", "ensure_ascii", "encoding"}
NEAR = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def _droppable(node, stores):
    """Dropping the only assignment to a name would just raise NameError."""
    if isinstance(node, ast.Assign):
        return not all(
            stores[name.id] == 1 for name in node.targets if isinstance(name, ast.Name)
        ) or not any(isinstance(target, ast.Name | ast.Tuple) for target in node.targets)
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    kinds = ast.Expr | ast.AugAssign | ast.If | ast.For | ast.Raise | ast.Continue | ast.Break | ast.Delete
    return isinstance(node, kinds) and not is_docstring


def _replacements(node, stores, ids):
    if _droppable(node, stores):
        yield ast.Pass()
    if isinstance(node, ast.With | ast.AsyncWith) and not any(item.optional_vars for item in node.items):
        yield ast.If(ast.Constant(True), node.body, [])
    if isinstance(node, ast.If | ast.IfExp):
        yield _with(node, test=ast.UnaryOp(ast.Not(), node.test))
    if isinstance(node, ast.comprehension) and node.ifs:
        yield _with(node, ifs=[])
    if isinstance(node, ast.BoolOp):
        for dropped in node.values:
            rest = [value for value in node.values if value is not dropped]
            yield _with(node, values=rest) if rest[1:] else rest[0]
    if isinstance(node, ast.Compare) and type(node.ops[0]) in NEAR:
        yield _with(node, ops=[NEAR[type(node.ops[0])](), *node.ops[1:]])
    if isinstance(node, ast.Constant) and type(node.value) in (bool, int):
        yield ast.Constant(not node.value if type(node.value) is bool else node.value * 2 or 1)
    if isinstance(node, ast.Call):
        for word in node.keywords:
            if word.arg not in WORDING and not (
                word.arg == "instructions" and isinstance(word.value, ast.Constant)
            ):
                yield _with(node, keywords=[other for other in node.keywords if other is not word])
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in ids and ids[1:]:
        yield ast.Name(ids[ids.index(node.id) - 1])


def _with(node, **fields):
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _places(parent, function="", ids=()):
    """Each node below `parent`, a function that replaces it, and the name and id parameters of its function."""
    if isinstance(parent, DEFINITIONS):
        function, ids = parent.name, [one.arg for one in parent.args.args if one.arg.endswith("_id")] or ids
    for field, value in ast.iter_fields(parent):
        holder, keys = (value, range(len(value))) if isinstance(value, list) else (vars(parent), [field])
        for key in keys:
            if isinstance(node := holder[key], ast.AST):
                yield node, lambda new, holder=holder, key=key: holder.__setitem__(key, new), function, ids
                yield from _places(node, function, ids)


def _label(old, new, line):
    if isinstance(new, ast.Pass) or isinstance(old, ast.With | ast.AsyncWith):
        return f"drop `{line:.60}`"
    if isinstance(old, ast.Call):
        (word,) = (word for word in old.keywords if word not in new.keywords)
        return f"drop `{word.arg or '**'}` from `{ast.unparse(old.func)[-30:]}`"
    if isinstance(old, ast.If | ast.IfExp):
        return f"flip `{ast.unparse(old.test):.60}`"
    return f"`{ast.unparse(new).strip():.50}` in `{line:.50}`"


def mutants(source):
    """The source of each, by a label that survives edits elsewhere in the cell."""
    tree, lines, found = ast.parse(source), source.splitlines(), {}
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    stores = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))
    stores.update(node.arg for node in ast.walk(tree) if isinstance(node, ast.arg))
    seen = Counter()
    for node, put, function, ids in list(_places(tree)):
        for new in _replacements(node, stores, ids):
            line = lines[getattr(node, "target", node).lineno - 1].strip()
            label = f"{function or 'top'}: {_label(node, new, line)}"
            seen[label] += 1
            put(new)
            found[label if seen[label] == 1 else f"{label} #{seen[label]}"] = ast.unparse(tree)
            put(node)
    return found
