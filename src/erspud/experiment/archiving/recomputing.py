"""Recompute one cell of an archive with the installed code, and compare."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from erspud.errors import InputError
from erspud.experiment.archiving.comparing import differences
from erspud.experiment.archiving.stored import Stored
from erspud.experiment.graph.jobs import run_stage
from erspud.experiment.graph.tasks import Task
from erspud.experiment.graph.versions import raised
from erspud.experiment.planning.entries import Entry
from erspud.experiment.stages.grade import Grade
from erspud.experiment.stages.solve import Solve
from erspud.experiment.storage import store
from erspud.experiment.storage.store import Record
from erspud.experiment.storage.tokens import is_users, name_of
from erspud.methods.table import check_installed
from erspud.threads import library_threads, thread_count

# How many times larger the error of a failed trial may be on one machine than on another.
DRIFT = 2
# The revisions that can change what is made from a stored recovery, or from a stored dictionary of patches.
_AFTER_THE_METHOD = ("model", "import", "score", "applications")


class Recomputation:
    """Works in `results`, an empty folder. Without `run_plugins`, a plug-in's stage takes the archive's file.

    The differences that it yields are findings. Those that a raised revision explains go to `revised`.
    """

    def __init__(self, stored: Stored, results: Path, tolerance: float, run_plugins: bool = False) -> None:
        self.stored, self.results, self.tolerance, self.run_plugins = stored, results, tolerance, run_plugins
        self.not_recomputed: set[str] = set()
        self.drifted: list[str] = []
        self.revised: list[str] = []

    def differences(self, entry: Entry) -> Iterator[str]:
        cell = self.stored.experiment.describe(entry.cell)
        self.stored.experiment.files.stored.note(self.results)  # the names that the plug-ins' results have
        for label, task in self.stored.tasks(entry):
            for stage in ("X", "A", "Y"):
                if stage in task.files and not (self.results / task.current.files[stage]).exists():
                    yield from self._unexplained(f"{cell}, ", self._sample(task, stage), _raised(task, stage))
            yield from self._solve(task, label, f"{cell},method={label}, ")

    def application_differences(self, path: str) -> Iterator[str]:
        """Of one file of `applications:`. A restoration starts from the archive's dictionary."""
        archived = self.stored.applications[path]
        causes = raised(path, archived)
        if path.endswith("/restoration.nc"):
            self._adopt(*(f"{each.rsplit('/', 2)[0]}/dictionary.nc" for each in (archived, path)))
            causes = _after_the_method(causes)
        with library_threads(1):
            run_stage(str(self.results / path))
        # The pictures are rounded to grey levels, so the least difference could flip one.
        old, new = (
            {name: array[None] for name, (_, array) in record.variables.items() if array.dtype.kind == "f"}
            for record in (store.read(self.stored.results / archived), store.read(self.results / path))
        )
        return self._unexplained("", differences(old, new, [archived], self.tolerance), causes)

    def _unexplained(self, place: str, lines: Iterable[str], causes: dict[str, str]) -> Iterator[str]:
        """The lines, unless there are raised revisions that could have caused them."""
        for line in lines:
            if causes:
                self.revised.append(f"{place}{line}; made by {', '.join(causes.values())}")
            else:
                yield place + line

    def _sample(self, task: Task, stage: str) -> Iterator[str]:
        files = self.stored.experiment.files
        plugins = [token for token in task.stages[stage].users.values() if files.is_plugin(token)]
        if plugins and not self.run_plugins:
            maker = f"{'the law ' * (plugins[0] == task.cell.values)}{files.title(plugins[0])}"
            self.not_recomputed.add(f"{stage} of {maker} (a plug-in), which was taken from the archive")
            self._adopt(task.files[stage], task.current.files[stage])
        else:
            yield from self._check(task, stage)

    def _solve(self, task: Task, label: str, place: str) -> Iterator[str]:
        causes = _raised(task, task.last_stage)
        if task.measure:
            yield from self._unexplained(place, self._check(task, "measure"), causes)
            return
        # Scoring the stored recovery ties it to the stored score, however ties in its order were broken.
        for stage in ("candidates", "recovery"):
            self._adopt(task.files[stage], task.current.files[stage])
        grades = [
            name for name, stage in task.stages.items() if isinstance(stage, Grade) and self.run_plugins
        ]
        rescored = (line for stage in ("score", *grades) for line in self._check(task, stage))
        yield from self._unexplained(f"{place}rescored, ", rescored, _after_the_method(causes))
        for score in map(self.stored.experiment.files.title, () if self.run_plugins else task.scores):
            self.not_recomputed.add(f"the score {score} (a plug-in), which was taken from the archive")
        if obstacle := _obstacle(task, self.run_plugins):
            self.not_recomputed.add(f"the method {label} ({obstacle}), whose stored recovery was rescored")
            return
        # Shards add up to the unsplit result, so threads can stand in for them.
        solve = Solve(task)
        self._run(task, "candidates", min(thread_count(None), max(solve.shard_count(), solve.threads())))
        self._run(task, "recovery")
        self._run(task, "score")
        old, new = self.stored.read(task, "score"), store.read(self.results / task.current.result)
        assert old
        alike = _end_alike(old, new, self.stored.experiment.settings.tolerance_of(label)) & (not causes)
        yield from self._unexplained(f"{place}recomputed, ", self._compare(task, old, new, ~alike), causes)
        for grade in grades:
            yield from self._unexplained(f"{place}recomputed, ", self._check(task, grade, ~alike), causes)
        self.drifted += [f"{label}, {line}" for line in islice(self._compare(task, old, new, alike), 1)]

    def _check(self, task: Task, stage: str, trials: np.ndarray | slice = slice(None)) -> Iterator[str]:
        self._run(task, stage)
        if old := self.stored.read(task, stage):
            new = store.read(self.results / task.current.files[stage])
            yield from self._compare(task, old, new, trials)
            if isinstance(task.stages[stage], Grade) and (
                lone := old.variables.keys() ^ new.variables.keys()
            ):
                yield f"only one of the archive and its own score gives {', '.join(sorted(lone))}"

    def _compare(self, task: Task, old: Record, new: Record, trials: np.ndarray | slice) -> Iterator[str]:
        arrays = [{name: record[name][trials] for name in record.variables} for record in (old, new)]
        rows = [f"trial {trial}" for trial in np.array(task.trials)[trials]]
        return differences(arrays[0], arrays[1], rows, self.tolerance)

    def _run(self, task: Task, stage: str, threads: int = 1) -> None:
        with library_threads(threads):
            run_stage(str(self.results / task.current.files[stage]), threads, self.stored.experiment.files)

    def _adopt(self, archived: str, location: str) -> None:
        """Put the archive's file where this release looks for it."""
        record = store.read(self.stored.results / archived)
        store.write(self.results / location, record.variables, record.attributes | {"location": location})


def _raised(task: Task, stage: str) -> dict[str, str]:
    return raised(task.current.files[stage], task.files[stage])


def _after_the_method(causes: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in causes.items() if name in _AFTER_THE_METHOD}


def _end_alike(old: Record, new: Record, success: float) -> np.ndarray:
    """The trials whose differences other arithmetic explains: both succeed, or both fail about as badly.

    Rounding steers a search that does not end on the exact answer, but on one machine it is always the same.
    """
    is_same_machine = all(old.attributes[key] == new.attributes[key] for key in ("processor", "versions"))
    if is_same_machine or "error" not in old.variables:
        return np.zeros(len(old["trial"]), bool)
    less, more = np.minimum(old["error"], new["error"]), np.maximum(old["error"], new["error"])
    return (more <= success) | ((less > success) & (more <= DRIFT * less))


def _obstacle(task: Task, run_plugins: bool) -> str:
    """Why a method cannot be run here, if it cannot."""
    if is_users(task.method):
        return "" if run_plugins else "a plug-in"
    if task.greedy and not run_plugins:
        return "its Greedy is a plug-in"
    try:
        check_installed(name_of(task.method))
    except InputError:
        return "its package is not installed"
    return ""
