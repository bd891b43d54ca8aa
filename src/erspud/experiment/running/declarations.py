"""What the stage rules declare: path patterns, inputs and resources. All follow from a job's path alone."""

from collections.abc import Iterable
from math import ceil
from pathlib import Path
from typing import Any

from erspud.experiment import costs
from erspud.experiment.storage.paths import STORE, Task, chain, shard_of, stage_of, task_of


class Declarations:
    def __init__(self, results: Path, shard_seconds: float) -> None:
        self.store = str(results / STORE)
        self.shard_seconds = shard_seconds

    def pattern(self, stage: str) -> str:
        """The path of a stage's files, with wildcards."""
        solved = "{source}/method={method}"
        return self.store + {
            "X": "/{block}/X.nc",
            "A": "/{block}/A.nc",
            "formed": "/{block}/noise={noise}/Y.nc",
            "imported": "/{data}/Y.nc",
            "Y": "/{source}/Y.nc",
            "shard": f"/{solved}{chain('candidates')}/shard-{{shard}}-of-{{shards}}.nc",
            "candidates": f"/{solved}{chain('candidates')}/candidates.nc",
            "recovery": f"/{solved}{chain('recovery')}/recovery.nc",
            "score": f"/{solved}{chain('score')}{{truth}}/score.nc",
            "measure": "/{block}/measure={measure}/measure.nc",
        }[stage]  # fmt: skip

    def path(self, stage: str, wildcards: Any) -> str:
        return self.pattern(stage).format_map(dict(wildcards.items()))

    def log(self, stage: str) -> str:
        return self.pattern(stage).removesuffix(".nc") + ".log"

    def shard_files(self, wildcards: Any) -> list[str]:
        task = task_of(self.path("candidates", wildcards))
        count = self.shards(task)
        return self.paths(task.shard_files(count)) if count > 1 else []

    def truth_files(self, wildcards: Any) -> list[str]:
        """The X and A of a sampled cell."""
        task = task_of(self.path("score", wildcards))
        return self.paths(task.files[stage] for stage in ("X", "A") if stage in task.files)

    def threads(self, wildcards: Any) -> int:
        task = task_of(self.path("candidates", wildcards))
        return costs.threads(task) if self.shards(task) == 1 else 1

    def resources(self, stage: str) -> dict[str, Any]:
        """`mem_mb` and `runtime` (minutes), with room for a slower machine, doubled on each retry."""

        def cost(wildcards: Any) -> costs.Cost:
            return self.job_cost(self.path(stage, wildcards))

        return {
            "mem_mb": lambda wildcards, attempt: ceil(1.5 * cost(wildcards).memory_mb * 2 ** (attempt - 1)),
            "runtime": lambda wildcards, attempt: (
                ceil(2 + 4 * cost(wildcards).seconds / 60) * 2 ** (attempt - 1)
            ),
        }

    def job_cost(self, path: str) -> costs.Cost:
        if stage_of(path) in costs.APPLICATIONS:
            return costs.APPLICATIONS[stage_of(path)]
        task, stage = task_of(path), stage_of(path)
        if stage == "shard":
            whole = costs.stage_cost(task, "candidates")
            return whole._replace(seconds=whole.seconds / shard_of(path)[1])
        merges = stage == "candidates" and self.shards(task) > 1
        return costs.merge_cost(task) if merges else costs.stage_cost(task, stage)

    def shards(self, task: Task) -> int:
        return costs.shards(task, self.shard_seconds)

    def paths(self, within: Iterable[str]) -> list[str]:
        prefix = self.store.removesuffix(STORE)
        return [prefix + path for path in dict.fromkeys(within)]
