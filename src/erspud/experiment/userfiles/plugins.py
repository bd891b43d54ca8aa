"""A function in one of the user's Python files: what it depends on, and calling it under watch."""

import hashlib
import inspect
import subprocess
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from erspud.errors import InputError
from erspud.experiment.fingerprints.package import PACKAGE
from erspud.experiment.fingerprints.reach import Reach
from erspud.experiment.fingerprints.syntax import Statement, read_statements
from erspud.experiment.fingerprints.watching import Stamp, stamp, watching

# With any of these, a function may be called without being named.
_INDIRECT_NAMES = {"globals", "vars", "eval", "exec", "import_module", "__import__"}
_INDIRECT_ATTRIBUTES = {"modules", "import_module", "__subclasses__", "__init_subclass__"}
# These depend on the machine, and say nothing of a method.
_ENVIRONMENT = (ImportError, MemoryError, OSError, subprocess.SubprocessError)
_INSTALLED = (PACKAGE, Path(sysconfig.get_path("stdlib")).resolve())

# What each plug-in has loaded in this process, by its file and digest.
_loaded: dict[tuple[Path, str], "_Loaded"] = {}


class PluginError(InputError):
    """A plug-in raised an exception of its own making."""

    def __init__(self, title: str, reason: str, trace: str) -> None:
        super().__init__(f"{title} raised {reason}")
        self.reason, self.trace = reason, trace


class _Loaded:
    """Each plug-in has its own copies of the user's modules, so whatever it uses is seen to be loaded."""

    def __init__(self, folder: Path) -> None:
        self.search_path = [*sys.path, str(folder)]
        self.modules: dict[str, ModuleType] = {}
        self.function: Callable[..., Any] | None = None


