"""Recompute one cell of an archive with the installed code, and compare."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from erspud.errors import InputError
from erspud.experiment import costs
from erspud.experiment.archiving.comparing import differences
from erspud.experiment.archiving.inputs import copy
from erspud.experiment.archiving.stored import Stored
from erspud.experiment.planning.plan import Entry
from erspud.experiment.stages.applications import run_application
from erspud.experiment.stages.jobs import run_stage
from erspud.experiment.storage import store
from erspud.experiment.storage.paths import Task, stage_of
from erspud.experiment.storage.store import Record
from erspud.experiment.storage.tokens import is_users, name_of
from erspud.methods.table import check_installed
from erspud.threads import library_threads, thread_count

# How many times larger the error of a failed trial may be on one machine than on another.
DRIFT = 2


class Recomputation:
    """Works in `results`, an empty folder. Stages that would call a plug-in take the archive's file."""

    def __init__(self, stored: Stored, results: Path, tolerance: float) -> None:
        self.stored, self.results, self.tolerance = stored, results, tolerance
        self.not_recomputed: set[str] = set()
        self.drifted: list[str] = []

    def differences(self, entry: Entry) -> Iterator[str]:
        cell = self.stored.experiment.describe(entry.cell)
        for label, task in self.stored.tasks(entry):
            for stage in ("X", "A", "Y"):
                if stage in task.files and not (self.results / task.files[stage]).exists():
                    yield from (f"{cell}, {line}" for line in self._sample(task, stage))
            yield from (f"{cell},method={label}, {line}" for line in self._solve(task, label))

    def application_differences(self, path: str) -> Iterator[str]:
        """Of one file of `applications:`. A restoration starts from the archive's dictionary."""
        if stage_of(path) == "restoration":
            dictionary = Path(path).parents[1] / "dictionary.nc"
            copy(self.stored.results / dictionary, self.results / dictionary)
        with library_threads(1):
            run_application(str(self.results / path))
        # The pictures are rounded to grey levels, so the least difference could flip one.
        old, new = (
            {name: array[None] for name, (_, array) in record.variables.items() if array.dtype.kind == "f"}
            for record in (store.read(self.stored.results / path), store.read(self.results / path))
        )
        return differences(old, new, [path], self.tolerance)

    def _sample(self, task: Task, stage: str) -> Iterator[str]:
        if stage == "X" and is_users(task.cell.values):
            law = self.stored.experiment.files.title(task.cell.values)
            self.not_recomputed.add(f"X of the law {law} (a plug-in), which was taken from the archive")
            self._adopt(task, stage)
        else:
            yield from self._check(task, stage)

    def _solve(self, task: Task, label: str) -> Iterator[str]:
        if task.measure:
            yield from self._check(task, "measure")
            return
        # Scoring the stored recovery ties it to the stored score, however ties in its order were broken.
        self._adopt(task, "candidates")
        self._adopt(task, "recovery")
        yield from (f"rescored, {line}" for line in self._check(task, "score"))
        if obstacle := _obstacle(task.method):
            self.not_recomputed.add(f"the method {label} ({obstacle}), whose stored recovery was rescored")
            return
        # Shards add up to the unsplit result, so threads can stand in for them.
        self._run(task, "candidates", min(thread_count(None), max(costs.shards(task), costs.threads(task))))
        self._run(task, "recovery")
        self._run(task, "score")
        old, new = self.stored.read(task, "score"), store.read(self.results / task.files["score"])
        assert old
        alike = _end_alike(old, new, self.stored.experiment.settings.tolerance)
        yield from (f"recomputed, {line}" for line in self._compare(task, old, new, ~alike))
        self.drifted += [f"{label}, {line}" for line in islice(self._compare(task, old, new, alike), 1)]

    def _check(self, task: Task, stage: str) -> Iterator[str]:
        self._run(task, stage)
        if old := self.stored.read(task, stage):
            yield from self._compare(task, old, store.read(self.results / task.files[stage]), slice(None))

    def _compare(self, task: Task, old: Record, new: Record, trials: np.ndarray | slice) -> Iterator[str]:
        arrays = [{name: record[name][trials] for name in record.variables} for record in (old, new)]
        rows = [f"trial {trial}" for trial in np.array(task.trials)[trials]]
        return differences(arrays[0], arrays[1], rows, self.tolerance)

    def _run(self, task: Task, stage: str, threads: int = 1) -> None:
        with library_threads(threads):
            run_stage(str(self.results / task.files[stage]), threads, self.stored.experiment.files)

    def _adopt(self, task: Task, stage: str) -> None:
        record, location = self.stored.read(task, stage), task.files[stage]
        assert record
        store.write(self.results / location, record.variables, record.attributes | {"location": location})


def _end_alike(old: Record, new: Record, success: float) -> np.ndarray:
    """The trials whose differences other arithmetic explains: both succeed, or both fail about as badly.

    Rounding steers a search that does not end on the exact answer, but on one machine it is always the same.
    """
    is_same_machine = all(old.attributes[key] == new.attributes[key] for key in ("processor", "versions"))
    if is_same_machine or "error" not in old.variables:
        return np.zeros(len(old["trial"]), bool)
    less, more = np.minimum(old["error"], new["error"]), np.maximum(old["error"], new["error"])
    return (more <= success) | ((less > success) & (more <= DRIFT * less))


def _obstacle(method: str) -> str:
    """Why a method cannot be run here, if it cannot."""
    if is_users(method):
        return "a plug-in"
    try:
        check_installed(name_of(method))
    except InputError:
        return "its package is not installed"
    return ""
