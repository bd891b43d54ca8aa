"""One Snakemake run of an experiment: what happens around its jobs, and what the rules ask of it."""

import hashlib
import json
import os
import re
import shutil
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar
from uuid import uuid4

from erspud.errors import InputError
from erspud.experiment.fingerprints.package import edited
from erspud.experiment.freshness import REPORT, Inventory, settle_summary, summary_is_current
from erspud.experiment.graph.jobs import inputs_of
from erspud.experiment.graph.versions import Versions
from erspud.experiment.planning.limits import check_limit
from erspud.experiment.planning.plan import Experiment, plan_experiment
from erspud.experiment.running import patches
from erspud.experiment.running.configuration import Configuration, configure
from erspud.experiment.running.declarations import Declarations
from erspud.experiment.running.jobs import parse
from erspud.experiment.running.own_rules import record_own_rules
from erspud.experiment.running.progress import Monitor
from erspud.experiment.running.workers import COMMAND, Workers
from erspud.experiment.stages import Stage
from erspud.experiment.storage.locking import locked
from erspud.experiment.storage.paths import STORE, chain
from erspud.experiment.storage.store import replacing
from erspud.experiment.storage.tokens import is_users
from erspud.experiment.survey import estimate
from erspud.experiment.usage import record_use
from erspud.threads import ordered_map

