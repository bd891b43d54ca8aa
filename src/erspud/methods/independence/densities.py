"""A smooth density for each source, fitted by maximum likelihood, and its score function as a table.

The log-density is a penalised cubic spline in asinh((s − peak) / width), fitted to a histogram (Eilers and
Marx, 1996). That scale resolves a sharp peak and a long tail alike, and the law may be skewed or flat.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.interpolate import BSpline

# A bin is an eighth of an octave of 1 + |x|, which the leading bits of a float32 give with no logarithm.
BINS_PER_OCTAVE, SHIFT, ONE = 8, 20, np.float32(1).view(np.int32)
# The peak is the shortest interval that holds this share of the samples, and the width is its length.
PEAK_SHARE = 0.25
NARROWEST = 2.0**-13  # relative to the source's deviation: single precision resolves no less
ENOUGH_SAMPLES = 3000  # to find a peak
# The spacing of the knots, and the prior deviation of a second difference of their coefficients.
SPACING, ROUGHNESS = 0.7, 1.0
NEWTON_STEPS = 12


@dataclass(frozen=True)
class Densities:
    peaks: np.ndarray  # (m,)
    widths: np.ndarray  # (m,)
    # (m, 2 bins, 4) float32: the penalty and its two derivatives at each bin's inner edge, by turns for
    # positive and negative x. The last entry is padding.
    tables: np.ndarray

    def evaluate(self, S: np.ndarray, slopes: np.ndarray | None = None) -> np.ndarray:
        """Replace each s by the score ψ(s), and store ψ′(s) if asked. Returns each row's mean penalty."""
        slopes = np.empty((0, 0), np.float32) if slopes is None else slopes
        return _evaluate(S, slopes, self.peaks, self.widths, self.tables) / S.shape[1]


def fit_densities(S: np.ndarray) -> tuple[Densities, np.ndarray]:
    """For S (m × p) in float32; and the entropy of each row."""
    peaks, widths = find_peaks(S)
    reach = np.max(np.maximum(S.max(axis=1) - peaks, peaks - S.min(axis=1)) / widths)
    grid = _grid(int(np.log2(1 + reach)) + 2)
    counts = _count(S, peaks, widths, len(grid.steps))
    coefficients = _fit_splines(counts, grid.basis, grid.log_sizes)
    scores = -(coefficients @ grid.slopes.T).reshape(len(S), -1, 2)
    entropies = np.log(S.shape[1] * widths) - np.sum(counts @ grid.basis * coefficients, axis=1) / S.shape[1]
    return Densities(peaks, widths, _tabulate(scores, grid.steps)), entropies


def student_densities(m: int, freedom: float) -> Densities:
    """Student's t of unit variance for each of m sources."""
    steps = _grid(12).steps
    edges = np.r_[0, steps.cumsum()][:, None]
    scores = np.broadcast_to((freedom + 1) * edges / (freedom - 2 + edges**2), (m, len(edges), 2))
    return Densities(np.zeros(m, np.float32), np.ones(m, np.float32), _tabulate(scores, steps))


