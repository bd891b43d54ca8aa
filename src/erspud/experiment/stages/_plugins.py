"""Run the user's method or Greedy on one trial. Its exception, or a bad answer, fails that trial alone."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from erspud.experiment.stages import Variables
from erspud.experiment.userfiles.plugins import PluginError
from erspud.methods.outputs import Candidates, Factors


def fit_trial(fit: Callable[..., Any], Y: np.ndarray, rng: np.random.Generator, traces: list[str]) -> Factors:
    return _guarded(Y, lambda: _as_factors(Y, fit(Y.copy(), rng)), traces)


def choose_trial(
    choose: Callable[..., Any], Y: np.ndarray, found: Candidates | Factors, traces: list[str]
) -> Factors:
    from erspud.methods.greedy import greedy

    def chosen() -> Factors:
        if isinstance(found, Factors) or not len(found.W):
            return greedy(Y, found)
        indices = np.asarray(choose(Y.copy(), found.W.copy()))
        is_list = indices.ndim == 1 and indices.size and indices.dtype.kind in "iu"
        if not (is_list and len({*indices} & {*range(len(found.W))}) == len(indices)):
            return Factors.failed(
                Y, f"the Greedy did not return distinct indices of the {len(found.W)} candidates"
            )
        return greedy(Y, found, indices)

    return _guarded(Y, chosen, traces)


def tracebacks(traces: Sequence[str]) -> Variables:
    return {"traceback": (("trial",), np.array(traces))} if any(traces) else {}


def _guarded(Y: np.ndarray, run: Callable[[], Factors], traces: list[str]) -> Factors:
    """Adds the trial's traceback, or nothing, to `traces`."""
    traces.append("")
    try:
        return run()
    except PluginError as error:
        print(error.trace, file=sys.stderr)
        traces[-1] = error.trace
        return Factors.failed(Y, error.reason)


def _as_factors(Y: np.ndarray, returned: Any) -> Factors:
    n, p = Y.shape
    try:
        is_pair = isinstance(returned, tuple | list) and len(returned) == 2 and np.ndim(returned[0]) == 2
        matrices = [np.asarray(matrix) + 0.0 for matrix in (returned if is_pair else [returned])]
        is_real = not any(np.iscomplexobj(matrix) or not np.isfinite(matrix).all() for matrix in matrices)
    except (TypeError, ValueError):
        return Factors.failed(Y, f"the method returned a {type(returned).__name__}, not a matrix of numbers")
    shapes = [matrix.shape for matrix in matrices]
    atoms = shapes[0][-1] if shapes[0] else 0
    if shapes != [(n, atoms), (atoms, p)][: len(shapes)] or not atoms:
        expected = f"A ({n} × atoms) or (A, X) with X atoms × {p}"
        return Factors.failed(
            Y, f"the method returned shape {' and '.join(map(str, shapes))}, not {expected}"
        )
    if not is_real:
        return Factors.failed(Y, "the method returned NaN, infinite or complex entries")
    # Where the method gave no X, any that fits the observed entries will do: it is judged on A.
    return Factors.from_dictionary(np.nan_to_num(Y), *(matrix.astype(float) for matrix in matrices))
