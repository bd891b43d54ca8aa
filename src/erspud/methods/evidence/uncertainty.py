"""The error of each atom as a distribution, and the 95% bound that follows from it."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.optimize import linear_sum_assignment
from scipy.special import chdtri

LEVEL = 0.95
LONGEST_STRETCH = 8192  # samples, to measure an autocorrelation


@dataclass(frozen=True)
class Errors:
    """Of unit atoms. Each error is taken as Gaussian, and even over `freedom` directions."""

    variances: np.ndarray  # (m,) the expected squared length of the error
    freedom: np.ndarray  # (m,)
    faults: dict[str, np.ndarray]  # masks of the atoms that the data does not determine, by the reason
    # The atoms whose sources are beyond doubt. A weak one may still be uncertain beside much stronger ones.
    clear: np.ndarray | bool = False

    @property
    def undetermined(self) -> np.ndarray:
        return np.any([np.zeros(len(self.variances), bool), *self.faults.values()], axis=0)

    def bounds(self, distances: np.ndarray | float = 0.0) -> np.ndarray:
        """On the sine of the error of atoms at these distances; 1 for an undetermined one."""
        each = self.variances / self.freedom
        mean = np.square(distances) + self.variances + 1e-300
        # A noncentral χ² is close to the central one with its mean and variance (Patnaik, 1949).
        spread = each / mean * (2 * np.square(distances) + self.variances) / mean
        freedom = 1 / np.maximum(spread, 1e-9)
        squares = mean * chdtri(freedom, 1 - LEVEL) / freedom
        return np.where(self.undetermined | ~(squares < 1), 1, np.sqrt(squares))

    def of_nearest(self, A: np.ndarray, reference: np.ndarray) -> tuple["Errors", np.ndarray]:
        """From the errors of `reference`: those of the match of each atom of A, and the sine to it."""
        A, reference = (each / (np.hypot.reduce(each, axis=0) + 1e-300) for each in (A, reference))
        cosines = A.T @ reference
        atoms, partners = linear_sum_assignment(-np.square(cosines))
        match, unmatched = np.zeros(len(cosines), int), np.ones(len(cosines), bool)
        match[atoms], unmatched[atoms] = partners, False
        sines = np.linalg.norm(A - reference[:, match] * cosines[np.arange(len(match)), match], axis=0)
        faults = {name: which[match] & ~unmatched for name, which in self.faults.items()}
        faults["match no atom of the best fit"] = unmatched
        return Errors(self.variances[match], self.freedom[match], faults), sines


def near_copies(rows: np.ndarray) -> np.ndarray:
    """How many neighbouring samples of each row count as one, as in a recording.

    For Gaussian data, a statistic of the fourth order or above varies at most this many times as much.
    """
    return 1 + 2 * np.sum(np.square(np.square(autocorrelations(rows))), axis=1)


def autocorrelations(rows: np.ndarray) -> np.ndarray:
    """Of each row over the middle of the samples, at lags from 1 up."""
    start = max(rows.shape[1] - LONGEST_STRETCH, 0) // 2
    rows = rows[:, start : start + LONGEST_STRETCH]
    rows = rows - rows.mean(axis=1, keepdims=True)
    rows = (rows / (np.abs(rows).max(axis=1, keepdims=True) + np.finfo(rows.dtype).tiny)).astype(np.float32)
    lags = rows.shape[1] // 2
    size = next_fast_len(rows.shape[1] + lags, real=True)
    sums = irfft(np.square(np.abs(rfft(rows, size))), size)[:, : lags + 1]
    return sums[:, 1:] / (sums[:, :1] + 1e-30)
