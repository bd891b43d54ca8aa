"""How much sparser each row of W Y is than its mixtures with the others."""

import numpy as np
from numba import njit

BLOCK = 1024  # samples at a time, so that the rows stay in cache


def separation(S: np.ndarray) -> np.ndarray:
    """m × m: the ℓ1 norm of two rows turned by 45°, over their own, from 0 (the same) to 1 (√2 times).

    Data that favours no direction scores 0, however heavy its tails, and rows with disjoint supports 1.
    """
    magnitudes = np.abs(S, dtype=np.float32)
    magnitudes /= np.maximum(magnitudes.sum(axis=1, keepdims=True), 1e-30)
    # |a + b| + |a − b| = 2 max(|a|, |b|)
    scores = (_sums_of_larger(magnitudes) / np.sqrt(2) - 1) / (np.sqrt(2) - 1)
    np.fill_diagonal(scores, 1)
    return scores


def separated(S: np.ndarray) -> np.ndarray:
    m, p = S.shape
    S = S / np.maximum(np.linalg.norm(S, axis=1, keepdims=True), 1e-150)
    return separation(S).min(axis=1) > 1.5 * np.sqrt(m / p)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _sums_of_larger(magnitudes: np.ndarray) -> np.ndarray:
    m, p = magnitudes.shape
    sums = np.zeros((m, m))
    for start in range(0, p, BLOCK):
        for i in range(m):
            a = magnitudes[i, start : start + BLOCK]
            for j in range(i):
                b = magnitudes[j, start : start + BLOCK]
                total = np.float32(0)
                for k in range(len(a)):
                    total += max(a[k], b[k])
                sums[i, j] += total
    return sums + sums.T
