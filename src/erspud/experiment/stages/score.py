"""Compare a recovery with the truth."""

from erspud.experiment.stages import Cost, Job, Stage, Variables
from erspud.experiment.storage.packing import columns, unpack
from erspud.methods.outputs import Factors
from erspud.model.sampling import damaged_entries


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
        from erspud.scoring import score

        inputs, task, cell, rows = job.inputs, self.task, self.task.cell, []
        truth, recovery = job.files.matrix(task.truth) if task.truth else None, inputs["recovery"]
        outputs = zip(inputs["Y"]["Y"], unpack(inputs["candidates"]), unpack(recovery), strict=True)
        for index, (Y, output, factors) in enumerate(outputs):
            assert isinstance(factors, Factors)
            A, X = (inputs["A"]["A"][index], inputs["X"]["X"][index]) if "A" in inputs else (truth, None)
            where = (cell.n, cell.atoms, cell.p, task.seed, task.trials[index])
            corrupted = damaged_entries("outliers", cell.outliers, *where) if cell.outliers else None
            row = {name: recovery[name][index] for name in ("status", "failure", "atoms", "seconds")}
            rows.append(row if A is None else row | score(A, X, Y, output, factors, corrupted))
        return columns(rows)
