"""An unpacked archive, read without running anything in it, whichever revisions made its files."""

from collections.abc import Iterator
from pathlib import Path

from erspud.errors import InputError
from erspud.experiment.archiving import layout
from erspud.experiment.archiving.packing import carried
from erspud.experiment.graph.tasks import Task
from erspud.experiment.graph.versions import Versions
from erspud.experiment.planning.entries import Entry
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.storage import store
from erspud.experiment.storage.paths import STORE
from erspud.experiment.storage.tokens import encode


class Stored:
    def __init__(self, payload: Path, slim: bool) -> None:
        self.slim = slim
        self.results = payload / layout.RESULTS
        self.experiment = read_experiment(payload / layout.EXPERIMENT, results=self.results)
        files = self.experiment.files
        for name in files.shown:
            if not all(
                Path(file).resolve().is_relative_to(payload.resolve()) for file in files.inputs(encode(name))
            ):
                raise InputError(f"the archive lacks its input {files.shown[name]}")
        self.versions = Versions(self.results, later=True)
        self.experiment = self.experiment.as_stored(self.versions)
        self.applications = self.versions.files(self.experiment.application_files)

    def tasks(self, entry: Entry) -> Iterator[tuple[str, Task]]:
        """The tasks of a cell under the archive's revisions, each with its method's label."""
        for _, method, task in self.experiment.stored_tasks(self.versions, [entry]):
            yield method.label, task

    def read(self, task: Task, stage: str) -> store.Record | None:
        path = self.results / task.files[stage]
        return store.read(path) if path.exists() else None

    def faults(self) -> Iterator[str]:
        """A line for each stage file that fails its own digest, and for whatever the experiment lacks."""
        for file in sorted(self.results.glob(f"{STORE}/**/*.nc")):
            try:
                store.read(file)
            except InputError:
                shown = file.relative_to(self.results.parent).as_posix()
                yield f"{shown} does not match the digest stored in it"
        for entry in self.experiment.entries:
            lacking = (
                label
                for label, task in self.tasks(entry)
                if not all((self.results / task.files[stage]).exists() for stage in carried(task, self.slim))
            )
            for label in dict.fromkeys(lacking):
                yield f"{self.experiment.describe(entry.cell)},method={label} lacks stage files"
        for path in self.applications.values():
            if not (self.results / path).exists():
                yield f"{layout.RESULTS}/{path} is missing"
