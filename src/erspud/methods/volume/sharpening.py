"""Narrow the penalty, row by row, for as long as that makes the row's estimate more precise.

An M-estimator's variance is E ψ² / (E ψ′)². On exact data it falls for ever as the width shrinks, and under
noise it is least near the noise level. So the data sets the width, and there is nothing to tune.
"""

import numpy as np

from erspud.methods.volume.descent import descend, penalise

FIRST_WIDTH = 0.5  # relative to the row's root mean square
NARROWING = 0.4
STAGES = 8
STEPS = 25


def sharpen(Z: np.ndarray, W: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A better W for Z (float32, orthonormal rows), and the width at which each row ended."""
    widths = np.full(len(W), FIRST_WIDTH)
    for _ in range(STAGES):
        W = W / np.linalg.norm(W, axis=1, keepdims=True)
        S = W.astype(np.float32) @ Z
        errors = _standard_errors(S, widths)
        narrower = _standard_errors(S, NARROWING * widths) < errors
        widths[narrower] *= NARROWING
        # A row that will narrow again need only come well within its present width.
        tolerances = np.where(narrower, 0.15 * widths, np.clip(0.1 * errors, 1e-4, 0.1 * widths))
        W = descend(Z, W, widths, True, tolerances, STEPS)
        if not narrower.any():
            break
    return W, widths


def _standard_errors(S: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Of each unit row of W, as the length of its error."""
    m, p = S.shape
    psi, widths = S.copy(), (widths / np.sqrt(p)).astype(np.float32)
    slopes = np.empty_like(S)
    penalise(psi, slopes, np.empty_like(S), widths, True)
    # A row can put m − 1 samples at zero whatever the data, so their slope is no information.
    slope = slopes.sum(axis=1) - (m - 1) * widths**-1.5
    return np.sqrt(m * p * np.einsum("ij,ij->i", psi, psi)) / np.maximum(slope, 1e-30)
