"""Run a task's method on each trial's Y: a built-in one, a shard of one, or the user's own."""

import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from erspud.errors import InputError
from erspud.experiment.planning.userfiles import UserFiles
from erspud.experiment.storage.packing import Output
from erspud.experiment.storage.paths import Task
from erspud.experiment.storage.tokens import as_choice, decode, is_users
from erspud.methods.outputs import Factors
from erspud.model.seeds import method_stream

Result = TypeVar("Result")


def timed(call: Callable[..., Result], *arguments: Any, **options: Any) -> tuple[Result, float]:
    start = perf_counter()
    return call(*arguments, **options), perf_counter() - start


def solve_trials(task: Task, Ys: np.ndarray, threads: int, files: UserFiles) -> list[tuple[Output, float]]:
    """Each trial's output and its seconds."""
    trials = [(Y, method_stream(task.seed, trial)) for Y, trial in zip(Ys, task.trials, strict=True)]
    if is_users(task.method):
        fit, options = files.function(task.method), decode(task.method)[1]
        return [timed(_run_plugin, fit, Y, rng, options, files.folder) for Y, rng in trials]
    from erspud.methods.running import run_method

    name, options = warm_method(task)

    def run(Y: np.ndarray, rng: np.random.Generator) -> Output:
        try:
            return run_method(name, Y, rng, threads, **options)
        except InputError as error:
            if task.cell.data:
                raise
            return Factors.failed(Y, str(error))  # such as a `rank` that this trial's X falls short of

    return [timed(run, Y, rng) for Y, rng in trials]


def warm_method(task: Task) -> tuple[str, dict[str, Any]]:
    """A built-in method's name and options, once its kernels are loaded."""
    name, options = decode(task.method)
    warm(task.method)
    cell = task.cell
    if options.get("rectangular") == "augment" and cell.m:
        options.setdefault("theta", cell.theta or (cell.k or 0) / cell.m)
        options.setdefault("values", None if is_users(cell.values) else as_choice(cell.values))
    return name, options


@cache
def warm(method: str) -> None:
    """Load or compile a method's kernels and Greedy's, which `seconds` must leave out."""
    from erspud.methods.running import warm_up

    name, options = decode(method)
    warm_up(name, **options)


def _run_plugin(
    fit: Callable[..., Any], Y: np.ndarray, rng: np.random.Generator, options: dict[str, Any], folder: Path
) -> Factors:
    try:
        return _as_factors(Y, fit(Y.copy(), rng, **options))
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        reason = f"{type(error).__name__}: {error}"
        for private, public in ((folder.absolute(), "."), (Path.home(), "~")):
            reason = reason.replace(f"{private}/", f"{public}/") if private.name else reason
        return Factors.failed(Y, ascii(reason[:500])[1:-1] if not reason.isprintable() else reason[:500])


def _as_factors(Y: np.ndarray, returned: Any) -> Factors:
    n, p = Y.shape
    is_pair = isinstance(returned, tuple | list) and len(returned) == 2 and np.ndim(returned[0]) == 2
    matrices = [np.asarray(matrix) for matrix in (returned if is_pair else [returned])]
    shapes = [matrix.shape for matrix in matrices]
    atoms = shapes[0][-1] if shapes[0] else 0
    if shapes != [(n, atoms), (atoms, p)][: len(shapes)] or not atoms:
        expected = f"A ({n} × atoms) or (A, X) with X atoms × {p}"
        return Factors.failed(
            Y, f"the method returned shape {' and '.join(map(str, shapes))}, not {expected}"
        )
    if any(np.iscomplexobj(matrix) or not np.isfinite(matrix).all() for matrix in matrices):
        return Factors.failed(Y, "the method returned NaN, infinite or complex entries")
    # Where the method gave no X, any that fits the observed entries will do: it is judged on A.
    return Factors.from_dictionary(np.nan_to_num(Y), *(matrix.astype(float) for matrix in matrices))
