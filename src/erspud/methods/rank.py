"""How many atoms Y holds: its rank once rounding and white noise are set aside.

A weak direction of Y may be noise, or the work of an ill-conditioned A. The spectrum alone cannot tell.
But a mixture of sparse sources is loud in the samples where the other directions are loud, or is itself
sparse, and noise is neither. A direction is cut only on such evidence, since keeping one costs little.
"""

import numpy as np

from erspud.l1.whitening import whiten

# The Gram matrix squares the spectrum, so it resolves singular values only down to this ratio.
GRAM_LIMIT = 1e-5
SINGLE_PRECISION = 2.0**-24
# The gap above the noise that a square A seldom shows by chance: for one, two, and more level values.
CHANCE_GAPS = (8.0, 6.0, 1.7)


def estimate_rank(Y: np.ndarray) -> int:
    """The number of atoms in a finite n × p matrix; 0 if it is all zeros."""
    Y = np.asarray(Y, dtype=float)
    largest = np.maximum(Y.max(axis=1), -Y.min(axis=1))
    if not largest.any():
        return 0
    scaled = Y / largest.max()
    gram = scaled @ scaled.T
    singular = np.sqrt(np.abs(np.linalg.eigvalsh(gram)[::-1]))
    if singular[-1] > GRAM_LIMIT * singular[0]:
        return _above_noise(scaled, singular, gram)
    rank = whiten(Y).rank
    above_rounding = _above_rounding(Y[largest > 0], rank)
    if above_rounding < rank:
        return above_rounding
    singular = np.linalg.svd(np.linalg.qr(scaled.T, mode="r"), compute_uv=False)
    return _above_noise(scaled, singular[:rank], None)


def _rounding(Y: np.ndarray) -> float:
    """The largest relative error of storing Y as float32 or as 6 to 14 digits; 0 if it shows neither."""
    values = Y[Y != 0]
    values = np.abs(values[:: max(1, len(values) // 500)])
    if (values == np.round(values)).all() and values.min() < 1e5:
        return 0.0  # counts, which are exact
    mantissas = values / 10 ** np.floor(np.log10(values))
    for digits in range(6, 15):
        shifted = mantissas * 10.0 ** (digits - 1)
        if np.allclose(shifted, np.round(shifted), rtol=1e-15, atol=0):
            return 5 * 10.0**-digits
    fractions = np.frexp(values)[0]
    return SINGLE_PRECISION if (fractions == fractions.astype(np.float32)).all() else 0.0


def _above_rounding(Y: np.ndarray, rank: int) -> int:
    """Rounding is relative to each entry, so it is judged with the features on one scale."""
    rounding = _rounding(Y)
    if not rounding:
        return rank
    Y = Y / np.abs(Y).max(axis=1, keepdims=True)
    Y /= np.linalg.norm(Y, axis=1, keepdims=True)
    singular = np.linalg.svd(np.linalg.qr(Y.T, mode="r"), compute_uv=False)
    return int(np.sum(singular[:rank] > rounding * (1 + np.sqrt(len(Y) / Y.shape[1]))))


def _above_noise(Y: np.ndarray, singular: np.ndarray, gram: np.ndarray | None) -> int:
    """The first gap in the spectrum below which everything looks like noise."""
    rank = len(singular)
    samples = Y.any(axis=0)
    p = int(samples.sum())
    # Few samples make a poor test, and zero samples are not what added noise leaves: both ask a wider gap.
    caution = max(1, 200 / p) ** 2 * (1 if samples.all() else 10)
    Z = None
    for kept in np.flatnonzero(singular[:-1] > CHANCE_GAPS[-1] * singular[1:]) + 1:
        cut, gap = rank - kept, singular[kept - 1] / singular[kept]
        # The singular values of white noise lie within the Marchenko–Pastur edges.
        shape = (len(Y) - kept, p - kept)
        edge = min(np.sqrt(min(shape) / max(shape)) + 1.5 / np.sqrt(max(shape)), 0.99)
        spread = singular[kept] / singular[-1] * (1 - edge) / (1 + edge)
        level = cut > 1 and spread <= 1 and gap > CHANCE_GAPS[min(cut, 3) - 1] * caution ** (4 / cut**2)
        if not level and gap < CHANCE_GAPS[0] * max(spread, 1) * caution:
            continue
        if Z is None:
            Z = _principal_components(Y[:, samples], gram)
        if _is_noise(Z[:kept], Z[kept:rank], level):
            return int(kept)
    return rank


def _principal_components(Y: np.ndarray, gram: np.ndarray | None) -> np.ndarray:
    """Orthonormal rows, strongest first."""
    if gram is None:
        return np.linalg.svd(Y, full_matrices=False)[2]
    energies, U = np.linalg.eigh(gram)
    return (U / np.sqrt(energies)).T[::-1].copy() @ Y


def _is_noise(strong: np.ndarray, weak: np.ndarray, level: bool) -> bool:
    """Whether the weak components are Gaussian and indifferent to the loudness of the strong ones.

    A `level` spectrum speaks for noise, so the samples need only not contradict it. Without one they must
    also be able to tell the difference, which they cannot when the sources have no excess kurtosis.
    """
    (m, p), cut = strong.shape, len(weak)
    loudness = np.einsum("ij,ij->j", strong, strong) * (p / m)
    energy = np.einsum("ij,ij->j", weak, weak) * (p / cut)
    if energy.var() > 2 / cut * (1 + 4 * np.sqrt((2 + 12 / cut) / p)):
        return False
    # The quiet samples tell the most: sources would be quiet there too, and noise would not.
    quietness = 1 / (loudness + 0.3)
    quietness -= quietness.mean()
    excess = np.mean(quietness * energy)
    if excess < -4 * np.sqrt(2 / cut * quietness.var() / p) - 1e-9:
        return False
    # Of the spread in loudness, 2 / m is chance, which the weak components would not share.
    if_sources = 1 + max(1 - 2 / m / max(loudness.var(), 1e-9), 0) * (loudness - 1)
    deviation = np.sqrt(2 / cut * np.mean((quietness * if_sources) ** 2) / p)
    return level or bool(np.ptp(if_sources) > 0 and excess - np.mean(quietness * if_sources) > 5 * deviation)
