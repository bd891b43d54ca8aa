"""Kill a sweep at random moments, run it again, and check that nothing was lost or changed.

Each sweep is restarted until it ends by itself. It has shards, and its folder has a space in its name.
"""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil
from harness import parser, print_table
from sweeps import configure, measure, start

from erspud.errors import InputError
from erspud.experiment.storage import store

GRID = {"n": 5, "theta": {"from": 0.1, "to": 0.8, "steps": 8}, "p": 190}
FLAGS = ("--cores", "2", "--config", "shard_seconds=1e-9")
FAULTS = {
    "SIGKILL of the main process": lambda run, workers: run.kill(),
    "SIGKILL of every process": lambda run, workers: os.killpg(run.pid, signal.SIGKILL),
    "Ctrl-C": lambda run, workers: os.killpg(run.pid, signal.SIGINT),
    "SIGKILL of a worker": lambda run, workers: workers[0].kill(),
}
PROBLEMS = ("workers left", "unreadable files", "files lost or redone", "failed by itself", "wrong summaries")


def stage_files(folder: Path) -> dict[Path, bytes]:
    """Their bytes include timings, so a solve that is redone shows. Shards are meant to be deleted."""
    return {
        path: path.read_bytes() for path in folder.glob("results/cells/**/*.nc") if "shard" not in path.name
    }


def unreadable(folder: Path) -> int:
    count = 0
    for path in folder.glob("results/**/*.nc"):
        try:
            store.read(path)
        except InputError:
            count += 1
    return count


def survivors(group: int) -> int:
    """Live processes of a run's process group."""
    count = 0
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            count += os.getpgid(process.pid) == group and process.status() != psutil.STATUS_ZOMBIE
    return count


def workers_of(run: subprocess.Popen[bytes]) -> list[psutil.Process]:
    """The run's other children are its rules' commands, which only wait for a worker."""
    found = []
    for child in psutil.Process(run.pid).children():
        with suppress(psutil.Error):
            found += [child] * any("running.serving" in word for word in child.cmdline())
    return found


def numbers(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "results" / "e" / "summary.csv").drop(columns="seconds")


def disturb(folder: Path, delay: float, fault: str) -> tuple[str | None, Counter[str]]:
    """One run: the fault that struck it, unless it ended first, and the problems found afterwards."""
    before, run = stage_files(folder), start(folder, "run", *FLAGS)
    struck = None
    try:
        run.wait(delay)
    except subprocess.TimeoutExpired:
        workers = workers_of(run)
        struck = "SIGKILL of the main process" if "worker" in fault and not workers else fault
        with suppress(psutil.NoSuchProcess):
            FAULTS[struck](run, workers)
        run.wait()
    deadline = time.monotonic() + 5
    while survivors(run.pid) and time.monotonic() < deadline:
        time.sleep(0.1)
    after = stage_files(folder)
    found = (
        survivors(run.pid),
        unreadable(folder),
        sum(after.get(path) != content for path, content in before.items()),
        int(not struck and run.returncode != 0),
    )
    return struck, Counter(dict(zip(PROBLEMS, found, strict=False)))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--kills", type=int, default=50)
    given = arguments.parse_args()
    rng = random.Random(given.seed)
    settings = {"seed": given.seed, "trials": 2, "grid": GRID, "methods": ["all-pairs"]}
    settings["figures"] = [{"kind": "curve", "x": "theta"}]
    kills: Counter[str] = Counter()
    problems: dict[str, Counter[str]] = defaultdict(Counter)
    with TemporaryDirectory() as scratch:
        measure(configure(Path(scratch, "compiling"), **settings), "run", "--cell", "theta=0.1")
        reference = configure(Path(scratch, "undisturbed"), **settings)
        seconds = measure(reference, "run", *FLAGS)[0]
        while kills.total() < given.kills:
            folder, last = (
                configure(Path(scratch, f"sweep {kills.total()} {rng.random()}"), **settings),
                "none",
            )
            while True:
                fault = list(FAULTS)[kills.total() % len(FAULTS)]
                struck, found = disturb(folder, rng.uniform(0, 0.7 * seconds), fault)
                last = struck or last
                problems[last] += found
                if not struck:
                    break
                kills[struck] += 1
            is_whole = (folder / "results" / "e" / "report.html").exists()
            problems[last]["wrong summaries"] += not (is_whole and numbers(folder).equals(numbers(reference)))
    rows = [
        {"fault": fault, "kills": kills[fault], **{name: found[name] for name in PROBLEMS}, "target": "all 0"}
        for fault, found in sorted(problems.items())
    ]
    print_table("Kills at random moments", rows, given.seed)
    sys.exit(any(found.total() for found in problems.values()))


if __name__ == "__main__":
    main()
