"""The user's matrices and plug-ins. A path names one as `name@digest`, so an edit makes new paths."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from erspud.errors import InputError
from erspud.experiment.storage.tokens import decode, encode, name_of, title
from erspud.experiment.userfiles.content_hashes import StoredNames
from erspud.experiment.userfiles.plugins import Plugin, file_digest


@dataclass
class UserFiles:
    """Finds and remembers the files that an experiment mentions."""

    folder: Path  # of the experiment file
    stored: StoredNames = field(default_factory=StoredNames)
    paths: dict[str, Path] = field(default_factory=dict)  # by `name@digest`
    shown: dict[str, str] = field(default_factory=dict)  # how results name each; never an absolute path
    plugins: dict[str, Plugin] = field(default_factory=dict)
    arguments: dict[str, int] = field(default_factory=dict)  # that each plug-in is called with, by its token
    _names: dict[tuple[str, ...], str] = field(default_factory=dict)

    @classmethod
    def holding(cls, inputs: Mapping[str, Sequence[str]], results: Path) -> "UserFiles":
        """For a job, which is told the `inputs` of each token. Refuses files that have been edited since."""
        files = cls(Path(), StoredNames(results))
        for token, (first, *others) in inputs.items():
            name, path = name_of(token), Path(first)
            if path.suffix == ".py":
                plugin = Plugin(path, name.partition("@")[0].partition(".")[2], map(Path, others))
                files.plugins[name], matches = plugin, name in files.stored.possible(plugin)
            else:
                files.paths[name], matches = path, name.endswith(_matrix_digest(path))
            if not matches:
                raise InputError(
                    f"the file of {name.rpartition('@')[0]} has changed since this run began; run again"
                )
        return files

    def inputs(self, token: str) -> list[str]:
        """The files behind a token, its own first."""
        plugin = self.plugins.get(name_of(token))
        paths = [*plugin.modules, *plugin.declared] if plugin else [self.paths[name_of(token)].absolute()]
        return list(map(str, paths))

    def find(self, written: str) -> Path:
        """A file or folder, sought beside the experiment file and then in the working folder."""
        given = Path(written).expanduser()
        path = next((path for path in (self.folder / given, given) if written and path.exists()), None)
        if path is None:
            raise InputError(f"{written}: no such file beside the experiment file or in the working folder")
        return path

    def add_matrix(self, written: str, options: Mapping[str, Any]) -> str:
        """The token of a matrix file."""
        path = self.find(written)
        if not path.is_file() or path.suffix == ".py":
            raise InputError(f"{written} is not a file that holds a matrix")
        name = f"{path.name[-40:]}@{_matrix_digest(path)}"
        shown = path.name if Path(written).expanduser().is_absolute() else written
        self.paths[name] = path
        self.shown.setdefault(name, name if shown in self.shown.values() else shown)
        return encode(name, {key: value for key, value in options.items() if value})

    def add_plugin(
        self, written: str, options: Mapping[str, Any], arguments: int, declared: Sequence[str]
    ) -> str:
        """The token of `module:function`. No code is run."""
        if (written, *declared) not in self._names:
            module, _, function = written.partition(":")
            if not (module.isidentifier() and function.isidentifier()):
                raise InputError(
                    f"{written!r} must read module:function, such as mine:fit for fit in mine.py"
                )
            path = self.folder / f"{module}.py"
            if not path.is_file():
                raise InputError(f"{written}: there is no {path.name} beside the experiment file")
            plugin = Plugin(path, function, (file for each in declared for file in files_in(self.find(each))))
            name = self._names[written, *declared] = self.stored.name(plugin)
            self.plugins[name], self.shown[name] = plugin, written
        token = encode(self._names[written, *declared], options)
        self.arguments[token] = arguments
        return token

    def title(self, token: str, without: Sequence[str] = ()) -> str:
        """Any token, for people, but for the options `without`."""
        name, options = decode(token)
        return title(self.shown.get(name, name), {key: options[key] for key in options if key not in without})

    def matrix(self, token: str) -> np.ndarray:
        """A dictionary, as it stands in its file."""
        from erspud.matrices.reading import read_matrix

        matrix = read_matrix(self.paths[name_of(token)], decode(token)[1].get("variable"), "columns")
        if matrix.isnull().any():
            raise InputError(f"{self.title(token)} has missing entries; a dictionary must be complete")
        return matrix.to_numpy().astype(float)

    def data(self, token: str, **instead: Any) -> np.ndarray:
        """The Y that the methods see, with any options replaced by `instead`."""
        from erspud.factoring.transforms import prepare
        from erspud.matrices.reading import read_matrix

        options = decode(token)[1] | instead
        Y = read_matrix(
            self.paths[name_of(token)], options.pop("variable", None), options.pop("samples", None)
        )
        return prepare(Y.to_numpy(), **options)

    def is_plugin(self, token: str) -> bool:
        return name_of(token) in self.plugins

    def check(self, token: str) -> None:
        """Import a plug-in, and refuse one that cannot be called as it will be."""
        self.plugins[name_of(token)].check(self.arguments[token], decode(token)[1])

    def function(self, token: str) -> Callable[..., Any]:
        """A plug-in with its options, imported already, so that no timing includes that."""
        plugin = self.plugins[name_of(token)]
        plugin.load()
        return partial(plugin.call, **decode(token)[1])

    def drawn(self, token: str, shape: tuple[int, ...], *arguments: Any, gaps: bool = False) -> np.ndarray:
        """The matrix that a plug-in of the model returns. With `gaps`, it may hold NaN."""
        matrix, name = np.asarray(self.function(token)(*arguments)), self.plugins[name_of(token)].title
        if matrix.shape != shape or matrix.dtype.kind not in "fiub":
            found = f"{matrix.dtype} of shape {matrix.shape}"
            raise InputError(f"{name} must return real numbers of shape {shape}, not {found}")
        if np.isinf(matrix).any() or (np.isnan(matrix).any() and not gaps):
            raise InputError(f"{name} returned entries that are not finite")
        return matrix.astype(float)


def files_in(path: Path) -> list[Path]:
    """The file itself, or those in a folder, without hidden ones and bytecode."""
    if not path.is_dir():
        return [path]
    inner = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
    return [
        path / file for file in inner if not any(part.startswith((".", "__pycache__")) for part in file.parts)
    ]


def _matrix_digest(path: Path) -> str:
    return hashlib.sha256(file_digest(path)).hexdigest()[:16]
