"""How much sparser each row of W Y is than its mixtures with the others."""

import numpy as np
from numba import njit

BLOCK = 1024  # samples at a time, so that the rows stay in cache


def separation(S: np.ndarray) -> np.ndarray:
    """m × m: the ℓ1 norm of each pair of rows when turned by 45°, over the pair's own.

    The scale runs from 0 (the same norm) to 1 (√2 times, as for disjoint supports). Data that favours
    no direction scores 0, however heavy its tails, and a pair of mixtures scores below 0.
    """
    magnitudes = np.abs(S)
    magnitudes /= magnitudes.sum(axis=1, keepdims=True)
    # |a + b| + |a − b| = 2 max(|a|, |b|)
    scores = (_sums_of_larger(magnitudes.astype(np.float32, copy=False)) / np.sqrt(2) - 1) / (np.sqrt(2) - 1)
    np.fill_diagonal(scores, 1)
    return scores


def chance_separation(m: int, p: int) -> float:
    """More than a search can fit to every atom of Gaussian data, which gives about 0.4 √(m/p) at most."""
    return float((0.55 + 1.9 / m) * np.sqrt(m / p))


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