_DRY_RUN_NOTE = (
    "A real run first draws {:,} deleted X, A and Y again, and then skips any stored solve listed below."
)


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
        self._round = ""  # the name of the round of the searches that is under way
        if workflow.is_main_process:
            _ = self.experiment  # a mistake stops even a command that runs nothing
        patches.surround(workflow, self._running, self._start)

    @cached_property
    def whole(self) -> Experiment:
        return plan_experiment(self.asked.settings, self.asked.file, self.results)

    @cached_property
    def experiment(self) -> Experiment:
        return self.whole.select(self.asked.selection)

    @cached_property
    def inventory(self) -> Inventory:
        return self._inventory(self.experiment, self.asked.selection is None)

    def _inventory(self, experiment: Experiment, with_applications: bool) -> Inventory:
        return Inventory(self.results, experiment.chains_of_files(self.results, with_applications))

    # What the rules declare.

    @property
    def has_searches(self) -> bool:
        return self.workflow.is_main_process and bool(self.whole.series)

    def pattern(self, within: str) -> str:
        """A pattern under `results/cells`, with each <stage> replaced by the revisions up to it."""
        return self.cells + "/" + re.sub(r"<(\w+)>", lambda match: chain(match[1]), within)

    def targets(self, wildcards: Any) -> list[str]:
        """A selection's stage files; or the report, and whatever was deleted from under a stored result."""
        if self.asked.selection is not None:
            return self._paths(self.inventory.stages)
        return [*self._paths(self.inventory.holes()), str(self.folder / REPORT), str(self.folder / "figures")]

    def scores(self, wildcards: Any) -> list[str]:
        if self.asked.selection is not None:
            sys.exit("erspud: --cell builds stage files only; leave it out, or use `erspud report`")
        return self.planned_scores(wildcards)

    def planned_scores(self, wildcards: Any) -> list[str]:
        return self._paths(self.inventory.sources)

    def after_searches(
        self, checkpoints: Any, inputs: Callable[[Any], list[str]]
    ) -> Callable[[Any], list[str]]:
        """`inputs`, once the searches have ended. Until then `get` makes Snakemake wait, and ask again."""

        def finished(wildcards: Any) -> list[str]:
            if self._round:
                checkpoints.search_round.get(round_name=self._round)
                with _explained():
                    self._round = self._advance()
            elif self.has_searches and not self.monitor.round and not self.inventory.is_complete:
                self._round, self.monitor.round = uuid4().hex, 1
            if self._round:
                checkpoints.search_round.get(round_name=self._round)
            return inputs(wildcards)

        return finished

    def _advance(self) -> str:
        """Plan the next round, and give its name. It is empty if no search goes on."""
        self.whole = self.whole.advanced(self.results)
        before = self.inventory.sources
        del self.experiment, self.inventory
        self.jobs.forget_batches()
        self._take_stock()
        self.monitor.round += (goes_on := self.inventory.sources != before)
        return uuid4().hex if goes_on else ""

    def applications(self, wildcards: Any) -> list[str]:
        return self._paths(self.experiment.application_files)

    def settings_file(self, wildcards: Any) -> str:
        return self._settings_file

    @cached_property
    def _settings_file(self) -> str:
        """The experiment with its overrides. Its time tells Snakemake whether the summary is out of date."""
        settings = self.whole.settings.plain()
        text = json.dumps({"file": str(self.asked.file), "results": str(self.results), "settings": settings})
        path = Path(".snakemake", "erspud", f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.json")
        with replacing(path) as temporary:
            temporary.write_text(text)
            if settle_summary(self.experiment, self.inventory):
                os.utime(temporary, (1, 1))
        return str(path)

    def _paths(self, within: Any) -> list[str]:
        return [self.cells.removesuffix(STORE) + path for path in within]

    # Around the jobs.

    @contextmanager
    def _running(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(self.workers.serving(self.monitor.fail))
            if not self.workflow.is_main_process:
                yield
                return
            with _explained():
                self._prepare(stack)
            with self.monitor.reporting(self.folder / REPORT):
                yield
            if not self.workflow.output_settings.dryrun:
                with _explained():
                    record_own_rules(self.workflow, self.whole, self.results)
                    self._warn_of_plugins()

    def _prepare(self, stack: ExitStack) -> None:
        self.experiment.check_runnable()
        is_dry = self.workflow.output_settings.dryrun
        with ExitStack() as lock:
            is_mine = lock.enter_context(locked(self.results, required=not is_dry))
            shards = sum(solve.shard_count(self.asked.shard_seconds) for solve in self.inventory.solves)
            remedy = (
                "use a smaller p, adaptive-pairs, --cell, or longer shards with --config shard_seconds=3600"
            )
            check_limit("shards in one run", shards, "all-pairs", remedy)
            if edited:
                units = ", ".join(sorted(edited))
                print(f"Edited code has results of its own, beside the others: {units}.", file=sys.stderr)
            if line := estimate(self.inventory, self.workflow.resource_settings.cores):
                print(line, file=sys.stderr)
            if not is_dry:
                stack.push(lock.pop_all())
                self.whole.files.stored.note(self.results)
                self._take_stock()
                return
            if deleted := self.inventory.restorable():
                print(_DRY_RUN_NOTE.format(len(deleted)), file=sys.stderr)
            if is_mine:
                self.inventory.align_times(self.asked.shard_seconds)

    def _take_stock(self) -> None:
        """Record the files that are planned, and ready the stored ones for Snakemake."""
        record_use(
            self.whole, self.inventory if self.asked.selection is None else self._inventory(self.whole, True)
        )
        self._restore(self.inventory.restorable())
        self.inventory.align_times(self.asked.shard_seconds)

    def _restore(self, deleted: list[Stage]) -> None:
        """Draw deleted X, A and Y before Snakemake looks, or it would redo every solve that follows them."""

        def draw(stage: Stage) -> None:
            results = self.cells.removesuffix(STORE)
            inputs = inputs_of(stage, results, self.whole.files) | {"output": [results + stage.path]}
            succeeded, message = self.workers.call(str(Path.cwd()), parse([stage.rule]) | inputs)
            if not succeeded:
                raise InputError(message)

        resources = self.workflow.resource_settings
        cores = resources.cores if resources.nodes is None else resources.local_cores
        for has_inputs in (False, True):
            list(ordered_map(draw, [each for each in deleted if bool(each.inputs) == has_inputs], cores or 1))
        if deleted:
            del self.inventory

    def _warn_of_plugins(self) -> None:
        """Exceptions are stored as failed trials, so a broken method would pass for a poor one."""
        entries = [
            entry._replace(methods=own)
            for entry in self.experiment.entries
            if (own := tuple(each for each in entry.methods if each.greedy or is_users(each.token)))
        ]
        if not entries:
            return
        from erspud.experiment.summary import collect, plugin_warnings, read_summary

        if self.asked.selection is None and summary_is_current(self.whole, self._inventory(self.whole, True)):
            summary = read_summary(self.folder)[0]
        else:
            summary = collect(replace(self.experiment, entries=entries), Versions(self.results))
        warnings = dict(plugin_warnings(summary))
        for text in warnings:
            print(text, file=sys.stderr)
        if any(warnings.values()):
            raise InputError("a method raised an exception in every trial; see above")

    def _start(self) -> None:
        workflow = self.workflow
        if workflow.is_main_process and not workflow.dryrun:
            record_own_rules(workflow, self.whole, self.results)  # an archive of this run reads it
        if workflow.is_main_process and not workflow.dryrun and patches.is_alone(workflow):
            if workflow.local_exec:
                signal.signal(signal.SIGINT, self._interrupt)
            self.monitor.start(self._seconds_of_jobs)

    def _seconds_of_jobs(self) -> dict[int, float]:
        dag = self.workflow.dag
        return {
            dag.jobid(job): self.jobs.member(str(job.output[0])).seconds if job.rule.group else 1.0
            for job in dag.needrun_jobs(exclude_finished=False)
        }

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
