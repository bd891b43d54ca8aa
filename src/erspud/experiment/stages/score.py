"""Compare a recovery with the truth."""

from typing import TYPE_CHECKING, Any

import numpy as np

from erspud.experiment.stages import Cost, Job, Stage, Variables, passed_on
from erspud.experiment.storage.packing import columns, stack, unpack
from erspud.methods.outputs import Factors
from erspud.model.sampling import damaged_entries

if TYPE_CHECKING:
    from erspud.experiment.graph.tasks import Task


class Score(Stage):
    file, reads, summarised = "score", ("X", "A", "Y", "candidates", "recovery"), True

    def folder(self) -> str:
        task = self.task
        return task.method and task.method_folder("score") + (task.truth and f"/truth={task.truth}")

    def tokens(self) -> dict[str, str]:
        return {"truth": self.task.truth}

    def cost(self) -> Cost:
        return self.cost_of_trials(1e-9 * self.task.cell.atoms**2 * self.task.cell.p + 1e-3)

    def run(self, job: Job) -> Variables:
        from erspud.scoring import atom_errors, score

        task, cell, recovery = self.task, self.task.cell, job.inputs["recovery"]
        outputs = (job.inputs["Y"]["Y"], unpack(job.inputs["candidates"]), unpack(recovery))
        rows, errors = [], {}
        for index, ((A, X), Y, output, factors) in enumerate(zip(truths(task, job), *outputs, strict=True)):
            assert isinstance(factors, Factors)
            rows.append({name: recovery[name][index] for name in ("status", "failure", "atoms", "seconds")})
            if A is not None:
                where = (cell.n, cell.atoms, cell.p, task.seed, task.trials[index])
                corrupted = damaged_entries("outliers", cell.outliers, *where) if cell.outliers else None
                rows[-1] |= score(A, X, Y, output, factors, corrupted)
                errors[index] = atom_errors(factors.A, A)
        by_atom: Variables = {"atom_errors": (("trial", "atom"), stack(errors, len(rows)))} if errors else {}
        return columns(rows) | by_atom | passed_on(recovery)


def succeeded(scores: Any, tolerance: Any) -> Any:
    """Which trials count as successes, from a score file or from rows of the summary."""
    return (scores["error"] <= tolerance) & (scores["failure"] == "") & ~(scores["surplus_atoms"] > 0)


def truths(task: "Task", job: Job) -> list[tuple[np.ndarray | None, np.ndarray | None]]:
    """Each trial's true A and X, as far as they are known."""
    if "A" in job.inputs:
        return list(zip(job.inputs["A"]["A"], job.inputs["X"]["X"], strict=True))
    return [(job.files.matrix(task.truth) if task.truth else None, None)] * len(task.trials)
