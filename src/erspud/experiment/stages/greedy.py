"""Choose the sparsest independent candidates, and judge the result from Y alone."""

from functools import partial

from erspud.experiment.stages import Cost, Job, Stage, Variables, passed_on, timed
from erspud.experiment.stages._plugins import choose_trial, tracebacks
from erspud.experiment.stages.solve import warm
from erspud.experiment.storage.packing import columns, pack, stack, unpack
from erspud.experiment.storage.tokens import decode
from erspud.methods.outputs import Candidates


class Greedy(Stage):
    file, reads = "recovery", ("Y", "candidates")

    def folder(self) -> str:
        return self.task.method and self.task.method_folder("greedy")

    def tokens(self) -> dict[str, str]:
        return {"greedy": self.task.greedy}

    def cost(self) -> Cost:
        n, m, p, _ = self.task.cell.sizes()
        return self.cost_of_trials(2e-9 * m * m * p + 1e-3, m * p + 2 * n * m)

    def run(self, job: Job) -> Variables:
        from erspud.methods.greedy import greedy
        from erspud.methods.status import assess

        Ys, candidates = job.inputs["Y"]["Y"], job.inputs["candidates"]
        if "candidates" in candidates.variables:
            warm("all-pairs")
        traces: list[str] = []
        own = self.task.greedy and partial(choose_trial, job.files.function(self.task.greedy), traces=traces)
        recovered, verdicts, rows = [], [], []
        for Y, output, before in zip(Ys, unpack(candidates), candidates["seconds"], strict=True):
            factors, seconds = timed(own or greedy, Y, output)
            verdict = assess(Y, factors, job.threads, *decode(self.task.method))
            recovered.append(factors)
            verdicts.append(verdict.diagnostics)
            rows.append({"status": verdict.status, "reason": verdict.reason, "seconds": before + seconds})
            if own:
                rows[-1]["pruned"] = isinstance(output, Candidates) and output.sparsest_dropped >= 0
        variables = pack(recovered) | columns(rows) | passed_on(candidates) | tracebacks(traces)
        for name in verdicts[0]:
            values = dict(enumerate(each[name] for each in verdicts))
            variables[name] = (("trial", "atom"), stack(values, len(Ys)))
        return variables
