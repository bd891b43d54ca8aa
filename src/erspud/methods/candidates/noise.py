"""Estimate the noise in Y from the entries that ought to be zero.

A square Y has full rank with or without noise, so only a sparse row of its row space can show it.
"""

from dataclasses import replace

import numpy as np

from erspud.l1.solver import Solver
from erspud.methods.candidates.precision import Precision

# How many probes each round of programs uses. Exact data nearly always shows itself in the first.
PROBES = (2, 8, 8)
SHARPENING_STEPS = 12
# Small entries are taken for noise only if they stand this far below the row's root mean square.
CONTRAST = 0.25
ONLY_ROUNDING = 0.01  # of the threshold for rounding, which leaves room for the worst entry
HALF_NORMAL_QUARTILE, HALF_NORMAL_MEDIAN = 0.3186, 0.6745


def measure_precision(solver: Solver) -> Precision:
    """The precision of the solver's Y. Its noise level is 0 if Y is exact, or if no sparse row turns up."""
    Y, whitening = solver.Y, solver.whitening
    exact = Precision.of(Y, whitening, whitening.rounding, 0.0)
    audible = np.flatnonzero(exact.loudness)
    Z, m = whitening.Z[:, audible], whitening.rank
    if len(audible) < 2 * m + 4:
        return exact

    V = Z.T[:: -(-len(audible) // PROBES[-1])]
    for _ in range(SHARPENING_STEPS):
        # Ascent on the ℓ3 norm over the sphere turns a probe towards a sparse row.
        S = V / np.linalg.norm(V, axis=1, keepdims=True) @ Z
        V = (S * np.abs(S)) @ Z.T
    for probes in PROBES:
        W = solver.solve_chunk(V[:probes] @ whitening.backward.T).W
        V[:probes] = W @ whitening.backward
        # Every vertex has m − 1 perfect zeros, which say nothing of the noise.
        magnitudes = np.sort(np.abs(V[:probes] @ Z), axis=1)[:, m - 1 :]
        spreads = np.array([spread_of_small(row) for row in magnitudes])
        contrasts = spreads / np.sqrt(np.mean(magnitudes**2, axis=1))
        if contrasts.min() < ONLY_ROUNDING * exact.rounding:
            return exact
    levels = (spreads / np.hypot.reduce(W, axis=1))[contrasts < CONTRAST]
    return replace(exact, noise_level=float(levels.min())) if len(levels) else exact


def spread_of_small(ascending: np.ndarray) -> float:
    """The deviation of a Gaussian fitted to the smallest magnitudes."""
    level = ascending[len(ascending) // 4] / HALF_NORMAL_QUARTILE
    for _ in range(4):
        level = ascending[np.searchsorted(ascending, 3 * level) // 2] / HALF_NORMAL_MEDIAN
    return float(level)
