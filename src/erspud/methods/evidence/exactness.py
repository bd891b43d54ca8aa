"""The exactness test: evidence, from Y alone, that the rows of W Y are the sparsest basis of its row space.

Any Y has rows with m − 1 zeros, so a small residual proves nothing. The checks run cheapest first, and
the first that fails ends the test.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from erspud.l1.solver import solve_l1
from erspud.methods.evidence.coincidences import by_chance, outnumbered, tally, unconfirmed
from erspud.methods.evidence.overlap import SUBSTANTIAL, excess_overlap
from erspud.methods.evidence.zero_pattern import COARSEST_PRECISION, ZeroPattern, zero_pattern
from erspud.methods.evidence.zero_sets import ZeroSets
from erspud.threads import library_threads

# Zeros smaller than this share of their row need no proof that they are rounding.
NEGLIGIBLE = 1e-6
# A refit that shrinks a row's zeros by more than this shows them to be other rows leaking in.
REFIT_GAIN = 5.0
# The dual is found in single precision by an iteration, so it must keep this far inside its bounds.
DUAL_BOUND = 0.97
DUAL_ROUNDS = 10


@dataclass(frozen=True)
class Exactness:
    objection: str  # why the result is not exact; empty if it is
    suspects: np.ndarray  # (m,) bool: the rows that the objection is about
    supports: np.ndarray | None = None  # (m, p) bool, once every row has a gap above its zeros
    zero_level: np.ndarray | None = None  # (m,) root mean square of the zeros, relative to the row's


def is_exact(Y: np.ndarray, W: np.ndarray, threads: int = 1) -> bool:
    """Whether the m rows of W Y pass the exactness test, for Y (n × p) of rank m."""
    with library_threads(threads):
        return not examine(Y, W, threads).objection


def examine(
    Y: np.ndarray, W: np.ndarray, threads: int = 1, precision: float = COARSEST_PRECISION, hasty: bool = False
) -> Exactness:
    """Run the test, and say what it found.

    The last two arguments are for a search that asks whether to stop, never for a status. A coarser
    `precision` lets slight noise pass for zero, and `hasty` accepts rows with unrelated supports early.
    """
    Y, W = np.ascontiguousarray(Y, dtype=float), np.ascontiguousarray(W, dtype=float)
    m = len(W)
    every_row = np.ones(m, bool)
    if not m or not np.isfinite(W).all():
        return Exactness("there are no finite atoms", every_row)
    if m == 1:
        return _examine_only_atom(Y, W)

    pattern = zero_pattern(Y, W, precision)
    if not pattern.thresholds.all():
        return _objection(pattern.thresholds == 0, "have no entries that are zero to the data's precision")
    supports = pattern.supports()
    counts = tally(pattern, supports)
    if (suspects := by_chance(counts)).any():
        return _objection(suspects, "have no more zeros than chance gives, repeats aside", supports)
    if (suspects := counts.uses < 2).any():
        return _objection(suspects, "have only one nonzero, repeats aside", supports)
    indicator = supports.astype(np.float32)
    shared = indicator @ indicator.T
    nonzeros = np.diag(shared).astype(int)
    if (suspects := outnumbered(Y, W, supports, counts, nonzeros)).any():
        return _objection(suspects, "take another value as often as zero", supports)
    if (suspects := sparser_in_pairs(pattern, supports, shared)).any():
        return _objection(suspects, "stay as sparse or get sparser by adding a multiple of another", supports)
    # A row that mixes atoms covers the support of another, so the rest are spared the costlier check.
    overlapping = excess_overlap(shared, supports.shape[1]).max(axis=1) >= SUBSTANTIAL
    if hasty and not overlapping.any():
        return Exactness("", ~every_row, supports)
    if (suspects := unconfirmed(pattern, supports, counts, overlapping)).any():
        return _objection(suspects, "have zeros that could be traded for others", supports)

    blur = pattern.S.astype(np.float32)
    X = np.multiply(blur, indicator, out=indicator)
    blur -= X
    zero_level = np.sqrt(np.einsum("ij,ij->i", blur, blur) / (X.shape[1] - nonzeros))
    energies, directions = np.linalg.eigh((X @ X.T).astype(float))
    if energies[0] < 1e-5 * energies[-1]:
        return Exactness("the rows of X are all but linearly dependent", every_row)
    if m < len(Y) and unexplained(Y, W) > COARSEST_PRECISION:
        return Exactness(f"{m} atoms do not explain Y", every_row)
    R = directions / np.sqrt(energies)  # row i is the i-th column of W⁻¹, in whitened coordinates
    system = ZeroSets(R.T.astype(np.float32) @ X, threads)
    if (suspects := _leaking(system, supports, blur, zero_level, R)).any():
        return _objection(suspects, "have small entries that a refit shrinks further", supports)
    if (suspects := _sparser_by_program(system, pattern, supports, np.sign(X), R, threads)).any():
        return _objection(suspects, "get sparser by solving their ℓ1 program again", supports)
    return Exactness("", ~every_row, supports, zero_level)


def _examine_only_atom(Y: np.ndarray, W: np.ndarray) -> Exactness:
    """A matrix of rank one has only one factorisation, sparse or not."""
    if unexplained(Y, W) > COARSEST_PRECISION:
        return Exactness("one atom does not explain Y", np.ones(1, bool))
    return Exactness("", np.zeros(1, bool), W @ Y != 0, np.zeros(1))


def _objection(suspects: np.ndarray, fault: str, supports: np.ndarray | None = None) -> Exactness:
    return Exactness(f"{suspects.sum()} of the {len(suspects)} rows of X {fault}", suspects, supports)


def unexplained(Y: np.ndarray, W: np.ndarray) -> float:
    """The share of the norm of Y that lies outside the span of the rows of W Y."""
    S = W @ Y
    if not S.any(axis=1).all():
        return 1.0
    S, Y = S / np.abs(S).max(axis=1, keepdims=True), Y / np.abs(Y).max()
    return float(np.linalg.norm(Y - np.linalg.lstsq(S @ S.T, S @ Y.T)[0].T @ S) / np.linalg.norm(Y))


def sparser_in_pairs(pattern: ZeroPattern, supports: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """The rows that some multiple of another row makes no denser, and that other row."""
    suspects = np.zeros(len(supports), bool)
    for i, j, _, _ in shears(pattern, supports, shared):
        suspects[[i, j]] = True
    return suspects


def shears(
    pattern: ZeroPattern, supports: np.ndarray, shared: np.ndarray
) -> Iterator[tuple[int, int, int, int]]:
    """Where a multiple of row j makes row i no denser: i, j, a sample that it clears, and the zeros gained.

    Adding row j to row i fills the part of j's support that i lacks, and clears the shared entries that
    have one ratio. So only pairs that share half of j's support need a look.
    """
    filled = np.diag(shared) - shared
    seen = np.zeros(len(supports), bool)
    for i, j in zip(*np.nonzero(shared >= filled), strict=True):
        if i == j or seen[i]:
            continue
        both = supports[i] & supports[j]
        divisors = pattern.S[j, both]
        ratios = pattern.S[i, both] / divisors
        slack = (pattern.thresholds[i] + np.abs(ratios) * pattern.thresholds[j]) / np.abs(divisors)
        order = np.argsort(ratios - slack)
        starts, ends = (ratios - slack)[order], np.sort(ratios + slack)
        cleared = np.arange(1, len(starts) + 1) - np.searchsorted(ends, starts)
        if cleared.max(initial=0) >= filled[i, j]:
            seen[[i, j]] = True
            yield i, j, np.flatnonzero(both)[order[cleared.argmax()]], cleared.max() - int(filled[i, j])


def _leaking(
    system: ZeroSets, supports: np.ndarray, blur: np.ndarray, zero_level: np.ndarray, R: np.ndarray
) -> np.ndarray:
    """The rows whose zeros are not rounding. An ill-conditioned A would let an inexact W pass for that."""
    suspects = zero_level > NEGLIGIBLE
    if suspects.any():
        supports, blur = supports[suspects], blur[suspects]
        left = (blur - system.solve(supports, blur, R[suspects], 0.02) @ system.Z) * ~supports
        suspects[suspects] = REFIT_GAIN * np.linalg.norm(left, axis=1) < np.linalg.norm(blur, axis=1)
    return suspects


def _sparser_by_program(
    system: ZeroSets, pattern: ZeroPattern, supports: np.ndarray, U: np.ndarray, R: np.ndarray, threads: int
) -> np.ndarray:
    """The rows that their own ℓ1 program replaces by a sparser one.

    A row is that program's optimum if its signs extend over its zeros to a u within [−1, 1] that is
    orthogonal to the other rows. The shortest extension nearly always does, and spares solving the program.
    """
    rows, fixed = np.arange(len(U)), supports
    for _ in range(DUAL_ROUNDS):
        free = system.solve(fixed, U, R[rows], 0.005) @ system.Z * ~fixed
        outside = np.abs(free) > DUAL_BOUND
        imbalance = (U - free) @ system.Z.T
        unit = R[rows] / np.linalg.norm(R[rows], axis=1, keepdims=True)
        imbalance -= unit * np.sum(unit * imbalance, axis=1, keepdims=True)
        unproved = outside.any(axis=1) | (np.linalg.norm(imbalance, axis=1) > 0.02 * np.sqrt(len(R)))
        rows, outside, free = rows[unproved], outside[unproved], free[unproved]
        if not len(rows):
            return np.zeros(len(R), bool)
        fixed, U = fixed[unproved] | outside, U[unproved] - outside * np.sign(free) * DUAL_BOUND

    X = pattern.S * supports
    optima = solve_l1(X, np.eye(len(X))[rows], threads=threads).W
    nonzeros = np.sum(np.abs(optima @ X) > (np.abs(optima) @ pattern.thresholds)[:, None], axis=1)
    suspects = np.zeros(len(X), bool)
    suspects[rows] = nonzeros < supports[rows].sum(axis=1)
    return suspects
