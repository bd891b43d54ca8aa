"""Hand the batches to Snakemake as group jobs, and mend what it loses on the way to a cluster's node."""

import re
import sys
from collections.abc import Callable
from functools import cache, cached_property
from itertools import accumulate, takewhile
from math import ceil
from typing import Any

from snakemake_interface_executor_plugins.utils import TargetSpec

from erspud.experiment.running.batches import Member, plan_batches

# Every stage takes the one lane of its group, so a group asks for its largest member's needs, not their sum.
LANE = "lane"

# A job also runs Snakemake, twice over, and may have to compile the kernels on a slower machine.
START_MINUTES = 5
START_MB = 500
SLOWDOWN = 4


class Groups:
    """The group of each job that Snakemake has decided to run. There are none on the local machine."""

    def __init__(self, workflow: Any, member: Callable[[str], Member], shortest_seconds: float) -> None:
        self.workflow, self.member, self.shortest_seconds = workflow, member, shortest_seconds
        if not workflow.is_main_process:
            _mend_job(workflow)

    def name(self, path: str) -> str | None:
        return None if self.workflow.local_exec else self._places.get(path, (None, 0))[0]

    def minutes(self, path: str) -> int:
        """The job's share of its group's time limit, which Snakemake takes to be the sum of the shares."""
        if self.workflow.local_exec or path not in self._places:
            return _minutes(self.member(path).seconds)
        return self._places[path][1]

    @cached_property
    def _places(self) -> dict[str, tuple[str, int]]:
        workflow = self.workflow
        paths = [str(job.output[0]) for job in workflow.dag.needrun_jobs() if job.rule.group]
        members = list(map(self.member, paths))
        batches = plan_batches(members, self.shortest_seconds) if workflow.is_main_process else [members]
        workflow.register_resource(LANE, 1)
        _compare_groups_quickly()
        places: dict[str, tuple[str, int]] = {}
        for index, batch in enumerate(batches):
            name = f"batch{index}"
            # Without this, only jobs that are connected by their files would be submitted together.
            workflow.group_settings.group_components[name] = len(batch)
            ends = [0, *map(_minutes, accumulate(member.seconds for member in batch))]
            places |= {member.path: (name, ends[at + 1] - ends[at]) for at, member in enumerate(batch)}
        if batches and workflow.is_main_process:
            print(f"Submitting {len(members):,} stages as {len(batches):,} cluster jobs.", file=sys.stderr)
        return places


def megabytes(needed: float) -> int:
    return START_MB + ceil(1.5 * needed)


def _minutes(seconds: float) -> int:
    return START_MINUTES + ceil(SLOWDOWN * seconds / 60)


@cache
def _compare_groups_quickly() -> None:
    """Snakemake compares a group with itself, member by member, for each pair of its members."""
    from snakemake.jobs import GroupJob

    equal = GroupJob.__eq__
    GroupJob.__eq__ = lambda group, other: group is other or equal(group, other)


def _mend_job(workflow: Any) -> None:
    """Snakemake takes these settings only after it has read the Snakefile, so they are set as it starts."""
    execute = workflow.execute

    def mended(*arguments: Any, **options: Any) -> Any:
        workflow.dag_settings.target_jobs = target_jobs(sys.argv)
        # Otherwise each member of a group starts Snakemake and imports the numerical libraries again.
        workflow.execution_settings.use_threads = True
        workflow.register_resource(LANE, 1)
        return execute(*arguments, **options)

    workflow.execute = mended


def target_jobs(argv: list[str]) -> list[TargetSpec]:
    """Snakemake writes `rule:a="n=5,m=5",b=0`, but when it reads that back it splits at every comma."""
    jobs = []
    for word in takewhile(lambda word: not word.startswith("--"), argv[argv.index("--target-jobs") + 1 :]):
        rule, _, wildcards = word.partition(":")
        pairs = re.findall(r'(\w+)=(?:"([^"]*)"|([^,]*))', wildcards)
        jobs.append(TargetSpec(rule, {name: quoted or bare for name, quoted, bare in pairs}))
    return jobs
