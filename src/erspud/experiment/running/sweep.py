"""One Snakemake run of an experiment: everything that the rules ask for, so that they stay declarations."""

import os
import signal
import sys
import threading
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from filelock import FileLock, Timeout

from erspud.errors import InputError
from erspud.experiment import costs
from erspud.experiment.freshness import REPORT, align_times, file_times, summary_is_current
from erspud.experiment.planning.limits import check_limit
from erspud.experiment.planning.plan import Experiment, read_experiment
from erspud.experiment.running.declarations import Declarations
from erspud.experiment.running.progress import Monitor
from erspud.experiment.running.workers import Workers
from erspud.experiment.storage.paths import Task, stage_of, task_of
from erspud.experiment.survey import estimate

# Keys of `--config` that steer the run and are no part of the experiment.
_RUN_KEYS = ("results", "cell", "shard_seconds")


class Sweep:
    """In the main process this plans the run. In a cluster job it reads only what the job needs."""

    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        self.overrides = dict(workflow.config_settings.config)
        given = {key: self.overrides.pop(key) for key in _RUN_KEYS if key in self.overrides}
        self.results = Path(str(given.get("results", "results")))
        self.selection = given.get("cell")
        shard_seconds = given.get("shard_seconds", costs.SHARD_SECONDS)
        if not (isinstance(shard_seconds, int | float) and shard_seconds > 0):
            sys.exit(f"erspud: shard_seconds = {shard_seconds!r} must be a number above 0")
        self.stages = Declarations(workflow, self.results, shard_seconds)
        demo = Path(str(workflow.current_basedir)).parent / "config" / "demo.yaml"
        self.configs = workflow.config_settings.configfiles or [demo]
        self.workers = Workers()
        self.lock = FileLock(self.results / ".lock", thread_local=False)
        self.one_at_a_time = threading.Lock()
        self.tasks: list[Task] = []
        self.applications: list[str] = []
        self.times: dict[str, int] = {}
        self.summary_is_current = True
        if workflow.is_main_process:
            output = workflow.output_settings
            self.monitor = Monitor(
                terse=not (output.verbose or output.printshellcmds), silent=bool(output.quiet)
            )
            try:
                self._plan()
            except (InputError, OSError) as error:
                sys.exit(f"erspud: {error}")

    @cached_property
    def experiment(self) -> Experiment:
        return read_experiment(*self.configs, overrides=self.overrides).select(self.selection)

    def _plan(self) -> None:
        if {"{", "}"} & set(str(self.results)):
            raise InputError(f"Snakemake cannot take braces in a path: rename {self.results}")
        self.experiment.check_runnable()
        is_dry = self.workflow.output_settings.dryrun
        if self.results.is_dir():
            self._take_lock(required=not is_dry)
        self.tasks = list(dict.fromkeys(task for *_, task in self.experiment.tasks(self.results)))
        self.times = file_times(self.results, (path for task in self.tasks for path in task.files.values()))
        shards = {task: self.stages.shards(task) for task in self.tasks}
        remedy = "use a smaller p, adaptive-pairs, --cell, or longer shards with --config shard_seconds=3600"
        check_limit("shards in one run", sum(n for n in shards.values() if n > 1), "all-pairs", remedy)
        if self.lock.is_locked:
            align_times(self.results, shards, self.times)
        if self.selection is None:
            self.applications = self.experiment.application_files
            self.times |= file_times(self.results, self.applications)
            sources = [task.result for task in self.tasks] + self.applications
            self.summary_is_current = summary_is_current(self.experiment, self.results, sources, self.times)
        if is_dry:
            self.lock.release()
        cores = self.workflow.resource_settings.cores
        if line := estimate(self.tasks, self.times, self.results, cores, self.applications):
            print(line, file=sys.stderr)

    def _take_lock(self, required: bool = True) -> None:
        """The system frees this lock when its process dies, so a dead run never blocks the next."""
        try:
            if not self.lock.is_locked:
                self.lock.acquire(timeout=1 if required else 0)
        except Timeout:
            if required:
                sys.exit(f"erspud: another run is using {self.results}; wait for it to end, or stop it")

    # What the rules beyond the stages declare.

    @property
    def folder(self) -> Path:
        """results/NAME. Only the main process makes its files."""
        return self.results / (self.experiment.name if self.workflow.is_main_process else "experiment")

    def targets(self, wildcards: Any) -> list[str]:
        """A selection's stage files; or the report, and whatever was deleted from under a stored result."""
        if self.selection is not None:
            return self.stages.paths(path for task in self.tasks for path in task.files.values())
        finished = (task for task in self.tasks if task.result in self.times)
        holes = (path for task in finished for path in task.files.values() if path not in self.times)
        return [*self.stages.paths(holes), str(self.folder / REPORT), str(self.folder / "figures")]

    def summary_inputs(self, wildcards: Any) -> list[str]:
        if self.selection is not None:
            sys.exit("erspud: --cell builds stage files only; leave it out, or use `erspud report`")
        paths = self.stages.paths([*(task.result for task in self.tasks), *self.applications])
        if self.summary_is_current:
            return paths
        # Snakemake sees only file times, so a new file tells it that the summary is out of date.
        changed = Path(".snakemake", "experiment-changed")
        changed.touch()
        return [*paths, str(changed)]

    # What the rules run.

    def stage(self, output: Any, log: Any, threads: int, shards: Any = ()) -> None:
        path = str(output[0])
        files = self.experiment.files if task_of(path).needs_users_file(stage_of(path)) else None
        self._call("stages.jobs:run_stage", (path, threads, files, list(map(str, shards))), log, threads)

    def application(self, output: Any, log: Any) -> None:
        self._call("stages.applications:run_application", (str(output[0]),), log)

    def summarise(self, log: Any) -> None:
        self._call("summary:write_summary", (self.experiment, self.results), log)

    def draw(self, log: Any) -> None:
        self._call("summary:draw_report", (self.folder,), log)

    def archive(self, output: Any, log: Any, slim: bool) -> None:
        from erspud.experiment.archiving.citing import describe_archive

        file = Path(output[0])
        self._call("archiving.packing:write_archive", (self.experiment, self.results, file, slim), log)
        print(describe_archive(file, self.experiment.settings), file=sys.stderr)

    def _call(self, function: str, arguments: tuple[Any, ...], log: Any, threads: int = 1) -> None:
        function = f"erspud.experiment.{function}"
        if not self.workflow.is_main_process:
            from erspud.threads import library_threads

            call = resolve_name(function)
            with self.one_at_a_time, library_threads(threads):  # netCDF4 is not thread-safe
                call(*arguments)
            return
        try:
            self.workers.call(function, arguments, str(log[0]), threads)
        except InputError as error:
            self.monitor.failures.append(str(error))
            raise

    # Snakemake's hooks.

    def start(self) -> None:
        self._take_lock()
        dag, scheduler = self.workflow.dag, self.workflow.scheduler
        if self.workflow.local_exec:
            signal.signal(signal.SIGINT, self._interrupt)
            # There is no queue to protect, and choosing among thousands of ready jobs takes too long.
            scheduler.job_rate_limiter = None
            scheduler.subsample = scheduler.subsample or 16 + 2 * self.workflow.cores
        jobs = list(dag.needrun_jobs())
        self.monitor.start({dag.jobid(job): (self._job_seconds(job), list(job.log)) for job in jobs})

    def finish(self, log: Any, success: bool) -> None:
        self.workers.stop()
        self.lock.release()
        drawn = any(job.rule.name == "report" for job in self.workflow.dag.finished_jobs)
        self.monitor.finish(success, self.folder / REPORT if drawn else None, log)

    def _job_seconds(self, job: Any) -> float:
        return self.stages.job_cost(str(job.output[0])).seconds if job.wildcards else 1.0

    def _interrupt(self, *_: Any) -> None:
        """Stop at once: every write is atomic, and the workers die with this process."""
        self.monitor.close()
        os.write(2, b"erspud: interrupted; finished work is kept, so run again to go on\n")
        os._exit(130)
