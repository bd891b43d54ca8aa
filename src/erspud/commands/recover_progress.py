"""Show what a recovery logs: its finished lines at once, and its current step once it has run for a while."""

import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from time import monotonic

QUIET_SECONDS = 2.0
TICK_SECONDS = 0.5
# Between lines, where stderr is not a terminal.
INTERVAL_SECONDS = 15.0


class Progress(logging.Handler):
    """Prints headlines on stdout, and the step with the elapsed time on stderr."""

    def __init__(self, step: str, follows_log: bool) -> None:
        super().__init__(logging.INFO)
        self.step, self.follows_log = step, follows_log
        self.headlines: list[str] = []
        self.stopped = Event()
        self._width = 0  # of the live line

    def emit(self, record: logging.LogRecord) -> None:
        if not self.follows_log:
            return
        if getattr(record, "headline", False):
            self.erase()
            self.headlines.append(record.getMessage())
            print(self.headlines[-1], flush=True)
        else:
            self.step = record.getMessage()

    def erase(self) -> None:
        if self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr, flush=True)
            self._width = 0

    def tick(self) -> None:
        """Runs in its own thread, since one step may take minutes and log nothing."""
        started, pause, live = monotonic(), QUIET_SECONDS, sys.stderr.isatty()
        assert self.lock is not None  # logging holds it around `emit`
        while not self.stopped.wait(pause):
            minutes, seconds = divmod(int(monotonic() - started), 60)
            with self.lock:
                line = f"{f'{minutes}:{seconds:02}':<10}{self.step}"
                if live:
                    line = line[: shutil.get_terminal_size().columns - 1].ljust(self._width)
                    self._width = len(line)
                print(f"\r{line}" if live else f"{line}\n", end="", file=sys.stderr, flush=True)
            pause = TICK_SECONDS if live else INTERVAL_SECONDS


@contextmanager
def showing_progress(step: str, follows_log: bool = True) -> Iterator[Progress]:
    """Show `step`, and then whatever erspud logs unless `follows_log` is false."""
    logger, progress = logging.getLogger("erspud"), Progress(step, follows_log)
    level, clock = logger.level, Thread(target=progress.tick, daemon=True)
    logger.setLevel(logging.INFO)
    logger.addHandler(progress)
    clock.start()
    try:
        yield progress
    finally:
        progress.stopped.set()
        clock.join()
        progress.erase()
        logger.removeHandler(progress)
        logger.setLevel(level)