class Plugin:
    """`function` of the file `path`, as it is now. `declared` are further files that it uses."""

    def __init__(self, path: Path, function: str, declared: Iterable[Path] = ()) -> None:
        self.path, self.function, self.title = path.absolute(), function, f"{path.stem}:{function}"
        self._stamps: dict[Path, Stamp] = {}
        code = Reach(self.path.parent, self._read).add(self.path, function)
        declared = [file.absolute() for file in declared]
        is_indirect = any(
            each.names & _INDIRECT_NAMES or each.texts & _INDIRECT_ATTRIBUTES for each in code.reached
        )
        if is_indirect or any(file.suffix == ".py" and file not in code.files for file in declared):
            while unread := [file for file, own in code.files.items() if not code.reached.issuperset(own)]:
                code.add(unread[0])
        self.modules = list(code.files)
        self.declared = [file for file in dict.fromkeys(declared) if file not in code.files]
        parts = sorted(f"{file.name} {self._digest(file)}" for file in self.declared)
        self.digest = hashlib.sha256("\n".join([code.digest(), *parts]).encode()).hexdigest()[:16]

    def check(self, arguments: int, options: Mapping[str, Any]) -> None:
        """Import the function, and refuse one that cannot take so many arguments and the options."""
        function = self.load().function
        assert function
        try:
            inspect.signature(function).bind(*[None] * arguments, **options)
        except TypeError as error:
            call = f"{self.function} with {arguments} arguments and its options"
            raise InputError(f"{self.path.name}: cannot call {call}: {error}") from None

    def call(self, /, *arguments: Any, **options: Any) -> Any:
        """Raises `PluginError` for the function's own exception, and `InputError` for any other fault."""
        loaded = self.load()
        assert loaded.function
        with self._entered(loaded):
            try:
                return loaded.function(*arguments, **options)
            except (Exception, SystemExit) as error:
                raise self._blame(error) from error

    def load(self) -> _Loaded:
        if (self.path, self.title + self.digest) not in _loaded:
            loaded, module = _Loaded(self.path.parent), ModuleType(self.path.stem)
            module.__file__ = str(self.path)
            loaded.modules[self.path.stem] = module
            with self._entered(loaded):
                try:
                    exec(compile(self.path.read_bytes(), self.path, "exec"), module.__dict__)
                except (Exception, SystemExit) as error:
                    reason = f"{type(error).__name__}: {error}"
                    raise InputError(f"{self.path.name} cannot be imported: {reason}") from None
            loaded.function = getattr(module, self.function, None)
            if not callable(loaded.function):
                raise InputError(f"{self.path.name} has no function {self.function}")
            _loaded[self.path, self.title + self.digest] = loaded
        return _loaded[self.path, self.title + self.digest]

    @contextmanager
    def _entered(self, loaded: _Loaded) -> Iterator[None]:
        """Run the user's code. Its changes to the working folder and to `sys.path` go no further."""
        outside, own = (sys.path, sys.dont_write_bytecode), loaded.modules.keys() - sys.modules.keys()
        # Bytecode is keyed by the second and the size, so it can outlive a quick edit.
        sys.path, sys.dont_write_bytecode = loaded.search_path, True
        sys.modules.update({name: loaded.modules[name] for name in own})
        with chdir("."), watching() as executed:
            try:
                yield
            finally:
                folders = [Path(each).resolve() for each in sys.path if each not in outside[0]]
                loaded.search_path, (sys.path, sys.dont_write_bytecode) = sys.path, outside
                folders.append(self.path.parent.resolve())
                ran = {file: when for file, when in executed.items() if is_users_file(file, folders)}
                for name, module in list(sys.modules.items()) if ran else ():
                    origin = getattr(module, "__dict__", {}).get("__file__")
                    own |= {name} if isinstance(origin, str) and Path(origin).resolve() in ran else set()
                loaded.modules |= {name: sys.modules.pop(name) for name in own if name in sys.modules}
                self._check_watched(ran)

    def _check_watched(self, ran: dict[Path, Stamp]) -> None:
        programs = {file.resolve(): stamp(file) for file in self.declared if file.suffix != ".py"}
        for file, when_used in (ran | programs).items():
            if when_used != self._stamps.get(file):
                _loaded.pop((self.path, self.title + self.digest), None)
                if file in self._stamps:
                    raise InputError(f"{file.name} has changed since this run began; run again")
                raise InputError(
                    f"{self.title} runs {file}, which no import statement names; "
                    "list it under the plug-in's `files`, so that an edit to it is noticed"
                )

    def _blame(self, error: BaseException) -> InputError:
        reason = self._public(f"{type(error).__name__}: {error}")[:500]
        cause: BaseException | None = error
        while cause and not isinstance(cause, _ENVIRONMENT):
            cause = cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__)
        if cause:
            return InputError(f"{self.title} met a fault of its environment, so nothing was stored: {reason}")
        frames = error.__traceback__ and error.__traceback__.tb_next
        trace = self._public("".join(traceback.format_exception(type(error), error, frames)))
        return PluginError(self.title, reason if reason.isprintable() else ascii(reason)[1:-1], trace[-4000:])

    def _public(self, text: str) -> str:
        """Without this machine's folders, since results may be published."""
        places = {Path(sys.prefix): "python", Path(sys.base_prefix): "python", self.path.parent: "."}
        for private, public in (places | {PACKAGE: "erspud", Path.cwd(): ".", Path.home(): "~"}).items():
            text = text.replace(f"{private}/", f"{public}/") if private.name else text
        return text.replace("\0", " ").encode(errors="backslashreplace").decode()

    def _read(self, file: Path) -> list[Statement] | None:
        if file.resolve().is_relative_to(PACKAGE):
            return None
        self._stamps[file.resolve()] = now = stamp(file)
        return _statements(file, now)

    def _digest(self, file: Path) -> str:
        if file.suffix == ".py":
            return "".join(statement.digest for statement in self._read(file) or ())
        self._stamps[file.resolve()] = stamp(file)
        return file_digest(file).hex()


def file_digest(path: Path) -> bytes:
    return _file_digest(path, stamp(path))


@cache
def _file_digest(path: Path, _stamp: Stamp) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@cache
def _statements(file: Path, _stamp: Stamp) -> list[Statement]:
    return read_statements(file)


def is_users_file(file: Path, folders: list[Path]) -> bool:
    """A virtual environment, or erspud's own source, may lie in the experiment's folder."""
    if {"site-packages", "dist-packages"} & {*file.parts} or any(map(file.is_relative_to, _INSTALLED)):
        return False
    return any(map(file.is_relative_to, folders))
