"""Rough time, memory and disk of each job: for shards, cluster requests, estimates and the progress bar."""

from functools import lru_cache
from math import ceil
from typing import NamedTuple

from erspud.experiment.storage.cells import Cell
from erspud.experiment.storage.paths import Task
from erspud.experiment.storage.tokens import decode, is_users, name_of
from erspud.methods import cost
from erspud.methods.table import METHODS, ProgramOptions

# The aim for the length of one job, and so what an interruption loses.
SHARD_SECONDS = 120.0
MAX_THREADS = 8

_JOB_SECONDS = 0.025
_WORKER_MB = 350
_FILE_BYTES = 20_000


class Cost(NamedTuple):
    seconds: float  # on one thread
    memory_mb: float
    disk_bytes: float


# The files of `applications:`, at the shipped sizes.
APPLICATIONS = {
    "separation": Cost(0.5, 500, 100_000),
    "dictionary": Cost(15.0, 700, 150_000),
    "restoration": Cost(0.2, 500, 70_000),
}


def stage_cost(task: Task, stage: str) -> Cost:
    """Of one stage of a task; for `candidates`, with all of its shards."""
    n, p, m, density = _sizes(task.cell)
    trials, entries = len(task.trials), max(n, m) * p
    seconds, memory_mb = 3e-8 * entries, 0.0
    if stage == "candidates":
        seconds, memory_mb = _method_cost(task.cell, task.method)
    elif stage == "recovery":
        seconds += 2e-9 * m * m * p + 1e-3
    elif stage == "score":
        seconds += 1e-9 * m * m * p + 1e-3
    elif stage == "measure":
        seconds += 0.02 + 1e-6 * entries
    numbers = {
        "X": m * p * min(1, 1.5 * density),
        "A": n * m,
        "Y": entries,
        "candidates": (4 * m + 64) * (n + 6),
        "recovery": m * p + 2 * n * m,
    }
    arrays_mb = 8e-6 * entries * (5 * trials + 6)
    disk_bytes = _FILE_BYTES + 8 * trials * numbers.get(stage, 0)
    return Cost(_JOB_SECONDS + trials * seconds, max(_WORKER_MB + arrays_mb, memory_mb), disk_bytes)


def merge_cost(task: Task) -> Cost:
    """Of joining a task's shards, which hold a pruned set of candidates for each block of programs."""
    whole = stage_cost(task, "candidates")
    held_mb = 1e-6 * whole.disk_bytes * cost.max_shards(task.cell.p)
    return Cost(1 + 0.05 * held_mb, whole.memory_mb + 2 * held_mb, whole.disk_bytes)


def shards(task: Task, shard_seconds: float = SHARD_SECONDS) -> int:
    """How many jobs share the task's programs. Only all-pairs splits, with no effect on its result."""
    if name_of(task.method) != "all-pairs" or "rectangular=augment" in task.method:
        return 1
    seconds = len(task.trials) * _method_cost(task.cell, task.method)[0]
    return max(1, min(ceil(seconds / shard_seconds), cost.max_shards(task.cell.p)))


def threads(task: Task) -> int:
    """One, since jobs run side by side, unless a solve is long and cannot be split."""
    # Other methods would hand their threads to BLAS, whose rounding then depends on the cores.
    if is_users(task.method) or not issubclass(METHODS[name_of(task.method)].options, ProgramOptions):
        return 1
    return min(MAX_THREADS, ceil(stage_cost(task, "candidates").seconds / (5 * SHARD_SECONDS)))


@lru_cache(maxsize=1024)
def _method_cost(cell: Cell, method: str) -> tuple[float, float]:
    n, p, m, density = _sizes(cell)
    damaged = bool(cell.noise or cell.damage())
    density = 1.0 if damaged else density  # no exact zeros are left to make a proof cheap
    # Nothing is known of a plug-in, so it is taken to cost as much as an iterative peer.
    name, options = ("sklearn", {}) if is_users(method) else decode(method)
    m = max(m, options.get("rank", 0))
    return cost.seconds(name, n, m, p, density, options, damaged), cost.memory_mb(name, n, m, p)


def _sizes(cell: Cell) -> tuple[int, int, int, float]:
    """n, p, m and the share of nonzeros. The user's data is taken to be square and dense."""
    m = cell.m or cell.n
    return cell.n, cell.p, m, cell.theta or (cell.k / m if cell.k else 0.5)
