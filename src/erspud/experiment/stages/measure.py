"""Measure X itself, for a study with no recovery."""

from erspud.experiment.stages import SOLVING, Cost, Job, Stage, Variables, timed
from erspud.experiment.storage.packing import columns
from erspud.experiment.storage.tokens import decode
from erspud.model.seeds import stream
from erspud.theory.table import run_measure


class Measure(Stage):
    file, reads, part, summarised = "measure", ("X",), SOLVING, True

    def folder(self) -> str:
        task = self.task
        return task.measure and f"{task.block}/measure={task.measure},rev={task.revision('measure')}"

    def cost(self) -> Cost:
        return self.cost_of_trials(0.02 + 1e-6 * self.task.cell.atoms * self.task.cell.p)

    def run(self, job: Job) -> Variables:
        task, rows = self.task, []
        name, options = decode(task.measure)
        for X, trial in zip(job.inputs["X"]["X"], task.trials, strict=True):
            rng = stream(task.seed, trial, "measure")
            row, seconds = timed(run_measure, name, X, rng, task.cell.model(), **options)
            rows.append({**{key: float(value) for key, value in row.items()}, "seconds": seconds})
        return columns(rows)
