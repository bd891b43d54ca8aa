"""The user's matrices and plug-ins. A path names one as `name@digest`, so an edit makes new paths."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from erspud.errors import InputError
from erspud.experiment.storage.tokens import decode, encode, name_of, title

if TYPE_CHECKING:
    import numpy as np


@dataclass
class UserFiles:
    """Finds and remembers the files that an experiment mentions."""

    folder: Path  # of the experiment file
    paths: dict[str, Path] = field(default_factory=dict)  # by `name@digest`
    shown: dict[str, str] = field(default_factory=dict)  # how results name each; never an absolute path

    def add_matrix(self, written: str, options: Mapping[str, Any]) -> str:
        """The token of a matrix file, sought beside the experiment file and then in the working folder."""
        given = Path(written).expanduser()
        path = next((path for path in (self.folder / given, given) if path.is_file()), None)
        if path is None:
            raise InputError(f"{written}: no such file beside the experiment file or in the working folder")
        name = f"{path.name[-40:]}@{_digest(path)}"
        shown = given.name if given.is_absolute() else written
        self.paths[name] = path
        self.shown.setdefault(name, name if shown in self.shown.values() else shown)
        return encode(name, {key: value for key, value in options.items() if value})

    def add_plugin(self, written: str, options: Mapping[str, Any]) -> str:
        """The token of `module:function`. No code is run."""
        module, _, function = written.partition(":")
        if not (module.isidentifier() and function.isidentifier()):
            raise InputError(f"{written!r} must read module:function, such as mine:fit for fit in mine.py")
        path = self.folder / f"{module}.py"
        if not path.is_file():
            raise InputError(f"{written}: there is no {path.name} beside the experiment file")
        name = f"{module}.{function}@{_digest(path)}"
        self.paths[name], self.shown[name] = path, written
        return encode(name, options)

    def title(self, token: str) -> str:
        """Any token, for people."""
        name, options = decode(token)
        return title(self.shown.get(name, name), options)

    def path(self, token: str) -> Path:
        """The file behind a token, if it still has that content."""
        name, _, digest = name_of(token).rpartition("@")
        path = self.paths.get(name_of(token))
        if path is None or not path.is_file() or _digest(path) != digest:
            raise InputError(f"the file of {name} has changed since this run began; run again")
        return path

    def matrix(self, token: str) -> "np.ndarray":
        """A dictionary, as it stands in its file."""
        from erspud.matrices.reading import read_matrix

        variable = decode(token)[1].get("variable")
        return read_matrix(self.path(token), variable, "columns").to_numpy().astype(float)

    def data(self, token: str, **instead: Any) -> "np.ndarray":
        """The Y that the methods see, with any options replaced by `instead`."""
        from erspud.factoring.transforms import prepare
        from erspud.matrices.reading import read_matrix

        options = decode(token)[1] | instead
        Y = read_matrix(self.path(token), options.pop("variable", None), options.pop("samples", None))
        return prepare(Y.to_numpy(), **options)

    def function(self, token: str) -> Callable[..., Any]:
        """Import a plug-in's function, and check that it takes two arguments and its options."""
        name, options = decode(token)
        path, function_name = self.path(token), name.partition("@")[0].partition(".")[2]
        function = getattr(_import(path.absolute(), _digest(path)), function_name, None)
        if not callable(function):
            raise InputError(f"{path} has no function {function_name}")
        try:
            inspect.signature(function).bind(None, None, **options)
        except TypeError as error:
            raise InputError(
                f"{path}: cannot call {function_name} with two arguments and its options: {error}"
            ) from None
        return function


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


def _digest(path: Path) -> str:
    parts = (
        _file_digest(source, source.stat().st_ctime_ns, source.stat().st_size) for source in sources(path)
    )
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


@cache
def _file_digest(path: Path, *_stamp: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@cache
def _import(path: Path, _digest: str) -> ModuleType:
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
