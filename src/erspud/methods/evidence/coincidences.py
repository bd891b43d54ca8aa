"""Whether the zeros of a row are more than a search could have arranged. See docs/exactness.md.

A row can be made zero on any independent samples, up to m − 1 of them. Only a zero that the other zeros
imply is a coincidence, and if the nonzeros of X are in general position, only its own rows have any.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import njit
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import gammaln

from erspud.l1.whitening import EPSILON
from erspud.methods.evidence.zero_pattern import ZeroPattern

# The expected number of rows with as many zeros, in data with nothing to find, that is still accepted.
FALSE_ALARMS = 1e-3
# A Gram matrix squares its entries, so it cannot tell smaller ones than this from zero.
GRAM_PRECISION = 20 * EPSILON**0.5
# Zeros can be perfect where equal nonzeros differ by their rounding.
FINEST_TIE = EPSILON**0.5


@dataclass(frozen=True)
class Tally:
    counted: np.ndarray  # (p,) bool: the samples that are evidence of their own
    uses: np.ndarray  # (m,) each row's nonzeros among those
    zeros: np.ndarray  # (m,) and its zeros
    precisions: np.ndarray  # (m,) its largest zero, relative to its root mean square


def tally(pattern: ZeroPattern, supports: np.ndarray) -> Tally:
    """Count without the zero samples, and with parallel samples as one.

    Only an atom's own copies count for more, as far as they outnumber those of any other direction, which
    repeats in the data cannot explain.
    """
    width = 8 * pattern.thresholds.max() + 1e-9
    keys, sizes = _direction_keys(pattern.S, supports, *_tags_and_probe(len(supports)), width)
    counted = _without_repeats(keys, sizes, np.argsort(keys))
    uses, largest = _uses_and_largest_zeros(pattern.S, supports, counted)
    zeros = np.count_nonzero(counted) - uses
    return Tally(counted, uses, zeros, np.maximum(largest, EPSILON))


def by_chance(counts: Tally) -> np.ndarray:
    """The rows whose number of zeros a search could reach on dense data.

    It may try any z of the p samples. The first m − 1 fix the row, and each further one is a zero with a
    chance of about the precision, so it can expect C(p, z) precision^(z − m + 1) such rows.
    """
    z, m = counts.zeros, len(counts.zeros)
    choices = gammaln(z + counts.uses + 1) - gammaln(z + 1) - gammaln(counts.uses + 1)
    return choices + (z - m + 1) * np.log(counts.precisions) > np.log(FALSE_ALARMS)


def outnumbered(
    Y: np.ndarray, W: np.ndarray, supports: np.ndarray, counts: Tally, nonzeros: np.ndarray
) -> np.ndarray:
    """The rows that take some other value more often than zero, beyond the m − 1 zeros that are free.

    Where X has few values, such as ±1, a mixture of its rows lies on a lattice, and a coincidence is as
    likely as a tie between two entries, whatever the precision. Every row must have passed `by_chance`.
    """
    spare = Y.shape[1] - nonzeros - (len(W) - 1)
    suspects = nonzeros > spare
    for i, row in zip(np.flatnonzero(suspects), W[suspects] @ Y, strict=True):
        values, step = np.sort(row[supports[i]]), spare[i]
        width = 2 * max(counts.precisions[i], FINEST_TIE) * np.median(np.abs(values))
        suspects[i] = (values[step:] - values[: len(values) - step]).min() <= width
    return suspects


def unconfirmed(pattern: ZeroPattern, supports: np.ndarray, counts: Tally, rows: np.ndarray) -> np.ndarray:
    """Those of `rows` (a mask) that have a zero which their other zeros do not imply, or too few to fix them.

    Such a zero has a leverage of 1 among the row's zeros: some combination of the other rows is nonzero
    there alone, and trades it for another zero at no cost. Every mixture of true rows has one, or is not
    fixed at all, however many samples it shares with them as zeros.
    """
    suspects = np.zeros(len(rows), bool)
    if not rows.any():
        return suspects
    supports = supports & counts.counted
    for i, loose in zip(np.flatnonzero(rows), _loose_atoms(supports, np.flatnonzero(rows)), strict=True):
        if loose.any():
            used = supports[loose]
            zeros = (pattern.S[loose] * used).compress(used.any(axis=0) & ~supports[i], axis=1)
            precisions = np.maximum(counts.precisions[loose], GRAM_PRECISION)
            suspects[i] = not _imply_each_other(zeros.T / precisions)
    return suspects


def _imply_each_other(zeros: np.ndarray) -> bool:
    """Whether the samples (z × k) keep a rank of k without any one of them. Entries below 1 are rounding."""
    gram = zeros.T @ zeros
    factor, singular = dpotrf(gram, overwrite_a=True)
    if singular:
        return False
    root = dtrtri(factor, overwrite_c=True)[0]
    inverse = root @ root.T
    if len(zeros) * np.linalg.norm(inverse) >= 1:
        return False
    # Combination j is h on sample j, and has an energy of h (1 − h) on the others.
    combinations = zeros @ inverse
    h = np.einsum("ij,ij->i", combinations, zeros)
    return bool(np.all(h * (1 - h) > len(zeros) * np.einsum("ij,ij->i", combinations, combinations)))


@cache
def _tags_and_probe(m: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    return rng.integers(2**62, size=m), rng.normal(size=m)


@njit(cache=True, nogil=True)
def _loose_atoms(supports: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, a mask of the other atoms that the pattern of its zeros does not settle.

    Two samples in which one atom alone is unsettled imply each other, and settle it. A very sparse X
    unravels altogether in this way, and needs no linear algebra.
    """
    m, p = supports.shape
    samples, starts, end = np.empty(supports.sum() + 1, np.int64), np.zeros(m + 1, np.int64), 0
    all_sizes, all_sums = np.zeros(p, np.int64), np.zeros(p, np.int64)
    for k in range(m):
        for j in range(p):
            samples[end] = j
            end += supports[k, j]
        starts[k + 1] = end
        for j in samples[starts[k] : end]:
            all_sizes[j] += 1
            all_sums[j] += k  # once a single atom is left in a sample, this names it
    loose, queue = np.ones((len(rows), m), np.bool_), np.empty(p, np.int64)
    for at, i in enumerate(rows):
        sizes, sums, witnesses, waiting = all_sizes.copy(), all_sums.copy(), np.zeros(m, np.int64), 0
        loose[at, i] = False
        for j in range(p):
            sizes[j] *= not supports[i, j]
            queue[waiting] = j
            waiting += sizes[j] == 1
        while waiting:
            waiting -= 1
            if sizes[queue[waiting]] != 1:
                continue
            k = sums[queue[waiting]]
            witnesses[k] += 1
            if witnesses[k] == 2:
                loose[at, k] = False
                for j in samples[starts[k] : starts[k + 1]]:
                    sizes[j] -= 1
                    sums[j] -= k
                    if sizes[j] == 1:
                        queue[waiting] = j
                        waiting += 1
    return loose


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _direction_keys(
    S: np.ndarray, supports: np.ndarray, tags: np.ndarray, probe: np.ndarray, width: float
) -> tuple[np.ndarray, np.ndarray]:
    """A number for each sample that parallel samples share, and the size of its support."""
    m, p = S.shape
    keys, sizes = np.zeros(p, np.int64), np.zeros(p, np.int64)
    shadows, energies = np.zeros(p), np.zeros(p)
    for i in range(m):
        for j in range(p):
            value = S[i, j] * supports[i, j]
            keys[j] += tags[i] * supports[i, j]
            sizes[j] += supports[i, j]
            shadows[j] += probe[i] * value
            energies[j] += value**2
    for j in range(p):
        if sizes[j] > 1:
            keys[j] += int(abs(shadows[j]) / np.sqrt(energies[j]) / width)
    return keys, sizes


@njit(cache=True, nogil=True)
def _without_repeats(keys: np.ndarray, sizes: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The first sample of each direction, and the copies of an atom that outnumber every other direction."""
    copy = np.ones(len(keys), np.int64)
    rival = 1
    for at in range(1, len(order)):
        j, previous = order[at], order[at - 1]
        if keys[j] == keys[previous]:
            copy[j] = copy[previous] + 1
            rival = max(rival, copy[j] if sizes[j] > 1 else 1)
    return (sizes > 0) & ((copy == 1) | (copy > rival))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _uses_and_largest_zeros(
    S: np.ndarray, supports: np.ndarray, counted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    m, p = S.shape
    uses, largest = np.zeros(m, np.int64), np.zeros(m, np.int64)
    bits = S.view(np.int64)  # sizes compare as integers do, and that maximum vectorises
    for i in range(m):
        count = peak = 0
        for j in range(p):
            count += supports[i, j] & counted[j]
            peak = max(peak, 0 if supports[i, j] else bits[i, j] & 0x7FFFFFFFFFFFFFFF)
        uses[i], largest[i] = count, peak
    return uses, largest.view(np.float64)
