"""The user's matrices and plug-ins. A path names one as `name@digest`, so an edit makes new paths."""

import hashlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from erspud.errors import InputError
from erspud.experiment.storage.tokens import decode, encode, name_of, title
from erspud.experiment.userfiles.plugins import import_file, sources, text_behind

if TYPE_CHECKING:
    import numpy as np


@dataclass
class UserFiles:
    """Finds and remembers the files that an experiment mentions."""

    folder: Path  # of the experiment file
    paths: dict[str, Path] = field(default_factory=dict)  # by `name@digest`
    shown: dict[str, str] = field(default_factory=dict)  # how results name each; never an absolute path

    @classmethod
    def holding(cls, inputs: Mapping[str, Sequence[str]]) -> "UserFiles":
        """For a job, which is told the `inputs` of each token."""
        paths = {name_of(token): Path(given[0]) for token, given in inputs.items()}
        return cls(next((path.parent for path in paths.values()), Path()), paths)

    def inputs(self, token: str) -> list[str]:
        """The files behind a token, its own first."""
        return [str(path.absolute()) for path in sources(self.paths[name_of(token)])]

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

    def add_plugin(self, written: str, options: Mapping[str, Any], is_law: bool = False) -> str:
        """The token of `module:function`. No code is run."""
        module, _, function = written.partition(":")
        if not (module.isidentifier() and function.isidentifier()):
            raise InputError(f"{written!r} must read module:function, such as mine:fit for fit in mine.py")
        path = self.folder / f"{module}.py"
        if not path.is_file():
            raise InputError(f"{written}: there is no {path.name} beside the experiment file")
        name = f"{module}.{function}@{_digest(path, function if is_law else '')}"
        self.paths[name], self.shown[name] = path, written
        return encode(name, options)

    def title(self, token: str) -> str:
        """Any token, for people."""
        name, options = decode(token)
        return title(self.shown.get(name, name), options)

    def path(self, token: str) -> Path:
        """The file behind a token, if it still has that content."""
        name, _, digest = name_of(token).rpartition("@")
        path, function = self.paths[name_of(token)], name.partition(".")[2]
        laws = ("", function) if path.suffix == ".py" else ("",)
        if not path.is_file() or digest not in (_digest(path, law) for law in laws):
            raise InputError(f"the file of {name} has changed since this run began; run again")
        return path

    def matrix(self, token: str) -> "np.ndarray":
        """A dictionary, as it stands in its file."""
        from erspud.matrices.reading import read_matrix

        variable = decode(token)[1].get("variable")
        matrix = read_matrix(self.path(token), variable, "columns")
        if matrix.isnull().any():
            raise InputError(f"{self.title(token)} has missing entries; a dictionary must be complete")
        return matrix.to_numpy().astype(float)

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
        function = getattr(import_file(path.absolute(), _digest(path)), function_name, None)
        if not callable(function):
            raise InputError(f"{path} has no function {function_name}")
        try:
            inspect.signature(function).bind(None, None, **options)
        except TypeError as error:
            raise InputError(
                f"{path}: cannot call {function_name} with two arguments and its options: {error}"
            ) from None
        return function

    def guarded(self, token: str) -> Callable[..., Any]:
        """A law. Unlike a method's, its exception leaves nothing to record, so it fails the job."""
        function, options = self.function(token), decode(token)[1]

        def call(*arguments: Any) -> Any:
            try:
                return function(*arguments, **options)
            except Exception as error:
                raise InputError(f"{self.title(token)} raised {type(error).__name__}: {error}") from error

        return call


def _digest(path: Path, law: str = "") -> str:
    """A law's digest leaves out the file's other functions: editing a method must not resample every X."""
    parts = [_file_digest(each, each.stat().st_ctime_ns, each.stat().st_size) for each in sources(path)]
    if law:
        parts[0] = hashlib.sha256(text_behind(path, law)).digest()
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


@cache
def _file_digest(path: Path, *_stamp: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
