"""Estimate the noise in Y from the entries that ought to be zero.

A square Y has full rank with or without noise, so only a sparse row of its row space can show it.
"""

import numpy as np

from erspud.l1.solver import Solver
from erspud.methods.precision import Precision

PROBES = 8
SHARPENING_STEPS = 12
PROGRAM_ROUNDS = 2
# Small entries are taken for noise only if they stand this far below the row's root mean square.
CONTRAST = 0.25
HALF_NORMAL_QUARTILE, HALF_NORMAL_MEDIAN = 0.3186, 0.6745


def measure_precision(solver: Solver) -> Precision:
    """The precision of the solver's Y. Its noise level is 0 if Y is exact, or if no sparse row turns up."""
    Y, whitening = solver.Y, solver.whitening
    exact = Precision.of(Y, whitening, whitening.rounding, 0.0)
    audible = np.flatnonzero(exact.loudness)
    Z, m = whitening.Z[:, audible], whitening.rank
    if len(audible) < 2 * m + 4:
        return exact

    V = Z.T[:: -(-len(audible) // PROBES)]
    for _ in range(SHARPENING_STEPS):
        # Ascent on the ℓ3 norm over the sphere turns a probe towards a sparse row.
        S = V / np.linalg.norm(V, axis=1, keepdims=True) @ Z
        V = (S * np.abs(S)) @ Z.T
    for _ in range(PROGRAM_ROUNDS):
        W = solver.solve_chunk(V @ whitening.backward.T).W
        S = exact.sparse_rows(W)[0][:, audible]
        # Every vertex has m − 1 perfect zeros, which say nothing of the noise.
        magnitudes = np.sort(np.abs(S), axis=1)[:, m - 1 :] / np.hypot.reduce(W, axis=1, keepdims=True)
        if not magnitudes[:, magnitudes.shape[1] // 4].all():
            return exact
        V = W @ whitening.backward
    levels = [level for row in magnitudes if (level := _spread_of_small(row)) < CONTRAST * _typical(row)]
    return Precision.of(Y, whitening, exact.rounding, min(levels, default=0.0))


def _typical(magnitudes: np.ndarray) -> float:
    return float(np.hypot.reduce(magnitudes) / np.sqrt(len(magnitudes)))


def _spread_of_small(ascending: np.ndarray) -> float:
    """The deviation of a Gaussian fitted to the smallest magnitudes."""
    level = ascending[len(ascending) // 4] / HALF_NORMAL_QUARTILE
    for _ in range(4):
        level = ascending[np.searchsorted(ascending, 3 * level) // 2] / HALF_NORMAL_MEDIAN
    return float(level)
