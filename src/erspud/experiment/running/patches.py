"""Every reach into Snakemake's internals. pyproject.toml allows only the versions that these were tested on.

Each change applies to erspud's own jobs alone, so a user's rules behave as they would without them.
"""

import re
import signal
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from heapq import nlargest
from itertools import takewhile
from pathlib import Path
from typing import Any
from unittest.mock import patch

from snakemake.jobs import GroupJob
from snakemake.persistence import PersistenceBase
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake_interface_executor_plugins.utils import TargetSpec

from erspud.experiment.running.workers import COMMAND

# Every stage takes the one lane of its group, so a group asks for its largest member's needs, not their sum.
LANE = "lane"


def is_ours(rule: Any) -> bool:
    """By the parameter that holds its command, since a module's rules may be renamed."""
    return rule.params.get("erspud") == COMMAND


def is_alone(workflow: Any) -> bool:
    """Whether the workflow has no rules but erspud's."""
    return all(map(is_ours, workflow.rules))


def moves_paths(workflow: Any) -> bool:
    """Whether the module that is being read has a `prefix:` or a `replace_prefix:`."""
    modifier = workflow.modifier.path_modifier
    return bool(modifier.prefix or modifier.modifies_prefixes)


def surround(
    workflow: Any, run: Callable[[], AbstractContextManager[None]], start: Callable[[], None]
) -> None:
    """Execute the workflow inside `run`, and call `start` before its first job. A module gets no hooks."""
    execute, schedule = workflow.execute, JobScheduler.schedule

    def scheduled(scheduler: Any) -> bool:
        if workflow.local_exec and not workflow.dryrun:
            _schedule_quickly(scheduler, stack)
            _heed_interrupts(stack)
        _keep_going(scheduler)
        start()
        return schedule(scheduler)

    def executed(*arguments: Any, **options: Any) -> Any:
        nonlocal schedule
        if workflow.remote_exec:
            _mend_targets(workflow)
            workflow.register_resource(LANE, 1)
        if is_alone(workflow):
            workflow.execution_settings.lock = False  # unlike erspud's, Snakemake's outlives a killed run
        with stack:
            schedule = JobScheduler.schedule
            stack.enter_context(patch.object(JobScheduler, "schedule", scheduled))
            _keep_no_records(stack)
            stack.enter_context(run())
            return execute(*arguments, **options)

    stack, workflow.execute = ExitStack(), executed


def group_together(workflow: Any, sizes: dict[str, int]) -> None:
    """Submit each named group as one job. Otherwise only jobs that are connected by their files would be."""
    workflow.register_resource(LANE, 1)
    workflow.group_settings.group_components.update(sizes)
    # Snakemake compares a group with itself, member by member, for each pair of its members.
    equal: Any = GroupJob.__eq__
    GroupJob.__eq__ = lambda group, other: group is other or equal(group, other)


def target_jobs(argv: list[str]) -> list[TargetSpec]:
    """Snakemake writes `rule:a="n=5,m=5",b=0`, but when it reads that back it splits at every comma."""
    jobs = []
    for word in takewhile(lambda word: not word.startswith("--"), argv[argv.index("--target-jobs") + 1 :]):
        rule, _, wildcards = word.partition(":")
        pairs = re.findall(r'(\w+)=(?:"([^"]*)"|([^,]*))', wildcards)
        jobs.append(TargetSpec(rule, {name: quoted or bare for name, quoted, bare in pairs}))
    return jobs


def _mend_targets(workflow: Any) -> None:
    pairs = zip(target_jobs(sys.argv), workflow.dag_settings.target_jobs, strict=True)
    mended = [new if is_ours(workflow.get_rule(new.rulename)) else old for new, old in pairs]
    workflow.dag_settings.target_jobs = mended


def _keep_no_records(stack: ExitStack) -> None:
    """A path defines its file, which appears whole: no edited rule or killed run is a reason to redo it."""
    started, finished = PersistenceBase.started, PersistenceBase.finished

    def start(persistence: Any, job: Any, *arguments: Any, **options: Any) -> None:
        if not is_ours(job.rule):
            started(persistence, job, *arguments, **options)

    async def finish(persistence: Any, job: Any) -> None:
        if not is_ours(job.rule):
            return await finished(persistence, job)
        for log in map(Path, job.log):  # Snakemake makes one for every job, which would double the files
            if log.exists() and not log.stat().st_size:
                log.unlink(missing_ok=True)

    stack.enter_context(patch.multiple(PersistenceBase, started=start, finished=finish))


def _schedule_quickly(scheduler: Any, stack: ExitStack) -> None:
    """Choosing among thousands of ready jobs, or by an integer program, takes longer than the jobs do."""
    workflow, select, limiter = scheduler.workflow, scheduler._job_selector, scheduler.job_rate_limiter
    ours = set(filter(is_ours, workflow.rules))

    def open_jobs(_: Any) -> list[Any]:
        own: list[Any] = []
        others: list[Any] = []
        for job in workflow.dag.ready_jobs:
            (own if not job.is_group() and job.rule in ours else others).append(job)
        if others or any(job.is_group() or job.rule not in ours for job in scheduler.running):
            own = [job for job in own if not job.rule.params.get("last")]  # an archive packs what those make
        scheduler._job_selector = select if others else scheduler.job_selector_greedy
        scheduler.job_rate_limiter = limiter if others else None  # erspud's jobs have no queue to protect
        scheduler.resources["_job_count"] = sys.maxsize
        return others + nlargest(4 + 2 * workflow.cores, own, key=lambda job: job.priority)

    stack.enter_context(patch.object(JobScheduler, "open_jobs", property(open_jobs)))


def _heed_interrupts(stack: ExitStack) -> None:
    """asyncio drops a Ctrl-C that comes while Snakemake tends to a job, which short jobs make likely."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        # It steps in only for the default handler itself.
        signal.signal(signal.SIGINT, lambda *given: signal.default_int_handler(*given))
        stack.callback(signal.signal, signal.SIGINT, signal.default_int_handler)


def _keep_going(scheduler: Any) -> None:
    """A failed stage stops no other job, even inside a cluster's job, which `--keep-going` never reaches."""
    handle, asked = scheduler._handle_error, scheduler.workflow.execution_settings.keep_going

    def handled(job: Any, **options: Any) -> None:
        handle(job, **options)
        members = (
            member for failed in scheduler.failed for member in (failed if failed.is_group() else [failed])
        )
        scheduler.keepgoing = asked or all(is_ours(member.rule) for member in members)

    scheduler._handle_error = handled