def _tabulate(scores: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """From the scores at the edges, (m, bins + 1, 2). They are linear between, so the columns agree."""
    rises = (scores[:, 1:] + scores[:, :-1]) / 2 * steps[:, None]
    tables = np.zeros((*rises.shape, 4), np.float32)
    tables[..., 0] = rises.cumsum(axis=1) - rises
    tables[..., 1] = scores[:, :-1]
    tables[:, :-1, :, 2] = (np.diff(scores, axis=1) / steps[:, None])[:, :-1]
    return tables.reshape(len(scores), -1, 4)


def find_peaks(S: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle and the length of each row's peak."""
    ordered = np.sort(S[:, :: 1 + S.shape[1] // ENOUGH_SAMPLES], axis=1)
    span, rows = max(int(PEAK_SHARE * ordered.shape[1]), 1), np.arange(len(S))
    lengths = ordered[:, span:] - ordered[:, :-span]
    first = lengths.argmin(axis=1)
    deviations = np.sqrt(np.einsum("ij,ij->i", S, S) / S.shape[1])
    return ordered[rows, first + span // 2], np.maximum(lengths[rows, first], NARROWEST * deviations + 1e-30)


def _fit_splines(counts: np.ndarray, basis: np.ndarray, log_sizes: np.ndarray) -> np.ndarray:
    """Poisson regression of each row of `counts` on the basis, with a penalty on second differences."""
    size = basis.shape[1]
    differences = np.diff(np.eye(size), 2, axis=0) / ROUGHNESS
    penalty = differences.T @ differences + 1e-9 * np.eye(size)
    products = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
    means = counts + 0.02
    logs = np.log(means)
    for _ in range(NEWTON_STEPS):
        targets = (means * (logs - log_sizes) + counts - means) @ basis
        hessians = (means @ products).reshape(-1, size, size) + penalty
        coefficients = np.linalg.solve(hessians, targets[..., None])[..., 0]
        logs = np.minimum(coefficients @ basis.T + log_sizes, np.maximum(logs, 0) + 3)
        previous, means = means, np.exp(logs)
        if np.abs(means - previous).sum(axis=1).max() < 0.003 * counts[0].sum():
            break
    return coefficients


def _spline_basis(reach: float) -> BSpline:
    """Every cubic B-spline with even knots that touches [−reach, reach]."""
    count = int(np.ceil(reach / SPACING))
    return BSpline(SPACING * np.arange(-count - 3, count + 4), np.eye(2 * count + 3), 3)


class _Grid(NamedTuple):
    steps: np.ndarray  # (bins,) the length of each bin
    log_sizes: np.ndarray  # (2 bins,)
    basis: np.ndarray  # (2 bins, size) at their middles
    slopes: np.ndarray  # (2 bins + 2, size) with respect to |x|, at their edges


@cache
def _grid(octaves: int) -> _Grid:
    bits = ONE + (np.arange(BINS_PER_OCTAVE * octaves + 1, dtype=np.int32) << SHIFT)
    edges, signs = bits.view(np.float32).astype(float) - 1, np.array([1, -1])
    splines, steps = _spline_basis(np.arcsinh(edges[-1])), np.diff(edges)
    slopes = splines(np.arcsinh(np.outer(edges, signs).ravel()), 1)
    slopes *= np.outer(1 / np.hypot(edges, 1), signs).reshape(-1, 1)
    middles = np.arcsinh(np.outer(edges[:-1] + steps / 2, signs).ravel())
    return _Grid(steps, np.log(steps).repeat(2), splines(middles), slopes)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _locate(x: np.float32, bins: int) -> tuple[np.uint32, np.float32]:
    """The place of x in a table, and its distance from that bin's inner edge."""
    size = abs(x) + np.float32(1)
    step = min(np.int32((np.float32(size).view(np.int32) - ONE) >> SHIFT), np.int32(bins - 1))
    return np.uint32(2 * step + (x < 0)), size - np.int32(ONE + (step << SHIFT)).view(np.float32)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _count(S: np.ndarray, peaks: np.ndarray, widths: np.ndarray, bins: int) -> np.ndarray:
    counts = np.zeros((len(S), 2 * bins))
    for i in range(len(S)):
        peak, unit = peaks[i], np.float32(1) / widths[i]
        for j in range(S.shape[1]):
            counts[i, _locate((S[i, j] - peak) * unit, bins)[0]] += 1
    return counts


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _evaluate(
    S: np.ndarray, slopes: np.ndarray, peaks: np.ndarray, widths: np.ndarray, tables: np.ndarray
) -> np.ndarray:
    (m, p), bins = S.shape, tables.shape[1] // 2
    totals, places = np.zeros(m), np.empty(p, np.uint32)
    for i in range(m):
        row, table, peak, unit, total = S[i], tables[i], peaks[i], np.float32(1) / widths[i], 0.0
        for j in range(p):  # apart from the look-ups, so that it vectorises
            places[j], row[j] = _locate((row[j] - peak) * unit, bins)
        for j in range(p):
            at, distance = places[j], row[j]
            score = table[at, 1] + distance * table[at, 2]
            total += table[at, 0] + distance * (table[at, 1] + score) * np.float32(0.5)
            row[j] = score * (np.float32(1) - np.float32(2 * (at & 1))) * unit
        if len(slopes):
            for j in range(p):
                slopes[i, j] = table[places[j], 2] * unit * unit
        totals[i] = total
    return totals
