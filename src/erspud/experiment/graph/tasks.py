"""A task is a chain of stage files. This finds a task's files, and the stage and the task of a file."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from graphlib import TopologicalSorter
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from erspud.errors import InputError, unknown
from erspud.experiment import stages
from erspud.experiment.stages import Application, Stage
from erspud.experiment.stages.solve_shard import SolveShard
from erspud.experiment.storage import paths
from erspud.experiment.storage.cells import Cell
from erspud.experiment.storage.revisions import method_revision, revision, source_revision
from erspud.experiment.storage.tokens import decode, title

_NUMBERS: dict[str, type] = dict.fromkeys(
    ("n", "m", "k", "p", "seed", "trial", "size", "patches", "atoms"), int
)
_NUMBERS |= dict.fromkeys(("theta", "noise", "masked", "outliers", "level"), float)


def _find_stages() -> dict[str, type[Stage]]:
    """By rule, each after those whose files it reads."""
    for module in iter_modules(stages.__path__):
        import_module(f"{stages.__name__}.{module.name}")
    kinds = [kind for base in (Stage, Application) for kind in base.__subclasses__() if hasattr(kind, "file")]
    order = TopologicalSorter({kind: [each for each in kinds if each.file in kind.reads] for kind in kinds})
    return {kind.__module__.rpartition(".")[2]: kind for kind in order.static_order()}


STAGES = _find_stages()


class Chain:
    """What the two kinds of task share."""

    @cached_property
    def stages(self) -> dict[str, Stage]:
        """By the names of their files, in an order in which they can be made."""
        task: Any = self
        kinds = (kind for kind in STAGES.values() if issubclass(kind, Application) == isinstance(self, Case))
        return {stage.key: stage for kind in kinds for stage in kind.of(task)}

    @cached_property
    def files(self) -> dict[str, str]:
        """Each stage's path within the results folder."""
        return {name: f"{stage.folder()}/{stage.file}.nc" for name, stage in self.stages.items()}

    @property
    def results(self) -> list[str]:
        """The files that the summary or the report reads."""
        return [stage.path for stage in self.stages.values() if stage.summarised]


@dataclass(frozen=True)
class Task(Chain):
    """A block of one cell's trials under one method or measure."""

    cell: Cell
    seed: int
    trials: range
    method: str = ""
    measure: str = ""
    truth: str = ""  # the user's true A, for a cell of their own data
    greedy: str = ""  # the user's own
    scores: tuple[str, ...] = ()  # the user's own
    pinned: tuple[tuple[str, str], ...] = ()  # revisions that replace the current ones; see versions.py

    def revision(self, name: str) -> str:
        if pinned := dict(self.pinned).get(name):
            return pinned
        if name in ("method", "measure"):
            return method_revision(self.method or self.measure)
        return source_revision(self.cell) if name == self.cell.source else revision(name)

    @cached_property
    def block(self) -> str:
        trials = f"seed={self.seed},trials={self.trials[0]}-{self.trials[-1]}"
        return f"{paths.cell_folder(self.cell)}/{trials},rev={self.revision(self.cell.source)}"

    @cached_property
    def y_folder(self) -> str:
        return self.block if self.cell.data else f"{self.block}/{paths.noise_folder(self.cell)}"

    def method_folder(self, last: str) -> str:
        """The folder of the method's files that depend on the revisions up to `last`."""
        revisions = f"{self.revision('method')}{paths.chain(last, self.revision)}"
        chooser = f"/greedy={self.greedy}" if self.greedy and last != "solve" else ""
        return f"{self.y_folder}/method={self.method},rev={revisions}{chooser}"

    @property
    def last_stage(self) -> str:
        return "measure" if self.measure else "score"

    @property
    def result(self) -> str:
        return self.files[self.last_stage]

    @cached_property
    def current(self) -> "Task":
        """The same task under this release's revisions."""
        return replace(self, pinned=()) if self.pinned else self

    @property
    def parameters(self) -> dict[str, Any]:
        """For the attributes of its files."""
        given = self.cell._asdict() | {
            key: getattr(self, key) for key in ("seed", "method", "measure", "truth", "greedy")
        }
        given |= {"masked": None, "outliers": None} | self.cell.damage()  # as in the path, only above 0
        shown = {key: title(*decode(each)) if isinstance(each, str) else each for key, each in given.items()}
        return {key: value for key, value in shown.items() if value not in (None, "")}


@dataclass(frozen=True)
class Case(Chain):
    """One case of `applications:`."""

    folder: str

    @property
    def parameters(self) -> dict[str, Any]:
        return _typed(self.folder)


def file_of(name: str) -> str:
    """The file of a cell that a user means, by its own name or its rule's."""
    files = {
        rule: kind.file for rule, kind in STAGES.items() if not issubclass(kind, Application | SolveShard)
    }
    if files.get(name, name) not in files.values():
        raise unknown("stage", name, dict.fromkeys(files.values()))
    return files.get(name, name)


def stage_at(path: str) -> Stage:
    """The stage that writes a file. Refuses a path that this release would not have chosen."""
    try:
        folder, _, name = paths.split(path)[1].removesuffix(".nc").rpartition("/")
        task, shard = parse_folder(folder), re.fullmatch(r"shard-(\d+)-of-(\d+)", name)
        stage = task.stages["candidates" if shard else name]
        if stage.folder() == folder:
            if shard:
                stage = SolveShard(stage.task)
                stage.index, stage.count = map(int, shard.groups())
            return stage
    except (KeyError, ValueError, TypeError, IndexError):
        pass
    raise InputError(f"{path} is not a current stage file; name cells with --cell, not by their paths")


@lru_cache(maxsize=4096)
def parse_folder(folder: str) -> Task | Case:
    """The task of a folder within the results, whatever revisions its name holds."""
    if folder.startswith(f"{paths.APPLICATIONS}/"):
        return Case(folder)
    given = _typed(folder)
    first, last = map(int, given["trials"].split("-"))
    cell = Cell(**{key: given[key] for key in Cell._fields if key in given})
    tokens: dict[str, Any] = {key: given.get(key, "") for key in ("method", "measure", "truth", "greedy")}
    return Task(
        cell,
        given["seed"],
        range(first, last + 1),
        **tokens,
        scores=(given["score"],) if "score" in given else (),
    )


def _typed(folder: str) -> dict[str, Any]:
    return {key: _NUMBERS.get(key, str)(text) for key, text in paths.words(folder).items()}
