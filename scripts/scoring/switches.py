"""Switches a rule off by changing the source of a copy of the package."""

from __future__ import annotations

import ast
from pathlib import Path


def apply(package: Path, switch: str) -> None:
    """Applies "module.NAME=EXPRESSION". A constant gets that value; a function or method just returns it.

    The source is changed, and not the loaded module, so that whatever is derived from a constant follows it.
    Raises ValueError.
    """
    name, _, source = switch.partition("=")
    try:
        value = ast.parse(source.strip(), mode="eval").body
    except SyntaxError as error:
        raise ValueError(f"'{switch}' is not NAME=EXPRESSION") from error
    path, names = package, name.strip().removeprefix(f"{package.name}.").split(".")
    while len(names) > 1 and (path / names[0]).is_dir():
        path /= names.pop(0)
    path = path / f"{names.pop(0)}.py" if (path / f"{names[0]}.py").is_file() else path / "__init__.py"
    module = ast.parse(path.read_text(encoding="utf-8"))
    if not _replace(module.body, names, value):
        raise ValueError(f"{path.relative_to(package.parent)} defines no '{'.'.join(names)}'")
    path.write_text(ast.unparse(ast.fix_missing_locations(module)), encoding="utf-8")


def _replace(body: list[ast.stmt], names: list[str], value: ast.expr) -> bool:
    for at, statement in enumerate(body):
        if isinstance(statement, ast.ClassDef) and names[:1] == [statement.name]:
            return _replace(statement.body, names[1:], value)
        if isinstance(statement, ast.FunctionDef) and names == [statement.name]:
            statement.body = [ast.Return(value)]
            return True
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            if any(isinstance(node, ast.Name) and names == [node.id] for t in targets for node in ast.walk(t)):
                body.insert(at + 1, ast.Assign([ast.Name(names[0], ast.Store())], value))
                return True
    return False
