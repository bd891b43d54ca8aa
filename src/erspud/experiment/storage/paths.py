"""The path of a stage file, which alone defines its content, and the way back from path to task.

cells/n=20,m=20,theta=0.1,p=300,values=gaussian,dictionary=gaussian/seed=0,trials=0-9,rev=1/
    X.nc  A.nc  noise=0/Y.nc  noise=0/method=all-pairs,rev=1/{candidates,recovery,score}.nc
    noise=0,masked=0.3,outliers=0.02/Y.nc
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from erspud.errors import InputError
from erspud.experiment.storage.cells import Cell
from erspud.experiment.storage.revisions import REVISIONS
from erspud.experiment.storage.tokens import is_users, name_of
from erspud.methods.table import METHODS
from erspud.theory.table import MEASURES

STORE = "cells"

# Each stage, named as its file is, and the stages that it reads.
INPUTS = {
    "X": (),
    "A": (),
    "Y": ("X", "A"),
    "candidates": ("Y",),
    "recovery": ("Y", "candidates"),
    "score": ("X", "A", "Y", "candidates", "recovery"),
    "measure": ("X",),
}

# The revisions that follow the method's own in `rev=`, as far as each stage depends on them.
CHAIN = {"candidates": ("solve",), "recovery": ("solve", "greedy"), "score": ("solve", "greedy", "score")}

_NUMBERS = dict.fromkeys(("n", "m", "k", "p"), int) | dict.fromkeys(
    ("theta", "noise", "masked", "outliers"), float
)
_BLOCK = re.compile(r"seed=(\d+),trials=(\d+)-(\d+),rev=(\d+)")
_SHARD = re.compile(r"shard-(\d+)-of-(\d+)")


@dataclass(frozen=True)
class Task:
    """A block of one cell's trials under one method or measure: the unit that has a chain of files."""

    cell: Cell
    seed: int
    trials: range
    method: str = ""
    measure: str = ""
    truth: str = ""  # the user's true A, for a cell of their own data
    pinned: tuple[tuple[str, int], ...] = ()  # revisions that replace the current ones; see versions.py

    @cached_property
    def files(self) -> dict[str, str]:
        """Each stage's path within the results folder, in the order that they are made."""
        revisions = REVISIONS | dict(self.pinned)
        trials = f"trials={self.trials[0]}-{self.trials[-1]}"
        block = f"{cell_folder(self.cell)}/seed={self.seed},{trials},rev={revisions[_source(self.cell)]}"
        if self.measure:
            revision = revisions.get("measure", MEASURES[name_of(self.measure)].revision)
            folder = f"measure={self.measure},rev={revision}"
            return {"X": f"{block}/X.nc", "measure": f"{block}/{folder}/measure.nc"}
        files = {} if self.cell.data else {"X": f"{block}/X.nc", "A": f"{block}/A.nc"}
        source = block
        if self.cell.noise is not None:
            added = {"noise": self.cell.noise} | self.cell.damage()
            source += "/" + ",".join(f"{axis}={_number(value)}" for axis, value in added.items())
        files["Y"] = f"{source}/Y.nc"
        if self.method:
            revision = 1 if is_users(self.method) else METHODS[name_of(self.method)].revision
            solved = f"{source}/method={self.method},rev={revisions.get('method', revision)}"
            for stage in CHAIN:
                truth = f"/truth={self.truth}" if self.truth and stage == "score" else ""
                files[stage] = f"{solved}{chain(stage, revisions)}{truth}/{stage}.nc"
        return files

    @property
    def last_stage(self) -> str:
        return "measure" if self.measure else "score"

    @property
    def result(self) -> str:
        """The file that the summary reads."""
        return self.files[self.last_stage]

    @cached_property
    def current(self) -> "Task":
        """The same task under this release's revisions."""
        return replace(self, pinned=()) if self.pinned else self

    def inputs(self, stage: str) -> dict[str, str]:
        return {name: self.files[name] for name in INPUTS[stage] if name in self.files}

    def needs_users_file(self, stage: str) -> bool:
        """Whether the stage's own job reads a matrix or plug-in of the user's."""
        cell = self.cell
        own = {
            "X": cell.values,
            "A": cell.dictionary,
            "Y": cell.data,
            "candidates": self.method,
            "score": self.truth,
        }
        return is_users(own.get(stage, ""))

    def shard_files(self, shards: int) -> list[str]:
        folder = self.files["candidates"].rpartition("/")[0]
        return [f"{folder}/shard-{shard}-of-{shards}.nc" for shard in range(shards)]


