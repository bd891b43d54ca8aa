"""Draw the sparse coefficients X."""

import numpy as np

from erspud.experiment.stages import SAMPLING, Cost, Job, Stage, Variables
from erspud.experiment.storage.tokens import as_choice
from erspud.model.sampling import sample_x
from erspud.model.seeds import stream


class SampleX(Stage):
    file, part = "X", SAMPLING
    seeded = True

    def folder(self) -> str:
        return "" if self.task.cell.data else self.task.block

    def tokens(self) -> dict[str, str]:
        return {"law": self.task.cell.coefficients or self.task.cell.values}

    def cost(self) -> Cost:
        _, m, p, density = self.task.cell.sizes()
        return self.cost_of_trials(stored=m * p * min(1, 1.5 * density))

    def run(self, job: Job) -> Variables:
        X = [self._draw(job, trial) for trial in self.task.trials]
        return {"X": (("trial", "atom", "sample"), np.stack(X))}

    def _draw(self, job: Job, trial: int) -> np.ndarray:
        cell, seed = self.task.cell, self.task.seed
        _, m, p, density = cell.sizes()
        if cell.coefficients:
            rng = stream(seed, trial, "X", m, cell.theta, cell.k, "coefficients")
            return job.files.drawn(cell.coefficients, (m, p), rng, m, p, density)
        law = job.files.function(cell.values) if self.users else as_choice(cell.values)
        return sample_x(m, p, cell.theta, cell.k, law, seed, trial)
