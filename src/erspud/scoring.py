"""Compare a recovery with the truth. No other code sees both."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.optimize import linear_sum_assignment

from erspud.errors import InputError
from erspud.methods.outputs import Candidates, Factors


def _match(A_estimate: np.ndarray, A: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The best pairing of estimated with true atoms, and what each true atom has left after rescaling."""
    lengths = np.hypot.reduce(A_estimate, axis=0)
    units = A_estimate / np.where(lengths > 0, lengths, 1.0)
    estimated, true = linear_sum_assignment((units.T @ A) ** 2, maximize=True)
    # Subtracted, not taken from the cosines, which would hide any error below 1e-8.
    residual, matched = A.copy(), units[:, estimated]
    residual[:, true] -= matched * np.einsum("ij,ij->j", matched, A[:, true])
    return estimated, true, np.linalg.norm(residual, axis=0)


def relative_error(A_estimate: ArrayLike, A: ArrayLike) -> float:
    """min ‖Â Λ Π − A‖_F / ‖A‖_F over permutations Π and diagonal Λ.

    Both matrices have one atom in each column. An atom that the estimate lacks counts in full.
    """
    estimate, truth = np.asarray(A_estimate, dtype=float), np.asarray(A, dtype=float)
    if estimate.ndim != 2 or truth.ndim != 2 or len(estimate) != len(truth):
        raise InputError(
            f"the dictionaries have shapes {estimate.shape} and {truth.shape}; "
            "both need one atom in each column and the same number of rows"
        )
    if not (np.isfinite(estimate).all() and np.isfinite(truth).all() and truth.any()):
        raise InputError("the dictionaries must be finite, and the true one must not be all zeros")
    truth = truth / np.abs(truth).max()
    return float(np.linalg.norm(_match(estimate, truth)[2]) / np.linalg.norm(truth))


def atom_errors(A_estimate: np.ndarray, A: np.ndarray) -> np.ndarray:
    """The sine of each true atom's angle to the estimated one that it is paired with; 1 if it has none."""
    scaled = A / np.abs(A).max()
    lengths = np.linalg.norm(scaled, axis=0)
    return _match(A_estimate, scaled)[2] / np.where(lengths > 0, lengths, 1.0)


def score(
    A: np.ndarray,
    X: np.ndarray | None,
    Y: np.ndarray,
    output: Candidates | Factors,
    factors: Factors,
    corrupted: np.ndarray | None = None,
) -> dict[str, float | int | str]:
    """The errors of one trial and, where it failed, why. Without the true X, only those of A.

    `corrupted` marks the entries of Y that have gross errors, which the oracle leaves out.
    """
    scaled = A / np.abs(A).max()
    estimated, true, residuals = _match(factors.A, scaled)
    lengths = np.linalg.norm(scaled, axis=0)
    row: dict[str, float | int | str] = {
        "error": float(np.linalg.norm(residuals) / np.linalg.norm(lengths)),
        "worst_atom_error": float(atom_errors(factors.A, A).max()),
        "surplus_atoms": max(factors.A.shape[1] - A.shape[1], 0),
    }
    if X is None:
        return row | {"diagnosis": ""}
    best, rank = oracle(X, Y if corrupted is None else np.where(corrupted, np.nan, Y))
    support = np.zeros(X.shape, bool)
    support[true] = factors.X[estimated] != 0
    false = np.count_nonzero(factors.X) - np.count_nonzero(support & (X != 0))
    row |= {
        "oracle_error": relative_error(best, A),
        "false_nonzeros": int(false),
        "missed_nonzeros": int(np.count_nonzero(~support & (X != 0))),
    }
    if rank < len(X):
        return row | {"diagnosis": "X is rank deficient"}
    return row | {"diagnosis": _diagnose(A, X, Y, output, factors) if isinstance(output, Candidates) else ""}


def oracle(X: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, int]:
    """The least-squares A for the true X, fitted to the entries of Y that are not NaN, and X's rank."""
    known = ~np.isnan(Y)
    if known.all():
        transposed, _, rank, _ = np.linalg.lstsq(X.T, Y.T)
        return transposed.T, int(rank)
    # Each feature has a system of its own. X is sparse and well conditioned, so normal equations serve.
    samples, rows = sparse.csr_array(X.T), []
    for y, kept in zip(Y, known, strict=True):
        used = samples[kept]
        rows.append(linalg.lstsq((used.T @ used).toarray(), used.T @ y[kept], lapack_driver="gelsy")[0])
    return np.array(rows), int(np.linalg.matrix_rank(X))


def _diagnose(A: np.ndarray, X: np.ndarray, Y: np.ndarray, candidates: Candidates, factors: Factors) -> str:
    """Which step lost a row of X; empty if none did."""
    from erspud.methods.greedy import precision_of

    precision = precision_of(Y, candidates)

    def rows_among(W: np.ndarray) -> np.ndarray:
        weights = (W @ A * np.linalg.norm(X, axis=1)) ** 2
        totals = weights.sum(axis=1, keepdims=True)
        return (totals - weights <= precision.resolution(W)[:, None] ** 2 * totals).any(axis=0)

    if rows_among(factors.W).all():
        return ""
    absent = ~rows_among(candidates.W)
    if not absent.any():
        return "Greedy chose wrongly"
    # Noise hides small entries, so the count of a noisy row is not known.
    nonzeros = np.count_nonzero(X[absent], axis=1) if not candidates.noise_level else X.shape[1]
    if candidates.sparsest_dropped >= 0 and np.all(nonzeros >= candidates.sparsest_dropped):
        return "a row was never produced, or was not kept"
    return "the programs never produced some row"