def chain(stage: str, known: Mapping[str, int] = REVISIONS) -> str:
    """What follows the method's revision. Trailing ones are left out, so most stages share a folder."""
    revisions = [known[name] for name in CHAIN[stage]]
    while revisions and revisions[-1] == 1:
        revisions.pop()
    return "".join(f".{revision}" for revision in revisions)


def cell_folder(cell: Cell) -> str:
    """Noise and damage are left to a subfolder, so cells that differ only in them share X and A."""
    if cell.data:
        return f"{STORE}/data={cell.data},n={cell.n},p={cell.p}"
    sparsity = f"k={cell.k}" if cell.theta is None else f"theta={_number(cell.theta)}"
    model = f"values={cell.values},dictionary={cell.dictionary}"
    return f"{STORE}/n={cell.n},m={cell.m},{sparsity},p={cell.p},{model}"


def stored_blocks(
    results: str | os.PathLike[str], cell: Cell, seed: int, revision: int | None = None
) -> list[range]:
    """The blocks of trials that have been started for this cell, by default under the current revision."""
    try:
        names = os.listdir(f"{results}/{cell_folder(cell)}")  # noqa: PTH208 (thrice as fast as pathlib)
    except FileNotFoundError:
        return []
    numbers = (map(int, match.groups()) for name in names if (match := _BLOCK.fullmatch(name)))
    wanted = (seed, revision or REVISIONS[_source(cell)])
    return [range(first, last + 1) for used, first, last, made_by in numbers if (used, made_by) == wanted]


def split(path: str) -> tuple[str, str]:
    """The results folder with its trailing slash, and the path within it."""
    start = f"/{path}".rindex(f"/{STORE}/")
    return path[:start], path[start:]


def stage_of(path: str) -> str:
    """A key of INPUTS, or `shard`."""
    return path.rpartition("/")[2].removesuffix(".nc").partition("-")[0]


def shard_of(path: str) -> tuple[int, int]:
    """The index of a shard and how many there are."""
    shard, shards = _SHARD.findall(path)[-1]
    return int(shard), int(shards)


def task_of(path: str) -> Task:
    """The task that a stage file belongs to. Refuses a path that this release would not have chosen."""
    folder, stage = split(path)[1].rpartition("/")[0], stage_of(path)
    stage = "candidates" if stage == "shard" else stage
    try:
        task = parse_folder(folder)
        if task.files[stage] == f"{folder}/{stage}.nc":
            return task
    except (KeyError, ValueError, TypeError, IndexError):
        pass
    raise InputError(f"{path} is not a current stage file; name cells with --cell, not by their paths")


@lru_cache(maxsize=4096)
def parse_folder(folder: str) -> Task:
    """The task of a folder within the results, whatever revisions its name holds."""
    words = dict(word.split("=", 1) for word in re.split("[/,]", folder)[1:])
    axes: dict[str, Any] = {key: _NUMBERS.get(key, str)(words[key]) for key in Cell._fields if key in words}
    first, last = map(int, words["trials"].split("-"))
    method, measure, truth = (words.get(key, "") for key in ("method", "measure", "truth"))
    return Task(Cell(**axes), int(words["seed"]), range(first, last + 1), method, measure, truth)


def _source(cell: Cell) -> str:
    return "import" if cell.data else "model"


def _number(value: float) -> str:
    return f"{value:.12g}".replace("+", "")
