"""A progress bar with the time left, in place of Snakemake's account of every job, which goes to its log.

Beside a user's rules, Snakemake keeps the console.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from erspud.experiment.running.patches import is_alone
from erspud.experiment.survey import duration

_LOGGER = logging.getLogger("snakemake.logging")
_PREAMBLE = ("Workflow has started", "Assuming unrestricted", "Using shell", "Rules claiming", "Group jobs")

# Between lines, where the output is not a terminal.
_INTERVAL_SECONDS = 20
_FAILURES_SHOWN = 5


class Monitor(logging.Handler):
    """Follows Snakemake's log. Jobs count by their estimated cost, so the share done is one of time."""

    def __init__(self, workflow: Any) -> None:
        super().__init__()
        self.workflow, output = workflow, workflow.output_settings
        terse = workflow.is_main_process and not (output.verbose or output.printshellcmds)
        self.shows_progress = terse and not output.quiet
        self.failures: list[str] = []  # lines for the user, which replace Snakemake's tracebacks
        self.jobs: dict[int, float] = {}
        self.done, self.finished = 0.0, 0
        self.round = 0  # of the searches, if any is under way
        columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
        self.bar = Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2)
        for handler in _LOGGER.handlers:
            if terse and handler.name == "DefaultStreamHandler":
                handler.addFilter(self._is_for_console)

    def start(self, planned: Callable[[], dict[int, float]]) -> None:
        """`planned` gives each job's estimated seconds, by its id."""
        self.planned, self.jobs = planned, planned()
        self.total = sum(self.jobs.values())
        self.started = self.printed = monotonic()
        self.line = self.bar.add_task("", total=self.total)
        if self.shows_progress and self.bar.console.is_terminal:
            self.bar.start()
        _LOGGER.addHandler(self)
        logging.raiseExceptions = False  # on a full disk, each line of the log would bring a traceback

    def fail(self, reason: str) -> str:
        """Note why a job failed. Returns what to print at once, since the others may take hours."""
        self.failures.append(reason)
        if not self.jobs:
            return f"erspud: {reason}"
        return f"A job failed, and the others go on: {reason}" if len(self.failures) == 1 else ""

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "event", None) != "job_finished":
            return
        self.finished += 1
        if (job := record.__dict__["job_id"]) not in self.jobs:
            self.jobs |= self.planned()
            self.total = sum(self.jobs.values())
        self.done += self.jobs[job]
        now = monotonic()
        text = f"{self.finished:,} of {len(self.jobs):,} jobs"
        if self.round:
            text += f" up to round {self.round} of the searches"
        elif self.done > 0.02 * self.total or now - self.started > 60:
            text += f", about {duration((now - self.started) * (self.total / self.done - 1))} left"
        if self.failures:
            text += f", {len(self.failures):,} failed"
        self.bar.update(self.line, completed=self.done, total=self.total, description=text)
        if self.shows_progress and not self.bar.live.is_started and now - self.printed > _INTERVAL_SECONDS:
            self.printed = now
            print(f"{self.done / self.total:.0%}: {text}", file=sys.stderr)

    @contextmanager
    def reporting(self, report: Path) -> Iterator[None]:
        """Say how the run ended."""
        try:
            yield
        except Exception:
            self.close()
            logs = " ".join(self.workflow.logger_manager.get_logfile())
            reasons = list(dict.fromkeys(self.failures)) or [f"the run stopped; see {logs}"] * bool(self.jobs)
            if len(self.failures) > 1:
                print(f"{len(self.failures):,} jobs failed.", file=sys.stderr)
            for reason in reasons[:_FAILURES_SHOWN]:
                print(f"erspud: {reason}", file=sys.stderr)
            raise
        self.close()
        if self.jobs and self.shows_progress:
            done = f"Finished {self.finished:,} jobs in {duration(monotonic() - self.started)}."
            drawn = any(str(report) in job.output for job in self.workflow.dag.finished_jobs)
            print(f"{done} Report: {report}" if drawn else done, file=sys.stderr)

    def close(self) -> None:
        _LOGGER.removeHandler(self)
        if self.bar.live.is_started:
            self.bar.stop()
        super().close()

    def _is_for_console(self, record: logging.LogRecord) -> bool:
        if self.jobs:
            return record.levelno >= logging.WARNING and not self.failures
        return not (str(record.msg).startswith(_PREAMBLE) and is_alone(self.workflow))
