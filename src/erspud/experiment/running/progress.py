"""A progress bar with the time left, in place of Snakemake's account of every job, which goes to its log."""

import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from erspud.experiment.survey import duration

_LOGGER = logging.getLogger("snakemake.logging")
_PREAMBLE = ("Workflow has started", "Assuming unrestricted", "Using shell", "Rules claiming", "Group jobs")

# Between lines, where the output is not a terminal.
_INTERVAL_SECONDS = 20


class Monitor(logging.Handler):
    """Follows Snakemake's log. Jobs count by their estimated cost, so the share done is one of time."""

    def __init__(self, terse: bool, silent: bool) -> None:
        super().__init__()
        self.shows_progress = terse and not silent
        self.failures: list[str] = []  # lines for the user, which replace Snakemake's tracebacks
        self.jobs: dict[int, tuple[float, list[str]]] = {}
        self.done, self.finished = 0.0, 0
        columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
        self.bar = Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2)
        for handler in _LOGGER.handlers:
            if terse and handler.name == "DefaultStreamHandler":
                handler.addFilter(self._is_for_console)

    def start(self, jobs: dict[int, tuple[float, list[str]]]) -> None:
        """`jobs` gives each job's estimated seconds and its log files, by its id."""
        self.jobs, self.total = jobs, sum(seconds for seconds, _ in jobs.values())
        self.started = self.printed = monotonic()
        self.line = self.bar.add_task("", total=self.total)
        if self.shows_progress and self.bar.console.is_terminal:
            self.bar.start()
        _LOGGER.addHandler(self)
        logging.raiseExceptions = False  # on a full disk, each line of the log would bring a traceback

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "event", None) != "job_finished":
            return
        seconds, logs = self.jobs[record.__dict__["job_id"]]
        _remove_if_empty(logs)
        self.finished += 1
        self.done += seconds
        now = monotonic()
        text = f"{self.finished:,} of {len(self.jobs):,} jobs"
        if self.done > 0.02 * self.total or now - self.started > 60:
            text += f", about {duration((now - self.started) * (self.total / self.done - 1))} left"
        if self.failures:
            text += f", {len(self.failures):,} failed"
        self.bar.update(self.line, completed=self.done, description=text)
        if self.shows_progress and not self.bar.live.is_started and now - self.printed > _INTERVAL_SECONDS:
            self.printed = now
            print(f"{self.done / self.total:.0%}: {text}", file=sys.stderr)

    def finish(self, success: bool, report: Path | None, logs: Sequence[str]) -> None:
        _LOGGER.removeHandler(self)
        self.close()
        if self.finished < len(self.jobs):  # a quiet Snakemake does not announce its jobs
            _remove_if_empty([log for _, own in self.jobs.values() for log in own])
        if not success:
            reason = self.failures[0] if self.failures else f"the run stopped; see {' '.join(logs)}"
            print(f"erspud: {reason}", file=sys.stderr)
        elif self.shows_progress:
            done = f"Finished {self.finished:,} jobs in {duration(monotonic() - self.started)}."
            print(f"{done} Report: {report}" if report else done, file=sys.stderr)

    def close(self) -> None:
        if self.bar.live.is_started:
            self.bar.stop()
        super().close()

    def _is_for_console(self, record: logging.LogRecord) -> bool:
        if self.jobs:
            return record.levelno >= logging.WARNING and not self.failures
        return not str(record.msg).startswith(_PREAMBLE)


def _remove_if_empty(logs: Sequence[str]) -> None:
    """Snakemake makes a log for every job, which would double the number of files."""
    for log in map(Path, logs):
        if log.exists() and not log.stat().st_size:
            log.unlink(missing_ok=True)
