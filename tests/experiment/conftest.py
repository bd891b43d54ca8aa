"""Experiments with the user's own code, computed in this process."""

from collections import Counter

import pytest

from erspud.experiment.freshness import Inventory
from erspud.experiment.graph.jobs import run_stage
from erspud.experiment.planning.plan import read_experiment
from erspud.experiment.summary import write_summary
from erspud.experiment.usage import record_use


class Lab:
    def __init__(self, folder):
        self.folder, self.results = folder, folder / "results"

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def read(self, text, name="e"):
        grid = "" if "grid:" in text or "data:" in text else "grid: {n: 5, theta: 0.2, p: 100}\n"
        self.write(f"{name}.yaml", grid + "trials: 2\n" * ("trials:" not in text) + text)
        return read_experiment(self.folder / f"{name}.yaml", results=self.results)

    def run(self, text, name="e"):
        """The summary. `made` then counts the files that had to be made."""
        experiment = self.read(text, name)
        experiment.check_runnable()
        experiment.files.stored.note(self.results)
        made, sources = Counter(), None
        while (
            inventory := Inventory(self.results, experiment.chains_of_files(self.results))
        ).sources != sources:
            record_use(experiment, inventory)
            made.update(stage.file for stage in inventory.pending.values())
            for path in inventory.pending:
                run_stage(str(self.results / path), 1, experiment.files)
            experiment, sources = experiment.advanced(self.results), inventory.sources
        self.made = dict(made)
        return write_summary(experiment, self.results)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Lab(tmp_path)
