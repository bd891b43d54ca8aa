"""Draw or read the dictionary A."""

import numpy as np

from erspud.experiment.stages import SAMPLING, Cost, Job, Stage, Variables
from erspud.experiment.storage.tokens import as_choice
from erspud.model.sampling import choose_a


class ChooseA(Stage):
    file, part = "A", SAMPLING

    def folder(self) -> str:
        return "" if self.task.cell.data or self.task.measure else self.task.block

    def tokens(self) -> dict[str, str]:
        return {"dictionary": self.task.cell.dictionary}

    def cost(self) -> Cost:
        return self.cost_of_trials(stored=self.task.cell.n * self.task.cell.atoms)

    def run(self, job: Job) -> Variables:
        task, cell = self.task, self.task.cell
        dictionary = job.files.matrix(cell.dictionary) if self.users else as_choice(cell.dictionary)
        A = [choose_a(cell.n, cell.atoms, dictionary, task.seed, trial) for trial in task.trials]
        return {"A": (("trial", "feature", "atom"), np.stack(A))}
