"""Find u with X u = target and |u| ≤ bound, some entries being fixed, for eight programs at a time.

This is coordinate ascent on v in u = clip(start + Xᵀv): row l takes a Newton step on its own equation.
Each program has a lane to itself, so its answer does not depend on the programs beside it.
"""

from typing import NamedTuple

import numpy as np

from erspud.l1.compiling import inner, kernel
from erspud.l1.lanes import LANES, equal, load, maximum, minimum, store, zeros

# An entry fixed at u starts at FIXED · u with bound |u|: no step can bring it back inside.
FIXED = 2.0**200
LEAST_CURVATURE = 0.02  # for rows of unit length
SWEEPS_PER_CHECK = 2
STALL = 0.93  # an error that a check finds above this share of the last is going nowhere
MOST_CHECKS = 60
IDLE = -1


class SparseRows(NamedTuple):
    """A matrix by rows: row l has `values[starts[l]:starts[l + 1]]` in those `columns`."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> "SparseRows":
        rows, columns = np.nonzero(X)
        # Unsigned indices spare the kernels the test for a negative one.
        starts = np.searchsorted(rows, np.arange(len(X) + 1)).astype(np.uint64)
        return cls(starts, columns.astype(np.uint32), X[rows, columns])


@inner
def _sweep(X: SparseRows, targets: np.ndarray, unclipped: np.ndarray, bounds: np.ndarray) -> None:
    for row in range(len(targets)):
        shortfall, curvature = load(targets, (row, 0)), zeros()
        for entry in range(X.starts[row], X.starts[row + 1]):
            at, x = X.columns[entry] * LANES, X.values[entry]
            value, bound = load(unclipped, at), load(bounds, at)
            u = maximum(minimum(value, bound), 0.0 - bound)
            shortfall -= x * u
            curvature += x * x * equal(u, value)
        step = shortfall / maximum(curvature, LEAST_CURVATURE)
        for entry in range(X.starts[row], X.starts[row + 1]):
            at = X.columns[entry] * LANES
            store(unclipped, at, load(unclipped, at) + X.values[entry] * step)


@inner
def _squared_errors(
    X: SparseRows, targets: np.ndarray, unclipped: np.ndarray, bounds: np.ndarray, out: np.ndarray
) -> None:
    total = zeros()
    for row in range(len(targets)):
        shortfall = load(targets, (row, 0))
        for entry in range(X.starts[row], X.starts[row + 1]):
            at = X.columns[entry] * LANES
            bound = load(bounds, at)
            shortfall -= X.values[entry] * maximum(minimum(load(unclipped, at), bound), 0.0 - bound)
        total += shortfall * shortfall
    store(out, 0, total)


@kernel
def ascend(
    X: SparseRows,
    targets: np.ndarray,
    starts: np.ndarray,
    start_of: np.ndarray,
    bound: float,
    allowances: np.ndarray,
) -> np.ndarray:
    """For each target, the ‖X u − target‖₂ reached from `starts[start_of[t]]`.

    A program stops once that is within its allowance, or no longer falls.
    """
    count, m = targets.shape
    p = starts.shape[1]
    unclipped, bounds, goals = np.zeros(p * LANES), np.zeros(p * LANES), np.zeros((m, LANES))
    errors, squared = np.full(count, np.inf), np.zeros(LANES)
    program, checks = np.full(LANES, IDLE), np.zeros(LANES, np.int64)
    waiting, running = 0, 0
    while waiting < count or running:
        for lane in range(LANES):
            if program[lane] == IDLE and waiting < count:
                start = starts[start_of[waiting]]
                for j in range(p):
                    unclipped[j * LANES + lane] = start[j]
                    bounds[j * LANES + lane] = abs(start[j]) / FIXED if abs(start[j]) > 2 else bound
                for row in range(m):
                    goals[row, lane] = targets[waiting, row]
                program[lane], checks[lane] = waiting, 0
                waiting, running = waiting + 1, running + 1
        for _ in range(SWEEPS_PER_CHECK):
            _sweep(X, goals, unclipped, bounds)
        _squared_errors(X, goals, unclipped, bounds, squared)
        for lane in range(LANES):
            t = program[lane]
            if t != IDLE:
                before, errors[t] = errors[t], np.sqrt(squared[lane])
                checks[lane] += 1
                if not allowances[t] < errors[t] < STALL * before or checks[lane] == MOST_CHECKS:
                    program[lane], running = IDLE, running - 1
    return errors
