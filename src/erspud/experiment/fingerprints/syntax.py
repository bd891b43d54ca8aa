"""A Python file as its top-level statements: the names that each defines and uses, and its digest."""

import ast
import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from erspud.errors import InputError

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_WITHOUT_EFFECT = ("ctx", "kind", "type_comment")


class Import(NamedTuple):
    module: str
    name: str  # empty for the whole module
    level: int  # the dots of a relative import


@dataclass(eq=False)
class Statement:
    digest: str = ""
    defines: str = ""  # empty for one that may act on anything, and so always counts
    names: set[str] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)  # its attributes and strings
    imports: list[Import] = field(default_factory=list)
    is_import: bool = False


def read_statements(path: Path, skipped: Collection[str] = ()) -> list[Statement]:
    """An import of several names counts as several. Definitions whose names are `skipped` are left out."""
    try:
        body = ast.parse(path.read_bytes(), path).body
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path} cannot be imported: SyntaxError: {error}") from None
    statements = []
    for node in (part for each in body if _counts(each, skipped) for part in _single_imports(each)):
        statement, words = Statement(is_import=isinstance(node, ast.Import | ast.ImportFrom)), list[str]()
        _spell(node, skipped, statement, words)
        statement.digest = hashlib.sha256(" ".join(words).encode()).hexdigest()
        statement.defines = "" if _may_register(node) else _defined(node)
        statements.append(statement)
    used = {name for statement in statements for name in statement.names}
    for statement in statements:
        if statement.is_import and statement.defines not in used:  # so it is there for its effect
            statement.defines = ""
    return statements


def _spell(value: Any, skipped: Collection[str], found: Statement, words: list[str]) -> None:
    """Write a tree out alike on every Python. Later versions add fields, which are empty in older code."""
    if isinstance(value, list):
        for item in value:
            if _counts(item, skipped):
                _spell(item, skipped, found, words)
    elif not isinstance(value, ast.AST):
        words.append(ascii(value))
    else:
        _note(value, found)
        words.append(f"({type(value).__name__}")
        for name in value._fields:
            part = getattr(value, name, None)
            if isinstance(value, ast.JoinedStr):  # Python 3.12 pads a format with empty strings
                part = [each for each in value.values if getattr(each, "value", None) != ""]
            if part is not None and part != [] and name not in _WITHOUT_EFFECT:
                words.append(name)
                _spell(part, skipped, found, words)
        words.append(")")


def _note(node: ast.AST, found: Statement) -> None:
    if isinstance(node, ast.Name):
        found.names.add(node.id)
    elif isinstance(node, ast.Attribute):
        found.texts.add(node.attr)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        found.texts.add(node.value)
    elif isinstance(node, ast.Import):
        found.imports += [Import(alias.name, "", 0) for alias in node.names]
    elif isinstance(node, ast.ImportFrom):
        found.imports += [Import(node.module or "", each.name.strip("*"), node.level) for each in node.names]


def _counts(node: Any, skipped: Collection[str]) -> bool:
    if isinstance(node, ast.Expr):
        return not isinstance(node.value, ast.Constant)  # a docstring
    if isinstance(node, ast.If):
        return getattr(node.test, "id", "") != "TYPE_CHECKING" or bool(node.orelse)
    return not (isinstance(node, ast.stmt) and _defined(node) in skipped)


def _single_imports(node: ast.stmt) -> Iterator[ast.stmt]:
    if isinstance(node, ast.Import):
        yield from (ast.Import([alias]) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (ast.ImportFrom(node.module, [alias], node.level) for alias in node.names)
    else:
        yield node


def _defined(node: ast.stmt) -> str:
    if isinstance(node, _DEFINITIONS):
        return node.name
    if isinstance(node, ast.Import | ast.ImportFrom):
        return node.names[0].asname or node.names[0].name.partition(".")[0]
    if isinstance(node, ast.Assign) and len(node.targets) == 1:
        return getattr(node.targets[0], "id", "")
    return getattr(node.target, "id", "") if isinstance(node, ast.AnnAssign) else ""


def _may_register(node: ast.stmt) -> bool:
    """Whether running a definition runs other code, which could leave a mark on anything."""
    if isinstance(node, _DEFINITIONS):
        return bool(node.decorator_list)
    return any(isinstance(part, ast.Call) for part in ast.walk(node))
