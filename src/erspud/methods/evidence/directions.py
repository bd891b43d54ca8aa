"""Which sources are real directions of the data, and not what a search finds in any finite sample.

Data with nothing to find is elliptical: once whitened, the samples point evenly in all directions, however
their lengths vary. Then a source's share of a sample's energy among d sources follows Beta(½, (d − 1)/2).
"""

import numpy as np
from scipy.special import betainc, betaincinv, xlogy

from erspud.methods.evidence.uncertainty import near_copies

ENOUGH_SAMPLES, SAMPLES_PER_SOURCE = 8000, 150
TYLER_STEPS = 4
# The bins of a share: quantiles of its law, and fixed shares for the few samples that lie along the source.
QUANTILES, SHARES = (0.01, 0.06, 0.25, 0.6, 0.85, 0.97, 0.997), (0.15, 0.3, 0.5, 0.75)
# In nats: what a search gains for each dimension that it turns a source in, and what chance adds to that in
# 1 trial of 1,000. The best direction for kurtosis gains 1.6 (the ground state of a spherical spin glass).
SEARCH_GAIN, CHANCE_GAIN = 1.7, 14.0


def stand_out(S: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the rows of S (m × p, with m ≥ 2) that can be told from every other; and the evidence for
    each, as a multiple of what a search gains."""
    m, p = S.shape
    stride = 1 + p // (2 * max(ENOUGH_SAMPLES, SAMPLES_PER_SOURCE * m))
    S = S[:, ::stride] - np.median(S[:, :: 1 + p // 2000], axis=1, keepdims=True)
    S = _directions(S[:, S.any(axis=0)].astype(float))
    copies = near_copies(S)
    energies = np.square(S)
    # The clearest source is tested among all, and each later one among those that are left.
    gains = [_gain(row, m) for row in energies] / copies
    passed, rest, left = np.zeros(m, bool), np.ones(S.shape[1]), m
    for source in np.argsort(-gains):
        if left == 1:
            passed[source] = True
            break
        gain = _gain(energies[source] / rest, left) / copies[source]
        if gain > SEARCH_GAIN * (left - 1) + CHANCE_GAIN:
            passed[source], rest, left = True, np.maximum(rest - energies[source], 1e-14), left - 1
    passed[~passed] = left == 1
    return passed, gains / (SEARCH_GAIN * (m - 1))


def _directions(S: np.ndarray) -> np.ndarray:
    """Unit samples, whitened by Tyler's iteration, which no loud few decide. The rows barely turn."""
    # Many steps would magnify the zeros of a sparse source. But with two sources, a burst is only partly
    # turned down, and leaves their scales far apart.
    for _ in range(TYLER_STEPS * (2 if len(S) == 2 else 1)):
        S /= np.sqrt(np.einsum("ij,ij->j", S, S)) + 1e-300
        gram = S @ S.T
        sizes = np.sqrt(np.diag(gram)) + 1e-150
        energies, U = np.linalg.eigh(gram / sizes / sizes[:, None])
        S = (U / np.sqrt(np.maximum(energies, 1e-12)) @ U.T / sizes) @ S
    return S / (np.sqrt(np.einsum("ij,ij->j", S, S)) + 1e-300)


def _gain(shares: np.ndarray, dimensions: int) -> float:
    """The log-likelihood ratio of the histogram of `shares` against their law in even directions."""
    b = (dimensions - 1) / 2
    edges = betaincinv(0.5, b, QUANTILES)
    edges = np.r_[0, edges, [share for share in SHARES if share > edges[-1]]]
    expected = -np.diff(betainc(b, 0.5, 1 - edges), append=0) * len(shares)
    counts = -np.diff([np.count_nonzero(shares >= edge) for edge in edges], append=0)
    return float(xlogy(counts, counts / np.maximum(expected, 1e-300)).sum())
