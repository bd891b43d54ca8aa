"""Draw or read the dictionary A."""

from typing import Any

import numpy as np

from erspud.experiment.stages import SAMPLING, Cost, Job, Stage, Variables
from erspud.experiment.storage.tokens import as_choice
from erspud.model.sampling import choose_a
from erspud.model.seeds import stream


class ChooseA(Stage):
    file, part = "A", SAMPLING
    seeded = True

    def folder(self) -> str:
        return "" if self.task.cell.data or self.task.measure else self.task.block

    def tokens(self) -> dict[str, str]:
        return {"dictionary": self.task.cell.dictionary}

    def cost(self) -> Cost:
        return self.cost_of_trials(stored=self.task.cell.n * self.task.cell.atoms)

    def run(self, job: Job) -> Variables:
        task, token, n, m = self.task, self.task.cell.dictionary, self.task.cell.n, self.task.cell.atoms
        chosen: list[Any]
        if job.files.is_plugin(token):
            streams = (stream(task.seed, trial, "A", n, m, "custom") for trial in task.trials)
            chosen = [job.files.drawn(token, (n, m), rng, n, m) for rng in streams]
        else:
            chosen = [job.files.matrix(token) if self.users else as_choice(token)] * len(task.trials)
        A = [choose_a(n, m, each, task.seed, trial) for each, trial in zip(chosen, task.trials, strict=True)]
        return {"A": (("trial", "feature", "atom"), np.stack(A))}
