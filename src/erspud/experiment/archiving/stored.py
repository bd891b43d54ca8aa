"""An unpacked archive, read without running anything in it, whichever revisions made its files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from erspud.errors import InputError
from erspud.experiment.archiving import layout
from erspud.experiment.archiving.packing import carried
from erspud.experiment.planning.choices import Method
from erspud.experiment.planning.plan import Entry, read_experiment
from erspud.experiment.storage import store
from erspud.experiment.storage.cells import Cell
from erspud.experiment.storage.paths import STORE, Task, parse_folder, stage_of


class Stored:
    def __init__(self, payload: Path, slim: bool) -> None:
        self.slim = slim
        self.results = payload / layout.RESULTS
        self.experiment = read_experiment(payload / layout.EXPERIMENT)
        for name, file in self.experiment.files.paths.items():
            if not file.resolve().is_relative_to(payload.resolve()):
                raise InputError(f"the archive lacks its input {self.experiment.files.shown[name]}")
        found = (path.relative_to(self.results).as_posix() for path in self.results.glob(f"{STORE}/**/*.nc"))
        self.paths = {_without_revisions(path): path for path in sorted(found)}
        self._tasks: dict[tuple[Cell, int, str], list[Task]] = defaultdict(list)
        for path in self.paths.values():
            if stage_of(path) in ("score", "measure"):
                try:
                    task = parse_folder(path.rpartition("/")[0])
                except (KeyError, ValueError, TypeError):
                    raise InputError(
                        f"the archive has {path}, which is not the path of a stage file"
                    ) from None
                self._tasks[task.cell, task.seed, task.method or task.measure].append(task)

    def tasks(self, entry: Entry) -> Iterator[tuple[str, Task]]:
        """The stored tasks of a cell, each with its method's label."""
        for method in entry.methods:
            for task in self._tasks_of(entry, method):
                yield method.label, task

    def path(self, task: Task, stage: str) -> str | None:
        """Within the results. It is not the task's own path if a revision has been raised since."""
        return self.paths.get(_without_revisions(task.files[stage]))

    def read(self, task: Task, stage: str) -> store.Record | None:
        path = self.path(task, stage)
        return store.read(self.results / path) if path else None

    def faults(self) -> Iterator[str]:
        """A line for each stage file that fails its own digest, and for whatever the experiment lacks."""
        for path in self.paths.values():
            try:
                store.read(self.results / path)
            except InputError:
                yield f"{layout.RESULTS}/{path} does not match the digest stored in it"
        for entry in self.experiment.entries:
            for method in entry.methods:
                tasks = self._tasks_of(entry, method)
                trials = {trial for task in tasks for trial in task.trials}
                whole = all(self.path(task, stage) for task in tasks for stage in carried(task, self.slim))
                if not (whole and trials.issuperset(range(self.experiment.settings.trials))):
                    yield f"{self.experiment.describe(entry.cell)},method={method.label} lacks stage files"
        for path in self.experiment.application_files:
            if _without_revisions(path) not in self.paths:
                yield f"{layout.RESULTS}/{path} is missing"

    def _tasks_of(self, entry: Entry, method: Method) -> list[Task]:
        # A measure sees only X, so its path has no noise.
        cell = entry.cell._replace(noise=None) if method.is_measure else entry.cell
        return self._tasks[cell, entry.seed, method.token]


def _without_revisions(path: str) -> str:
    return re.sub(r",rev=[\d.]+(?=/)", "", path)
