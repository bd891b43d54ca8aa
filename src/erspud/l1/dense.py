"""Solve programs about which nothing is known: an estimate, then the simplex on the doubtful columns.

A column outside the working set keeps its estimated dual value u, and so adds only the linear term
u·s to the objective. That is exact while u·s = |s|; a column for which it fails joins the set.
"""

import numpy as np

from erspud.l1.compiling import inner, kernel
from erspud.l1.estimate import estimate
from erspud.l1.simplex import PERTURBATION, UNBOUNDED, descend, jitter, pivot_limit
from erspud.l1.tableau import Tableau, begin, combine, new_tableau, padded, read_dual, read_vertex

BATCH_ENTRIES = 2**15  # programs × columns at a time, which keeps the estimate in cache
ADMITTED = np.inf  # the confidence of a column that is already in the working set


class DenseSolver:
    """For a Z with orthonormal rows and no zero column."""

    def __init__(self, Z: np.ndarray) -> None:
        m, p = Z.shape
        self.batch = max(1, BATCH_ENTRIES // p, min(16, 64 * BATCH_ENTRIES // p))
        self._single = Z.astype(np.float32)
        self._padded = np.pad(Z, ((0, 0), (0, padded(p) - p)))
        self._columns = np.ascontiguousarray(Z.T)
        self._norms = np.maximum(np.linalg.norm(Z, axis=0), np.finfo(float).tiny)
        self._working = min(p, padded(int(max(3.5 * m, 0.7 * np.sqrt(m * p)))))

    def solve(self, R: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """W and the dual solutions U, for unit vectors r."""
        rough, state = estimate(self._single, R)
        W, U = rough.astype(float), state.clip(-1, 1).astype(float)
        W += (1 - np.einsum("ij,ij->i", R, W))[:, None] * R
        _finish(self._padded, self._columns, self._norms, self._working, R, state, U @ self._columns, W, U)
        return W, U


@inner
def _cutoff(confidence: np.ndarray, wanted: int, most: int) -> float:
    """A level with about `wanted` confidences at or below it, and never fewer; `most` are finite."""
    low, high = -1.0, 1.0
    for _ in range(60):
        level = (low + high) / 2
        # Bisects the whole line, mapped into (−1, 1).
        cutoff, below = level / (1 - abs(level)), 0
        for value in confidence:
            below += value <= cutoff
        if wanted <= below <= 1.125 * wanted or below == most == wanted:
            return cutoff
        low, high = (level, high) if below < wanted else (low, level)
    return min(high / (1 - abs(high)), np.finfo(np.float64).max)


@inner
def _admit(tableau: Tableau, slot: int, column: np.ndarray, residual: float, estimated_dual: float) -> None:
    """Put a column into the working set, where its dual value is the sign of its residual."""
    sign = np.copysign(1.0, residual)
    tableau.residual[slot], tableau.sign[slot] = residual, sign
    for row in range(len(column)):
        tableau.columns[row, slot] = column[row]
    if sign != estimated_dual:
        for row in range(len(column)):
            tableau.gradient[row] += (sign - estimated_dual) * column[row]


@kernel
def _finish(
    Z: np.ndarray,
    columns: np.ndarray,
    norms: np.ndarray,
    working: int,
    R: np.ndarray,
    state: np.ndarray,
    gradients: np.ndarray,
    W: np.ndarray,
    U: np.ndarray,
) -> None:
    """Turn the estimates in W and U into optimal vertices and their duals."""
    p, m = columns.shape
    tableau = new_tableau(m, p)
    residual, confidence, members = np.zeros(padded(p)), np.empty(p), np.empty(p + 1, np.int64)
    for t in range(len(R)):
        w, u = W[t], U[t]
        for row in range(m):
            tableau.w[row], tableau.gradient[row] = w[row], gradients[t, row]
        begin(tableau, R[t], m)
        for j in range(p):
            # Among the columns expected to be zero, the longest can best make up what the estimate lacks.
            excess = abs(state[t, j]) - 1
            confidence[j] = excess / norms[j] if excess > 0 else -norms[j]
        count, wanted = int(np.int64(0)), working  # a literal 0 would compile each callee twice
        while True:
            cutoff = _cutoff(confidence, wanted, p - count) if wanted else -np.inf
            first = count
            for j in range(p):
                members[count] = j
                count += confidence[j] <= cutoff
            if count == first:
                break
            combine(Z, tableau.w, m, p, residual)
            for slot in range(first, count):
                j = members[slot]
                confidence[j] = ADMITTED
                _admit(tableau, slot, columns[j], residual[j] + jitter(j) * norms[j], u[j])
            if descend(tableau, m, count, pivot_limit(m)) == UNBOUNDED:
                wanted = min(count, p - count)
                continue
            read_vertex(tableau, m, w)
            combine(Z, w, m, p, residual)
            wanted = 0
            for j in range(p):
                wrong = abs(residual[j]) - u[j] * residual[j] > 10 * PERTURBATION * norms[j]
                confidence[j] = -np.inf if wrong & (confidence[j] != ADMITTED) else confidence[j]
        read_dual(tableau, m)
        for slot in range(count):
            u[members[slot]] = tableau.sign[slot]
