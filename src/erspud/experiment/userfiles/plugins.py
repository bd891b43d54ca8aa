"""The user's Python files: what a function in one depends on, and importing it."""

import ast
import re
import sys
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from erspud.errors import InputError
from erspud.methods.outputs import Factors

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


def run_fit(
    fit: Callable[..., Any], Y: np.ndarray, rng: np.random.Generator, options: dict[str, Any], folder: Path
) -> Factors:
    try:
        return _as_factors(Y, fit(Y.copy(), rng, **options))
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        reason = f"{type(error).__name__}: {error}"
        for private, public in ((folder.absolute(), "."), (Path.home(), "~")):
            reason = reason.replace(f"{private}/", f"{public}/") if private.name else reason
        return Factors.failed(Y, ascii(reason[:500])[1:-1] if not reason.isprintable() else reason[:500])


def _as_factors(Y: np.ndarray, returned: Any) -> Factors:
    n, p = Y.shape
    is_pair = isinstance(returned, tuple | list) and len(returned) == 2 and np.ndim(returned[0]) == 2
    matrices = [np.asarray(matrix) for matrix in (returned if is_pair else [returned])]
    shapes = [matrix.shape for matrix in matrices]
    atoms = shapes[0][-1] if shapes[0] else 0
    if shapes != [(n, atoms), (atoms, p)][: len(shapes)] or not atoms:
        expected = f"A ({n} × atoms) or (A, X) with X atoms × {p}"
        return Factors.failed(
            Y, f"the method returned shape {' and '.join(map(str, shapes))}, not {expected}"
        )
    if any(np.iscomplexobj(matrix) or not np.isfinite(matrix).all() for matrix in matrices):
        return Factors.failed(Y, "the method returned NaN, infinite or complex entries")
    # Where the method gave no X, any that fits the observed entries will do: it is judged on A.
    return Factors.from_dictionary(np.nan_to_num(Y), *(matrix.astype(float) for matrix in matrices))
