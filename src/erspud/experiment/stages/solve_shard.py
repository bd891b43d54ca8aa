"""Solve a share of a long all-pairs job. A task does not list its shards, since they are not kept."""

from erspud.experiment.stages import SOLVING, Cost, Job, Stage, Variables, timed
from erspud.experiment.stages.solve import Solve
from erspud.experiment.storage.packing import columns, pack
from erspud.model.seeds import method_stream


class SolveShard(Stage):
    file, reads, part = "shard", ("Y",), SOLVING
    index, count = 0, 1

    def folder(self) -> str:
        return ""

    def cost(self) -> Cost:
        whole = Solve(self.task).cost()
        return whole._replace(seconds=whole.seconds / self.count)

    def run(self, job: Job) -> Variables:
        from erspud.methods.running import run_shard

        options, rows, parts, owners = Solve(self.task).warm_method()[1], [], [], []
        for Y, trial in zip(job.inputs["Y"]["Y"], self.task.trials, strict=True):
            rng = method_stream(self.task.seed, trial)
            found, seconds = timed(run_shard, Y, rng, job.threads, self.index, self.count, **options)
            rows.append({"seconds": seconds})
            parts += found
            owners += [{"of_trial": trial}] * len(found)
        return pack(parts, "part") | columns(owners, "part") | columns(rows)
