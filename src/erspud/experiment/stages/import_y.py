"""Read one of the user's matrices as Y."""

import numpy as np

from erspud.experiment.stages import SAMPLING, Cost, Job, Stage, Variables


class ImportY(Stage):
    file, part = "Y", SAMPLING
    seeded = True

    def folder(self) -> str:
        return self.task.block if self.task.cell.data else ""

    def tokens(self) -> dict[str, str]:
        return {"data": self.task.cell.data}

    def cost(self) -> Cost:
        return self.cost_of_trials(stored=self.task.cell.n * self.task.cell.p)

    def run(self, job: Job) -> Variables:
        Y = [job.files.data(self.task.cell.data)] * len(self.task.trials)
        return {"Y": (("trial", "feature", "sample"), np.stack(Y))}
