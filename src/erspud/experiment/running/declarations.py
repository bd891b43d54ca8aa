"""What the stage rules declare: path patterns, inputs and resources. All follow from a job's path alone."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from erspud.experiment import costs
from erspud.experiment.running.batches import Member
from erspud.experiment.running.cluster import LANE, Groups, megabytes
from erspud.experiment.storage.paths import STORE, Task, chain, shard_of, stage_of, task_of


class Declarations:
    def __init__(self, workflow: Any, results: Path, shard_seconds: float) -> None:
        self.store = str(results / STORE)
        self.shard_seconds = shard_seconds
        self.groups = Groups(workflow, self.member, shard_seconds)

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
            "separation": "/applications/{case}/separation.nc",
            "dictionary": "/applications/{learner}/dictionary.nc",
            "restoration": "/applications/{learner}/photograph={case}/restoration.nc",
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

    def threads(self, wildcards: Any, attempt: int) -> int:
        threads = self._threads(self.path("candidates", wildcards))
        return min(costs.MAX_THREADS, threads * 2 ** (attempt - 1)) if threads > 1 else 1

    def resources(self, stage: str) -> dict[str, Any]:
        """`mem_mb` and `runtime` (minutes), with room for a slower machine, doubled on each retry."""

        def mem_mb(wildcards: Any, attempt: int) -> int:
            return megabytes(self.job_cost(self.path(stage, wildcards)).memory_mb) * 2 ** (attempt - 1)

        def runtime(wildcards: Any, attempt: int) -> int:
            return self.groups.minutes(self.path(stage, wildcards)) * 2 ** (attempt - 1)

        return {"mem_mb": mem_mb, "runtime": runtime, LANE: 1}

    def group(self, stage: str) -> Callable[[Any], str | None]:
        return lambda wildcards: self.groups.name(self.path(stage, wildcards))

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

    def member(self, path: str) -> Member:
        cost = self.job_cost(path)
        return Member(path, cost.seconds, cost.memory_mb, self._threads(path))

    def _threads(self, path: str) -> int:
        if stage_of(path) != "candidates":
            return 1
        task = task_of(path)
        return costs.threads(task) if self.shards(task) == 1 else 1
