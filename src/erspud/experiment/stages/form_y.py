"""Y = A X, with any noise and damage."""

import numpy as np

from erspud.experiment.stages import SAMPLING, Cost, Job, Stage, Variables
from erspud.model.sampling import form_y
from erspud.model.seeds import stream


class FormY(Stage):
    file, reads, part = "Y", ("X", "A"), SAMPLING
    seeded = True

    def folder(self) -> str:
        return "" if self.task.cell.data or self.task.measure else self.task.y_folder

    def tokens(self) -> dict[str, str]:
        return {"corruption": self.task.cell.corruption}

    def cost(self) -> Cost:
        return self.cost_of_trials(stored=self.task.cell.n * self.task.cell.p)

    def run(self, job: Job) -> Variables:
        task, cell = self.task, self.task.cell
        trials = zip(job.inputs["A"]["A"], job.inputs["X"]["X"], task.trials, strict=True)
        Y = [form_y(A, X, cell.noise or 0.0, task.seed, trial, **cell.damage()) for A, X, trial in trials]
        if cell.corruption:
            pairs = zip(Y, (stream(task.seed, trial, "corruption") for trial in task.trials), strict=True)
            Y = [job.files.drawn(cell.corruption, each.shape, rng, each, gaps=True) for each, rng in pairs]
        return {"Y": (("trial", "feature", "sample"), np.stack(Y))}
