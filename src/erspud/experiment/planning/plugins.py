"""The user's Python files: what a function in one depends on, and importing it."""

import ast
import re
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

from erspud.errors import InputError

# With any of these, a function may be called without being named.
_INDIRECT = {"globals", "vars", "eval", "exec", "__name__"}


def sources(path: Path) -> list[Path]:
    """A file and, for a plug-in, the modules beside it that it imports, directly or not."""
    found = [path]
    for source in found if path.suffix == ".py" else ():
        try:
            tree = ast.parse(source.read_bytes())
        except (SyntaxError, ValueError) as error:
            raise InputError(f"{source} cannot be imported: SyntaxError: {error}") from None
        names = {
            alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names
        }
        names |= {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.module}
        for top in sorted({path.parent / name.partition(".")[0] for name in names}):
            modules = [top.with_suffix(".py"), *sorted(top.glob("**/*.py"))]
            found += [module for module in modules if module.is_file() and module not in found]
    return found


def text_behind(path: Path, function: str) -> bytes:
    """The file without those plain functions that nothing `function` may run ever mentions."""
    lines = path.read_bytes().splitlines(keepends=True)
    body = ast.parse(b"".join(lines)).body
    unused = [node for node in body if isinstance(node, ast.FunctionDef) and not node.decorator_list]
    while True:
        left_out = {index for node in unused for index in range(node.lineno - 1, node.end_lineno or 0)}
        text = b"".join(line for index, line in enumerate(lines) if index not in left_out)
        others = b"".join(source.read_bytes() for source in sources(path)[1:])
        words = {function, *re.findall(r"\w+", (text + others).decode(errors="replace"))}
        still = [] if words & _INDIRECT else [node for node in unused if node.name not in words]
        if still == unused:
            return text
        unused = still


@cache
def import_file(path: Path, _digest: str) -> ModuleType:
    """Run the file once for each content."""
    module = ModuleType(path.stem)
    module.__file__ = str(path)
    sys.modules.setdefault(path.stem, module)
    sys.path.append(str(path.parent))
    # Bytecode is keyed by the second and the size, so it can outlive a quick edit.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path.name} cannot be imported: {type(error).__name__}: {error}") from None
    finally:
        sys.dont_write_bytecode = before
    return module
