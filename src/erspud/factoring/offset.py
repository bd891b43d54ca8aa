"""Find the b of Y = A X + b 1ᵀ for sparse X.

Subtracting the mean leaves each source's own mean in all of its zeros. But the rows of X lie in the span of
the rows of Y and the constant row, so rough sources can be made exact by projecting in turn on the sparse
vectors and on that span. What the sources then leave of the mean of Y is b.
"""

import numpy as np

from erspud.l1.whitening import whiten
from erspud.methods.outputs import Factors
from erspud.methods.running import run_method
from erspud.model.seeds import method_stream

ATTEMPTS = 3
MAX_PROJECTIONS = 400
# An entry counts as zero below this share of its source's deviation at first,
FIRST_THRESHOLD = 0.3
# and then below this many times the root mean square of the zeros.
ZERO_WIDTH = 4.0
EXACT = 1e-10


def sparsest_offset(Y: np.ndarray, rank: int | None, threads: int) -> np.ndarray:
    """b, of shape (n,): exact on exact data, and the same whatever method and seed follow."""
    mean = Y.mean(axis=1)
    # Far from the origin, the rounding of Y would pass for extra rank once the mean is gone.
    basis = whiten(np.vstack([Y, np.full(Y.shape[1], np.abs(Y).max())])).Z
    if len(basis) < 2:
        return Y[:, 0].copy()
    b = mean
    for attempt in range(ATTEMPTS):
        options = {"restarts": 0, "rank": rank}
        rough = run_method("volume", Y - b[:, None], method_stream(0, attempt), threads, **options)
        if not isinstance(rough, Factors) or not len(rough.W):
            break
        S, thresholds = _sharpen(rough.W @ Y, basis)
        means = S.mean(axis=1)
        centred = S - means[:, None]
        A = np.linalg.lstsq(centred @ centred.T, centred @ (Y - mean[:, None]).T)[0].T
        previous, b = b, mean - A @ means
        # A source's mean is known to about 1 / √p of the noise, so a smaller move is no progress.
        moved = np.abs(rough.W @ (b - previous)) / (rough.W @ Y).std(axis=1)
        if thresholds.max() < EXACT or moved.max() < 0.05:
            break
    return _snapped_to_a_sample(b, Y)


def _sharpen(S: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sparse vectors near the rows of S in the span of `basis`, and the size of each one's zeros."""
    S = (S - np.median(S, axis=1, keepdims=True)) / S.std(axis=1, keepdims=True)
    thresholds = np.full(len(S), FIRST_THRESHOLD)
    moving = np.arange(len(S))
    for _ in range(MAX_PROJECTIONS):
        rows = S[moving]
        zeros = np.abs(rows) <= thresholds[moving, None]
        leftover = rows * zeros
        level = np.sqrt(np.einsum("ij,ij->i", leftover, leftover) / np.maximum(zeros.sum(axis=1), 1))
        step = leftover @ basis.T
        S[moving] = rows - step @ basis
        shrinking = ZERO_WIDTH * level < 0.99 * thresholds[moving]
        thresholds[moving] = np.minimum(thresholds[moving], ZERO_WIDTH * level)
        unsettled = np.linalg.norm(step, axis=1) > 1e-3 * level * np.sqrt(len(basis))
        moving = moving[(shrinking | unsettled) & (level > 1e-16)]
        if not len(moving):
            break
    return S, thresholds


def _snapped_to_a_sample(b: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """A sample in which no source is active is b to the last bit."""
    spread = np.ptp(Y, axis=1, keepdims=True)
    distances = (np.abs(Y - b[:, None]) / np.where(spread > 0, spread, np.inf)).max(axis=0)
    return Y[:, distances.argmin()].copy() if distances.min() < EXACT else b
