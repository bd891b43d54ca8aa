"""One Snakemake run of an experiment: what happens around its jobs, and what the rules ask of it."""

import hashlib
import json
import os
import shutil
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from erspud.errors import InputError
from erspud.experiment.freshness import REPORT, Inventory, settle_summary
from erspud.experiment.planning.limits import check_limit
from erspud.experiment.planning.plan import Experiment, plan_experiment
from erspud.experiment.running import patches
from erspud.experiment.running.configuration import Configuration, configure
from erspud.experiment.running.declarations import Declarations
from erspud.experiment.running.progress import Monitor
from erspud.experiment.running.workers import COMMAND, Workers
from erspud.experiment.storage.locking import locked
from erspud.experiment.storage.paths import STORE
from erspud.experiment.storage.store import replacing
from erspud.experiment.survey import estimate


class Sweep:
    """In the main process this plans the run. In a cluster job it reads only what the job needs."""

    command = COMMAND
    known: ClassVar[list["Sweep"]] = []

    @classmethod
    def of(cls, workflow: Any, config: Mapping[str, Any]) -> "Sweep":
        """Each `use rule` reads the Snakefile again, and must get the same sweep."""
        with _explained():
            asked = configure(workflow, config)
            for sweep in cls.known:
                if sweep.workflow is workflow and sweep.asked == asked:
                    return sweep
            cls.known.append(cls(workflow, asked))
            return cls.known[-1]

    def __init__(self, workflow: Any, asked: Configuration) -> None:
        self.workflow, self.asked, self.results = workflow, asked, asked.results
        self.cells = str(self.results / STORE)
        self.jobs = Declarations(workflow, asked.shard_seconds, lambda: self.whole.files)
        self.folder = self.results / str(asked.settings.get("name", asked.file.stem))
        self.workers, self.monitor = Workers(), Monitor(workflow)
        if workflow.is_main_process:
            self.experiment = self.whole.select(asked.selection)
        patches.surround(workflow, self._running, self._start)

    @cached_property
    def whole(self) -> Experiment:
        return plan_experiment(self.asked.settings, self.asked.file)

    @cached_property
    def inventory(self) -> Inventory:
        with_applications = self.asked.selection is None
        return Inventory(self.results, self.experiment.chains_of_files(self.results, with_applications))

    # What the rules beyond the stages declare.

    def targets(self, wildcards: Any) -> list[str]:
        """A selection's stage files; or the report, and whatever was deleted from under a stored result."""
        if self.asked.selection is not None:
            return self._paths(self.inventory.stages)
        return [*self._paths(self.inventory.holes()), str(self.folder / REPORT), str(self.folder / "figures")]

    def scores(self, wildcards: Any) -> list[str]:
        if self.asked.selection is not None:
            sys.exit("erspud: --cell builds stage files only; leave it out, or use `erspud report`")
        return self._paths(self.inventory.sources)

    def applications(self, wildcards: Any) -> list[str]:
        return self._paths(self.experiment.application_files)

    def settings_file(self, wildcards: Any) -> str:
        """The experiment with its overrides. Its time tells Snakemake whether the summary is out of date."""
        settings = self.whole.settings.model_dump(mode="json", by_alias=True, exclude_none=True)
        text = json.dumps({"file": str(self.asked.file), "results": str(self.results), "settings": settings})
        path = Path(".snakemake", "erspud", f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.json")
        with replacing(path) as temporary:
            temporary.write_text(text)
            if self._summary_is_current:
                os.utime(temporary, (1, 1))
        return str(path)

    @cached_property
    def _summary_is_current(self) -> bool:
        return settle_summary(self.experiment, self.inventory)

    def _paths(self, within: Any) -> list[str]:
        return [self.cells.removesuffix(STORE) + path for path in within]

    # Around the jobs.

    @contextmanager
    def _running(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(self.workers.serving(self.monitor.fail))
            if self.workflow.is_main_process:
                with _explained():
                    self._prepare(stack)
                stack.enter_context(self.monitor.reporting(self.folder / REPORT))
            yield

    def _prepare(self, stack: ExitStack) -> None:
        self.experiment.check_runnable()
        is_dry = self.workflow.dryrun or self.workflow.output_settings.dryrun
        with ExitStack() as lock:
            is_mine = lock.enter_context(locked(self.results, required=not is_dry))
            shards = sum(solve.shard_count(self.asked.shard_seconds) for solve in self.inventory.solves)
            remedy = (
                "use a smaller p, adaptive-pairs, --cell, or longer shards with --config shard_seconds=3600"
            )
            check_limit("shards in one run", shards, "all-pairs", remedy)
            if is_mine:
                self.inventory.align_times(self.asked.shard_seconds)
            if not is_dry:
                stack.push(lock.pop_all())
        if line := estimate(self.inventory, self.workflow.resource_settings.cores):
            print(line, file=sys.stderr)

    def _start(self) -> None:
        workflow = self.workflow
        if workflow.is_main_process and not workflow.dryrun and patches.is_alone(workflow):
            if workflow.local_exec:
                signal.signal(signal.SIGINT, self._interrupt)
            jobs = workflow.dag.needrun_jobs()
            self.monitor.start({workflow.dag.jobid(job): self._seconds(job) for job in jobs})

    def _seconds(self, job: Any) -> float:
        return self.jobs.member(str(job.output[0])).seconds if job.wildcards else 1.0

    def _interrupt(self, *_: Any) -> None:
        """Stop at once: every write is atomic, and the workers die with this process."""
        self.monitor.close()
        shutil.rmtree(self.workers.folder, ignore_errors=True)
        os.write(2, b"erspud: interrupted; finished work is kept, so run again to go on\n")
        os._exit(130)


@contextmanager
def _explained() -> Iterator[None]:
    """A user's mistake gets one line, where Snakemake would print a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"erspud: {error}")
