"""Draw the sparse coefficients X."""

import numpy as np

from erspud.experiment.stages import SAMPLING, Cost, Job, Stage, Variables
from erspud.experiment.storage.tokens import as_choice
from erspud.model.sampling import sample_x


class SampleX(Stage):
    file, part = "X", SAMPLING

    def folder(self) -> str:
        return "" if self.task.cell.data else self.task.block

    def tokens(self) -> dict[str, str]:
        return {"law": self.task.cell.values}

    def cost(self) -> Cost:
        _, m, p, density = self.task.cell.sizes()
        return self.cost_of_trials(stored=m * p * min(1, 1.5 * density))

    def run(self, job: Job) -> Variables:
        task, cell = self.task, self.task.cell
        law = job.files.guarded(cell.values) if self.users else as_choice(cell.values)
        X = [sample_x(cell.atoms, cell.p, cell.theta, cell.k, law, task.seed, trial) for trial in task.trials]
        return {"X": (("trial", "atom", "sample"), np.stack(X))}
