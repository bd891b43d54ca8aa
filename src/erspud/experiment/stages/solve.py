"""Run a method on each trial's Y, or merge the shards that did."""

from functools import cache, lru_cache
from math import ceil
from typing import Any

import numpy as np

from erspud.errors import InputError
from erspud.experiment.stages import SOLVING, Cost, Job, Stage, Variables, timed
from erspud.experiment.stages._plugins import fit_trial, tracebacks
from erspud.experiment.storage.cells import Cell
from erspud.experiment.storage.packing import Output, columns, pack, unpack
from erspud.experiment.storage.tokens import as_choice, decode, is_users, name_of
from erspud.methods import cost
from erspud.methods.outputs import Factors
from erspud.methods.table import METHODS, ProgramOptions
from erspud.model.seeds import method_stream

# The aim for the length of one job, and so what an interruption loses.
SHARD_SECONDS = 120.0
MAX_THREADS = 8


class Solve(Stage):
    file, reads, part = "candidates", ("Y",), SOLVING

    def folder(self) -> str:
        return self.task.method and self.task.method_folder("solve")

    def tokens(self) -> dict[str, str]:
        return {"method": self.task.method}

    def cost(self) -> Cost:
        """With all of its shards."""
        cell = self.task.cell
        seconds, memory_mb = _method_cost(cell, self.task.method)
        return self.cost_of_trials(seconds, (4 * cell.atoms + 64) * (cell.n + 6), memory_mb)

    def merge_cost(self) -> Cost:
        """Of joining the shards, which hold a pruned set of candidates for each block of programs."""
        whole = self.cost()
        held_mb = 1e-6 * whole.disk_bytes * cost.max_shards(self.task.cell.p)
        return Cost(1 + 0.05 * held_mb, whole.memory_mb + 2 * held_mb, whole.disk_bytes)

    def shard_count(self, shard_seconds: float = SHARD_SECONDS) -> int:
        """How many jobs share the programs, or 0. Only all-pairs splits, with no effect on its result."""
        if name_of(self.task.method) != "all-pairs" or "rectangular=augment" in self.task.method:
            return 0
        count = min(ceil(self.cost().seconds / shard_seconds), cost.max_shards(self.task.cell.p))
        return count if count > 1 else 0

    def shards(self, shard_seconds: float = SHARD_SECONDS) -> list[str]:
        folder, count = self.folder(), self.shard_count(shard_seconds)
        return [f"{folder}/shard-{shard}-of-{count}.nc" for shard in range(count)]

    def threads(self) -> int:
        """One, since jobs run side by side, unless a solve is long and cannot be split."""
        # Other methods would hand their threads to BLAS, whose rounding then depends on the cores.
        if self.users or not issubclass(METHODS[name_of(self.task.method)].options, ProgramOptions):
            return 1
        return min(MAX_THREADS, ceil(self.cost().seconds / (5 * SHARD_SECONDS)))

    def run(self, job: Job) -> Variables:
        traces: list[str] = []
        solved = self._merge(job) if job.shards else self._solve(job, traces)
        seconds = columns([{"seconds": each} for _, each in solved])
        return pack([output for output, _ in solved]) | seconds | tracebacks(traces)

    def warm_method(self) -> tuple[str, dict[str, Any]]:
        """A built-in method's name and options, once its kernels are loaded."""
        (name, options), cell = decode(self.task.method), self.task.cell
        warm(self.task.method)
        if options.get("rectangular") == "augment" and cell.m:
            options.setdefault("theta", cell.sizes()[3])
            options.setdefault(
                "values", None if is_users(cell.coefficients or cell.values) else as_choice(cell.values)
            )
        return name, options

    def _solve(self, job: Job, traces: list[str]) -> list[tuple[Output, float]]:
        task = self.task
        streams = (method_stream(task.seed, trial) for trial in task.trials)
        trials = zip(job.inputs["Y"]["Y"], streams, strict=True)
        if self.users:
            fit = job.files.function(task.method)
            return [timed(fit_trial, fit, Y, rng, traces) for Y, rng in trials]
        from erspud.methods.running import run_method

        name, options = self.warm_method()

        def run(Y: np.ndarray, rng: np.random.Generator) -> Output:
            try:
                return run_method(name, Y, rng, job.threads, **options)
            except InputError as error:
                if task.cell.data:
                    raise
                return Factors.failed(Y, str(error))  # such as a `rank` that this trial's X falls short of

        return [timed(run, Y, rng) for Y, rng in trials]

    def _merge(self, job: Job) -> list[tuple[Output, float]]:
        from erspud.methods.running import merge_shards

        options, merged = self.warm_method()[1], []
        filled = [shard for shard in job.shards if "of_trial" in shard.variables]
        parts = [each for shard in filled for each in zip(shard["of_trial"], unpack(shard), strict=True)]
        spent = np.sum([shard["seconds"] for shard in job.shards], axis=0)
        for Y, trial, before in zip(job.inputs["Y"]["Y"], self.task.trials, spent, strict=True):
            own: list[Any] = [part for owner, part in parts if owner == trial]
            output, seconds = timed(merge_shards, Y, own, **options)
            merged.append((output, before + seconds))
        return merged


@cache
def warm(method: str) -> None:
    """Load or compile a method's kernels and Greedy's, which `seconds` must leave out."""
    from erspud.methods.running import warm_up

    name, options = decode(method)
    warm_up(name, **options)


@lru_cache(maxsize=1024)
def _method_cost(cell: Cell, method: str) -> tuple[float, float]:
    n, m, p, density = cell.sizes()
    damaged = bool(cell.noise or cell.damage() or cell.corruption)
    density = 1.0 if damaged else density  # no exact zeros are left to make a proof cheap
    # Nothing is known of a plug-in, so it is taken to cost as much as an iterative peer.
    name, options = ("sklearn", {}) if is_users(method) else decode(method)
    m = max(m, options.get("rank", 0))
    return cost.seconds(name, n, m, p, density, options, damaged), cost.memory_mb(name, n, m, p)
