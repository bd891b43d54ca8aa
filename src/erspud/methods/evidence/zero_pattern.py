"""Which entries of W Y are zero to the precision of the data."""

from dataclasses import dataclass

import numpy as np
from numba import njit

# An entry can be a zero only if changing Y by this share of its size would make it one (six digits leave
# errors of 5e-6), and if it is below 2**HIGHEST_OCTAVE of its row's root mean square.
COARSEST_PRECISION = 3e-5
HIGHEST_OCTAVE = -5
LOWEST_OCTAVE = -50
# Entries near the threshold, as a share of the zeros, beyond which there is no gap to speak of.
GAP_DENSITY = 0.05

_OCTAVES = np.arange(LOWEST_OCTAVE, 2)  # a bin holds the entries below 2**octave
_NEARNESS = 4.0 ** -np.abs(_OCTAVES[:, None] - _OCTAVES - 0.5)


@dataclass(frozen=True)
class ZeroPattern:
    S: np.ndarray  # (m, p): W Y with loud samples turned down, and rows of unit root mean square
    thresholds: np.ndarray  # (m,): entries of S below these are zero; 0 for a row with no gap above its zeros

    def supports(self) -> np.ndarray:
        thresholds = self.thresholds[:, None]
        return (thresholds <= self.S) | (-thresholds >= self.S)


def zero_pattern(Y: np.ndarray, W: np.ndarray, precision: float) -> ZeroPattern:
    """Put each row's threshold in the widest gap between its small entries and the rest."""
    S = W @ Y
    feature_scales, sample_scales = _scales(Y)
    counts = np.zeros((len(S), len(_OCTAVES)))
    sizes = _normalise_and_count(S, 1 / np.maximum(sample_scales, _typical(sample_scales)), counts)
    counts[:, 0] -= np.count_nonzero(sample_scales == 0)

    reach = np.linalg.norm(W * feature_scales, axis=1) / np.maximum(sizes, np.finfo(float).tiny ** 0.5)
    allowed = np.minimum(precision * reach, 2.0**HIGHEST_OCTAVE)[:, None] >= 2.0**_OCTAVES
    below = counts.cumsum(axis=1)
    # Any row can have m − 1 perfect zeros, with a gap between them and those that rounding blurs.
    allowed &= below >= np.maximum((below * allowed).max(axis=1, keepdims=True) / 2, 1)
    density = np.where(allowed, counts @ _NEARNESS / np.maximum(below, 1), np.inf)
    has_gap = (density.min(axis=1) <= GAP_DENSITY) & (sizes > 0)
    return ZeroPattern(S, np.where(has_gap, 2.0 ** _OCTAVES[density.argmin(axis=1)], 0.0))


def _typical(scales: np.ndarray) -> float:
    """The median of the scales that are more than rounding."""
    audible = scales[scales > COARSEST_PRECISION * scales.mean()]
    return float(np.partition(audible, len(audible) // 2)[len(audible) // 2]) if len(audible) else 1.0


def _scales(Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean size of each feature, and of each sample once the features are on one scale."""
    magnitudes = np.abs(Y)
    features = magnitudes.mean(axis=1)
    return features, 1 / np.where(features > 0, features * len(Y), np.inf) @ magnitudes


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _normalise_and_count(S: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Weigh the samples, bring rows to unit size and count their entries by octave. Returns their sizes."""
    m, p = S.shape
    sizes = np.empty(m)
    exponents = S.view(np.int64)
    for i in range(m):
        energy = 0.0
        for j in range(p):
            S[i, j] *= weights[j]
            energy += S[i, j] ** 2
        sizes[i] = np.sqrt(energy / p)
        factor = 1 / sizes[i] if energy > 0 else 0.0
        for j in range(p):
            S[i, j] *= factor
        for j in range(p):
            octave = ((exponents[i, j] >> 52) & 2047) - 1022
            counts[i, min(max(octave - LOWEST_OCTAVE, 0), counts.shape[1] - 1)] += 1
    return sizes
