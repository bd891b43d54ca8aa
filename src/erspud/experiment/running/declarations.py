"""What a stage's rule cannot spell out: inputs that only some jobs have, resources and cluster batches.

Each method takes the pattern of the rule's output, since all of these follow from a job's path.
"""

import sys
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import accumulate
from math import ceil
from typing import Any

from snakemake.io import ancient

from erspud.experiment.graph.tasks import stage_at
from erspud.experiment.running.batches import Member, plan_batches
from erspud.experiment.running.patches import LANE, group_together, is_ours
from erspud.experiment.stages import SCORING
from erspud.experiment.stages.solve import MAX_THREADS, Solve
from erspud.experiment.storage.paths import split
from erspud.experiment.userfiles.files import UserFiles

# A job also runs Snakemake, twice over, and may have to compile the kernels on a slower machine.
START_MINUTES = 5
START_MB = 500
SLOWDOWN = 4


class Declarations:
    def __init__(self, workflow: Any, shard_seconds: float, files: Callable[[], UserFiles]) -> None:
        self.workflow, self.shard_seconds, self.files = workflow, shard_seconds, files
        self.member = lru_cache(4096)(self._member)  # Snakemake asks several times for each job

    def log(self, pattern: str) -> str:
        return pattern.removesuffix(".nc") + ".log"

    def optional(self, pattern: str, name: str) -> Callable[[Any], list[str]]:
        """The input `name` of the jobs that have it: a stage file, the shards, or files of the user's."""

        def paths(wildcards: Any) -> list[str]:
            path = _filled(pattern, wildcards)
            stage, results = stage_at(path), split(path)[0]
            if name in stage.users:  # their content is in the path, so their times say nothing
                return list(map(ancient, self.files().inputs(stage.users[name])))
            if name == "shards" and isinstance(stage, Solve):
                return [results + shard for shard in stage.shards(self.shard_seconds)]
            return [results + stage.inputs[name]] if name in stage.inputs else []

        return paths

    def threads(self, pattern: str) -> Callable[[Any, int], int]:
        def threads(wildcards: Any, attempt: int) -> int:
            first = self.member(_filled(pattern, wildcards)).threads
            return min(MAX_THREADS, first * 2 ** (attempt - 1)) if first > 1 else 1

        return threads

    def resources(self, pattern: str) -> dict[str, Any]:
        """`mem_mb` and `runtime` (minutes), with room for a slower machine, doubled on each retry."""

        def mem_mb(wildcards: Any, attempt: int) -> int:
            needed = self.member(_filled(pattern, wildcards)).memory_mb
            return (START_MB + ceil(1.5 * needed)) * 2 ** (attempt - 1)

        def runtime(wildcards: Any, attempt: int) -> int:
            return self.place(_filled(pattern, wildcards))[1] * 2 ** (attempt - 1)

        return {"mem_mb": mem_mb, "runtime": runtime, LANE: 1}

    def batch(self, pattern: str) -> Callable[[Any], str | None]:
        return lambda wildcards: self.place(_filled(pattern, wildcards))[0]

    def place(self, path: str) -> tuple[str | None, int]:
        """A job's batch, and its share of the batch's minutes, which Snakemake adds up. No batch is local."""
        if self.workflow.local_exec or path not in self._places:
            return None, _minutes(self.member(path).seconds)
        return self._places[path]

    def forget_batches(self) -> None:
        """For when a search adds jobs."""
        vars(self).pop("_places", None)

    def _member(self, path: str) -> Member:
        stage = stage_at(path)
        if isinstance(stage, Solve) and stage.shard_count(self.shard_seconds):
            return Member(path, *stage.merge_cost()[:2], SCORING, 1)
        return Member(path, *stage.cost()[:2], stage.part, stage.threads())

    @cached_property
    def _places(self) -> dict[str, tuple[str, int]]:
        workflow = self.workflow
        places: dict[str, tuple[str, int]] = {}
        jobs = (job for job in workflow.dag.needrun_jobs() if job.rule.group and is_ours(job.rule))
        members = [self.member(str(job.output[0])) for job in jobs]
        batches = plan_batches(members, self.shard_seconds) if workflow.is_main_process else [members]
        named = {f"batch{index}": batch for index, batch in enumerate(batches)}
        group_together(workflow, {name: len(batch) for name, batch in named.items()})
        for name, batch in named.items():
            ends = [0, *map(_minutes, accumulate(member.seconds for member in batch))]
            places |= {member.path: (name, ends[at + 1] - ends[at]) for at, member in enumerate(batch)}
        if batches and workflow.is_main_process:
            print(f"Submitting {len(members):,} stages as {len(batches):,} cluster jobs.", file=sys.stderr)
        return places


def _filled(pattern: str, wildcards: Any) -> str:
    return pattern.format_map(dict(wildcards.items()))


def _minutes(seconds: float) -> int:
    return START_MINUTES + ceil(SLOWDOWN * seconds / 60)
